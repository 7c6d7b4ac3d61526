//! The Grill: questions that an agent could not answer from the code, put to the user.

use super::decision::Decision;
use crate::base::form::{Answer, Choice, Field, Form, Layout};
use crate::base::reply::Rejection;
use crate::base::{Result, msg, reply, t};
use crate::config::assets::Assets;
use crate::config::template::Template;
use serde::{Deserialize, Serialize};
use serde_json::json;

const QUESTIONS_LIMIT: usize = 100;
/// Each has a letter.
const OPTIONS_LIMIT: usize = 25;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    /// Why it matters, in Markdown.
    #[serde(default)]
    pub why: Option<String>,
    /// Best first.
    #[serde(default)]
    pub options: Vec<String>,
    /// Why the first option is the best, in Markdown.
    #[serde(default)]
    pub because: Option<String>,
    /// To what the user has asked back, in the same order.
    #[serde(default)]
    pub replies: Vec<String>,
}

impl Question {
    pub fn decision<'a>(&'a self, given: &'a Answer) -> Option<Decision<'a>> {
        let options: Vec<&str> = self.options.iter().map(|option| option.trim()).collect();
        Decision::of(&options, given)
    }

    fn has_blank(&self) -> bool {
        let is_blank = |text: &String| text.trim().is_empty();
        is_blank(&self.question) || self.options.iter().any(is_blank)
    }

    fn field(&self, answer: Answer) -> Field {
        let mut options: Vec<Choice> = self.options.iter().cloned().map(Choice::new).collect();
        if let Some(best) = options.first_mut() {
            best.note = self.because.clone().unwrap_or_default();
        }
        Field {
            label: self.question.clone(),
            body: self.why.clone().unwrap_or_default(),
            options,
            answer,
            replies: self.replies.clone(),
            ..Field::default()
        }
    }
}

pub fn count_decided(questions: &[Question], answers: &[Answer]) -> usize {
    let pairs = questions.iter().zip(answers);
    pairs
        .filter_map(|(question, given)| question.decision(given))
        .count()
}

/// What was decided, to follow the prompt. Empty if nothing was.
pub fn record(assets: &Assets, questions: &[Question], answers: &[Answer]) -> Result<String> {
    let mut decisions = Vec::new();
    for (question, given) in questions.iter().zip(answers) {
        if let Some(decision) = question.decision(given) {
            decisions.push(json!({
                "question": question.question,
                "answer": decision.chosen.join("; and also: "),
                "note": decision.note,
                "options": if decision.is_typed { &question.options[..] } else { &[] },
            }));
        }
    }
    if decisions.is_empty() {
        return Ok(String::new());
    }
    Template::named(assets, "grill-record")?.render(json!({"decisions": decisions}))
}

pub fn parse(message: &str) -> std::result::Result<Vec<Question>, Rejection> {
    #[derive(Deserialize)]
    struct Reply {
        questions: Vec<Question>,
    }
    let mut questions = reply::typed::<Reply>(message)?.questions;
    for question in &mut questions {
        question.replies.clear();
    }
    if questions.len() > QUESTIONS_LIMIT
        || questions
            .iter()
            .any(|question| question.options.len() > OPTIONS_LIMIT)
    {
        return Err(msg!(
            "reply.too_many_questions",
            questions = QUESTIONS_LIMIT,
            options = OPTIONS_LIMIT
        ));
    }
    match questions.iter().position(Question::has_blank) {
        Some(at) => Err(msg!("reply.blank_question", number = at + 1)),
        None => Ok(questions),
    }
}

/// An agent's reply to what the user has asked back.
pub fn parse_reply(message: &str) -> std::result::Result<String, Rejection> {
    match message.trim() {
        "" => Err(msg!("grill.empty_reply")),
        reply => Ok(reply.to_owned()),
    }
}

/// It opens on the first question that is open, or else on the overview, which offers `ways_on`.
pub fn form(questions: &[Question], answers: &[Answer], ways_on: Vec<Choice>) -> Form {
    let mut fields = Vec::new();
    let mut first = None;
    for (at, question) in questions.iter().enumerate() {
        let answer = answers.get(at).cloned().unwrap_or_default();
        if question.decision(&answer).is_none() {
            first.get_or_insert(at);
        }
        fields.push(question.field(answer));
    }
    fields.push(Field {
        options: ways_on,
        ..Field::default()
    });
    Form {
        title: t!("grill.title"),
        layout: Layout::Grill,
        fields,
        first: first.unwrap_or(questions.len()),
        ..Form::default()
    }
}
