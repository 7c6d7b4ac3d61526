//! The Grill: questions that an agent could not answer from the code, put to the user.

use crate::base::form::{Answer, Choice, Field, Form, TextInput};
use crate::base::reply::Rejection;
use crate::base::{Result, msg, reply, t};
use crate::config::assets::Assets;
use crate::config::template::Template;
use serde::{Deserialize, Serialize};
use serde_json::json;

const QUESTIONS_LIMIT: usize = 100;
/// One for each letter, and one left for the user's own answer.
const OPTIONS_LIMIT: usize = 25;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    /// Best first.
    #[serde(default)]
    pub options: Vec<String>,
}

impl Question {
    /// `None` if it was skipped. Text that was typed for an option and never accepted is no answer.
    pub fn answer<'a>(&'a self, given: &'a Answer) -> Option<&'a str> {
        let text = if self.options.is_empty() {
            &given.text
        } else {
            self.options.get(given.choice?).unwrap_or(&given.text)
        };
        Some(text.trim()).filter(|text| !text.is_empty())
    }

    fn has_blank(&self) -> bool {
        let is_blank = |text: &String| text.trim().is_empty();
        is_blank(&self.question) || self.options.iter().any(is_blank)
    }

    fn field(&self, answer: Answer) -> Field {
        let mut options: Vec<Choice> = self.options.iter().cloned().map(Choice::new).collect();
        if let Some(best) = options.first_mut() {
            best.note = t!("grill.recommended");
            let custom = Choice::new(t!("grill.custom"));
            options.push(custom.typing(t!("grill.custom_placeholder"), ""));
        }
        Field {
            label: self.question.clone(),
            options,
            input: TextInput {
                placeholder: t!("grill.custom_placeholder"),
                ..TextInput::default()
            },
            answer,
            ..Field::default()
        }
    }
}

/// The prompt unchanged, followed by what was decided.
pub fn with_record(
    assets: &Assets,
    prompt: &str,
    questions: &[Question],
    answers: &[Answer],
) -> Result<String> {
    let mut decisions = Vec::new();
    for (question, given) in questions.iter().zip(answers) {
        if let Some(answer) = question.answer(given) {
            decisions.push(json!({"question": question.question, "answer": answer}));
        }
    }
    if decisions.is_empty() {
        return Ok(prompt.to_owned());
    }
    let record =
        Template::named(assets, "grill-record")?.render(json!({"decisions": decisions}))?;
    Ok(format!("{prompt}\n\n{record}"))
}

pub fn parse(message: &str) -> std::result::Result<Vec<Question>, Rejection> {
    #[derive(Deserialize)]
    struct Reply {
        questions: Vec<Question>,
    }
    let questions = reply::typed::<Reply>(message)?.questions;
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

pub fn form(questions: &[Question], answers: &[Answer]) -> Form {
    let mut fields = Vec::new();
    for (at, question) in questions.iter().enumerate() {
        fields.push(question.field(answers.get(at).cloned().unwrap_or_default()));
    }
    let is_open = |field: &Field| {
        field.answer.choice.is_none() && (!field.options.is_empty() || field.answer.text.is_empty())
    };
    let first = fields
        .iter()
        .position(is_open)
        .unwrap_or(fields.len().saturating_sub(1));
    Form {
        title: t!("grill.title"),
        fields,
        first,
        is_grill: true,
        keeps_draft: true,
        has_previous: true,
        ..Form::default()
    }
}
