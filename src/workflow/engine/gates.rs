//! What follows a step's gates, or the final ones.

use super::Engine;
use crate::base::{Message, msg, text};
use crate::git::Tree;
use crate::workflow::{
    Check, Event, GateResult, GateStatus, Mode, Outcome, Question, Step, Task, TurnEnd, outcome,
    reason,
};

impl Engine<'_> {
    pub(super) fn after_check(&mut self, step: Option<&Step>, tree: Option<Tree>) {
        if self.run.due == Task::Baseline {
            return self.after_baseline();
        }
        self.emit(Event::Checked { tree });
        match step {
            Some(step) => self.after_gates(step),
            None => self.after_final_gates(),
        }
    }

    pub(super) fn recheck(&mut self) {
        if self.run.position().is_some() {
            self.due(Task::Gates { recheck: true });
        } else {
            self.due(Task::FinalGates);
        }
    }

    fn after_gates(&mut self, step: &Step) {
        let recheck = self.run.due == Task::Gates { recheck: true };
        if step.work.is_none() && !recheck && !self.run.outside {
            self.emit(Event::Attempted);
        }
        if self.run.start.mode != Mode::FullAuto && self.is_disputed() {
            return self.due(Task::Ask {
                question: Question::Weakened,
            });
        }
        self.act_on_step_gates(step, recheck);
    }

    pub(super) fn act_on_gates(&mut self, step: Option<&Step>) {
        match step {
            Some(step) => self.act_on_step_gates(step, false),
            None => self.conclude(),
        }
    }

    fn act_on_step_gates(&mut self, step: &Step, recheck: bool) {
        let pass = self
            .run
            .progress()
            .map(|step| step.pass.clone())
            .unwrap_or_default();
        let timed_out = pass.last_work == Some(TurnEnd::TimedOut);
        if self.run.gates_that(GateStatus::Failed).next().is_some() {
            if recheck {
                self.attempt(step, false);
            } else if timed_out
                && step.is_loop()
                && step.route(self.run.failures().saturating_add(1)).is_none()
            {
                self.due(Task::Review { retry: false });
            } else {
                self.after_failure(step);
            }
        } else if let Some(question) = self.awaited_approval() {
            self.due(Task::Ask { question });
        } else {
            // A step that changed nothing leaves a reviewer nothing new to read.
            let nothing_new = step.is_loop()
                && self.run.reviewed
                && !self.run.progress().is_some_and(|step| step.lacks_verdict)
                && pass.touched.paths.is_empty()
                && pass.rounds == 0
                && !timed_out;
            if step.review.is_some() && !nothing_new {
                self.due(Task::Review { retry: false });
            } else {
                self.finish(step);
            }
        }
    }

    fn awaited_approval(&self) -> Option<Question> {
        let waiting = self.run.gates_that(GateStatus::Waiting).next()?;
        match self.run.resolve(&waiting.gate) {
            Check::Approved { item, .. } => Some(Question::Approval { item }),
            _ => None,
        }
    }

    pub(super) fn after_failure(&mut self, step: &Step) {
        let failures = self.run.failures().saturating_add(1);
        // A route that has not had its chance yet is the workflow's own answer to a stall.
        let has_way_out = step
            .fail_routes
            .iter()
            .any(|route| route.min_fails >= failures && route.min_fails > 1);
        let is_stalled = self.run.is_stalled() && !has_way_out && !self.run.outside;
        if is_stalled {
            self.emit(Event::FailureCounted { routed: false });
        } else if self.take_route(step) {
            return;
        }
        let count = self
            .run
            .progress()
            .map_or(0, |step| step.pass.unrouted_failures);
        if (count < step.max_attempts && !is_stalled) || self.run.outside {
            return self.attempt(step, false);
        }
        let mut reasons = Vec::new();
        for gate in self.run.gates_that(GateStatus::Failed) {
            let why = msg!(
                "reason.gate_failed",
                gate = gate.label,
                detail = gate.detail,
                count = count
            );
            reasons.push(reason::at_step(&step.id, &why));
        }
        if let undone @ [_, ..] = self.run.undone().as_slice() {
            let things: Vec<String> = undone.iter().copied().cloned().collect();
            reasons.push(msg!("reason.undone", things = text::listed(&things)));
        }
        if is_stalled {
            reasons.push(reason::at_step(&step.id, &msg!("reason.stalled")));
        }
        self.recheck();
        self.stop(Outcome::Failed, reasons);
    }

    fn after_final_gates(&mut self) {
        if self.is_disputed() {
            self.due(Task::Ask {
                question: Question::Weakened,
            });
        } else {
            self.conclude();
        }
    }

    pub(super) fn conclude(&mut self) {
        let reason = |gate: &GateResult| {
            msg!(
                "reason.final_gate_failed",
                gate = gate.label,
                detail = gate.detail
            )
        };
        let failures: Vec<Message> = self
            .run
            .gates_that(GateStatus::Failed)
            .map(reason)
            .collect();
        if !failures.is_empty() {
            self.stop(Outcome::Failed, failures);
        } else if let Some(question) = self.awaited_approval() {
            self.due(Task::Ask { question });
        } else {
            let ending = outcome::judge(self.run);
            self.due(Task::Nothing);
            self.emit(Event::Stopped(ending));
        }
    }
}
