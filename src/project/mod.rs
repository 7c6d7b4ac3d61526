//! The project and what devdeck stores about it: journals, locks, transcripts and worktrees.
//!
//! A [`Project`] says where things are, and reads no config. A [`Workspace`] adds the settings
//! and assets as they are now.

mod applied;
mod checkpoints;
mod journal;
pub mod known_failures;
mod location;
mod reading;
mod registry;
pub mod related;
mod stock;
mod submodules;
pub mod transcript;
mod work;
mod workspace;
mod worktree;
mod write_lock;

pub use applied::Applied;
pub use checkpoints::{Checkpoint, Checkpoints};
pub use journal::{Journal, RunFolder};
pub use location::Project;
pub use reading::{changed_since, note_if_committed, read_run, work_tree_of};
pub use registry::Registry;
pub use stock::{Branch, Stock};
pub use submodules::edits_in_submodules;
pub use work::{paths_of_work, taken_back, users_commit_below};
pub use workspace::Workspace;
pub use worktree::{Merge, Worktree};
pub use write_lock::WriteLock;
