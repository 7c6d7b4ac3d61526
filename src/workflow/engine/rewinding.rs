//! Going back to an earlier step: the run's side of a rewind, and a round for a person's notes.

use super::Engine;
use crate::base::msg;
use crate::git::Change;
use crate::workflow::{Event, Outcome, Position, Status, said};

impl Engine<'_> {
    pub(super) fn revise(&mut self, position: Position, text: String, kind: said::Kind) {
        self.go_back_to(position);
        self.emit(Event::Instructed { text, kind });
        self.attempt_here();
    }

    /// The run afterwards goes on where it stands now.
    pub(super) fn go_back_to(&mut self, position: Position) {
        let here = self.run.position().cloned();
        if here.as_ref() != Some(&position) {
            if here.is_some() {
                self.emit(Event::Left {
                    status: Status::Cancelled,
                });
            }
            self.emit(Event::Entered { position });
            self.emit(Event::Detour { then: here });
        }
    }

    pub(super) fn attempt_here(&mut self) {
        if let Some(step) = self.run.step().cloned() {
            self.attempt(&step, false);
        }
    }

    pub(super) fn rewind(&mut self, visit: usize, files: Vec<Change>) {
        let Some(position) = self
            .run
            .visits
            .get(visit)
            .map(|visit| visit.position.clone())
        else {
            return;
        };
        let reason = msg!("rewind.reason", step = position.step);
        self.emit(Event::Rewound { visit });
        self.emit(Event::Measured { files });
        self.enter(Some(position));
        if !self.run.outside {
            self.stop(Outcome::Paused, vec![reason]);
        }
    }
}
