//! The background's end of the channel to the screen: events go out, and answers come back.

use super::event::{Aside, BusyReason, Delivery, Event, Meter};
use super::transcript::{Channel, TranscriptItem};
use crate::base::form::{Answer, Choice, Form, Response};
use crate::base::{Message, Result, ToMessage, lock, msg};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};

/// Transcript items that may wait for the screen at once.
const ITEMS_IN_FLIGHT: usize = 256;

#[derive(Clone)]
pub struct EventSink {
    deliveries: mpsc::UnboundedSender<Delivery>,
    places: Arc<Semaphore>,
    questions: Arc<Mutex<Questions>>,
    /// Whether there is a person to ask.
    pub attended: bool,
    /// The run that its events are about.
    run: Option<Arc<str>>,
}

#[derive(Default)]
struct Questions {
    last_id: u64,
    open: HashMap<u64, Replies>,
}

/// Where the answers to one form go.
struct Replies {
    response: oneshot::Sender<Response>,
    drafts: watch::Sender<Vec<Answer>>,
}

pub enum Picked<T> {
    /// The option, and the text that it asked for.
    One(T, String),
    Back,
    Dismissed,
}

/// What the user does with a form.
pub enum Heard {
    /// The answers so far.
    Typed(Vec<Answer>),
    Ended(Response),
}

/// A form on the screen. It is taken off when nobody waits for its answer any more.
pub struct OpenForm<'a> {
    events: &'a EventSink,
    id: u64,
    response: oneshot::Receiver<Response>,
    drafts: watch::Receiver<Vec<Answer>>,
}

impl OpenForm<'_> {
    /// Nothing is lost if this is dropped while it waits. Nothing follows the form's end.
    pub async fn next(&mut self) -> Heard {
        tokio::select! {
            biased;
            Ok(()) = self.drafts.changed() => Heard::Typed(self.drafts.borrow_and_update().clone()),
            response = &mut self.response => Heard::Ended(response.unwrap_or(Response::Dismissed)),
        }
    }

    /// Shows `form` in its place. It has the same fields, and they keep the user's answers.
    pub fn revise(&self, form: Form) {
        self.events.emit(Event::Revise { id: self.id, form });
    }
}

impl Drop for OpenForm<'_> {
    fn drop(&mut self) {
        let was_open = lock(&self.events.questions).open.remove(&self.id).is_some();
        if was_open {
            self.events.emit(Event::Withdraw(self.id));
        }
    }
}

/// The screen shows a wait for as long as this lives, even if its task is aborted.
pub struct Busy<'a> {
    events: &'a EventSink,
    reason: BusyReason,
}

impl Busy<'_> {
    pub async fn during<T>(self, work: impl Future<Output = T>) -> T {
        work.await
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.events.emit(Event::Busy {
            task: self.reason,
            doing: false,
        });
    }
}

/// The run is queued for as long as this lives.
struct InLine<'a>(&'a EventSink);

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        self.0.emit(Event::InLine(None));
    }
}

impl EventSink {
    pub fn new(attended: bool) -> (Self, mpsc::UnboundedReceiver<Delivery>) {
        let (deliveries, receiver) = mpsc::unbounded_channel();
        let sink = Self {
            deliveries,
            places: Arc::new(Semaphore::new(ITEMS_IN_FLIGHT)),
            questions: Arc::default(),
            attended,
            run: None,
        };
        (sink, receiver)
    }

    pub fn about(&self, run: &str) -> Self {
        Self {
            run: Some(run.into()),
            ..self.clone()
        }
    }

    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    fn deliver(&self, event: Event, stored: Option<u64>, place: Option<OwnedSemaphorePermit>) {
        // The work goes on if the screen is gone: it has children to end and a journal to close.
        let _ = self.deliveries.send(Delivery {
            event,
            run: self.run.clone(),
            stored,
            _place: place,
        });
    }

    pub fn emit(&self, event: Event) {
        self.deliver(event, None, None);
    }

    /// Waits while the screen is behind, so that a flood of output slows its source down.
    pub async fn say(&self, channel: Channel, item: TranscriptItem) {
        self.say_stored(channel, item, None).await;
    }

    /// `stored` is the length of the transcript's file, with this item in it.
    pub async fn say_stored(&self, channel: Channel, item: TranscriptItem, stored: Option<u64>) {
        let place = self.places.clone().acquire_owned().await.ok();
        self.deliver(Event::Said { channel, item }, stored, place);
    }

    /// Shows the run as queued, for `reason`, until `turn` has come.
    pub async fn in_line<T>(&self, reason: Message, turn: impl Future<Output = T>) -> T {
        self.emit(Event::InLine(Some(reason)));
        let _in_line = InLine(self);
        turn.await
    }

