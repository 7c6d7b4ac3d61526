//! What is remembered to spare git its work: a run's latest snapshot, and the latest comparisons.

use super::index::HeldIndex;
use super::survey::{Survey, Touch};
use super::tree::{ChangedPath, Snapshot, Tree};
use std::collections::{HashSet, VecDeque};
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

/// Checking and committing a change asks about the same two trees many times, and no tree changes.
#[derive(Debug, Default)]
pub(super) struct Comparisons(VecDeque<(Tree, Tree, Vec<ChangedPath>)>);

impl Comparisons {
    const KEPT: usize = 4;
    const MOST_PATHS: usize = 500;

    pub fn find(&self, from: &Tree, to: &Tree) -> Option<Vec<ChangedPath>> {
        let (_, _, changed) = self
            .0
            .iter()
            .find(|(old, new, _)| old == from && new == to)?;
        Some(changed.clone())
    }

    pub fn add(&mut self, from: &Tree, to: &Tree, changed: &[ChangedPath]) {
        if changed.len() <= Self::MOST_PATHS {
            self.0
                .push_front((from.clone(), to.clone(), changed.to_vec()));
            self.0.truncate(Self::KEPT);
        }
    }
}
