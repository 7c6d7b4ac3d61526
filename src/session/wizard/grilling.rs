//! The Grill: having its questions written, putting them, and answering what the user asks back.

use super::OpenWizard;
use super::consulting::Inquiry;
use super::stage::{Setting, Stage, Writing};
use crate::base::form::{Answer, Choice, Form, Response};
use crate::base::{Result, msg, t};
use crate::protocol::{Heard, OpenForm};
use crate::wizard::grill;
use serde_json::{Value, json};

/// The ways on from the overview, by their place in it.
const GO_ON: usize = 0;
const ASK_MORE: usize = 1;

impl OpenWizard {
    pub(super) async fn write_questions(&mut self) -> Stage {
        let Some(role) = &self.wizard.grill else {
            return self.after_grill();
        };
        let questions = match self.consult(Writing::Questions, role, grill::parse).await {
            Ok(Some(questions)) => questions,
            Ok(None) => return Stage::Page(Some(Setting::Grill)),
            Err(problem) => return Stage::Failed(Writing::Questions, problem),
        };
        if questions.is_empty() {
            self.events().notice(msg!("grill.no_questions"));
            self.choices.grill = false;
            return self.after_grill();
        }
        let first_new = self.draft.questions.len();
        self.draft.questions.extend(questions);
        self.save();
        Stage::Grill(Some(first_new))
    }

    fn grill_form(&self) -> Form {
        let go_on = match self.after_grill() {
            Stage::Launch => t!("wizard.start"),
            _ => t!("wizard.go_on"),
        };
        let mut ways_on = vec![
            Choice::new(go_on),
            Choice::new(t!("grill.follow_up")).note(t!("grill.follow_up_note")),
        ];
        if self.is_accepted {
            ways_on.push(Choice::new(t!("wizard.to_page")));
        }
        grill::form(&self.draft.questions, &self.draft.answers, ways_on)
    }

    pub(super) async fn grill(&mut self, first: Option<usize>) -> Stage {
        let mut form = self.grill_form();
        form.first = first.unwrap_or(form.first);
        let events = self.events().clone();
        let mut open = events.open(form);
        let response = loop {
            let response = match self.next_asked_back() {
                Some(at) => self.reply(at, &mut open).await,
                None => self.listen(&mut open).await,
            };
            if let Some(response) = response {
                break response;
            }
        };
        match response {
            Response::Done(answers) => {
                self.keep_answers(&answers);
                match answers.last().and_then(|overview| overview.choice) {
                    Some(GO_ON) => self.after_grill(),
                    Some(ASK_MORE) => Stage::Write(Writing::Questions),
                    _ => Stage::Page(None),
                }
            }
            Response::Back | Response::Open(_) => Stage::Page(None),
            Response::Dismissed => self.leave(),
        }
    }

    fn keep_answers(&mut self, answers: &[Answer]) {
        let count = self.draft.questions.len();
        self.draft.answers = answers.iter().take(count).cloned().collect();
        self.save();
    }

    /// Takes in the next thing that the user does. Gives their response, if that ends the form.
    async fn listen(&mut self, open: &mut OpenForm<'_>) -> Option<Response> {
        match self.context.cancel.run_until_cancelled(open.next()).await {
            Some(Heard::Typed(answers)) => {
                self.keep_answers(&answers);
                None
            }
            Some(Heard::Ended(response)) => Some(response),
            None => Some(Response::Dismissed),
        }
    }

    /// The first question at which something that the user has asked back lacks its reply.
    fn next_asked_back(&self) -> Option<usize> {
        let mut pairs = self.draft.questions.iter().zip(&self.draft.answers);
        pairs.position(|(question, answer)| answer.asked.len() > question.replies.len())
    }

    fn asking_back(&self, at: usize) -> Result<Inquiry> {
        let question = &self.draft.questions[at];
        let asked = &self.draft.answers[at].asked;
        let exchanges = asked.iter().zip(&question.replies);
        let earlier: Vec<Value> = exchanges
            .map(|(asked, reply)| json!({"asked": asked, "reply": reply}))
            .collect();
        let values = json!({
            "question": question,
            "earlier": earlier,
            "asked": asked.get(question.replies.len()),
        });
        let role = self.wizard.grill.as_deref().unwrap_or_default();
        self.inquiry(role, "grill-reply", values)
    }

    /// Has the agent reply, while the form stays open. Gives the response, if the form ends first.
    async fn reply(&mut self, at: usize, open: &mut OpenForm<'_>) -> Option<Response> {
        let replied = match self.asking_back(at) {
            Ok(inquiry) => {
                let cancel = inquiry.cancel.clone();
                let mut asking = std::pin::pin!(inquiry.ask(grill::parse_reply));
                loop {
                    tokio::select! {
                        replied = &mut asking => break replied,
                        response = self.listen(open) => if response.is_some() {
                            // The agent is ended before anything else starts.
                            cancel.cancel();
                            let _ = asking.await;
                            return response;
                        },
                    }
                }
            }
            Err(problem) => Err(problem),
        };
        let reply = match replied {
            Ok(Some(reply)) => reply,
            // Only a quit stops it.
            Ok(None) => return Some(Response::Dismissed),
            Err(problem) => t!("grill.no_reply", why = problem.in_one_line()),
        };
        self.draft.questions[at].replies.push(reply);
        self.save();
        open.revise(self.grill_form());
        None
    }
}
