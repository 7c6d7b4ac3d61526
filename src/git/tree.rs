//! Trees, the files in them, and snapshots of the work tree, as plain data.

use crate::base::{Message, msg, text};
use crate::sys::files::{self, MIB};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Untracked files larger than this stay out of snapshots, which would otherwise bloat the
/// repository.
pub const UNTRACKED_LIMIT: usize = 5 * MIB;

/// All untracked files of one snapshot together. Above it, the largest stay out.
pub const UNTRACKED_TOTAL: usize = 64 * MIB;

/// The id of a git tree.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tree(pub String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub tree: Tree,
    /// Untracked files that are too large, unreadable, secret or withheld, and repositories inside this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The untracked files of running editors and databases, which it does not hold either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub working_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<Exact>,
    /// Only at the start and the end of a turn, and not in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<Head>,
    /// The files as they were, if `tree` has since been given what a move of HEAD brought.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_taken: Option<Tree>,
    /// Only at the end of a turn, and not in format 1.
    #[serde(default, skip_serializing_if = "InPauses::is_empty")]
    pub in_pauses: InPauses,
}

/// What was written during a turn while its agent had no tool at work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InPauses {
    /// Oldest first.
    pub edits: Vec<PauseEdit>,
    /// The files outside snapshots that were last written then.
    pub unheld: Vec<String>,
    /// The files that were last written under a long command, which leaves the user time to edit too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub under_long_calls: Vec<String>,
}

/// The files at the start and at the end of one pause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PauseEdit {
    pub from: Tree,
    pub to: Snapshot,
}

impl InPauses {
    fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.unheld.is_empty() && self.under_long_calls.is_empty()
    }
}

/// Where HEAD stood at one moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub commit: String,
    /// The newest entry of the stash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stash: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub older_stashes: Vec<String>,
    /// At the end of a turn: what git had at its start, and no longer leads to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    /// What an unfinished merge, rebase or the like is bringing in, as a range for `git diff`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incoming: Option<String>,
    /// The user's uncommitted edits, while such a merge or rebase has put them aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub autostash: Option<String>,
    /// In milliseconds since the Unix epoch.
    pub at: u64,
}

impl Head {
    pub fn stashes(&self) -> impl Iterator<Item = &String> {
        self.stash.iter().chain(&self.older_stashes)
    }

    /// Its stash entries that `other` does not have.
    pub fn stashes_not_in(&self, other: &Self) -> impl Iterator<Item = &String> {
        self.stashes()
            .filter(|stash| other.stashes().all(|it| it != *stash))
    }
}

/// A commit that is on no branch any more, or a stash entry that was popped or dropped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub commit: String,
    pub subject: String,
    pub is_stash: bool,
    /// The folder of the submodule or nested repository that had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
}

impl Dropped {
    /// With the command that brings it back.
    pub fn describe(&self) -> Message {
        let key = if self.is_stash {
            "summary.dropped_stash"
        } else {
            "summary.dropped_commit"
        };
        let line = msg!(
            key,
            commit = format!("{:.12}", self.commit),
            subject = text::headline(&self.subject, 60)
        );
        match &self.repository {
            Some(folder) => msg!(
                "summary.dropped_inside",
                folder = text::one_line(folder),
                line = line
            ),
            None => line,
        }
    }
}

impl Snapshot {
    /// Without what a move of HEAD has brought since.
    pub fn taken_tree(&self) -> &Tree {
        self.as_taken.as_ref().unwrap_or(&self.tree)
    }

    pub fn dropped(&self) -> &[Dropped] {
        self.head.as_ref().map_or(&[], |head| &head.dropped)
    }

    pub fn leaves_out(&self, path: &str) -> bool {
        self.left_out
            .binary_search_by(|out| out.as_str().cmp(path))
            .is_ok()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exact {
    /// The snapshot's tree, with the files that have CRLF as they were on disk.
    pub verbatim: Tree,
    /// Those that a new file would not get.
    pub modes: BTreeMap<String, u32>,
    /// The same for folders.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub folder_modes: BTreeMap<String, u32>,
}

/// A file as one tree holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub mode: String,
    pub id: String,
}

impl Version {
    /// `None` for the mode by which git says that there is no file.
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self {
            mode: mode.to_owned(),
            id: id.to_owned(),
        })
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    /// The permissions that git would give it.
    pub fn usual_mode(&self) -> u32 {
        let widest = if self.mode == "100755" { 0o777 } else { 0o666 };
        widest & !files::umask()
    }
}

/// A path, and what it becomes.
pub type Edit = (PathBuf, Option<Version>);

/// A path, as it was and as it is.
pub type ChangedPath = (PathBuf, Option<Version>, Option<Version>);

/// A file in the listing of a tree.
pub struct Listed {
    pub version: Version,
    pub size: u64,
}
