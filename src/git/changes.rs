//! What differs between two snapshots.

use super::command::split_paths;
use super::{Change, ChangeKind, Edit, Repo, Snapshot, Tree, Version};
use crate::base::{Problem, Result, msg};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

impl Repo {
    pub fn changes(&self, from: &Tree, to: &Tree) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let output = self
            .git(&[
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--raw",
                "--numstat",
                &from.0,
                &to.0,
            ])
            .bytes()?;
        parse_changes(&String::from_utf8_lossy(&output)).ok_or_else(|| {
            Problem::new(msg!("error.unknown_git_listing")).hint(msg!("hint.newer_git"))
        })
    }

    /// The new name of each file that was moved, by its old one. Empty files are all alike, so
    /// none of them counts.
    pub fn renames(&self, from: &Tree, to: &Tree) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let changed = self.changed_paths(from, to)?;
        let has_deleted = changed.iter().any(|(_, _, new)| new.is_none());
        let has_added = changed.iter().any(|(_, old, _)| old.is_none());
        if !has_deleted || !has_added {
            return Ok(BTreeMap::new());
        }
        let compare = ["diff-tree", "-r", "-z", "-M", "--no-rename-empty"];
        let only_renames = ["--diff-filter=R", "--name-status", &from.0, &to.0];
        let output = self.git(&[&compare[..], &only_renames].concat()).bytes()?;
        let fields: Vec<&Path> = split_paths(&output).collect();
        let renames = fields.as_chunks().0.iter();
        Ok(renames
            .map(|[_, old, new]| (old.to_path_buf(), new.to_path_buf()))
            .collect())
    }

    /// What changed between two snapshots. A file that only one of them has room for is no change,
    /// nor is an untracked one that is ignored now.
    pub fn changes_since(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Change>> {
        let mut changes = self.changes(&before.tree, &after.tree)?;
        changes
            .retain(|change| !before.leaves_out(&change.path) && !after.leaves_out(&change.path));
        let is_hidden = |change: &Change| {
            let file = self.root.join(&change.path).symlink_metadata();
            change.new.is_none() && file.is_ok_and(|file| !file.is_dir())
        };
        if let Some(head) = &before.head
            && changes.iter().any(is_hidden)
        {
            // To stop tracking a committed file is a change.
            let committed = self.listing(&self.tree_of(&head.commit)?)?;
            changes.retain(|it| !is_hidden(it) || committed.contains_key(Path::new(&it.path)));
        }
        Ok(changes)
    }

    pub fn patch(&self, from: &Tree, to: &Tree) -> Result<String> {
        let output = self
            .git(&["diff-tree", "-r", "-M", "--patch", &from.0, &to.0])
            .bytes()?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// `base`, with only `paths` as they are in `now`. Compared with `base`, it shows the agents'
    /// work without what the user or a test command wrote between their turns.
    pub fn restrict(
        &self,
        base: &Tree,
        now: &Tree,
        paths: &BTreeSet<String>,
        keeper: &str,
    ) -> Result<Tree> {
        if paths.is_empty() || base == now {
            return Ok(base.clone());
        }
        let mut reverted: Vec<Edit> = Vec::new();
        for (path, old, _) in self.changed_paths(base, now)? {
            if !paths.contains(path.to_string_lossy().as_ref()) {
                reverted.push((path, old));
            }
        }
        if reverted.is_empty() {
            return Ok(now.clone());
        }
        let tree = self.tree_with(now, reverted.iter())?;
        self.keep(&tree, keeper)?;
        Ok(tree)
    }
}

/// git lists every raw record, then every line count in the same order.
fn parse_changes(output: &str) -> Option<Vec<Change>> {
    let mut fields = output.split('\0').peekable();
    let mut changes = Vec::new();
    while let Some(header) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, new_mode, old_id, new_id, status] =
            header[1..].split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let kind = match status.chars().next()? {
            'A' => ChangeKind::Added,
            'D' => ChangeKind::Deleted,
            'R' => ChangeKind::Renamed,
            _ => ChangeKind::Modified,
        };
        let from = if kind == ChangeKind::Renamed {
            Some(fields.next()?.to_owned())
        } else {
            None
        };
        let old = Version::parse(old_mode, old_id);
        let new = Version::parse(new_mode, new_id);
        changes.push(Change {
            path: fields.next()?.to_owned(),
            kind,
            from,
            lines: None,
            old,
            new,
        });
    }
    for change in &mut changes {
        let mut counts = fields.next()?.split('\t').map(|count| count.parse().ok());
        change.lines = counts.next()?.zip(counts.next()?);
        if change.from.is_some() {
            // A rename's counts are followed by its two paths.
            fields.nth(1);
        }
    }
    Some(changes)
}
