//! The stack of open overlays, and the queue of those that wait for their moment.

use crate::base::form::Form;
use crate::tui::component::{Context, Opens, Outcome, Overlay, Placement};
use crate::tui::keys::{KeyContext, KeyPress};
use std::any::Any;

/// A question from the background appears only after the keys have rested this long.
const QUIET_MS: u64 = 400;
/// How long keys wait for the next page of a wizard, so that typing ahead lands in it.
const AWAIT_MS: u64 = 500;

#[derive(Default)]
pub struct Overlays {
    /// The last is on top.
    open: Vec<Box<dyn Overlay>>,
    waiting: Vec<Waiting>,
    last_key_at: u64,
    awaiting_until: u64,
    /// The screen has keys of its own that would answer a run's question, so none opens by itself.
    pub holds_back_runs: bool,
}

struct Waiting {
    overlay: Box<dyn Overlay>,
    opens: Opens,
}

impl Overlays {
    pub fn push(&mut self, overlay: impl Overlay) {
        self.open.push(Box::new(overlay));
    }

    pub fn queue(&mut self, overlay: impl Overlay, opens: Opens) {
        self.waiting.push(Waiting {
            overlay: Box::new(overlay),
            opens,
        });
    }

    pub fn remove_waiting<T: Overlay>(&mut self) {
        self.waiting
            .retain(|waiting| !(waiting.overlay.as_ref() as &dyn Any).is::<T>());
    }

    /// Takes out the overlay that asks this form, whether it is open or waits.
    pub fn withdraw(&mut self, form: u64) -> Option<Box<dyn Overlay>> {
        let asks =
            |overlay: &dyn Overlay| overlay.question().is_some_and(|asked| asked.form == form);
        if let Some(at) = self.open.iter().position(|overlay| asks(overlay.as_ref())) {
            return Some(self.open.remove(at));
        }
        let at = self
            .waiting
            .iter()
            .position(|waiting| asks(waiting.overlay.as_ref()))?;
        Some(self.waiting.remove(at).overlay)
    }

    pub fn revise(&mut self, id: u64, form: Form) {
        let waiting = self.waiting.iter_mut().map(|waiting| &mut waiting.overlay);
        let mut all = self.open.iter_mut().chain(waiting);
        if let Some(overlay) =
            all.find(|overlay| overlay.question().is_some_and(|asked| asked.form == id))
        {
            overlay.revise(form);
        }
    }

    /// None is open.
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn top(&self) -> Option<&dyn Overlay> {
        self.open.last().map(Box::as_ref)
    }

    pub fn top_mut(&mut self) -> Option<&mut dyn Overlay> {
        self.open.last_mut().map(Box::as_mut)
    }

    pub fn placement(&self) -> Option<Placement> {
        self.top().map(Overlay::placement)
    }

    fn open_and_waiting(&self) -> impl Iterator<Item = &dyn Overlay> {
        let waiting = self.waiting.iter().map(|waiting| &waiting.overlay);
        self.open.iter().chain(waiting).map(Box::as_ref)
    }

