//! The Grill: questions that an agent could not answer from the code, put to the user.

use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::form::{Answer, Choice, Field, Form, TextInput};
use crate::problem::Result;
use crate::reply::{self, Rejection};
use crate::t;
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
}

/// The prompt unchanged, followed by what was decided.
pub fn with_record(
    assets: &Assets,
    prompt: &str,
    questions: &[Question],
    answers: &[Answer],
) -> Result<String> {
    let decision = |(question, answer): (&Question, &Answer)| {
        Some(json!({"question": question.question, "answer": question.answer(answer)?}))
    };
    let decisions: Vec<_> = questions.iter().zip(answers).filter_map(decision).collect();
    if decisions.is_empty() {
        return Ok(prompt.to_owned());
    }
    Ok(format!(
        "{prompt}\n\n{}",
        Template::named(assets, "grill-record")?.render(json!({"decisions": decisions}))?
    ))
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
        return Err(format!(
            "there may be at most {QUESTIONS_LIMIT} questions, with {OPTIONS_LIMIT} options each"
        ));
    }
    let blank = |question: &Question| {
        question
            .options
            .iter()
            .chain([&question.question])
            .any(|text| text.trim().is_empty())
    };
    match questions.iter().position(blank) {
        Some(at) => Err(format!("question {} has an empty text or option", at + 1)),
        None => Ok(questions),
    }
}

pub fn form(questions: &[Question], answers: &[Answer]) -> Form {
    let field = |(at, question): (usize, &Question)| {
        let mut options: Vec<Choice> = question.options.iter().cloned().map(Choice::new).collect();
        if let Some(best) = options.first_mut() {
            best.note = t!("grill.recommended");
            options
                .push(Choice::new(t!("grill.custom")).typing(t!("grill.custom_placeholder"), ""));
        }
        let input = TextInput {
            placeholder: t!("grill.custom_placeholder"),
            ..TextInput::default()
        };
        Field {
            label: question.question.clone(),
            options,
            input,
            answer: answers.get(at).cloned().unwrap_or_default(),
            ..Field::default()
        }
    };
    let fields: Vec<Field> = questions.iter().enumerate().map(field).collect();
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
