//! Keeping the content of LFS files that only a snapshot points to.
//!
//! `git lfs prune` looks at commits, and removes an object that no commit names. A second link to
//! the object outlasts that, and takes no room.

use super::{Repo, Tree, Version};
use crate::base::{Problem, Result};
use crate::sys::files;
use std::path::{Path, PathBuf};

/// The specification's limit for a pointer file.
pub const POINTER_LIMIT: usize = 1024;

fn object_id(pointer: &[u8]) -> Option<&str> {
    let text = str::from_utf8(pointer)
        .ok()
        .filter(|text| text.starts_with("version https://"))?;
    let id = text
        .lines()
        .find_map(|line| line.strip_prefix("oid sha256:"))?;
    (id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(id)
}

fn link(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() || to.exists() {
        return Ok(());
    }
    files::create_dir(to.parent().unwrap_or(to))?;
    // Not every file system has hard links.
    if std::fs::hard_link(from, to).is_err() {
        std::fs::copy(from, to).map_err(|error| Problem::io("io.copy", from, &error))?;
    }
    Ok(())
}

impl Repo {
    fn lfs_object(&self, id: &str) -> Result<PathBuf> {
        Ok(self
            .common_dir()?
            .join("lfs/objects")
            .join(&id[..2])
            .join(&id[2..4])
            .join(id))
    }

    pub(super) fn lfs_keep(&self, keeper: &str) -> Result<PathBuf> {
        Ok(self.common_dir()?.join("devdeck/lfs").join(keeper))
    }

    /// Of the files in which `tree` differs from HEAD.
    pub(super) fn keep_lfs_objects(&self, tree: &Tree, keeper: &str) -> Result<()> {
        if !self.common_dir()?.join("lfs/objects").exists() {
            return Ok(());
        }
        let changed = self.changed_paths(&self.tree_before("HEAD", 0)?, tree)?;
        let versions = changed
            .iter()
            .flat_map(|(_, old, new)| [old, new])
            .flatten();
        let pointers = self.blobs(versions.map(|version| version.id.as_str()), POINTER_LIMIT)?;
        for id in pointers.values().filter_map(|pointer| object_id(pointer)) {
            link(&self.lfs_object(id)?, &self.lfs_keep(keeper)?.join(id))?;
        }
        Ok(())
    }

    /// The file that `pointer` stands for, if it is one and the object is here.
    pub fn lfs_content(&self, pointer: &[u8], version: &Version) -> Result<Option<PathBuf>> {
        let Some(id) = object_id(pointer) else {
            return Ok(None);
        };
        self.restore_lfs_object(version)?;
        Ok(Some(self.lfs_object(id)?).filter(|object| object.is_file()))
    }

    /// Puts the object back that `version` points to, if it was pruned and is kept.
    pub(super) fn restore_lfs_object(&self, version: &Version) -> Result<()> {
        let pointers = self.blobs([version.id.as_str()].into_iter(), POINTER_LIMIT)?;
        let Some(id) = pointers.values().find_map(|pointer| object_id(pointer)) else {
            return Ok(());
        };
        for keep in files::entries(&self.lfs_keep("")?)? {
            link(&keep.join(id), &self.lfs_object(id)?)?;
        }
        Ok(())
    }
}
