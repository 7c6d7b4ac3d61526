//! Moves that a command makes, for an agent or a person outside devdeck.

use super::Engine;
use crate::base::{Message, msg};
use crate::workflow::{DevflowState, Event, Position, Setup, Start, Status, Tally, Task, reason};
use std::sync::Arc;

impl Engine<'_> {
    /// The first moves of a run that goes on from where another run, or DevFlow, had come to.
    pub(super) fn carry_on(&mut self, start: &Start, step: Option<String>, tally: Tally) {
        self.emit(Event::HandedOver);
        let approvals = tally.approvals.clone();
        self.emit(Event::Tallied { tally });
        let first = start.setup.start(&start.workflow);
        let given = step.map(|step| Position {
            workflow: start.workflow.clone(),
            step,
        });
        // Whoever stood at this step may have been given its approval already.
        let given_here = if given.is_some() {
            approvals
        } else {
            Vec::new()
        };
        self.enter(given.or(first));
        for item in given_here {
            self.emit(Event::Approved { item });
        }
    }

    pub(super) fn hand_over(&mut self) {
        self.emit(Event::HandedOver);
        self.due(Task::Work { retry: false });
    }

    /// Whether leaving for `target` avoids an approval, or gates that lie on the way there.
    fn passes_by(&self, target: &Position) -> bool {
        let has_gates = self.run.step().is_some_and(|step| !step.gates.is_empty());
        has_gates
            && (!self.run.wanted_approvals().is_empty()
                || self.run.upcoming().iter().any(|(at, _)| at == target))
    }

    /// `to` is in the workflow that the run is in.
    pub(super) fn place(&mut self, to: DevflowState) {
        let now = self.run.devflow_state();
        if let Some(workflow) = now.workflow {
            let target = match to.step {
                Some(step) => Some(Position { workflow, step }),
                None => self.run.start.setup.start(&workflow),
            };
            if let Some(target) = target
                && now.step.as_ref() != Some(&target.step)
            {
                self.move_to(target, &now.step.unwrap_or_default());
            }
        }
        for name in now.variables.keys() {
            if !to.variables.contains_key(name) {
                self.emit(Event::Unset { name: name.clone() });
            }
        }
        for (name, value) in to.variables {
            if now.variables.get(&name) != Some(&value) {
                self.emit(Event::Set { name, value });
            }
        }
        for item in &to.tally.approvals {
            if !now.tally.approves(item) {
                self.emit(Event::Approved { item: item.clone() });
            }
        }
        if to.tally != self.run.tally {
            self.emit(Event::Tallied { tally: to.tally });
        }
    }

    fn move_to(&mut self, target: Position, from: &str) {
        // The doubt is lifted when the run comes back to this step.
        let doubt = if !self.run.has_reached(&target) {
            Some(msg!("reason.moved_past", target = target.step))
        } else if self.passes_by(&target) {
            Some(msg!("reason.left_unmet", target = target.step))
        } else {
            None
        };
        if let Some(doubt) = doubt {
            self.emit(Event::Doubted {
                reason: reason::at_step(from, &doubt),
            });
        }
        self.emit(Event::Left {
            status: Status::Cancelled,
        });
        self.enter(Some(target));
    }

    pub(super) fn take_edits(&mut self, changes: Vec<Message>, setup: Option<Arc<Setup>>) {
        if let Some(setup) = setup {
            self.emit(Event::Adopted { setup });
        }
        self.emit(Event::Edited { changes });
    }
}
