//! The user's work that only git holds, at the start of a turn: branches and tags, and the commits, stash
//! and index of each submodule and nested repository. A snapshot has the project's own HEAD and stash.

use crate::base::Result;
use crate::git::{Dropped, Head, Repo, Version};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Each takes several calls of git in every turn.
const INNER_LIMIT: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct GitState {
    tips: BTreeMap<String, String>,
    inner: Vec<Inner>,
}

/// A submodule or a nested repository.
#[derive(Serialize, Deserialize)]
struct Inner {
    folder: String,
    head: Head,
    tips: BTreeMap<String, String>,
    staged: Vec<(String, Version)>,
}

/// A version that an inner repository had staged, and that is nowhere in it any more.
pub struct Unstaged<'a> {
    pub repo: Repo,
    /// From the project's root.
    pub path: PathBuf,
    pub version: &'a Version,
}

impl Inner {
    /// `None` if git cannot read it, or it has no commit yet.
    fn take(outer: &Repo, folder: &Path) -> Option<Self> {
        let repo = outer.repository_at(folder)?;
        let staged = repo.staged_changes().unwrap_or_default().into_iter();
        Some(Self {
            folder: folder.to_str()?.to_owned(),
            head: repo.head_now()?,
            tips: repo.tips().ok()?,
            staged: staged
                .filter_map(|(path, version)| Some((path.to_str()?.to_owned(), version)))
                .collect(),
        })
    }

    fn dropped(&self, outer: &Repo) -> Option<Vec<Dropped>> {
        let repo = outer.repository_at(self.folder.as_ref())?;
        let mut dropped = repo.dropped_between(&self.head, &repo.head_now()?);
        dropped.extend(repo.deleted_tips(&self.tips, &self.head).ok()?);
        for lost in &mut dropped {
            lost.repository = Some(self.folder.clone());
        }
        Some(dropped)
    }
}

impl GitState {
    pub fn take(repo: &Repo, inner_folders: &[PathBuf]) -> Result<Self> {
        let inner = inner_folders.iter().filter_map(|it| Inner::take(repo, it));
        Ok(Self {
            tips: repo.tips()?,
            inner: inner.take(INNER_LIMIT).collect(),
        })
    }

    /// `head` is where the project's HEAD was then.
    pub fn dropped(&self, repo: &Repo, head: &Head) -> Result<Vec<Dropped>> {
        let mut dropped = repo.deleted_tips(&self.tips, head)?;
        for inner in &self.inner {
            // The loss of a whole repository is named with the files.
            dropped.extend(inner.dropped(repo).unwrap_or_default());
        }
        Ok(dropped)
    }

    pub fn unstaged(&self, outer: &Repo) -> Vec<Unstaged<'_>> {
        let mut lost = Vec::new();
        for inner in self.inner.iter().filter(|it| !it.staged.is_empty()) {
            let Some(repo) = outer.repository_at(inner.folder.as_ref()) else {
                continue;
            };
            let held = repo.staged_or_committed().unwrap_or_default();
            for (path, version) in &inner.staged {
                if !held.contains(&version.id) && !repo.is_on_disk(path.as_ref(), version) {
                    lost.push(Unstaged {
                        repo: repo.clone(),
                        path: Path::new(&inner.folder).join(path),
                        version,
                    });
                }
            }
        }
        lost
    }
}
