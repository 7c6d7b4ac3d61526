//! Questions for a person, and what follows from each answer or the lack of one.

use super::Engine;
use super::input::Choice;
use crate::base::msg;
use crate::workflow::event::{Event, Mode, Question, Task};
use crate::workflow::status::Outcome;
use crate::workflow::{Step, reason, said};

impl Engine<'_> {
    /// Asks a person, or in full-auto does what that mode does instead.
    pub(super) fn ask(&mut self, step: &Step, question: Question) {
        if self.run.start.mode != Mode::FullAuto {
            return self.due(Task::Ask { question });
        }
        match question {
            Question::Approval { .. } | Question::Weakened | Question::Blocked { .. } => {
                self.due(Task::Ask { question });
            }
            Question::RedBaseline => self.arrive(),
            Question::Start | Question::AnotherRound => self.attempt(step, false),
            Question::TimedOut { reviews: false } if step.is_loop() => {
                self.due(Task::Gates { recheck: false });
            }
            Question::TimedOut { reviews } => self.again(step, reviews, true),
            Question::AgentFailed { reviews, reason } => {
                let role = self
                    .run
                    .activities
                    .last()
                    .map(|turn| turn.name.clone())
                    .unwrap_or_default();
                let why = msg!("reason.agent_failed", role = role, reason = reason);
                self.fail_turn(reviews, vec![reason::at_step(&step.id, &why)]);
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
            self.instruct(text.clone());
        }
        let step = match (&question, step) {
            (Question::Weakened, step) => return self.settle_dispute(step, choice),
            (Question::RedBaseline, _) => {
                if choice == Choice::MoveOn {
                    self.emit(Event::Excused);
                } else {
                    self.emit(Event::ToMend);
                }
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
                self.due(Task::Gates { recheck: false });
            }
            (Question::TimedOut { reviews }, _) => self.again(step, reviews, true),
            (Question::AgentFailed { reviews, .. }, _) => self.again(step, reviews, false),
            _ => self.attempt(step, false),
        }
    }

    /// The next agent is a fresh one, so an answer goes to it with its question.
    pub(super) fn instruct(&mut self, mut text: String) {
        if let Task::Ask {
            question: Question::Blocked { question },
        } = &self.run.due
        {
            text = msg!("closing.answered", question = question, answer = text).in_english();
        }
        self.emit(Event::Instructed {
            text,
            kind: said::Kind::Instruction,
        });
    }

    pub(super) fn replace_plan(&mut self, text: String) {
        let file = self
            .run
            .plan
            .as_ref()
            .map(|plan| plan.file.clone())
            .unwrap_or_default();
        self.emit(Event::Planned { text, file });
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
            } => msg!("reason.needs_approval", item = item),
            Task::Ask {
                question: Question::AgentFailed { reason, .. },
            } => reason::at_step(&step, &msg!("reason.needs_answer_after", reason = reason)),
            Task::Ask {
                question: Question::Blocked { question },
            } => reason::at_step(&step, &msg!("reason.blocked", question = question)),
            _ => reason::at_step(&step, &msg!("reason.needs_answer")),
        };
        self.stop(Outcome::Paused, vec![reason]);
    }
}
