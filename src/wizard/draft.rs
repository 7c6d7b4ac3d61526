//! An unfinished wizard, kept on disk as it is typed.

use super::grill::Question;
use super::prd::Prd;
use super::{Choices, Values, Wizard};
use crate::base::form::Answer;
use crate::base::{Message, Problem, Result, msg};
use crate::config::Tailoring;
use crate::sys::files::{self, MIB};
use serde::{Deserialize, Serialize};
use std::path::Path;

const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    version: u32,
    pub values: Values,
    /// The assembled prompt, with any edits. Absent until the form is complete.
    pub prompt: Option<String>,
    /// The prompt as it was last edited by hand. It outlives a change to the form.
    pub edited: Option<String>,
    pub questions: Vec<Question>,
    pub answers: Vec<Answer>,
    pub prd: Option<Prd>,
    pub tailoring: Tailoring,
    /// Absent until the user has seen them.
    #[serde(default)]
    pub choices: Option<Choices>,
    /// What had been said in the chat when the wizard began.
    #[serde(default)]
    pub chat: String,
    #[serde(default)]
    pub leaves_out_chat: bool,
    /// What the user typed while the Grill or the PRD was being written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<DraftIssue>,
}

/// An issue that the task names, once the user has read it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DraftIssue {
    /// The word in the task.
    pub named: String,
    /// The rest is empty if the user goes on without it.
    pub record: String,
    pub title: String,
    pub repo: String,
    pub number: u64,
}

impl Draft {
    pub fn new(values: Values) -> Self {
        Self {
            version: VERSION,
            values,
            prompt: None,
            edited: None,
            questions: Vec::new(),
            answers: Vec::new(),
            prd: None,
            tailoring: Tailoring::default(),
            choices: None,
            chat: String::new(),
            leaves_out_chat: false,
            remarks: Vec::new(),
            issue: None,
        }
    }

    pub fn task(&self) -> &str {
        self.values.get(Wizard::TASK).map_or("", String::as_str)
    }

    pub fn uses_edit(&self) -> bool {
        self.edited.is_some() && self.edited == self.prompt
    }

    pub fn load(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let unusable = |why: Message| {
            Problem::new(msg!(
                "error.unreadable_draft",
                path = path.display(),
                why = why
            ))
            .hint(msg!("hint.rescue_draft"))
        };
        match serde_json::from_str::<Self>(&files::read_text(path, 64 * MIB)?) {
            Ok(draft) if draft.version <= VERSION => Ok(Some(draft)),
            Ok(_) => Err(unusable(msg!("error.from_newer_release"))),
            Err(error) => Err(unusable(Message::literal(error.to_string()))),
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_vec_pretty(self)
            .map_err(|error| Problem::io("io.write", path, &error.into()))?;
        files::write_atomic(path, &json)
    }
}
