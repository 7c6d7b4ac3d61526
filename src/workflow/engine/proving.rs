//! What follows a baseline, a change to the tests, a disturbed tree, and a limit.

use super::Engine;
use super::input::Choice;
use crate::base::{Message, msg, text};
use crate::workflow::outcome::DISTURBANCES;
use crate::workflow::{CommandEnd, Event, GateStatus, Mode, Outcome, Question, Step, Task, reason};

/// Where the agent names no time: 30 seconds, doubling up to this.
const LONGEST_BACKOFF_MS: u64 = 15 * 60_000;
/// A longer wait, or more waits in a row, pause the run instead.
const LONGEST_WAIT_MS: u64 = 6 * 3_600_000;
const MOST_WAITS: u32 = 25;

impl Engine<'_> {
    pub(super) fn defer_baseline(&mut self) {
        self.emit(Event::BaselineDeferred);
        self.arrive();
    }

    pub(super) fn accept_failures(&mut self) {
        self.emit(Event::FailuresAccepted);
        if self.run.ending.is_none()
            && self.run.due
                == (Task::Ask {
                    question: Question::RedBaseline,
                })
        {
            self.arrive();
        }
    }

    pub(super) fn after_baseline(&mut self) {
        // No agent is paid for work that cannot be checked. The baseline stays due.
        let unstarted = self
            .run
            .gates
            .iter()
            .filter(|gate| gate.end == Some(CommandEnd::NotStarted));
        let reasons: Vec<Message> = unstarted
            .map(|gate| {
                let name = gate.gate.command_name().unwrap_or_default();
                msg!(
                    "reason.cannot_check",
                    gate = gate.label,
                    detail = gate.detail,
                    name = name
                )
            })
            .collect();
        if !reasons.is_empty() {
            return self.stop(Outcome::Paused, reasons);
        }
        self.emit(Event::Baselined);
        if self.run.start.mode != Mode::FullAuto && self.run.red_baseline().next().is_some() {
            return self.due(Task::Ask {
                question: Question::RedBaseline,
            });
        }
        self.arrive();
    }

    /// Takes the baseline again, with another command under this name.
    pub(super) fn narrow(&mut self, name: &str, command: String) {
        self.emit(Event::Set {
            name: format!("{name}_command"),
            value: command,
        });
        self.due(Task::Baseline);
    }

    /// Only a change to the tests stands in the way, and a person has not seen it yet.
    pub(super) fn is_disputed(&self) -> bool {
        let open = &self.run.evidence.left_open;
        let mut found = self.run.gates.iter().flat_map(|gate| &gate.weakened);
        found.any(|new| !open.iter().any(|old| old.is_same(new)))
            && self
                .run
                .gates_that(GateStatus::Failed)
                .all(|gate| !gate.weakened.is_empty())
    }

    pub(super) fn settle_dispute(&mut self, step: Option<&Step>, choice: Choice) {
        match (choice, step) {
            (Choice::MoveOn, _) => {
                self.emit(Event::Accepted);
                self.recheck();
            }
            (Choice::Go | Choice::GoWith(_), Some(step)) => {
                self.emit(Event::SentBack);
                self.attempt(step, false);
            }
            _ => {
                self.emit(Event::LeftOpen);
                self.act_on_gates(step);
            }
        }
    }

    pub(super) fn after_void_review(&mut self, step: &Step, files: Vec<String>) {
        let reason = reason::at_step(
            &step.id,
            &msg!("reason.changed_in_review", files = text::listed(&files)),
        );
        self.emit(Event::Voided { files });
        if self
            .run
            .progress()
            .is_some_and(|step| step.pass.voided.len() < DISTURBANCES)
        {
            return self.recheck();
        }
        self.emit(Event::Doubted { reason });
        self.finish(step);
    }

    pub(super) fn after_shift(&mut self, files: Vec<String>) {
        self.emit(Event::Shifted { files });
        if self.run.evidence.shifts.len() < DISTURBANCES {
            self.recheck();
        } else {
            self.conclude();
        }
    }

    pub(super) fn after_limit(&mut self, reason: Message, wait_ms: Option<u64>) {
        let count = self.run.wait.as_ref().map_or(0, |wait| wait.count);
        let wait_ms = wait_ms.unwrap_or((30_000 << count.min(10)).min(LONGEST_BACKOFF_MS));
        if count >= MOST_WAITS || wait_ms > LONGEST_WAIT_MS {
            return self.stop(Outcome::Paused, vec![msg!("limit.paused", reason = reason)]);
        }
        self.emit(Event::Limited {
            until: self.at + wait_ms,
        });
    }

    pub(super) fn pause_for_budget(&mut self) {
        let mut reasons = Vec::new();
        if let Some(budget) = self.run.start.budget
            && let Some(spent) = budget.share(&self.run.usage)
        {
            reasons.push(msg!("budget.spent", budget = budget, spent = spent));
        }
        self.stop(Outcome::Paused, reasons);
    }
}
