//! Whether an uncommitted version of the user's has survived what was done to its file.

use super::turn::Measured;
use crate::base::Result;
use crate::git::{Repo, UNTRACKED_LIMIT, Version};
use crate::sys::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub users: Version,
    pub committed: Option<Version>,
    /// After the last turn, if an agent has changed the file and left it there.
    pub agents: Option<Version>,
}

impl Draft {
    /// Each uncommitted version of the user's that an agent changed in `turns`.
    pub fn changed_in(repo: &Repo, turns: &[Measured]) -> Vec<(PathBuf, Self)> {
        let mut drafts = Vec::new();
        let mut left_by_agent = BTreeMap::new();
        let stretches = turns.iter().flat_map(|turn| {
            let stretches = turn.stretches().into_iter();
            stretches.map(|stretch| (&turn.before.head, stretch))
        });
        for (head, (start, end)) in stretches {
            // Old trees and commits may have been pruned, and then there is nothing left to keep.
            let (Some(head), Ok(changed)) = (head, repo.changed_paths(start.taken_tree(), end))
            else {
                continue;
            };
            let paths = changed.iter().map(|(path, ..)| path.as_path());
            let committed = repo
                .tree_of(&head.commit)
                .and_then(|tree| repo.listing_of(&tree, paths));
            let mut committed = committed.unwrap_or_default();
            for (path, old, new) in changed {
                let is_the_agents = left_by_agent.insert(path.clone(), new).as_ref() == Some(&old);
                let committed = committed.remove(&path).map(|file| file.version);
                if old != committed
                    && !is_the_agents
                    && let Some(users) = old.filter(|old| !old.is_submodule())
                {
                    let draft = Self {
                        users,
                        committed,
                        agents: None,
                    };
                    drafts.push((path, draft));
                }
            }
        }
        for (path, draft) in &mut drafts {
            draft.agents = left_by_agent.get(path).cloned().flatten();
        }
        drafts
    }

    /// An agent that builds on a draft keeps most of its lines, and a rewind brings them all back.
    pub fn is_lost(&self, repo: &Repo, path: &Path) -> Result<bool> {
        if self.agents.is_none() && repo.root.join(path).symlink_metadata().is_err() {
            return Ok(true);
        }
        let versions = [
            Some(&self.users),
            self.committed.as_ref(),
            self.agents.as_ref(),
        ];
        let ids = versions.into_iter().flatten().map(|it| it.id.as_str());
        let blobs = repo.blobs(ids, UNTRACKED_LIMIT)?;
        if !blobs.contains_key(&self.users.id) {
            // It is too large to compare.
            return Ok(true);
        }
        let [users, committed, agents] = versions.map(|version| {
            let bytes = version.and_then(|version| blobs.get(&version.id));
            String::from_utf8_lossy(bytes.map_or(&[], Vec::as_slice))
        });
        let now = files::read_text_if_possible(&repo.root.join(path), UNTRACKED_LIMIT);
        let now = now.unwrap_or_default();
        let own = &lines_of(&users) - &lines_of(&committed);
        let missing = &(&own - &lines_of(&agents)) - &lines_of(&now);
        Ok(2 * missing.len() > own.len())
    }
}

fn lines_of(text: &str) -> BTreeSet<&str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).collect()
}
