//! What follows an agent's turn, or a reviewer's.

use super::Engine;
use super::input::TurnResult;
use crate::base::reply::Rejection;
use crate::base::{Message, msg, text};
use crate::git::Snapshot;
use crate::review::Verdict;
use crate::workflow::definition::OUTSIDE;
use crate::workflow::{
    Closing, Event, GateStatus, Outcome, Question, Step, Task, TurnEnd, Worked, blind, reason,
};

impl Engine<'_> {
    pub(super) fn start_turn(&mut self, step: Option<&Step>, before: Option<Snapshot>) {
        if self.run.awaits_outside_work() {
            return self.emit(Event::TurnStarted {
                role: OUTSIDE.into(),
                reviews: false,
                timeout_ms: 0,
                before,
            });
        }
        let Some(step) = step else {
            return self.stop(Outcome::Failed, vec![msg!("reason.no_step")]);
        };
        if self.run.needs_blind_tests()
            && let Some(tester) = &self.run.start.tester
        {
            // Like a reviewer, it changes none of the project's files.
            return self.emit(Event::TurnStarted {
                role: blind::TESTER.into(),
                reviews: true,
                timeout_ms: tester.timeout_ms,
                before: None,
            });
        }
        let reviews = matches!(self.run.due, Task::Review { .. });
        let by = if reviews {
            step.review.as_ref().map(|review| &review.by)
        } else {
            step.work.as_ref()
        };
        if let Some(by) = by {
            self.emit(Event::TurnStarted {
                role: by.role.clone(),
                reviews,
                timeout_ms: self.run.timeout_ms(by),
                before,
            });
        }
    }

    pub(super) fn end_turn(
        &mut self,
        step: Option<&Step>,
        result: TurnResult,
        worked: Option<Worked>,
    ) {
        match step {
            Some(step) if self.run.needs_blind_tests() => self.after_tester(step, result),
            Some(step) => self.after_turn(step, result, worked),
            // The step may have been edited away.
            None if matches!(result, TurnResult::Interrupted) => self.emit(Event::TurnEnded {
                end: TurnEnd::Interrupted,
                worked: worked.map(Box::new),
            }),
            None => self.stop(Outcome::Failed, vec![msg!("reason.no_step")]),
        }
    }

    fn after_turn(&mut self, step: &Step, result: TurnResult, worked: Option<Worked>) {
        let (reviews, retried) = match self.run.due {
            Task::Review { retry } => (true, retry),
            Task::Work { retry } => (false, retry),
            _ => (false, false),
        };

        let end = end_of(&result);
        let mut counts = !reviews && !matches!(end, TurnEnd::Interrupted | TurnEnd::Limited);
        if let TurnResult::Closed(closing) = &result {
            counts &= closing.question.is_none();
            self.emit(Event::Closed(closing.clone()));
        }
        self.emit(Event::TurnEnded {
            end,
            worked: worked.map(Box::new),
        });
        if counts {
            self.emit(Event::Attempted);
        }
        match result {
            TurnResult::Interrupted => {}
            TurnResult::Void(files) => self.after_void_review(step, files),
            TurnResult::Limited { reason, wait_ms } => self.after_limit(reason, wait_ms),
            TurnResult::Closed(Closing {
                question: Some(question),
                ..
            }) => self.ask(step, Question::Blocked { question }),
            TurnResult::Done | TurnResult::Closed(_) | TurnResult::BlindTests(_) => {
                self.due(Task::Gates { recheck: false });
            }
            TurnResult::Plan { text, file } => {
                self.emit(Event::Planned { text, file });
                self.due(Task::Gates { recheck: false });
            }
            TurnResult::Verdict(verdict) => self.after_review(step, verdict),
            TurnResult::Failed(reason) => self.ask(step, Question::AgentFailed { reviews, reason }),
            TurnResult::TimedOut if retried && (reviews || !step.is_loop()) => {
                self.after_second_timeout(step, reviews);
            }
            TurnResult::TimedOut => self.ask(step, Question::TimedOut { reviews }),
        }
    }

    /// The step's gates stay due, so resuming takes a failed turn anew.
    fn after_tester(&mut self, step: &Step, result: TurnResult) {
        self.emit(Event::TurnEnded {
            end: end_of(&result),
            worked: None,
        });
        let reason = match result {
            TurnResult::BlindTests(written) => return self.emit(Event::BlindTestsWritten(written)),
            TurnResult::Limited { reason, wait_ms } => return self.after_limit(reason, wait_ms),
            TurnResult::Failed(reason) => reason,
            TurnResult::TimedOut => msg!("run.timed_out"),
            _ => return,
        };
        let why = msg!("reason.agent_failed", role = blind::TESTER, reason = reason);
        self.stop(Outcome::Failed, vec![reason::at_step(&step.id, &why)]);
    }

    fn after_second_timeout(&mut self, step: &Step, reviews: bool) {
        if !reviews && self.take_route(step) {
            return;
        }
        let by = if reviews {
            step.assignments().last()
        } else {
            step.assignments().next()
        };
        let mut reasons = Vec::new();
        if let Some(by) = by {
            let limit = text::duration(self.run.timeout_ms(by));
            let why = msg!("reason.timed_out", role = by.role, limit = limit);
            reasons.push(reason::at_step(&step.id, &why));
        }
        self.fail_turn(reviews, reasons);
    }

    pub(super) fn again(&mut self, step: &Step, reviews: bool, retry: bool) {
        if reviews {
            self.due(Task::Review { retry });
        } else {
            self.attempt(step, retry);
        }
    }

    fn after_review(&mut self, step: &Step, verdict: Result<Verdict, Rejection>) {
        let verdict = verdict.map(|verdict| self.run.identified(verdict));
        let gates_failed = self.run.gates_that(GateStatus::Failed).next().is_some();
        self.emit(Event::Reviewed {
            verdict: verdict.as_ref().ok().cloned(),
            spends_round: !gates_failed,
        });
        if gates_failed {
            return self.after_failure(step);
        }
        let rounds = self.run.progress().map_or(0, |step| step.pass.rounds);
        let rounds_left = step.is_loop()
            && step
                .review
                .as_ref()
                .is_some_and(|review| rounds < review.max_rounds);
        match verdict {
            Ok(_) if rounds_left && self.is_blocked() && self.run.is_stalled() => {
                self.doubt(step, &msg!("reason.stalled"));
            }
            Ok(_) if rounds_left && self.is_blocked() => {
                return self.ask(step, Question::AnotherRound);
            }
            Ok(_) => {}
            Err(why) => self.doubt(step, &msg!("reason.no_verdict", why = why)),
        }
        self.finish(step);
    }

    /// Fails the run so that resuming it takes the turn anew.
    pub(super) fn fail_turn(&mut self, reviews: bool, reasons: Vec<Message>) {
        if reviews {
            self.due(Task::Review { retry: false });
        } else {
            self.due(Task::Work { retry: false });
        }
        self.stop(Outcome::Failed, reasons);
    }
}

fn end_of(result: &TurnResult) -> TurnEnd {
    match result {
        TurnResult::TimedOut => TurnEnd::TimedOut,
        TurnResult::Failed(reason) => TurnEnd::Failed {
            reason: reason.clone(),
        },
        TurnResult::Interrupted => TurnEnd::Interrupted,
        TurnResult::Limited { .. } => TurnEnd::Limited,
        _ => TurnEnd::Replied,
    }
}
