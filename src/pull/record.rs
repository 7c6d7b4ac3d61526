//! What is remembered of a run's pull request, so that any command can be cut short and run again.

use crate::base::{Message, Result};
use crate::forge::{Comment, Target};
use crate::git::Tree;
use crate::project::RunFolder;
use crate::sys::{Lock, lines};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub target: Target,
    pub branch: String,
    pub number: Option<u64>,
    pub url: String,
    /// The run's files as they were last pushed.
    pub published: Option<Tree>,
    /// Which files those were. A later attempt may not have touched them all.
    #[serde(default)]
    pub paths: BTreeSet<String>,
    /// Why those did not count as passed.
    pub doubts: Vec<Message>,
    /// Every check that has run on one of its commits.
    pub checks: BTreeSet<String>,
    /// The round that is not over.
    pub round: Option<Round>,
    /// A line for each round that was pushed.
    pub rounds: Vec<Message>,
    /// The comments that have had their reply, each by its version.
    pub answered: BTreeSet<String>,
    /// The watcher's last words.
    pub standing: Message,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Round {
    pub run: String,
    /// The commit that it began at.
    pub base: String,
    pub checks: Vec<String>,
    pub comments: Vec<Comment>,
    /// Stored before it is pushed.
    pub commit: Option<String>,
    /// Only the replies are left.
    pub has_landed: bool,
}

fn file(folder: &RunFolder) -> PathBuf {
    folder.journal().with_file_name("pull-request.json")
}

impl Record {
    pub(super) fn new(target: Target, branch: String) -> Self {
        Self {
            version: VERSION,
            target,
            branch,
            number: None,
            url: String::new(),
            published: None,
            paths: BTreeSet::new(),
            doubts: Vec::new(),
            checks: BTreeSet::new(),
            round: None,
            rounds: Vec::new(),
            answered: BTreeSet::new(),
            standing: Message::default(),
        }
    }

    pub fn read(folder: &RunFolder) -> Result<Option<Self>> {
        lines::read_single(&file(folder), "record of a pull request", VERSION)
    }

    pub(super) fn write(&self, folder: &RunFolder) -> Result<()> {
        lines::Appender::create(&file(folder), self).map(drop)
    }

    /// Whoever publishes or watches holds this, in the name of its process.
    pub fn lock_path(folder: &RunFolder) -> PathBuf {
        file(folder).with_extension("lock")
    }

    pub fn is_watched(folder: &RunFolder) -> bool {
        Lock::holder(&Self::lock_path(folder)).is_some()
    }
}
