//! What is found out about new code, as a journal stores it.

use crate::base::{Message, msg, text};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: usize,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", text::one_line(&self.file), self.line)
    }
}

/// How much of the change the tests run, in statements.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    pub changed: usize,
    pub covered: usize,
    pub uncovered: Vec<Line>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mutation {
    /// Without those that broke the build.
    pub tried: usize,
    pub killed: usize,
    pub survived: Vec<Survivor>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Survivor {
    #[serde(flatten)]
    pub at: Line,
    /// In the words of the code, as in `< to >=`.
    pub change: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    #[serde(flatten)]
    pub at: Line,
    pub sign: Message,
    /// It is no sign if the request has one of these words, which are in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless_asked: Vec<String>,
    /// The test that it is about, if that one cannot fail. It has the names of its groups too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle_test: Option<String>,
}

impl Survivor {
    pub fn describe(&self) -> Message {
        msg!(
            "error.about",
            subject = self.at.to_string(),
            why = text::one_line(&self.change)
        )
    }
}

impl Suspect {
    pub fn new(at: Line, sign: Message) -> Self {
        Self {
            at,
            sign,
            unless_asked: Vec::new(),
            idle_test: None,
        }
    }

    pub fn is_asked_for(&self, request: &str) -> bool {
        let mut words = request.split(|c: char| !c.is_alphanumeric() && c != '_');
        !self.unless_asked.is_empty()
            && words.any(|word| self.unless_asked.contains(&word.to_lowercase()))
    }

    pub fn describe(&self) -> Message {
        msg!(
            "error.about",
            subject = self.at.to_string(),
            why = self.sign
        )
    }
}
