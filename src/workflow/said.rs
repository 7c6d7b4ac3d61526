//! What the user has said about a run: one list, in which the later overrules the earlier.

use crate::base::{Message, msg, text};
use serde::{Deserialize, Serialize};

/// How the Grill's record begins in a request.
const DECISIONS: &str = "---\n\n## Decisions\n\nThe user was asked about these points.";
/// How the record of the chat begins.
const CHAT: &str = "---\n\n## Said before, in the chat";
/// What follows this in a decision only explains a typed answer to an agent.
const OPTIONS: &str = "\nThe options that they had before them";
/// Of review notes, once their round is over.
const OLD_NOTES_SHOWN: usize = 8000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An answer in the Grill.
    Decision,
    /// Given at a question, or while an agent worked.
    #[default]
    Instruction,
    /// Their first paragraph tells the agent of their round what to do with them.
    Notes,
}

#[derive(Debug, Clone)]
pub struct Said {
    pub kind: Kind,
    /// Empty once it is taken back. It keeps its place, by which the journal names it.
    pub text: String,
    /// The stay in which it was said, by its place among the run's visits.
    pub visit: Option<usize>,
}

impl Said {
    /// The user's own words.
    pub fn words(&self) -> &str {
        match (self.kind, self.text.split_once("\n\n")) {
            (Kind::Notes, Some((_, notes))) => notes.trim(),
            (Kind::Decision, _) => self.text.split(OPTIONS).next().unwrap_or_default(),
            _ => &self.text,
        }
    }

    pub fn reword(&mut self, words: &str) {
        let opening = self.text.find(self.words()).filter(|_| !words.is_empty());
        self.text.replace_range(opening.unwrap_or(0).., words);
    }

    /// `step` is the name of the step that it was said in.
    pub fn origin(&self, step: Option<&str>) -> Message {
        match (self.kind, step) {
            (Kind::Decision, _) => msg!("said.decision"),
            (Kind::Instruction, Some(step)) => msg!("said.instruction_in", step = step),
            (Kind::Instruction, None) => msg!("said.instruction"),
            (Kind::Notes, _) => msg!("said.notes"),
        }
    }

    /// `is_due` if it was said in the step that the agent works in.
    pub fn for_agent(&self, step: Option<&str>, is_due: bool) -> String {
        let (origin, text) = match self.kind {
            Kind::Notes if is_due => (msg!("said.notes_due"), self.text.as_str()),
            Kind::Notes => (
                msg!("said.notes_done"),
                text::head(self.words(), OLD_NOTES_SHOWN),
            ),
            _ => (self.origin(step), self.text.as_str()),
        };
        format!("[{}] {text}", origin.in_english())
    }
}

/// A request up to the record of the chat, which was said in private.
pub fn before_chat(request: &str) -> &str {
    request.split(CHAT).next().unwrap_or_default()
}

/// A request without the Grill's record, and each decision in that record.
pub fn split_request(request: &str) -> (&str, Vec<Said>) {
    let Some(start) = request.rfind(DECISIONS) else {
        return (request, Vec::new());
    };
    let mut decisions: Vec<String> = Vec::new();
    for line in request[start..].lines() {
        let number = format!("{}. ", decisions.len() + 1);
        match (line.strip_prefix(&number), decisions.last_mut()) {
            (Some(question), _) => decisions.push(question.to_owned()),
            (None, Some(decision)) => {
                *decision += &format!("\n{}", line.strip_prefix("   ").unwrap_or(line));
            }
            (None, None) => {}
        }
    }
    if decisions.is_empty() {
        return (request, Vec::new());
    }
    let said = |decision: String| Said {
        kind: Kind::Decision,
        text: decision.trim().to_owned(),
        visit: None,
    };
    (
        request[..start].trim_end(),
        decisions.into_iter().map(said).collect(),
    )
}
