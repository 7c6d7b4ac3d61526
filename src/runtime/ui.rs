//! The runtime's end of the channel to the screen: events go out, and answers come back.

use super::policy::Policy;
use crate::form::{Answer, Choice, Form, Response};
use crate::messages::{Channel, Delivery, Event, Meter, Piece};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};

/// Transcript pieces that may wait for the screen at once.
const PIECES_IN_FLIGHT: usize = 256;

#[derive(Clone)]
pub struct Ui {
    events: mpsc::UnboundedSender<Delivery>,
    places: Arc<Semaphore>,
    shared: Arc<Mutex<Shared>>,
    /// Whether there is a person to ask.
    pub attended: bool,
    /// The run that its events are about.
    run: Option<Arc<str>>,
}

#[derive(Default)]
struct Shared {
    asked: u64,
    open: HashMap<u64, (oneshot::Sender<Response>, watch::Sender<Vec<Answer>>)>,
    policy: Policy,
    queue: Arc<tokio::sync::Mutex<()>>,
}

pub enum Picked<T> {
    /// The option, and the text that it asked for.
    One(T, String),
    Back,
    Dismissed,
}

/// Takes the question off the screen when nobody waits for its answer any more.
struct OpenQuestion<'a>(&'a Ui, u64);

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if self.0.shared().open.remove(&self.1).is_some() {
            self.0.emit(Event::Withdraw(self.1));
        }
    }
}

impl Ui {
    pub fn new(attended: bool) -> (Self, mpsc::UnboundedReceiver<Delivery>) {
        let (events, receiver) = mpsc::unbounded_channel();
        (
            Self {
                events,
                places: Arc::new(Semaphore::new(PIECES_IN_FLIGHT)),
                shared: Arc::default(),
                attended,
                run: None,
            },
            receiver,
        )
    }

    pub(super) fn about(&self, run: &str) -> Self {
        Self {
            run: Some(run.into()),
            ..self.clone()
        }
    }

    pub(super) fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// Permissions are asked for one at a time, in the order that they came.
    pub(super) async fn turn_to_ask(&self) -> tokio::sync::OwnedMutexGuard<()> {
        let queue = self.shared().queue.clone();
        queue.lock_owned().await
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The work goes on if the screen is gone: it still has children to end and a journal to close.
    pub fn emit(&self, event: Event) {
        let _ = self.events.send(Delivery {
            event,
            run: self.run.clone(),
            _place: None,
        });
    }

    pub async fn say(&self, channel: Channel, piece: Piece) {
        let place = self.places.clone().acquire_owned().await.ok();
        let _ = self.events.send(Delivery {
            event: Event::Said { channel, piece },
            run: self.run.clone(),
            _place: place,
        });
    }

    pub fn notice(&self, text: impl ToString) {
        self.emit(Event::Said {
            channel: Channel::Chat,
            piece: Piece::Notice(text.to_string()),
        });
    }

    /// A command's answer, in Markdown.
    pub fn tell(&self, text: String) {
        [Piece::End, Piece::Text(text), Piece::End]
            .into_iter()
            .for_each(|piece| {
                self.emit(Event::Said {
                    channel: Channel::Chat,
                    piece,
                })
            });
    }

    /// Until the result is dropped, the terminal is free for git to ask for a passphrase. It blocks.
    pub fn step_aside(&self, doing: String) -> std::sync::mpsc::Sender<()> {
        let ((is_free, freed), (back, until_back)) =
            (std::sync::mpsc::channel::<()>(), std::sync::mpsc::channel());
        if self.attended {
            self.emit(Event::StepAside(crate::messages::Aside {
                doing,
                is_free,
                until_back,
            }));
            let _ = freed.recv();
        }
        back
    }

    pub fn meter(&self, role: &str, meter: Meter) {
        self.emit(Event::Meter(role.to_owned(), meter));
    }

    pub fn error(&self, text: impl ToString) {
        self.emit(Event::Said {
            channel: Channel::Chat,
            piece: Piece::Error(text.to_string()),
        });
    }

    /// For a message that no agent took.
    pub fn give_back(&self, message: String) {
        self.notice(crate::t!("composer.returned"));
        self.emit(Event::Returned(message));
    }

    /// Shows `form`, and calls `keep` with the answers as they are typed.
    pub async fn ask(&self, form: Form, mut keep: impl FnMut(&[Answer])) -> Response {
        let ((respond, mut response), (draft, mut drafts)) =
            (oneshot::channel(), watch::channel(Vec::new()));
        let id = {
            let mut shared = self.shared();
            shared.asked += 1;
            let id = shared.asked;
            shared.open.insert(id, (respond, draft));
            id
        };
        let _open = OpenQuestion(self, id);
        self.emit(Event::Ask { id, form });
        loop {
            tokio::select! {
                biased;
                Ok(()) = drafts.changed() => {
                    let answers = drafts.borrow_and_update().clone();
                    keep(&answers);
                }
                response = &mut response => return response.unwrap_or(Response::Dismissed),
            }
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
        form.fields
            .iter_mut()
            .for_each(|field| field.options.clone_from(&choices));
        let answer = match self
            .ask(form, |answers| {
                answers.iter().for_each(|answer| keep(&answer.text))
            })
            .await
        {
            Response::Done(mut answers) => answers.pop().unwrap_or_default(),
            Response::Back => return Picked::Back,
            Response::Dismissed => return Picked::Dismissed,
        };
        answer
            .choice
            .and_then(|choice| values.into_iter().nth(choice))
            .map_or(Picked::Dismissed, |value| Picked::One(value, answer.text))
    }

    pub(super) fn respond(&self, form: u64, response: Response) {
        if let Some((respond, _)) = self.shared().open.remove(&form) {
            let _ = respond.send(response);
        }
    }

    pub(super) fn drafted(&self, form: u64, answers: Vec<Answer>) {
        if let Some((_, draft)) = self.shared().open.get(&form) {
            draft.send_replace(answers);
        }
    }

    pub(super) fn policy<T>(&self, with: impl FnOnce(&mut Policy) -> T) -> T {
        with(&mut self.shared().policy)
    }
}
