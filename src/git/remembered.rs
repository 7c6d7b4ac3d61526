//! What a run remembers of its latest snapshot.

use super::index::HeldIndex;
use super::survey::{Survey, Touch};
use super::tree::Snapshot;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Latest {
    /// These two are from before the snapshot, so whatever changed during it shows next time.
    pub rules: Rules,
    pub survey: Arc<Survey>,
    pub snapshot: Snapshot,
    pub index: HeldIndex,
    pub unusual: Unusual,
    pub ignored: Vec<PathBuf>,
    pub closed_folders: HashSet<PathBuf>,
}

/// What decides a snapshot, apart from the work tree.
#[derive(Debug, PartialEq)]
pub(super) struct Rules {
    pub config: Vec<u8>,
    pub users_index: Option<Touch>,
    /// The ignore and attribute files that lie outside the work tree. Most are absent.
    pub files: Vec<Option<Vec<u8>>>,
}

/// The files that are not plainly tracked.
#[derive(Debug)]
pub(super) struct Unusual {
    /// As `git ls-files -z -v` lists them.
    pub listing: Vec<u8>,
    /// The untracked ones that the snapshot holds.
    pub taken_in: Vec<u8>,
}
