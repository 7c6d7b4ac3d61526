//! The repository: snapshots of the work tree, what differs between two of them, commits and
//! linked work trees.
//!
//! `tree`, `change` and `remembered` are plain data, `command` and `index` are the means of running
//! git, and `survey` looks at files without it. `secret_paths` and `working_files` tell kinds of file apart.
//! Each other file gives [`Repo`] its methods for one job.

mod brought;
mod change;
mod changes;
mod command;
mod committing;
mod exact;
mod hidden;
mod history;
mod index;
mod latest;
mod lfs;
pub mod logs;
mod merging;
mod moves;
mod objects;
mod own_output;
mod reflog;
mod remembered;
mod remote;
mod repo;
mod rewritten;
mod rule_files;
mod scratch;
pub mod secret_paths;
mod secret_values;
mod snapshot;
mod submodules;
mod survey;
mod tree;
pub mod unheld;
mod unsaved;
mod withheld;
pub mod working_files;
mod worktree;

pub use brought::{AGENT_MARK, Commits};
pub use change::{Change, ChangeKind};
pub use committing::Attempt;
pub use lfs::POINTER_LIMIT;
pub use remote::Login;
pub use rule_files::RuleFiles;
pub use submodules::Submodule;
pub use survey::Survey;
pub use tree::{
    ChangedPath, Dropped, Edit, Exact, Head, InPauses, Listed, PauseEdit, Snapshot, Tree,
    UNTRACKED_LIMIT, UNTRACKED_TOTAL, Version,
};
pub use unsaved::{Unsaved, is_uncommitted, unsaved};
pub use withheld::Withheld;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[derive(Debug, Clone)]
pub struct Repo {
    pub root: PathBuf,
    /// This work tree's own git directory.
    pub git_dir: PathBuf,
    /// `None` unless it [remembers](Repo::start_remembering).
    latest: Option<Arc<Mutex<Option<remembered::Latest>>>>,
    comparisons: Arc<Mutex<remembered::Comparisons>>,
}
