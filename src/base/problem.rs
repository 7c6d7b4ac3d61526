//! The one error type: what went wrong, where, and what cures it.

use super::message::{Message, ToMessage, msg};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::ErrorKind;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// `file` or `file:line`.
    pub place: Option<String>,
    pub message: Message,
    pub hint: Option<Message>,
    /// Further problems that the same check found.
    pub more: Vec<Problem>,
}

/// For a model, which reads the cause and the cure as one text.
impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        problem.to_string()
    }
}

impl Problem {
    pub fn new(message: Message) -> Self {
        Self {
            place: None,
            message,
            hint: None,
            more: Vec::new(),
        }
    }

    /// In another program's words, or in English for a model.
    pub fn literal(text: impl Into<String>) -> Self {
        Self::new(Message::literal(text))
    }

    /// `action` is a key of the catalogue's `io` section.
    pub fn io(action: &str, path: &Path, error: &std::io::Error) -> Self {
        let hint = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => msg!("hint.free_space"),
            ErrorKind::NotFound => msg!("hint.check_path"),
            _ => msg!("hint.check_permissions"),
        };
        Self::new(msg!(action, path = path.display(), error = error)).hint(hint)
    }

    pub fn hint(mut self, hint: Message) -> Self {
        self.hint = Some(hint);
        self
    }

    pub fn in_one_line(&self) -> String {
        self.to_string()
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join("; ")
    }

    pub fn at(mut self, file: &str, line: usize) -> Self {
        self.place = Some(format!("{file}:{line}"));
        self
    }

    /// Suggests the known name closest to a mistyped one, or lists them all.
    pub fn among<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        match near_miss(typed, &known) {
            Some(name) => self.hint(msg!("hint.did_you_mean", name = name)),
            None => self.hint(msg!("hint.one_of", known = known.join(", "))),
        }
    }

    /// This problem and the further ones, each alone.
    pub fn each(mut self) -> Vec<Problem> {
        let more = std::mem::take(&mut self.more);
        let mut all = vec![self];
        all.extend(more.into_iter().flat_map(Problem::each));
        all
    }

    /// `Ok` when the list is empty, else one problem that carries the rest.
    pub fn any(problems: Vec<Problem>) -> Result<()> {
        let mut problems = problems.into_iter();
        match problems.next() {
            None => Ok(()),
            Some(mut first) => {
                first.more.extend(problems);
                Err(first)
            }
        }
    }
}

impl ToMessage for Problem {
    fn to_message(&self) -> Message {
        let mut lines = vec![match &self.place {
            Some(place) => msg!("error.about", subject = place, why = self.message),
            None => self.message.clone(),
        }];
        if let Some(hint) = &self.hint {
            lines.push(msg!("hint.line", hint = hint));
        }
        lines.extend(self.more.iter().map(Problem::to_message));
        Message::Lines(lines)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(f)
    }
}

/// The known name that `typed` was probably meant to be.
pub fn near_miss<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed: String = typed.trim().to_lowercase().chars().take(64).collect();
    let mut close = Vec::new();
    for name in known {
        let distance = strsim::damerau_levenshtein(&typed, &name.to_lowercase());
        let is_typo = distance <= (name.len() / 4).clamp(1, 3);
        let has_suffix = distance <= 3 && name.len() > 4 && typed.starts_with(name);
        if is_typo || has_suffix {
            close.push((distance, *name));
        }
    }
    close.into_iter().min().map(|(_, name)| name)
}
