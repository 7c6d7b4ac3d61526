//! Following a file that the user has moved since a snapshot.

use crate::base::Result;
use crate::git::{ChangedPath, Repo, Tree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// What the files of a snapshot are called now. It goes back in time, one snapshot after another.
pub(super) struct Names<'a> {
    snapshot: &'a Tree,
    /// Only of those that were moved.
    now: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> Names<'a> {
    pub fn as_in(now: &'a Tree) -> Self {
        Self {
            snapshot: now,
            now: BTreeMap::new(),
        }
    }

    /// Gives where each file is now that `changed` between `from` and `to`. Whatever differs
    /// between `from` and the snapshot before is the user's doing.
    pub fn across(
        &mut self,
        repo: &Repo,
        from: &Tree,
        to: &'a Tree,
        changed: &[ChangedPath],
    ) -> Result<Vec<PathBuf>> {
        let paths: BTreeSet<&PathBuf> = changed.iter().map(|(path, ..)| path).collect();
        for (old, new) in repo.renames(from, self.snapshot)? {
            // Otherwise both sides have made the same move.
            if !paths.contains(&new) {
                let place = self.now.remove(&new).unwrap_or(new);
                self.now.insert(old, place);
            }
        }
        self.snapshot = to;
        let mut places = Vec::new();
        for (path, _, version) in changed {
            places.push(self.now.get(path).unwrap_or(path).clone());
            // Any earlier file of that name is another one.
            if version.is_none() {
                self.now.remove(path);
            }
        }
        Ok(places)
    }
}
