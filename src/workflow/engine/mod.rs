//! What happens next. The engine has no clock and does no I/O: it turns the result of one effect
//! into journal events, the last of which names the next effect.

mod asking;
mod input;
mod outside;
mod proving;
mod rewinding;

pub use input::{Choice, Input, Resumption, TurnResult};

use super::definition::OUTSIDE;
use super::event::{
    Ending, Entry, Event, Mode, Outcome, Question, Start, Status, Task, TurnEnd, Worked,
};
use super::{Gate, GateResult, GateStatus, Position, Run, Step, Tally, outcome};
use crate::reply::Rejection;
use crate::review::Verdict;
use crate::{t, text};

/// How often files may change under a review, or under the final gates, before the run gives up on it.
pub const DISTURBANCES: usize = 3;

/// `plan` is the text and file of one that was written before the run.
pub fn begin(start: Start, plan: Option<(String, String)>, at: u64) -> (Run, Entry) {
    let first = start.setup.start(&start.workflow);
    let mut run = Run::new(start.clone(), at);
    let mut engine = Engine {
        run: &mut run,
        at,
        events: vec![Event::Began(Box::new(start))],
    };
    plan.into_iter()
        .for_each(|(text, file)| engine.emit(Event::Planned { text, file }));
    engine.enter(first);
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

    fn stop(&mut self, outcome: Outcome, reasons: Vec<String>) {
        self.emit(Event::Stopped(Ending { outcome, reasons }));
    }

    fn take(&mut self, input: Input) {
        let setup = self.run.start.setup.clone();
        let step = self
            .run
            .position()
            .and_then(|position| setup.step(position));
        match (input, step) {
            (Input::Used(usage), _) => self.emit(Event::Used { usage }),
            (Input::Credited(author), _) => self.emit(Event::Credited { author }),
            (Input::GateStarted { label, is_command }, _) => {
                self.emit(Event::GateStarted { label, is_command })
            }
            (Input::GateEnded(result), _) => self.emit(Event::GateEnded { result }),
            (Input::Measured(files), _) => self.emit(Event::Measured { files }),
            (Input::Instruct(text), _) => self.emit(Event::Instructed { text }),
            (Input::Read(documents), _) => self.emit(Event::Read { documents }),
            (Input::Revoke, _) => self.emit(Event::Revoked),
            (Input::Sealed(tree), _) => self.emit(Event::Sealed { tree }),
            (Input::Shifted(files), _) => self.after_shift(files),
            (Input::Narrow(name, command), _) => {
                self.emit(Event::Set {
                    name: format!("{name}_command"),
                    value: command,
                });
                self.due(Task::Baseline);
            }
            (Input::OverBudget, _) => self.pause_for_budget(),
            (Input::Rewind { visit, files }, _) => self.rewind(visit, files),
            (Input::UndoRewind, _) => self.emit(Event::RewindUndone),
            (Input::SettingUp(command), _) => self.emit(Event::SettingUp { command }),
            (Input::SetUp(failure), _) => self.emit(Event::SetUp { failure }),
            (Input::Dismiss(id, is_dismissed), _) => {
                self.emit(Event::Dismissed { id, is_dismissed })
            }
            (Input::Settle(fate), _) => self.emit(Event::Settled { fate }),
            (Input::Approve(item), _) if item == Gate::INTACT => self.emit(Event::Accepted),
            (Input::Approve(item), _) => self.emit(Event::Approved { item }),
            (Input::PlanEdited(text), _) => {
                let file = self
                    .run
                    .plan
                    .as_ref()
                    .map(|plan| plan.file.clone())
                    .unwrap_or_default();
                self.emit(Event::Planned { text, file });
            }
            (Input::Resume(resumption), _) => self.resume(resumption),
            (Input::HandOver, _) => self.hand_over(),
            (Input::Place(standing), _) => self.place(standing),
            (Input::Edited { changes, setup }, _) => {
                setup
                    .into_iter()
                    .for_each(|setup| self.emit(Event::Adopted { setup }));
                self.emit(Event::Edited { changes });
            }
            (Input::Found(documents), _) => self.emit(Event::Found { documents }),
            (Input::Replace(reason), _) => self.stop(Outcome::Cancelled, vec![reason]),
            (Input::TurnStarted { before }, _) if self.run.awaits_outside_work() => {
                self.emit(Event::TurnStarted {
                    role: OUTSIDE.into(),
                    reviews: false,
                    timeout_ms: 0,
                    before,
                })
            }
            // The step may have been edited away.
            (
                Input::TurnEnded {
                    result: TurnResult::Interrupted,
                    worked,
                },
                None,
            ) => self.emit(Event::TurnEnded {
                end: TurnEnd::Interrupted,
                worked: worked.map(Box::new),
            }),
            (Input::Cancel | Input::Chose(Choice::Cancel), _) => {
                self.stop(Outcome::Cancelled, vec![t!("reason.cancelled")])
            }
            (Input::Broke(reason), _) => self.stop(Outcome::Failed, vec![reason]),
            (Input::NobodyToAsk, step) => self.go_on_alone(step),
            (Input::Checked { .. }, _) if self.run.due == Task::Baseline => self.after_baseline(),
            (Input::Checked { tree }, step) => {
                self.emit(Event::Checked { tree });
                match step {
                    Some(step) => self.after_gates(step),
                    None => self.after_final_gates(),
                }
            }
            (Input::Chose(choice), step) => self.answer(step, choice),
            (Input::TurnStarted { before }, Some(step)) => {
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
            (Input::TurnEnded { result, worked }, Some(step)) => {
                self.after_turn(step, result, worked)
            }
            (Input::TurnStarted { .. } | Input::TurnEnded { .. }, None) => {
                self.stop(Outcome::Failed, vec![t!("reason.no_step")])
            }
        }
    }

    fn enter(&mut self, position: Option<Position>) {
        let Some(position) = position else {
            return self.due(Task::FinalGates);
        };
        self.emit(Event::Entered { position });
        if self.run.evidence.baseline.is_none()
            && self.run.activities.is_empty()
            && !self.run.outside
            && !self.run.baseline_gates().is_empty()
        {
            return self.due(Task::Baseline);
        }
        self.arrive();
    }

    fn arrive(&mut self) {
        let Some(step) = self.run.step().cloned() else {
            // DevFlow's state may name a step that the workflow lacks, until its user mends one or the other.
            if self.run.outside {
                return self.due(Task::Work { retry: false });
            }
            return self.stop(Outcome::Failed, vec![t!("reason.no_step")]);
        };
        // A step that is switched off still runs if a route leads back to it, so that no cycle is endless.
        let is_first_visit = self
            .run
            .stays()
            .filter(|(_, visit)| Some(&visit.position) == self.run.position())
            .count()
            == 1;
        if is_first_visit
            && self
                .run
                .position()
                .is_some_and(|position| self.run.is_switched_off(position))
        {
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
            })
        } else {
            self.attempt(&step, false)
        }
    }

    /// Another go at the step, if the run has any left.
    fn attempt(&mut self, step: &Step, retry: bool) {
        if self.run.outside {
            return self.due(Task::Work { retry });
        }
        self.due(if step.work.is_some() {
            Task::Work { retry }
        } else {
            Task::Gates { recheck: false }
        });
        let limit = self.run.start.max_iterations;
        if self.run.iterations >= limit {
            self.stop(
                Outcome::Paused,
                vec![t!("reason.iterations", count = limit)],
            );
        }
    }

    fn after_turn(&mut self, step: &Step, result: TurnResult, worked: Option<Worked>) {
        let (reviews, retried) = match self.run.due {
            Task::Review { retry } => (true, retry),
            Task::Work { retry } => (false, retry),
            _ => (false, false),
        };
        let end = match &result {
            TurnResult::TimedOut => TurnEnd::TimedOut,
            TurnResult::Failed(reason) => TurnEnd::Failed {
                reason: reason.clone(),
            },
            TurnResult::Interrupted => TurnEnd::Interrupted,
            TurnResult::Limited { .. } => TurnEnd::Limited,
            _ => TurnEnd::Replied,
        };
        let counts = !reviews && !matches!(end, TurnEnd::Interrupted | TurnEnd::Limited);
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
            TurnResult::Done => self.due(Task::Gates { recheck: false }),
            TurnResult::Plan { text, file } => {
                self.emit(Event::Planned { text, file });
                self.due(Task::Gates { recheck: false });
            }
            TurnResult::Verdict(verdict) => self.after_review(step, verdict),
            TurnResult::Failed(reason) => self.ask(step, Question::AgentFailed { reviews, reason }),
            TurnResult::TimedOut if retried && (reviews || !step.is_loop()) => {
                self.after_second_timeout(step, reviews)
            }
            TurnResult::TimedOut => self.ask(step, Question::TimedOut { reviews }),
        }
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
        let reason = by.map(|by| {
            t!(
                "reason.timed_out",
                step = step.id,
                role = by.role,
                limit = text::duration(self.run.timeout_ms(by))
            )
        });
        self.due(if reviews {
            Task::Review { retry: false }
        } else {
            Task::Work { retry: false }
        });
        self.stop(Outcome::Failed, reason.into_iter().collect());
    }

    fn again(&mut self, step: &Step, reviews: bool, retry: bool) {
        if reviews {
            self.due(Task::Review { retry })
        } else {
            self.attempt(step, retry)
        }
    }

    fn recheck(&mut self) {
        self.due(if self.run.position().is_some() {
            Task::Gates { recheck: true }
        } else {
            Task::FinalGates
        });
    }

    /// A step that never began costs the run its pass only if it had something to prove that the
    /// final gates do not.
    fn skip(&mut self, step: &Step, begun: bool) {
        let finals = self.run.final_gates();
        let unproven = step.gates.iter().find(|gate| !finals.contains(gate));
        let half_done = begun
            || self
                .run
                .progress()
                .is_some_and(|step| !step.pass.touched.paths.is_empty());
        let reason = match unproven {
            _ if half_done => Some(t!("reason.skipped_unfinished", step = step.id)),
            Some(gate) => Some(t!(
                "reason.skipped_gate",
                step = step.id,
                gate = gate.as_str()
            )),
            None => (step.review.is_some() && !self.run.reviewed)
                .then(|| t!("reason.skipped_review", step = step.id)),
        };
        reason
            .into_iter()
            .for_each(|reason| self.emit(Event::Doubted { reason }));
        self.leave(step, Status::Skipped);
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

    fn act_on_gates(&mut self, step: Option<&Step>) {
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
                && pass.touched.paths.is_empty()
                && pass.rounds == 0
                && !timed_out;
            if step.review.is_some() && !nothing_new {
                self.due(Task::Review { retry: false })
            } else {
                self.finish(step)
            }
        }
    }

    fn awaited_approval(&self) -> Option<Question> {
        self.run
            .gates_that(GateStatus::Waiting)
            .next()
            .map(|gate| Question::Approval {
                item: gate.detail.clone(),
            })
    }

    fn take_route(&mut self, step: &Step) -> bool {
        let failures = self.run.failures().saturating_add(1);
        let target = step.route(failures).cloned();
        self.emit(Event::FailureCounted {
            routed: target.is_some(),
        });
        let Some(target) = target else { return false };
        // The doubt is lifted when the run comes back to this step.
        self.emit(Event::Doubted {
            reason: t!("reason.routed_away", step = step.id, target = target.step),
        });
        self.emit(Event::Left {
            status: Status::Failed,
        });
        self.enter(Some(target));
        true
    }

    fn after_failure(&mut self, step: &Step) {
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
        let reason = |gate: &GateResult| {
            t!(
                "reason.gate_failed",
                step = step.id,
                gate = gate.label,
                detail = gate.detail,
                count = count
            )
        };
        let stalled = is_stalled.then(|| t!("reason.stalled", step = step.id));
        let reasons = self
            .run
            .gates_that(GateStatus::Failed)
            .map(reason)
            .chain(stalled)
            .collect();
        self.recheck();
        self.stop(Outcome::Failed, reasons);
    }

    fn after_review(&mut self, step: &Step, verdict: Result<Verdict, Rejection>) {
        let verdict = verdict.map(|verdict| self.run.identified(verdict));
        let gates_failed = self.run.gates_that(GateStatus::Failed).next().is_some();
        self.emit(Event::Reviewed {
            verdict: verdict.clone().ok(),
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
                self.emit(Event::Doubted {
                    reason: t!("reason.stalled", step = step.id),
                })
            }
            Ok(_) if rounds_left && self.is_blocked() => {
                return self.ask(step, Question::AnotherRound);
            }
            Ok(_) => {}
            Err(why) => self.emit(Event::Doubted {
                reason: t!("reason.no_verdict", step = step.id, why = why),
            }),
        }
        self.finish(step);
    }

    fn is_blocked(&self) -> bool {
        self.run
            .position()
            .is_some_and(|position| self.run.blocking(position).next().is_some())
    }

    fn finish(&mut self, step: &Step) {
        let skipped: Vec<GateResult> = self.run.gates_that(GateStatus::Skipped).cloned().collect();
        // By the end a command may exist, or a person have accepted a change.
        for gate in skipped
            .iter()
            .filter(|result| !result.gate.is_judged_again())
        {
            self.emit(Event::Doubted {
                reason: t!(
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
                .is_some_and(|step| !step.doubts.is_empty());
        self.leave(
            step,
            if doubted {
                Status::Unverified
            } else {
                Status::Passed
            },
        );
    }

    fn leave(&mut self, step: &Step, status: Status) {
        let next = self
            .run
            .progress()
            .and_then(|step| step.pass.detour.clone())
            .unwrap_or(step.next.clone());
        self.emit(Event::Left { status });
        self.enter(next);
    }

    fn after_final_gates(&mut self) {
        if self.is_disputed() {
            self.due(Task::Ask {
                question: Question::Weakened,
            })
        } else {
            self.conclude()
        }
    }

    fn conclude(&mut self) {
        let reason = |gate: &GateResult| {
            t!(
                "reason.final_gate_failed",
                gate = gate.label,
                detail = gate.detail
            )
        };
        let failures: Vec<String> = self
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

    fn resume(&mut self, resumption: Resumption) {
        let start = &self.run.start;
        self.emit(Event::Resumed {
            mode: resumption.mode.unwrap_or(start.mode),
            max_iterations: resumption.max_iterations.unwrap_or(start.max_iterations),
            agent: resumption.agent.or_else(|| start.agent.clone()),
        });
        resumption.accepts.then(|| self.emit(Event::Accepted));
        resumption
            .budget
            .into_iter()
            .for_each(|budget| self.emit(Event::Budgeted { budget }));
        let changed = resumption.adopt.is_some()
            || !resumption.variables.is_empty()
            || self.run.evidence.is_outdated;
        resumption
            .adopt
            .into_iter()
            .for_each(|setup| self.emit(Event::Adopted { setup }));
        resumption
            .variables
            .into_iter()
            .for_each(|(name, value)| self.emit(Event::Set { name, value }));

        if let Some((position, text)) = resumption.notes {
            return self.revise(position, text);
        }
        let Some(step) = self.run.step().cloned() else {
            return self.recheck();
        };
        let answering_gates = self.run.failures() > 0;
        let worked = self
            .run
            .progress()
            .is_some_and(|step| step.pass.last_work == Some(TurnEnd::Replied));
        match self.run.due.clone() {
            // Whatever was judged under the old commands is judged again before an agent is paid.
            Task::Ask {
                question: Question::Approval { .. } | Question::Weakened,
            } => self.recheck(),
            Task::Ask {
                question: Question::RedBaseline,
            } if changed => self.due(Task::Baseline),
            Task::Review { .. }
            | Task::Ask {
                question:
                    Question::TimedOut { reviews: true } | Question::AgentFailed { reviews: true, .. },
            } if changed => {
                self.recheck();
            }
            Task::Work { .. } if step.work.is_none() || (changed && answering_gates && worked) => {
                self.recheck()
            }
            // Resuming is itself the wish to try again.
            Task::Ask {
                question: Question::AgentFailed { reviews, .. },
            } => self.again(&step, reviews, false),
            Task::Ask { question } => self.ask(&step, question),
            task => self.due(task),
        }
    }
}
