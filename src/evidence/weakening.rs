//! One way in which a change made the tests prove less.

use super::names::file_name;
use crate::base::{Message, msg, text};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    Removed,
    Skipped,
    Focused,
    Stripped,
    /// What decides which tests run.
    Setting,
    /// Its old version fails on the new code.
    Rewritten,
    /// It was changed, and its old version could not be run.
    Untried,
    /// Its runner ran it before, and does not now. It has no line.
    Vanished,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Weakening {
    pub harm: Harm,
    pub file: String,
    pub line: usize,
    /// The test's or the setting's.
    pub name: String,
    /// Of what stands there now, so that accepting it accepts no later change.
    pub digest: String,
}

impl Weakening {
    pub(super) fn new(harm: Harm, file: &str, line: usize, name: &str, now: &str) -> Self {
        let digest = format!("{:.12x}", Sha256::digest(now));
        Self {
            harm,
            file: file.to_owned(),
            line,
            name: text::headline(name, 200),
            digest,
        }
    }

    pub fn untried(self) -> Self {
        Self {
            harm: Harm::Untried,
            ..self
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.harm == Harm::Removed) == (other.harm == Harm::Removed)
            && self.file == other.file
            && self.name == other.name
            && self.digest == other.digest
    }

    pub fn describe(&self) -> Message {
        let key = match self.harm {
            Harm::Removed => "intact.removed",
            Harm::Skipped => "intact.skipped",
            Harm::Focused => "intact.focused",
            Harm::Stripped => "intact.stripped",
            Harm::Setting => "intact.setting",
            Harm::Rewritten => "intact.rewritten",
            Harm::Untried => "intact.untried",
            Harm::Vanished => "intact.vanished",
        };
        let name = if self.name.is_empty() {
            file_name(&self.file)
        } else {
            &self.name
        };
        let place = match self.line {
            0 => text::one_line(&self.file),
            line => text::one_line(&format!("{}:{line}", self.file)),
        };
        msg!(
            "error.about",
            subject = place,
            why = msg!(key, name = text::one_line(name))
        )
    }
}
