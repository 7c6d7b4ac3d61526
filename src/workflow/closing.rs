//! How a worker ends its turn: its last words, and whether it fell short.

use super::criteria::Named;
use crate::base::{reply, t, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Of the words, from their end.
const WORDS_LIMIT: usize = 4000;
const LIST_LIMIT: usize = 50;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    /// Without the block that gives the status.
    pub words: String,
    pub undone: Vec<String>,
    /// What it cannot go on without.
    pub question: Option<String>,
    #[serde(default)]
    pub tests: Named,
    /// The whole turn was words.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub called_no_tool: bool,
}

impl Closing {
    /// A block that names no known status is part of the words.
    pub fn read(message: &str) -> Self {
        let block = reply::last_json_block(message)
            .and_then(|(start, json)| Some((start, serde_json::from_str::<Value>(&json).ok()?)))
            .filter(|(_, block)| {
                ["done", "partial", "blocked"].contains(&status_of(block).as_str())
            });
        let (start, block) = block.unwrap_or_else(|| (message.len(), admission_in(message)));
        let status = status_of(&block);
        let words = text::clean(text::tail(message[..start].trim(), WORDS_LIMIT)).into_owned();

        let mut undone = texts(&block["undone"]);
        let named = block["criteria"]
            .as_object()
            .into_iter()
            .flatten()
            .take(LIST_LIMIT);
        let tests = named
            .map(|(number, tests)| (text::headline(number, 10), texts(tests)))
            .collect();
        if status == "partial" && undone.is_empty() {
            undone.push(t!("closing.unnamed"));
        }
        let asked = block["question"]
            .as_str()
            .map(str::trim)
            .filter(|question| !question.is_empty());
        let question = (status == "blocked")
            .then(|| text::clean(text::head(asked.unwrap_or(&words), WORDS_LIMIT)).into_owned());
        Self {
            words,
            undone,
            question,
            tests,
            called_no_tool: false,
        }
    }
}

fn status_of(block: &Value) -> String {
    block["status"]
        .as_str()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
}

/// A worker that says it fell short has said so, however badly it writes the block.
fn admission_in(message: &str) -> Value {
    const KEY: &str = "\"status\"";
    for (at, _) in message.rmatch_indices(KEY).take(LIST_LIMIT) {
        let value = message[at + KEY.len()..].trim_start_matches([':', ' ', '\t']);
        let mut statuses = ["done", "partial", "blocked"].into_iter();
        let Some(status) = statuses.find(|status| value.starts_with(&format!("\"{status}\"")))
        else {
            continue;
        };
        let object = &message[message[..at].rfind('{').unwrap_or(at)..];
        let parsed = serde_json::Deserializer::from_str(object)
            .into_iter::<Value>()
            .next();
        return match parsed {
            Some(Ok(block)) if status_of(&block) == status => block,
            _ => json!({"status": status}),
        };
    }
    Value::Null
}

/// Of a list, or of one text in its place.
fn texts(value: &Value) -> Vec<String> {
    let listed = match value {
        Value::Array(items) => items.as_slice(),
        one => std::slice::from_ref(one),
    };
    let texts = listed
        .iter()
        .filter_map(Value::as_str)
        .map(str::trim)
        .filter(|item| !item.is_empty());
    texts
        .take(LIST_LIMIT)
        .map(|item| text::one_line(text::head(item, 500)))
        .collect()
}
