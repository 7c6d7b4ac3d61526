//! What a run's worktree gave to `apply`. The folder goes then, so this is what lets it be applied
//! again once that has been taken back.

use super::journal::RunFolder;
use super::location::Project;
use crate::base::Result;
use crate::git::{Snapshot, Tree};
use crate::sys::lines;
use crate::undo::History;
use crate::workflow::{Run, WorktreeOutcome};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Applied {
    version: u32,
    /// What the worktree's own work counts from.
    pub base: Tree,
    pub last: Snapshot,
}

fn file_in(folder: &RunFolder) -> PathBuf {
    folder.journal().with_file_name("applied.json")
}

impl Applied {
    pub fn new(base: Tree, last: Snapshot) -> Self {
        Self {
            version: VERSION,
            base,
            last,
        }
    }

    pub fn store(&self, folder: &RunFolder) -> Result<()> {
        lines::Appender::create(&file_in(folder), self).map(drop)
    }

    /// `None` unless the worktree of `run` was applied, and that has been taken back since.
    pub fn taken_back(project: &Project, run: &Run) -> Result<Option<Self>> {
        let is_its = |entry| History::open(entry).is_ok_and(|it| it.about().applies(run.id()));
        if run.worktree_outcome != Some(WorktreeOutcome::Applied)
            || project.rewinds().entries().into_iter().any(is_its)
        {
            return Ok(None);
        }
        let folder = project.runs.find(Some(run.id()))?;
        lines::read_single(&file_in(&folder), "list of files", VERSION)
    }
}
