//! An agent's changes that a plan cannot reach, since the user has put them in the stash, on another
//! branch or in the index, or the agent has committed them. Without a word on them, they would
//! seem to be taken back.

use super::Plan;
use crate::base::{Result, msg, text};
use crate::git::{Head, Repo, Tree, Version};
use crate::undo::turn::Measured;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Each file that the agent changed in `turn`, as it left it, under the name that it has now.
fn versions_left(
    repo: &Repo,
    plan: &Plan,
    turn: &Measured,
) -> Result<BTreeMap<PathBuf, Option<Version>>> {
    let mut versions = BTreeMap::new();
    for (start, end) in turn.stretches() {
        for (path, _, version) in repo.changed_paths(&start.tree, end)? {
            versions.insert(plan.place_of(&path).to_owned(), version);
        }
    }
    Ok(versions)
}

impl Plan {
    pub(super) fn name_work_elsewhere(&mut self, repo: &Repo, turns: &[Measured]) -> Result<()> {
        let Some(now) = repo.head_now() else {
            return Ok(());
        };
        let head = repo.tree_of(&now.commit)?;
        // An index with conflicts gives no tree.
        let staged = match repo.staged_tree() {
            Ok(staged) => repo.changed_paths(&head, &staged)?,
            Err(_) => Vec::new(),
        };
        let paths = self.swaps.keys().map(PathBuf::as_path);
        let committed = repo.listing_of(&head, paths)?;
        let mut still_staged = BTreeSet::new();
        let mut still_committed = BTreeSet::new();
        for turn in turns {
            let mut versions = versions_left(repo, self, turn)?;
            for (path, _, version) in &staged {
                if self.swaps.contains_key(path) && versions.get(path) == Some(version) {
                    still_staged.insert(path.display().to_string());
                }
            }
            let began_at = turn.before.head.as_ref().map(|head| &head.commit);
            for (path, file) in committed.iter().filter(|_| began_at != Some(&now.commit)) {
                if versions.get(path).and_then(Option::as_ref) == Some(&file.version) {
                    still_committed.insert(path.display().to_string());
                }
            }
            versions.retain(|path, _| !self.has_line_for(path));
            if let Some(then) = turn.after.head.as_ref().filter(|_| !versions.is_empty()) {
                self.find_elsewhere(repo, &versions, then, &now, &head)?;
            }
        }
        for (key, files) in [
            ("rewind.still_committed", still_committed),
            ("rewind.still_staged", still_staged),
        ] {
            if !files.is_empty() {
                let files = text::listed(&Vec::from_iter(files));
                self.warnings.push(msg!(key, files = files));
            }
        }
        Ok(())
    }

    /// `missing` are the agent's versions that the work tree had `then`, and no longer has. `head` is
    /// the tree of `now`.
    fn find_elsewhere(
        &mut self,
        repo: &Repo,
        missing: &BTreeMap<PathBuf, Option<Version>>,
        then: &Head,
        now: &Head,
        head: &Tree,
    ) -> Result<()> {
        let mut found = Vec::new();
        for stash in now.stashes_not_in(then) {
            let mut paths = repo.stashed_paths(stash)?;
            paths.retain(|path| missing.contains_key(path));
            found.extend(paths.into_iter().map(|it| (it, msg!("rewind.in_stash"))));
        }
        for (branch, files) in repo.branches_left_since(then)? {
            for (path, _, version) in repo.changed_paths(head, &files)? {
                if missing.get(&path) == Some(&version) {
                    found.push((path, msg!("rewind.on_branch", branch = branch)));
                }
            }
        }
        for (path, why) in found {
            self.spare(&path, why);
            self.waiting.insert(path);
        }
        Ok(())
    }

    /// The agent's change to that file can be taken back later, once the user has made way.
    pub fn waits_for(&self, path: &str) -> bool {
        self.waiting.contains(&PathBuf::from(path))
    }
}
