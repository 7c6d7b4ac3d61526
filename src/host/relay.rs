//! Between a run and its clients: what the run says goes out, and orders come in. Questions pass
//! through the journal, and this is the one place that decides which answer was first.

use super::clients::{ClientId, Clients, Heard};
use super::notices::Notice;
use super::notifier::Notifier;
use super::wire::{Order, Position, Told, closed};
use crate::agent::Doing;
use crate::base::form::{Choice, Form, Response};
use crate::base::{Result, msg, t};
use crate::guard::Autonomy;
use crate::project::{Registry, RunFolder, Workspace};
use crate::protocol::{Channel, ChildRow, Delivery, Event, Meter, TranscriptItem};
use crate::runner::{Context, Driver, Record, RunHandle};
use crate::sys::lines::Appender;
use crate::turn::Hold;
use crate::workflow::engine::Input;
use crate::workflow::{Asking, HostEvent, Hosting, Reply, Status};
use std::collections::BTreeMap;
use std::fs::File;
use std::mem::discriminant;
use std::time::Duration;
use tokio::sync::mpsc;

/// A new follower is given the transcripts of so many activities. It loads others when it wants them.
const TRANSCRIPTS_GIVEN: usize = 3;
/// An app ends a countdown. This does, if that app is gone.
const COUNTDOWN_LIMIT: Duration = Duration::from_secs(300);
/// No client has this id.
const NOBODY: ClientId = 0;

pub struct Relay {
    pub clients: Clients,
    pub notifier: Notifier,
    pub deliveries: mpsc::UnboundedReceiver<Delivery>,
    /// The printer of a run in the foreground, which gets every event.
    pub printer: Option<mpsc::UnboundedSender<Delivery>>,
    heard: mpsc::UnboundedSender<Heard>,
    workspace: Workspace,
    registry: Registry,
    context: Context,
    folder: RunFolder,
    handle: RunHandle,
    /// Absent in the foreground.
    hosting: Option<Hosting>,
    /// Beside the driver's own. It is opened when there is something to write.
    record: Option<Record>,
    notices: Option<Appender>,
    position: Position,
    /// What a new follower would not find in a file.
    pulse: Option<(Channel, TranscriptItem)>,
    meters: Vec<(String, Meter)>,
    children: BTreeMap<usize, Box<ChildRow>>,
    /// The form that waits for the answer to each question.
    forms: BTreeMap<String, u64>,
    /// The question that stands for a turn which the user has stopped.
    stop: Option<String>,
    /// A dead host's question and its answer, which holds if the next question is the same.
    carried: Option<(Asking, Reply)>,
}

impl Relay {
    pub fn new(
        driver: &Driver,
        context: &Context,
        deliveries: mpsc::UnboundedReceiver<Delivery>,
        heard: mpsc::UnboundedSender<Heard>,
        hosting: Option<Hosting>,
    ) -> Self {
        let workspace = driver.workspace();
        let run = driver.run();
        Self {
            clients: Clients::new(heard.clone()),
            notifier: Notifier::new(workspace, &run.start, hosting.is_some()),
            deliveries,
            printer: None,
            heard,
            workspace: workspace.clone(),
            registry: Registry::of(&workspace.project),
            context: context.clone(),
            folder: driver.folder().clone(),
            handle: driver.handle(),
            record: None,
            notices: None,
            position: Position {
                run: run.id().to_owned(),
                is_detached: hosting.is_some(),
                journal: driver.folder().length(),
                transcripts: BTreeMap::new(),
            },
            hosting,
            pulse: None,
            meters: Vec::new(),
            children: BTreeMap::new(),
            forms: BTreeMap::new(),
            stop: None,
            carried: run.host.answer.clone(),
        }
    }

    fn record(&mut self) -> Result<&mut Record> {
        let record = match self.record.take() {
            Some(record) => record,
            None => Record::open(&self.workspace.project, &self.context, &self.folder)?,
        };
        Ok(self.record.insert(record))
    }

    fn journal(&mut self, event: HostEvent) -> Result<()> {
        let stored = self.record()?.feed(Input::Host(event));
        // What could not be stored did not happen, so the run is read anew.
        if stored.is_err() {
            self.record = None;
        }
        stored
    }

    /// For what the run can do without.
    fn note(&mut self, event: HostEvent) {
        let journalled = self.journal(event);
        self.context.events().report(journalled);
    }

    /// Passes on all that the run has said so far.
    pub fn drain(&mut self) {
        while let Ok(delivery) = self.deliveries.try_recv() {
            self.pass_on(delivery);
        }
    }

    pub fn pass_on(&mut self, delivery: Delivery) {
        if let Some(notice) = Notice::of(&delivery.event, self.position.journal)
            && let Err(problem) = notice.store(&self.folder, &mut self.notices)
        {
            tracing::warn!(%problem, "a notice was not stored");
        }
        if let Some(told) = self.take_in(&delivery) {
            self.clients.tell_followers(&told);
        }
        if let Some(printer) = &self.printer {
            // The run goes on if nobody prints it.
            let _ = printer.send(delivery);
        }
    }

