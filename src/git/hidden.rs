//! Tracked files that git is told to look away from. People hide a local edit that way, such as a
//! password, and a sparse checkout marks the files that it lacks.

use super::command::join_paths;
use super::{Edit, Repo, Tree};
use crate::base::Result;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Each flag, and the letters by which `git ls-files -v` shows it.
const FLAGS: [(&str, &[u8]); 2] = [("--skip-worktree", b"Ss"), ("--assume-unchanged", b"hs")];

/// The files of a listing from `git ls-files -z -v` that have one of the `tags`.
fn tagged<'a>(listing: &'a [u8], tags: &'a [u8]) -> impl Iterator<Item = &'a Path> {
    listing
        .split(|byte| *byte == 0)
        .filter_map(|entry| match entry {
            [tag, b' ', name @ ..] if tags.contains(tag) => {
                Some(Path::new(OsStr::from_bytes(name)))
            }
            _ => None,
        })
}

impl Repo {
    pub(super) fn is_sparse(&self) -> bool {
        self.git(&["config", "--type=bool", "--get", "core.sparseCheckout"])
            .line()
            .is_ok_and(|value| value == "true")
    }

    pub(super) fn flag_listing(&self) -> Result<Vec<u8>> {
        self.git(&["ls-files", "-z", "-v"]).bytes()
    }

    /// The files whose edits `git status` does not show.
    pub(super) fn hidden_paths(&self) -> Result<BTreeSet<PathBuf>> {
        let listing = self.flag_listing()?;
        Ok(tagged(&listing, b"Ssh").map(Path::to_owned).collect())
    }

    /// A snapshot's `tree` without the edits that `git status` does not show.
    pub fn without_hidden_edits(&self, tree: &Tree) -> Result<Tree> {
        let hidden = self.hidden_paths()?;
        if hidden.is_empty() {
            return Ok(tree.clone());
        }
        // An index with conflicts gives no tree.
        let staged = self
            .staged_tree()
            .or_else(|_| self.tree_before("HEAD", 0))?;
        let mut edits = Vec::new();
        for (path, version, _) in self.changed_paths(&staged, tree)? {
            if hidden.contains(path.as_path()) {
                edits.push((path, version));
            }
        }
        self.tree_with(tree, edits.iter())
    }

    /// Staging clears the flags. `listing` is the [`Self::flag_listing`] from before that.
    pub(super) fn hide_again(&self, listing: &[u8], edits: &[Edit]) -> Result<()> {
        let staged: BTreeSet<&Path> = edits
            .iter()
            .filter(|(_, version)| version.is_some())
            .map(|(path, _)| path.as_path())
            .collect();
        for (flag, tags) in FLAGS {
            let names = join_paths(tagged(listing, tags).filter(|path| staged.contains(path)));
            if !names.is_empty() {
                self.git(&["update-index", flag, "-z", "--stdin"])
                    .feed(&names)?;
            }
        }
        Ok(())
    }
}