    pub fn key_contexts(&self) -> Option<&'static [KeyContext]> {
        let mut contexts = self.open.iter().map(|overlay| overlay.key_contexts());
        contexts.rfind(|contexts| !contexts.is_empty())
    }

    /// Only the top overlay gets a key.
    pub fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        let Some(top) = self.open.last_mut() else {
            return Outcome::Ignored;
        };
        let outcome = top.key(key, cx);
        self.apply(self.open.len() - 1, outcome);
        outcome
    }

    /// Gives an input to each overlay from the top down, until one takes it.
    pub fn offer(&mut self, mut give: impl FnMut(&mut dyn Overlay) -> Outcome) -> Outcome {
        for at in (0..self.open.len()).rev() {
            let outcome = give(self.open[at].as_mut());
            if outcome != Outcome::Ignored {
                self.apply(at, outcome);
                return outcome;
            }
        }
        Outcome::Ignored
    }

    fn apply(&mut self, at: usize, outcome: Outcome) {
        match outcome {
            Outcome::Ignored | Outcome::Handled => {}
            Outcome::Close => {
                self.open.remove(at);
            }
            Outcome::PutOff(opens) => {
                let overlay = self.open.remove(at);
                self.waiting.insert(0, Waiting { overlay, opens });
            }
        }
    }

    pub fn takes_lines(&self) -> bool {
        self.open.iter().all(|overlay| overlay.takes_lines())
    }

    pub fn has_open_question(&self) -> bool {
        self.open.iter().any(|overlay| overlay.question().is_some())
    }

    pub fn has_only_questions(&self) -> bool {
        self.open.iter().all(|overlay| overlay.question().is_some())
    }

    pub fn waiting_questions(&self) -> usize {
        self.waiting
            .iter()
            .filter(|waiting| waiting.overlay.question().is_some())
            .count()
    }

    pub fn waiting_note(&self) -> Option<&'static str> {
        self.waiting
            .iter()
            .find_map(|waiting| waiting.overlay.waiting_note())
    }

    /// Whether background work waits on a person.
    pub fn blocks_work(&self) -> bool {
        self.open_and_waiting()
            .filter_map(Overlay::question)
            .any(|question| question.blocks_work)
    }

    pub fn unsent(&self) -> impl Iterator<Item = String> {
        self.open_and_waiting().filter_map(Overlay::unsent)
    }

    pub fn previewed_theme(&self) -> Option<&str> {
        let question = self
            .open
            .iter()
            .rfind(|overlay| overlay.question().is_some())?;
        question.previewed_theme()
    }

    pub fn key_pressed(&mut self, now: u64) {
        if let Some(question) = self
            .open
            .iter_mut()
            .rfind(|overlay| overlay.question().is_some())
        {
            question.extend_countdown();
        }
        self.last_key_at = now;
    }

    pub fn await_answer(&mut self, now: u64) {
        self.awaiting_until = now + AWAIT_MS;
    }

    pub fn stop_awaiting(&mut self) {
        self.awaiting_until = 0;
    }

    /// Also once keys are no longer held for it.
    pub fn lacks_answer(&self) -> bool {
        self.awaiting_until != 0
    }

    pub fn is_awaiting(&self, now: u64) -> bool {
        now < self.awaiting_until
    }

    pub fn open_next_question(&mut self) {
        if let Some(at) = self
            .waiting
            .iter()
            .position(|waiting| waiting.overlay.question().is_some())
        {
            self.open.push(self.waiting.remove(at).overlay);
        }
    }

    /// False if the run has none that waits.
    pub fn open_question_of(&mut self, run: &str) -> bool {
        let is_its = |waiting: &Waiting| waiting.overlay.asker() == Some(run);
        let Some(at) = self.waiting.iter().position(is_its) else {
            return false;
        };
        self.open.push(self.waiting.remove(at).overlay);
        true
    }

    /// The run has come onto the screen, so its questions open by themselves.
    pub fn invite_questions_of(&mut self, run: &str) {
        for waiting in &mut self.waiting {
            if waiting.overlay.asker() == Some(run) {
                waiting.opens = Opens::AfterPause;
            }
        }
    }

    fn opens_at(&self, waiting: &Waiting) -> Option<u64> {
        match waiting.opens {
            _ if !self.open.is_empty() => None,
            _ if self.holds_back_runs && waiting.overlay.asker().is_some() => None,
            Opens::WhenFree => Some(0),
            Opens::AfterPause => Some(self.last_key_at + QUIET_MS),
            Opens::OnRequest => None,
        }
    }

    /// When a waiting overlay next opens, if the user is not writing a message by then.
    pub fn next_opening(&self) -> Option<u64> {
        self.waiting
            .iter()
            .filter_map(|waiting| self.opens_at(waiting))
            .min()
    }

    /// Opens the overlay whose moment came first, if it has come.
    pub fn open_due(&mut self, now: u64) {
        if let Some(due) = self.next_opening()
            && due <= now
            && let Some(at) = self
                .waiting
                .iter()
                .position(|waiting| self.opens_at(waiting) == Some(due))
        {
            self.open.push(self.waiting.remove(at).overlay);
        }
    }

    pub fn tick(&mut self, cx: &mut Context) {
        self.open
            .retain_mut(|overlay| overlay.tick(cx) != Outcome::Close);
        self.waiting
            .retain_mut(|waiting| waiting.overlay.tick(cx) != Outcome::Close);
    }

    pub fn next_wake(&self, now: u64) -> Option<u64> {
        let awaiting = self.is_awaiting(now).then_some(self.awaiting_until);
        self.open_and_waiting()
            .filter_map(|overlay| overlay.next_wake())
            .chain(awaiting)
            .min()
    }
}