    /// Gives what followers are told of it.
    fn take_in(&mut self, delivery: &Delivery) -> Option<Told> {
        match &delivery.event {
            Event::Wrote { end: Some(end), .. } => return self.moved_to(*end),
            Event::Wrote { entry, end: None } => return Some(Told::Unstored(entry.clone())),
            Event::Said { channel, item } => {
                self.note_item(*channel, item, delivery.stored);
                return Some(Told::Said(*channel, item.clone()));
            }
            Event::Meter(role, meter) => {
                self.note_meter(role, meter);
                return Some(Told::Meter(role.clone(), meter.clone()));
            }
            Event::Child(row) => {
                self.children.insert(row.number, row.clone());
                self.children.retain(|_, row| row.ended_at.is_none());
                return Some(Told::Child(row.clone()));
            }
            Event::Counted(counts) => return Some(Told::Counted(*counts)),
            Event::Blocked(call) => return Some(Told::Blocked(call.clone())),
            Event::Branch(branch) => return Some(Told::Branch(branch.clone())),
            Event::Returned(message) => return Some(Told::Returned(message.clone())),
            Event::Ask { id, form } => self.ask(*id, form.clone()),
            Event::Withdraw(form) => self.withdraw(*form),
            Event::InLine(Some(reason)) => self.note(HostEvent::Queued {
                reason: reason.clone(),
            }),
            Event::InLine(None) => self.note(HostEvent::Admitted),
            Event::Policy(_, autonomy) => self.note_autonomy(*autonomy),
            _ => {}
        }
        None
    }

    fn moved_to(&mut self, end: u64) -> Option<Told> {
        if end <= self.position.journal {
            return None;
        }
        self.position.journal = end;
        // Closing it tells the boards of other projects, which can do without.
        let _ = File::options()
            .append(true)
            .open(self.registry.signal_path());
        Some(Told::Moved(end))
    }

    fn note_item(&mut self, channel: Channel, item: &TranscriptItem, stored: Option<u64>) {
        let (Channel::Activity(activity), Some(length)) = (channel, stored) else {
            return;
        };
        let transcripts = &mut self.position.transcripts;
        transcripts.insert(activity, length);
        if transcripts.len() > TRANSCRIPTS_GIVEN {
            transcripts.pop_first();
        }
        match item {
            TranscriptItem::Pulse(pulse) => {
                self.pulse = Some((channel, item.clone()));
                let noted = self.note_stop(pulse.doing == Doing::Stopped);
                self.context.events().report(noted);
            }
            TranscriptItem::End => self.pulse = None,
            _ => {}
        }
    }

    /// A stopped turn waits for a person as any question does, so it is journalled as one.
    fn note_stop(&mut self, is_stopped: bool) -> Result<()> {
        if !is_stopped {
            return self
                .stop
                .take()
                .map_or(Ok(()), |id| self.journal(HostEvent::Withdrawn { id }));
        }
        if self.stop.is_some() {
            return Ok(());
        }
        let mut form = Form::question(String::new(), t!("inbox.stopped"), String::new());
        form.fields[0].options = vec![Choice::new(t!("inbox.go_on"))];
        let asking = Asking {
            is_stop: true,
            ..Asking::new(self.next_question_id()?, form)
        };
        self.stop = Some(asking.id.clone());
        self.journal(HostEvent::Asked(asking))
    }

    fn next_question_id(&mut self) -> Result<String> {
        let run = &self.record()?.run;
        Ok(format!("{}-{}", run.id(), run.host.asked + 1))
    }

    /// Keeps who is at work, and with what.
    fn note_meter(&mut self, role: &str, meter: &Meter) {
        match meter {
            Meter::Agent { .. } => self.meters.clear(),
            Meter::Identity(_) | Meter::Window(_) => {
                self.meters
                    .retain(|(_, kept)| discriminant(kept) != discriminant(meter));
            }
            _ => return,
        }
        self.meters.push((role.to_owned(), meter.clone()));
    }

    fn note_autonomy(&mut self, autonomy: Autonomy) {
        if let Some(hosting) = self.hosting.as_mut().filter(|it| it.autonomy != autonomy) {
            hosting.autonomy = autonomy;
            let event = HostEvent::Hosted(hosting.clone());
            self.note(event);
        }
    }

    fn ask(&mut self, form_id: u64, form: Form) {
        // A question that cannot be stored cannot be answered.
        if let Err(problem) = self.publish(form_id, form) {
            self.context.events().error(problem);
            self.handle.cancel();
        }
    }

    fn publish(&mut self, form_id: u64, form: Form) -> Result<()> {
        let asking = Asking::new(self.next_question_id()?, form);
        if let Some((earlier, reply)) = self.carried.take()
            && earlier.is_like(&asking)
        {
            self.context.events().respond(form_id, reply.into());
            return Ok(());
        }
        if !asking.needs_person() && !self.registry.has_app() {
            self.context.events().respond(form_id, Response::Dismissed);
            return Ok(());
        }
        self.journal(HostEvent::Asked(asking.clone()))?;
        self.forms.insert(asking.id.clone(), form_id);
        if asking.needs_person() {
            self.notifier.notify(Status::Waiting, &asking.label);
            return Ok(());
        }
        let heard = self.heard.clone();
        tokio::spawn(async move {
            tokio::time::sleep(COUNTDOWN_LIMIT).await;
            let unanswered = Order::Answer {
                id: asking.id,
                reply: Reply::default(),
            };
            heard.send(Heard::Order(NOBODY, unanswered))
        });
        Ok(())
    }

