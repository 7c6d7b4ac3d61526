//! From an issue to a green pull request.
//!
//! `issue` makes a request of an issue. `proposal` makes a run's commits in a worktree of its own
//! and opens the pull request, with the text of `body`. `watcher` follows it: `verdict` says what its
//! checks amount to, and each `round` is an ordinary run on the pull request's latest commit.

mod beginning;
mod body;
mod commits;
pub mod detached;
pub mod issue;
mod proposal;
mod record;
mod replies;
mod round;
mod site;
mod verdict;
mod watcher;

pub use proposal::{Options, Proposal};
pub use record::Record;
pub use site::Site;
pub use watcher::{Ended, watch};
