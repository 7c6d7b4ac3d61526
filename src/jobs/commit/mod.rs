//! From changes to commits: gathering, planning, checking, committing and verifying.

mod afterwards;
mod committer;
mod request;

pub use afterwards::{push, undo_commits};
pub use committer::Committer;
pub use request::CommitRequest;
