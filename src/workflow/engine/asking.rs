//! Questions for a person, and what follows from each answer or the lack of one.

use super::{Choice, Engine};
use crate::t;
use crate::workflow::Step;
use crate::workflow::event::{Event, Mode, Outcome, Question, Task};

impl Engine<'_> {
    /// Asks a person, or in full-auto does what that mode does instead.
    pub(super) fn ask(&mut self, step: &Step, question: Question) {
        if self.run.start.mode != Mode::FullAuto {
            return self.due(Task::Ask { question });
        }
        match question {
            Question::Approval { .. } | Question::Weakened => self.due(Task::Ask { question }),
            Question::RedBaseline => self.arrive(),
            Question::Start | Question::AnotherRound => self.attempt(step, false),
            Question::TimedOut { reviews: false } if step.is_loop() => {
                self.due(Task::Gates { recheck: false })
            }
            Question::TimedOut { reviews } => self.again(step, reviews, true),
            Question::AgentFailed { reviews, reason } => {
                let role = self
                    .run
                    .activities
                    .last()
                    .map(|turn| turn.name.clone())
                    .unwrap_or_default();
                self.due(if reviews {
                    Task::Review { retry: false }
                } else {
                    Task::Work { retry: false }
                });
                self.stop(
                    Outcome::Failed,
                    vec![t!(
                        "reason.agent_failed",
                        step = step.id,
                        role = role,
                        reason = reason
                    )],
                );
            }
        }
    }

    pub(super) fn answer(&mut self, step: Option<&Step>, choice: Choice) {
        let Task::Ask { question } = self.run.due.clone() else {
            return;
        };
        if let (Question::Approval { item }, Choice::Go) = (&question, &choice) {
            self.emit(Event::Approved { item: item.clone() });
            return self.recheck();
        }
        if let Choice::GoWith(text) = &choice {
            self.emit(Event::Instructed { text: text.clone() });
        }
        let step = match (&question, step) {
            (Question::Weakened, step) => return self.settle_dispute(step, choice),
            (Question::RedBaseline, _) => {
                (choice == Choice::MoveOn).then(|| self.emit(Event::Excused));
                return self.arrive();
            }
            (_, Some(step)) => step,
            (_, None) => return,
        };
        if question == Question::Start && self.run.plan.as_ref().is_some_and(|plan| !plan.read) {
            self.emit(Event::PlanRead);
        }
        match (question, choice) {
            (question, Choice::Skip) => self.skip(step, question != Question::Start),
            (Question::AnotherRound, Choice::MoveOn) => self.finish(step),
            (Question::TimedOut { reviews: false }, Choice::MoveOn) => {
                self.due(Task::Gates { recheck: false })
            }
            (Question::TimedOut { reviews }, _) => self.again(step, reviews, true),
            (Question::AgentFailed { reviews, .. }, _) => self.again(step, reviews, false),
            _ => self.attempt(step, false),
        }
    }

    /// Most questions pause the run.
    pub(super) fn go_on_alone(&mut self, at: Option<&Step>) {
        let step = self
            .run
            .position()
            .map(|position| position.step.clone())
            .unwrap_or_default();
        let reason = match &self.run.due {
            Task::Ask {
                question: Question::RedBaseline,
            } => return self.arrive(),
            Task::Ask {
                question: Question::Weakened,
            } => return self.act_on_gates(at),
            Task::Ask {
                question: Question::Approval { item },
            } => t!("reason.needs_approval", item = item),
            Task::Ask {
                question: Question::AgentFailed { reason, .. },
            } => {
                t!("reason.needs_answer_after", step = step, reason = reason)
            }
            _ => t!("reason.needs_answer", step = step),
        };
        self.stop(Outcome::Paused, vec![reason]);
    }
}
