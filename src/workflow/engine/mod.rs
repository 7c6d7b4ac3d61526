//! What happens next. The engine has no clock and does no I/O: it turns the result of one effect
//! into journal events, the last of which names the next effect.

mod asking;
mod family;
mod gates;
mod input;
mod outside;
#[cfg(test)]
mod properties;
mod proving;
mod resuming;
mod rewinding;
mod steps;
mod turns;

pub use input::{BudgetChoice, Choice, GivenPlan, Input, Resumption, TurnResult};

use super::{Ending, Entry, Event, Gate, Outcome, Run, Start, Step, Tally, Task, reason, said};
use crate::base::{Message, msg};

/// A new run, and the first entry of its journal.
pub fn begin(start: Start, plan: Option<GivenPlan>, at: u64) -> (Run, Entry) {
    let first = start.setup.start(&start.workflow);
    let mut run = Run::new(start.clone(), at);
    let mut engine = Engine {
        run: &mut run,
        at,
        events: vec![Event::Began(Box::new(start))],
    };
    if let Some(GivenPlan { text, file }) = plan {
        engine.emit(Event::Planned { text, file });
    }
    if engine.run.start.graph.is_some() {
        engine.due(Task::Children);
    } else {
        engine.enter(first);
    }
    let entry = engine.into_entry();
    (run, entry)
}

/// A run for an outside agent, at `step` or else the first one.
pub fn begin_outside(start: Start, step: Option<String>, tally: Tally, at: u64) -> (Run, Entry) {
    let mut run = Run::new(start.clone(), at);
    let mut engine = Engine {
        run: &mut run,
        at,
        events: vec![Event::Began(Box::new(start.clone()))],
    };
    engine.carry_on(&start, step, tally);
    let entry = engine.into_entry();
    (run, entry)
}

/// Moves `run` on by one input, and returns the entry that would move a copy of it the same way.
pub fn advance(run: &mut Run, input: Input, at: u64) -> Entry {
    let mut engine = Engine {
        run,
        at,
        events: Vec::new(),
    };
    engine.take(input);
    engine.into_entry()
}

struct Engine<'a> {
    run: &'a mut Run,
    at: u64,
    events: Vec<Event>,
}

impl Engine<'_> {
    fn into_entry(self) -> Entry {
        Entry {
            version: Entry::VERSION,
            at: self.at,
            events: self.events,
        }
    }

    fn emit(&mut self, event: Event) {
        self.run.apply_event(&event, self.at);
        self.events.push(event);
    }

    fn due(&mut self, task: Task) {
        self.emit(Event::Due { task });
    }

    fn stop(&mut self, outcome: Outcome, reasons: Vec<Message>) {
        self.emit(Event::Stopped(Ending { outcome, reasons }));
    }

    /// Keeps the run from passing, until it comes back to this step.
    fn doubt(&mut self, step: &Step, why: &Message) {
        self.emit(Event::Doubted {
            reason: reason::at_step(&step.id, why),
        });
    }

    fn take(&mut self, input: Input) {
        let setup = self.run.start.setup.clone();
        let step = self
            .run
            .position()
            .and_then(|position| setup.step(position));
        match input {
            Input::TurnStarted { before } => self.start_turn(step, before),
            Input::Used(usage) => self.emit(Event::Used { usage }),
            Input::Credited(author) => self.emit(Event::Credited { author }),
            Input::TurnEnded { result, worked } => {
                self.end_turn(step, result, worked.map(|it| *it));
            }
            Input::OverBudget => self.pause_for_budget(),

            Input::GateStarted { label, is_command } => {
                self.emit(Event::GateStarted { label, is_command });
            }
            Input::GateEnded(result) => self.emit(Event::GateEnded { result }),
            Input::Checked { tree } => self.after_check(step, tree),
            Input::Measured(files) => self.emit(Event::Measured { files }),
            Input::Shifted(files) => self.after_shift(files),
            Input::SubmodulesSeen(edits) => self.emit(Event::SubmodulesSeen { edits }),
            Input::Sealed(tree) => self.emit(Event::Sealed { tree }),
            Input::Suspected(suspects) => self.emit(Event::Suspected { suspects }),
            Input::CriteriaJudged(criteria) => self.emit(Event::CriteriaJudged { criteria }),
            Input::DeferBaseline => self.defer_baseline(),
            Input::DiffCut(files) => self.emit(Event::DiffCut { files }),
            Input::SettleBlindTests { are_kept, added } => {
                self.emit(Event::BlindTestsSettled { are_kept, added });
            }
            Input::Unseen(unseen) => self.emit(Event::Unseen(unseen)),
            Input::Narrow(name, command) => self.narrow(&name, command),

            Input::Cancel | Input::Chose(Choice::Cancel) => {
                self.stop(Outcome::Cancelled, vec![msg!("reason.cancelled")]);
            }
            Input::Chose(choice) => self.answer(step, choice),
            Input::NobodyToAsk => self.go_on_alone(step),
            Input::Instruct(text) => self.emit(Event::Instructed {
                text,
                kind: said::Kind::Instruction,
            }),
            Input::Reword(place, words) => self.emit(Event::Reworded { place, words }),
            Input::PlanEdited(text) => self.replace_plan(text),
            Input::Approve(item) if item == Gate::INTACT => self.emit(Event::Accepted),
            Input::Approve(item) if item == Gate::KNOWN_FAILURES => self.accept_failures(),
            Input::Approve(gate) if self.run.has_gaps(&gate) => {
                self.emit(Event::GapsAccepted { gate });
            }
            Input::Approve(item) => self.emit(Event::Approved { item }),
            Input::Read(documents) => self.emit(Event::Read { documents }),
            Input::Revoke => self.emit(Event::Revoked),
            Input::Dismiss(id, is_dismissed) => self.emit(Event::Dismissed { id, is_dismissed }),

            Input::Resume(resumption) => self.resume(resumption),
            Input::Rewind { visit, files } => self.rewind(visit, files),
            Input::UndoRewind => self.emit(Event::RewindUndone),
            Input::Broke(reason) => self.stop(Outcome::Failed, vec![reason]),

            Input::SettingUp(command) => self.emit(Event::SettingUp { command }),
            Input::SetUp(failure) => self.emit(Event::SetUp { failure }),
            Input::Settle(worktree_outcome) => self.emit(Event::Settled { worktree_outcome }),

            Input::Host(event) => self.emit(Event::Host(Box::new(event))),

            Input::Child(child, event) => self.hear_of_child(child, event),
            Input::Choose(child, event, rebase) => self.choose(child, event, rebase),
            Input::ChildrenEnded => self.after_children(),
            Input::Filled => self.emit(Event::Filled),
            Input::HandOver => self.hand_over(),
            Input::Place(devflow_state) => self.place(devflow_state),
            Input::Edited { changes, setup } => self.take_edits(changes, setup),
            Input::Found(documents) => self.emit(Event::Found { documents }),
            Input::Replace(reason) => self.stop(Outcome::Cancelled, vec![reason]),
        }
    }
}
