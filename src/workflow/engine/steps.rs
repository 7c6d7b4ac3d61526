//! Entering a step, having a go at it, and leaving it.

use super::Engine;
use crate::base::msg;
use crate::workflow::{
    Event, GateResult, GateStatus, Mode, Outcome, Position, Question, Status, Step, Task,
};

impl Engine<'_> {
    pub(super) fn enter(&mut self, position: Option<Position>) {
        let Some(position) = position else {
            return self.due(Task::FinalGates);
        };
        self.emit(Event::Entered { position });
        if self.run.evidence.baseline.is_none()
            && (self.run.activities.is_empty() || self.run.evidence.is_baseline_deferred)
            && !self.run.outside
            && !self.run.baseline_gates().is_empty()
        {
            return self.due(Task::Baseline);
        }
        self.arrive();
    }

    pub(super) fn arrive(&mut self) {
        let Some(step) = self.run.step().cloned() else {
            // DevFlow's state may name a step that the workflow lacks, until its user mends one or the other.
            if self.run.outside {
                return self.due(Task::Work { retry: false });
            }
            return self.stop(Outcome::Failed, vec![msg!("reason.no_step")]);
        };
        if self.skips_this_visit() {
            return self.skip(&step, false);
        }
        let unread_plan = self.run.plan.as_ref().is_some_and(|plan| !plan.read);
        let asks = match self.run.start.mode {
            Mode::FullAuto => false,
            Mode::Attended => step.confirm || step.is_loop() || unread_plan,
            Mode::FullAttended => true,
        };
        if asks {
            self.due(Task::Ask {
                question: Question::Start,
            });
        } else {
            self.attempt(&step, false);
        }
    }

    /// A step that is switched off still runs if a route leads back to it, so that no cycle is endless.
    fn skips_this_visit(&self) -> bool {
        let Some(position) = self.run.position() else {
            return false;
        };
        let stays_here = self
            .run
            .stays()
            .filter(|(_, visit)| visit.position == *position);
        stays_here.count() == 1 && self.run.is_switched_off(position)
    }

    /// Another go at the step, if the run has any left.
    pub(super) fn attempt(&mut self, step: &Step, retry: bool) {
        if self.run.outside {
            return self.due(Task::Work { retry });
        }
        if step.work.is_some() {
            self.due(Task::Work { retry });
        } else {
            self.due(Task::Gates { recheck: false });
        }
        let limit = self.run.start.max_iterations;
        if self.run.iterations >= limit {
            self.stop(
                Outcome::Paused,
                vec![msg!("reason.iterations", count = limit)],
            );
        }
    }

    /// A step that never began costs the run its pass only if it had something to prove that the
    /// final gates do not.
    pub(super) fn skip(&mut self, step: &Step, begun: bool) {
        let finals = self.run.final_gates();
        let unproven = self
            .run
            .gates_of(step)
            .into_iter()
            .find(|gate| !finals.contains(gate));
        let half_done = begun
            || self
                .run
                .progress()
                .is_some_and(|step| !step.pass.touched.paths.is_empty());
        let doubt = if half_done {
            Some(msg!("reason.skipped_unfinished"))
        } else if let Some(gate) = unproven {
            Some(msg!("reason.skipped_gate", gate = gate.as_str()))
        } else if step.review.is_some() && !self.run.reviewed {
            Some(msg!("reason.skipped_review"))
        } else {
            None
        };
        if let Some(doubt) = doubt {
            self.doubt(step, &doubt);
        }
        self.leave(step, Status::Skipped);
    }

    pub(super) fn take_route(&mut self, step: &Step) -> bool {
        let failures = self.run.failures().saturating_add(1);
        let target = step.route(failures).cloned();
        self.emit(Event::FailureCounted {
            routed: target.is_some(),
        });
        let Some(target) = target else { return false };
        // The doubt is lifted when the run comes back to this step.
        self.doubt(step, &msg!("reason.routed_away", target = target.step));
        self.emit(Event::Left {
            status: Status::Failed,
        });
        self.enter(Some(target));
        true
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.run
            .position()
            .is_some_and(|position| self.run.blocking(position).next().is_some())
    }

    pub(super) fn finish(&mut self, step: &Step) {
        let skipped: Vec<GateResult> = self.run.gates_that(GateStatus::Skipped).cloned().collect();
        // By the end a command may exist, or a person have accepted a change.
        for gate in skipped
            .iter()
            .filter(|result| !result.gate.is_judged_again())
        {
            self.emit(Event::Doubted {
                reason: msg!(
                    "reason.gate_skipped",
                    gate = gate.label,
                    detail = gate.detail
                ),
            });
        }
        let doubted = !skipped.is_empty()
            || self.is_blocked()
            || self
                .run
                .progress()
                .is_some_and(|step| !step.doubts.is_empty() || !step.closing.undone.is_empty());
        let status = if doubted {
            Status::Unverified
        } else {
            Status::Passed
        };
        self.leave(step, status);
    }

    fn leave(&mut self, step: &Step, status: Status) {
        let next = match self.run.detour() {
            Some(detour) => detour.then.clone(),
            None => step.next.clone(),
        };
        let came_back = self.run.detour().is_some();
        let has_verdict = self.run.progress().is_some_and(|step| !step.lacks_verdict);
        self.emit(Event::Left { status });
        if came_back && has_verdict && next.is_none() && self.return_for_verdict() {
            return self.recheck();
        }
        self.enter(next);
    }
}
