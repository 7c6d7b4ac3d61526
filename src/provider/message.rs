//! A conversation in terms that belong to no API. Conversations are stored in this form.

pub use crate::base::Image;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// `model` is `provider/model`: only that model can read its own signed thinking.
    Assistant {
        model: String,
        parts: Vec<Part>,
    },
    Tool(Outcome),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Thinking(String),
    Signature(String),
    /// A block that the provider wants back as it sent it, such as redacted thinking.
    Opaque(Value),
    /// Of the text that follows: `commentary` or `final_answer`.
    Phase(String),
    Call(Call),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// An object, or else the text that the model gave in its place.
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signatures: Option<Vec<String>>,
}

/// What a call gave.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub call: String,
    pub text: String,
    pub failed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl Call {
    /// `arguments` may be JSON in a string, as the APIs stream them.
    pub fn new(id: String, name: String, arguments: Value) -> Self {
        let arguments = match arguments.as_str().map(str::trim) {
            Some("") => Value::Object(serde_json::Map::new()),
            // Text that is not JSON is kept, so that the call's result can quote it.
            Some(text) => serde_json::from_str(text).unwrap_or(arguments),
            None => arguments,
        };
        Self {
            id,
            name,
            arguments,
            signatures: None,
        }
    }
}

impl Part {
    /// Each text is a paragraph of its own.
    pub fn join_texts(parts: &[Part]) -> String {
        let texts = parts.iter().filter_map(Part::as_text);
        Vec::from_iter(texts.filter(|text| !text.is_empty())).join("\n\n")
    }
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Part::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_call(&self) -> Option<&Call> {
        match self {
            Part::Call(call) => Some(call),
            _ => None,
        }
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Message::User {
            text: text.into(),
            images: Vec::new(),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let parts = match self {
            Message::Assistant { parts, .. } => parts.as_slice(),
            _ => &[],
        };
        parts.iter().filter_map(Part::as_call)
    }

    /// Each message alone, but the results of one reply's calls together.
    pub fn runs(messages: &[Message]) -> impl Iterator<Item = &[Message]> {
        messages.chunk_by(|a, b| matches!((a, b), (Message::Tool(_), Message::Tool(_))))
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Message::User { images, .. } | Message::Tool(Outcome { images, .. }) => images,
            Message::Assistant { .. } => &[],
        }
    }

    /// Its words, without thinking, calls or images.
    pub fn text(&self) -> String {
        match self {
            Message::User { text, .. } | Message::Tool(Outcome { text, .. }) => text.clone(),
            Message::Assistant { parts, .. } => Part::join_texts(parts),
        }
    }
}