    fn withdraw(&mut self, form_id: u64) {
        let withdrawn = self.forms.extract_if(.., |_, form| *form == form_id).next();
        if let Some((id, _)) = withdrawn {
            self.note(HostEvent::Withdrawn { id });
        }
    }

    /// Stores the answer to a question that is open, and gives that question.
    fn accept(&mut self, id: &str, reply: &mut Reply) -> Result<Asking> {
        reply.text = self.workspace.hide_keys(std::mem::take(&mut reply.text));
        let fits = |asking: &&Asking| reply.option.is_none_or(|at| at < asking.options.len());
        let open = self.record()?.run.host.question(id).filter(fits).cloned();
        let asking = open.ok_or_else(|| closed(id))?;
        self.journal(HostEvent::Answered {
            id: id.to_owned(),
            reply: reply.clone(),
        })?;
        // Words beside an option that takes none are for the agent.
        let takes_words = reply
            .option
            .is_some_and(|at| asking.options[at].input.is_some());
        if !takes_words && !reply.text.is_empty() {
            self.steer(std::mem::take(&mut reply.text));
        }
        Ok(asking)
    }

    fn answer(&mut self, id: &str, mut reply: Reply) -> bool {
        let form = self.forms.get(id).copied();
        if form.is_none() && self.stop.as_deref() != Some(id) {
            return false;
        }
        // Words let a stopped turn go on by themselves.
        let has_words = !reply.text.is_empty();
        if let Err(problem) = self.accept(id, &mut reply) {
            self.context.events().error(problem);
            return false;
        }
        self.forms.remove(id);
        self.stop.take_if(|stop| stop == id);
        match form {
            Some(form) => self.context.events().respond(form, reply.into()),
            None if has_words => {}
            None => self.handle.hold(Hold::GoOn),
        }
        true
    }

    /// For a question that the last host left open.
    pub fn carry(&mut self, id: &str, mut reply: Reply) -> Result<()> {
        let asking = self.accept(id, &mut reply)?;
        // The agent that asked is gone, and the next may never make the same call.
        if self.record()?.run.host.answer.is_none()
            && let Some(option) = reply.option.filter(|_| !reply.text.is_empty())
        {
            let told = msg!(
                "host.answered_meanwhile",
                question = asking.text(),
                option = asking.options[option].label,
                words = reply.text
            );
            self.steer(told.in_english());
        }
        self.carried = Some((asking, reply));
        Ok(())
    }

    /// The message is stored first, so that a kill does not lose it.
    pub fn steer(&mut self, message: String) -> bool {
        let text = self.workspace.hide_keys(message);
        self.note(HostEvent::Steered { text: text.clone() });
        self.handle.steer(text)
    }

    pub fn follow(&mut self, client: ClientId) {
        self.clients.let_follow(client);
        let mut state = vec![Told::Joined(Box::new(self.position.clone()))];
        state.extend(
            self.pulse
                .clone()
                .map(|(channel, item)| Told::Said(channel, item)),
        );
        state.extend(
            self.meters
                .iter()
                .cloned()
                .map(|(role, meter)| Told::Meter(role, meter)),
        );
        state.extend(self.children.values().cloned().map(Told::Child));
        for told in &state {
            self.clients.tell(client, told);
        }
    }

    fn catch_up(&mut self) {
        let end = self.folder.length();
        // What was said before those lines were written comes before them.
        self.drain();
        if let Some(told) = self.moved_to(end) {
            self.clients.tell_followers(&told);
        }
    }

    pub fn obey(&mut self, client: ClientId, order: Order) {
        let services = self.context.services.clone();
        let mut is_done = true;
        let mut unheard = None;
        match order {
            Order::Follow => return self.follow(client),
            Order::CatchUp => return self.catch_up(),
            Order::Steer(message) => {
                is_done = self.steer(message.clone());
                unheard = (!is_done).then_some(message);
            }
            Order::SteerChild(number, message) => {
                is_done = services.tools.steer(number, message.clone());
                unheard = (!is_done).then_some(message);
            }
            Order::Hold(hold) => self.handle.hold(hold),
            Order::Cancel => self.context.cancel.cancel(),
            Order::Answer { id, reply } => is_done = self.answer(&id, reply),
            Order::Autonomy(autonomy) => services.policy.set_autonomy(autonomy),
            Order::StopChildren(which) => is_done = services.tools.stop(&which) > 0,
        }
        if let Some(message) = unheard {
            self.clients.tell(client, &Told::Returned(message));
        }
        self.clients.tell(client, &Told::Done(is_done));
    }
}
