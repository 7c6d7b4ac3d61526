//! One file's change between two trees.

use super::tree::Version;
use crate::base::text;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed,
}

impl ChangeKind {
    pub fn letter(self) -> char {
        match self {
            ChangeKind::Added => 'A',
            ChangeKind::Modified => 'M',
            ChangeKind::Deleted => 'D',
            ChangeKind::Renamed => 'R',
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    /// The old path of a renamed file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Lines added and removed; absent for a binary file.
    pub lines: Option<(u64, u64)>,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl Change {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.path).chain(&self.from)
    }

    /// The old one and the new one, as far as there are any.
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        [&self.old, &self.new].into_iter().flatten()
    }

    pub fn folder_and_name(&self) -> (&str, &str) {
        self.path.rsplit_once('/').unwrap_or(("", &self.path))
    }

    /// The path on one line, after the old one if the file was renamed.
    pub fn label(&self) -> String {
        match &self.from {
            Some(from) => text::one_line(&format!("{from} → {}", self.path)),
            None => text::one_line(&self.path),
        }
    }

    /// `+40 −3`, without a side that is zero.
    pub fn counts(&self) -> (String, String) {
        let (added, removed) = self.lines.unwrap_or_default();
        let signed = |sign, count| {
            if count > 0 {
                format!("{sign}{count}")
            } else {
                String::new()
            }
        };
        (signed('+', added), signed('−', removed))
    }
}
