//! Whether an uncommitted version of the user's has survived what was done to its file.

use crate::base::Result;
use crate::git::{Repo, UNTRACKED_LIMIT, Version};
use crate::sys::files;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub users: Version,
    pub committed: Option<Version>,
    /// After the last turn, if an agent has changed the file and left it there.
    pub agents: Option<Version>,
}

/// How many lines a draft adds to the committed version, and how many of those are gone.
struct Lines {
    own: usize,
    missing: usize,
}

impl Draft {
    /// An agent that builds on a draft keeps most of its lines, and a rewind brings them all back.
    pub fn is_lost(&self, repo: &Repo, path: &Path) -> Result<bool> {
        if self.agents.is_none() && repo.root.join(path).symlink_metadata().is_err() {
            return Ok(true);
        }
        let now = files::read_text_if_possible(&repo.root.join(path), UNTRACKED_LIMIT);
        let lines = self.lines(repo, &now.unwrap_or_default())?;
        Ok(lines.is_none_or(|lines| 2 * lines.missing > lines.own))
    }

    /// `text` has each line that the draft added.
    pub fn is_all_in(&self, repo: &Repo, text: &str) -> Result<bool> {
        let lines = self.lines(repo, text)?;
        Ok(lines.is_some_and(|lines| lines.own > 0 && lines.missing == 0))
    }

    /// `None` if it is too large to compare.
    fn lines(&self, repo: &Repo, now: &str) -> Result<Option<Lines>> {
        let versions = [
            Some(&self.users),
            self.committed.as_ref(),
            self.agents.as_ref(),
        ];
        let ids = versions.into_iter().flatten().map(|it| it.id.as_str());
        let blobs = repo.blobs(ids, UNTRACKED_LIMIT)?;
        if !blobs.contains_key(&self.users.id) {
            return Ok(None);
        }
        let [users, committed, agents] = versions.map(|version| {
            let bytes = version.and_then(|version| blobs.get(&version.id));
            String::from_utf8_lossy(bytes.map_or(&[], Vec::as_slice))
        });
        let own = &lines_of(&users) - &lines_of(&committed);
        let missing = &(&own - &lines_of(&agents)) - &lines_of(now);
        Ok(Some(Lines {
            own: own.len(),
            missing: missing.len(),
        }))
    }
}

fn lines_of(text: &str) -> BTreeSet<&str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty()).collect()
}
