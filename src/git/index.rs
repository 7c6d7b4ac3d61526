//! Indexes of devdeck's own, through which trees are made without touching the user's index.

use crate::base::{Problem, Result};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// An index that is removed when dropped.
pub(super) struct ScratchIndex {
    pub path: PathBuf,
    _folder: tempfile::TempDir,
}

impl ScratchIndex {
    pub fn empty() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("devdeck-index-")
            .tempdir()
            .map_err(|error| Problem::io("io.write_in", &std::env::temp_dir(), &error))?;
        Ok(Self {
            path: folder.path().join("index"),
            _folder: folder,
        })
    }

    /// A copy of the user's.
    pub fn copied_from(git_dir: &Path) -> Result<Self> {
        let index = Self::empty()?;
        copy_index(&git_dir.join("index"), &index.path)?;
        Ok(index)
    }
}

/// An index in memory, where a kill leaves no file behind. git writes none while it has no entry.
#[derive(Debug)]
pub(super) struct HeldIndex(Option<(Vec<u8>, SystemTime)>);

impl HeldIndex {
    pub fn of(index: &ScratchIndex) -> Result<Self> {
        let path = &index.path;
        if !path.exists() {
            return Ok(Self(None));
        }
        let read = || {
            Ok(Self(Some((
                std::fs::read(path)?,
                path.metadata()?.modified()?,
            ))))
        };
        read().map_err(|error| Problem::io("io.read", path, &error))
    }

    /// With its time, for the reason that [`copy_index`] gives.
    pub fn written_out(&self) -> Result<ScratchIndex> {
        let index = ScratchIndex::empty()?;
        if let Some((bytes, modified)) = &self.0 {
            let write = || {
                let mut file = File::create(&index.path)?;
                file.write_all(bytes)?;
                file.set_modified(*modified)
            };
            write().map_err(|error| Problem::io("io.write", &index.path, &error))?;
        }
        Ok(index)
    }
}

/// The user's index spares git from hashing files that did not change. Its time must come along:
/// git compares it with each file's to catch an edit made in the same instant.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut source = File::open(from)?;
        let mut target = File::create(to)?;
        std::io::copy(&mut source, &mut target)?;
        target.set_modified(source.metadata()?.modified()?)
    };
    match copy() {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(Problem::io("io.copy", from, &error))
        }
        _ => Ok(()),
    }
}
