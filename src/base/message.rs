//! Something to say, kept as a key with arguments until it is shown.
//!
//! Journals and transcripts store messages, so a key that they can hold is part of their format.

use super::strings::{self, Language};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

/// A [`Message`] from a key of the catalogue and a value for each of its `{name}` slots.
macro_rules! msg {
    ($key:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::base::Message::keyed(
            $key,
            [$((stringify!($name), $crate::base::ToMessage::to_message(&$value))),*],
        )
    };
}
pub(crate) use msg;

/// `Display` gives it in the user's language. `Serialize` gives the stored form, so JSON for users
/// and values for templates take `to_string()`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Message {
    /// A name, another program's words, or a sentence that format 1 stored.
    Literal(String),
    Lines(Vec<Message>),
    Keyed(Box<Keyed>),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Keyed {
    key: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    args: BTreeMap<String, Message>,
}

impl Default for Message {
    fn default() -> Self {
        Self::Literal(String::new())
    }
}

impl Message {
    pub fn literal(text: impl Into<String>) -> Self {
        Self::Literal(text.into())
    }

    pub fn keyed<const N: usize>(key: &str, args: [(&str, Message); N]) -> Self {
        let args = args.map(|(name, value)| (name.to_owned(), value));
        Self::Keyed(Box::new(Keyed {
            key: key.to_owned(),
            args: args.into(),
        }))
    }

    /// On one line, in the user's language.
    pub fn join(messages: &[Message], separator: &str) -> String {
        Self::texts(messages).join(separator)
    }

    /// Each in the user's language.
    pub fn texts(messages: &[Message]) -> Vec<String> {
        messages.iter().map(Message::to_string).collect()
    }

    pub fn edit_literals(&mut self, edit: &dyn Fn(String) -> String) {
        let parts: Vec<&mut Self> = match self {
            Self::Literal(text) => {
                *text = edit(std::mem::take(text));
                return;
            }
            Self::Lines(lines) => lines.iter_mut().collect(),
            Self::Keyed(keyed) => keyed.args.values_mut().collect(),
        };
        for part in parts {
            part.edit_literals(edit);
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The message with this key: this one, or one inside it.
    pub fn find(&self, key: &str) -> Option<&Message> {
        match self {
            Self::Literal(_) => None,
            Self::Lines(lines) => lines.iter().find_map(|line| line.find(key)),
            Self::Keyed(keyed) if keyed.key == key => Some(self),
            Self::Keyed(keyed) => keyed.args.values().find_map(|value| value.find(key)),
        }
    }

    /// The argument `name`, if this is a message with this key.
    pub fn argument(&self, key: &str, name: &str) -> Option<&Message> {
        match self {
            Self::Keyed(keyed) if keyed.key == key => keyed.args.get(name),
            _ => None,
        }
    }

    /// For a model, whose prompts are in English.
    pub fn in_english(&self) -> String {
        self.in_language(Language::English)
    }

    fn in_language(&self, language: Language) -> String {
        match self {
            Self::Literal(text) => text.clone(),
            Self::Lines(lines) => {
                let lines: Vec<_> = lines
                    .iter()
                    .map(|line| line.in_language(language))
                    .collect();
                lines.join("\n")
            }
            Self::Keyed(keyed) => {
                let values: Vec<_> = keyed
                    .args
                    .iter()
                    .map(|(name, value)| (name.as_str(), value.in_language(language)))
                    .collect();
                strings::text_in(language, &keyed.key, &values)
            }
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.in_language(strings::language()))
    }
}

/// What can fill a slot of a message. An argument that is itself a message stays translatable.
pub trait ToMessage {
    fn to_message(&self) -> Message;
}

impl ToMessage for Message {
    fn to_message(&self) -> Message {
        self.clone()
    }
}

impl<T: ToMessage + ?Sized> ToMessage for &T {
    fn to_message(&self) -> Message {
        (**self).to_message()
    }
}

macro_rules! same_in_every_language {
    ($($kind:ty),*) => {$(
        impl ToMessage for $kind {
            fn to_message(&self) -> Message {
                Message::Literal(self.to_string())
            }
        }
    )*};
}

same_in_every_language!(
    str,
    String,
    Cow<'_, str>,
    i32,
    u32,
    u64,
    usize,
    std::path::Display<'_>,
    std::io::Error,
    serde_json::Error,
    serde_json::Value,
    minijinja::Error
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_message_is_translated_with_the_messages_inside_it() {
        let why = msg!("gate.no_file", path = "{step}.md");
        let stored = serde_json::to_string(&Message::Lines(vec![
            msg!("reason.at_step", step = "plan", reason = why),
            Message::literal("exit 1"),
        ]));
        let read: Message = serde_json::from_str(&stored.unwrap()).unwrap();
        assert_eq!(read.in_english(), "plan: File not found: {step}.md\nexit 1");
        assert_eq!(
            read.in_language(Language::Chinese),
            "plan：找不到文件：{step}.md\nexit 1"
        );
    }

    #[test]
    fn a_key_that_this_release_lacks_still_shows_its_facts() {
        let stored = r#"{"key": "later.reason", "args": {"file": "a.py"}}"#;
        let read: Message = serde_json::from_str(stored).unwrap();
        assert_eq!(read.in_english(), "later.reason (file: a.py)");
    }
}