    fn say_in_chat(&self, item: TranscriptItem) {
        self.emit(Event::Said {
            channel: Channel::Chat,
            item,
        });
    }

    pub fn notice(&self, notice: impl ToMessage) {
        self.say_in_chat(TranscriptItem::Notice(notice.to_message()));
    }

    pub fn error(&self, error: impl ToMessage) {
        self.say_in_chat(TranscriptItem::Error(error.to_message()));
    }

    /// For a failure that should be seen, and need not stop the work.
    pub fn report(&self, result: Result<()>) {
        if let Err(problem) = result {
            self.error(problem);
        }
    }

    /// A command's answer, in Markdown.
    pub fn tell(&self, text: String) {
        self.say_in_chat(TranscriptItem::End);
        self.say_in_chat(TranscriptItem::Text(text));
        self.say_in_chat(TranscriptItem::End);
    }

    pub fn busy(&self, reason: BusyReason) -> Busy<'_> {
        self.emit(Event::Busy {
            task: reason,
            doing: true,
        });
        Busy {
            events: self,
            reason,
        }
    }

    /// Until the result is dropped, the terminal is free for git to ask for a passphrase. It blocks.
    pub fn step_aside(&self, doing: String) -> std::sync::mpsc::Sender<()> {
        let (is_free, freed) = std::sync::mpsc::channel();
        let (back, until_back) = std::sync::mpsc::channel();
        if self.attended {
            self.emit(Event::StepAside(Aside {
                doing,
                is_free,
                until_back,
            }));
            // The screen answers by closing the channel.
            let _ = freed.recv();
        }
        back
    }

    pub fn meter(&self, role: &str, meter: Meter) {
        self.emit(Event::Meter(role.to_owned(), meter));
    }

    /// For a message that no agent took.
    pub fn give_back(&self, message: String) {
        self.notice(msg!("composer.returned"));
        self.emit(Event::Returned(message));
    }

    /// Shows `form`, and calls `keep` with the answers as they are typed.
    pub async fn ask(&self, form: Form, mut keep: impl FnMut(&[Answer])) -> Response {
        let mut open = self.open(form);
        loop {
            match open.next().await {
                Heard::Typed(answers) => keep(&answers),
                Heard::Ended(response) => return response,
            }
        }
    }

    pub fn open(&self, form: Form) -> OpenForm<'_> {
        let (respond, response) = oneshot::channel();
        let (draft, drafts) = watch::channel(Vec::new());
        let replies = Replies {
            response: respond,
            drafts: draft,
        };
        let mut questions = lock(&self.questions);
        questions.last_id += 1;
        let id = questions.last_id;
        questions.open.insert(id, replies);
        drop(questions);
        self.emit(Event::Ask { id, form });
        OpenForm {
            events: self,
            id,
            response,
            drafts,
        }
    }

    /// Asks a form of one question, with these options.
    pub async fn choose<T>(&self, form: Form, options: Vec<(Choice, T)>) -> Picked<T> {
        self.choose_keeping(form, options, |_| {}).await
    }

    /// `keep` gets what is typed for an option, as it is typed.
    pub async fn choose_keeping<T>(
        &self,
        mut form: Form,
        options: Vec<(Choice, T)>,
        mut keep: impl FnMut(&str),
    ) -> Picked<T> {
        let (choices, values): (Vec<Choice>, Vec<T>) = options.into_iter().unzip();
        for field in &mut form.fields {
            field.options.clone_from(&choices);
        }
        let keep_each = |answers: &[Answer]| {
            for answer in answers {
                keep(&answer.text);
            }
        };
        let answer = match self.ask(form, keep_each).await {
            Response::Done(mut answers) => answers.pop().unwrap_or_default(),
            Response::Back => return Picked::Back,
            Response::Open(_) | Response::Dismissed => return Picked::Dismissed,
        };
        match answer
            .choice
            .and_then(|choice| values.into_iter().nth(choice))
        {
            Some(value) => Picked::One(value, answer.text),
            None => Picked::Dismissed,
        }
    }

    pub fn respond(&self, form: u64, response: Response) {
        if let Some(replies) = lock(&self.questions).open.remove(&form) {
            // Whoever asked may have been cancelled this very moment.
            let _ = replies.response.send(response);
        }
    }

    pub fn drafted(&self, form: u64, answers: Vec<Answer>) {
        if let Some(replies) = lock(&self.questions).open.get(&form) {
            replies.drafts.send_replace(answers);
        }
    }
}
