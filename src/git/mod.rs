//! The repository: snapshots of the work tree, what differs between two of them, commits and
//! linked work trees.
//!
//! `tree` and `change` are plain data, and `command` and `index` are the means of running git.
//! Each other file gives [`Repo`] its methods for one job.

mod change;
mod changes;
mod command;
mod committing;
mod exact;
mod history;
mod index;
mod lfs;
pub mod logs;
mod merging;
mod moves;
mod objects;
mod own_output;
mod reflog;
mod remote;
mod repo;
mod scratch;
mod snapshot;
mod touches;
mod tree;
pub mod unheld;
mod unsaved;
mod withheld;
mod worktree;

pub use change::{Change, ChangeKind};
pub use moves::{AGENT_MARK, Commits};
pub use touches::Touches;
pub use tree::{
    ChangedPath, Dropped, Edit, Exact, Head, Listed, Snapshot, Tree, UNTRACKED_LIMIT,
    UNTRACKED_TOTAL, Version,
};
pub use withheld::Withheld;

use std::path::PathBuf;

#[derive(Debug, Clone)]
pub struct Repo {
    pub root: PathBuf,
    /// This work tree's own git directory.
    pub git_dir: PathBuf,
}
pub use remote::Login;
pub use unsaved::{Unsaved, unsaved};
