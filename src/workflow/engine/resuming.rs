//! Taking a stopped run up again, with what a person has changed.

use super::Engine;
use super::input::{BudgetChoice, Resumption};
use crate::workflow::said::Kind;
use crate::workflow::{Event, Question, Step, Task, TurnEnd};

impl Engine<'_> {
    pub(super) fn resume(&mut self, resumption: Resumption) {
        let was_complete = self.run.is_complete();
        let start = &self.run.start;
        self.emit(Event::Resumed {
            mode: resumption.mode.unwrap_or(start.mode),
            max_iterations: resumption.max_iterations.unwrap_or(start.max_iterations),
            agent: resumption.agent.or_else(|| start.agent.clone()),
        });
        if resumption.accepts {
            self.emit(Event::Accepted);
        }
        if resumption.has_accepted_failures {
            self.emit(Event::FailuresAccepted);
        }
        if !matches!(resumption.budget, BudgetChoice::Unchanged) {
            let budget = resumption.budget.applied_to(None);
            self.emit(Event::Budgeted { budget });
        }
        let changed = resumption.adopt.is_some()
            || !resumption.variables.is_empty()
            || self.run.evidence.is_outdated;
        if let Some(setup) = resumption.adopt {
            self.emit(Event::Adopted { setup });
        }
        for (name, value) in resumption.variables {
            self.emit(Event::Set { name, value });
        }

        if let Some(rebase) = resumption.rebase {
            return self.take_up_rebased(rebase);
        }
        if self.run.due == Task::Children || resumption.pick.is_some() {
            if let Some(answer) = resumption.answer {
                self.instruct(answer);
            }
            return self.due(Task::Children);
        }
        if let Some((position, text)) = resumption.notes {
            return self.revise(position, text, Kind::Notes);
        }
        if let Some(answer) = resumption.answer {
            if self.run.position().is_none()
                && let Some(worker) = self.run.step_for_notes(false).cloned()
            {
                return self.revise(worker, answer, Kind::Instruction);
            }
            let is_blocked = matches!(
                self.run.due,
                Task::Ask {
                    question: Question::Blocked { .. }
                }
            );
            self.instruct(answer);
            if is_blocked {
                return self.due(Task::Work { retry: false });
            }
        }
        // The question that is due has its answer, which a kill kept from the engine.
        if self.run.host.answer.is_some() && !changed {
            return;
        }
        if let Some(step) = self.run.step().cloned() {
            return self.take_up(&step, changed);
        }
        if was_complete {
            self.return_for_verdict();
        }
        self.recheck();
    }

    /// Goes back to a step whose reviewer gave no verdict. False if there is none.
    pub(super) fn return_for_verdict(&mut self) -> bool {
        let Some(position) = self.run.step_without_verdict().cloned() else {
            return false;
        };
        self.go_back_to(position);
        true
    }

    /// Makes due again what the step waited for. `changed` says that its gates may now judge otherwise.
    fn take_up(&mut self, step: &Step, changed: bool) {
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
                self.recheck();
            }
            // Resuming is itself the wish to try again.
            Task::Ask {
                question: Question::AgentFailed { reviews, .. },
            } => self.again(step, reviews, false),
            Task::Ask { question } => self.ask(step, question),
            task => self.due(task),
        }
    }
}
