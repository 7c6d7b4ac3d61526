//! Files in the work tree that a run's own output goes to, as with `> run.log` or `nohup`. They are
//! nobody's work.

use super::Repo;
use crate::base::Result;
use crate::sys::{lines, process};
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const FILE: &str = "devdeck/own-output.json";
const VERSION: u32 = 1;

/// A later file of the same name is another file.
#[derive(PartialEq, Serialize, Deserialize)]
struct Identity(PathBuf, Inode, Option<SystemTime>);

type Inode = u64;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    files: Vec<Identity>,
}

impl Repo {
    fn identity(&self, path: &Path) -> Option<Identity> {
        let file = self.root.join(path).symlink_metadata().ok()?;
        if !file.is_file() {
            return None;
        }
        // Some file systems do not record when a file was made.
        Some(Identity(
            path.to_str()?.into(),
            file.ino(),
            file.created().ok(),
        ))
    }

    fn own_output_files(&self) -> Vec<Identity> {
        let stored =
            lines::read_single::<Stored>(&self.git_dir.join(FILE), "list of logs", VERSION);
        let mut files = match stored {
            Ok(Some(stored)) => stored.files,
            Ok(None) => Vec::new(),
            Err(problem) => {
                // Without the list, such a file shows as a change, and nothing is hidden.
                tracing::warn!(%problem, "cannot read the list of logs");
                Vec::new()
            }
        };
        files.retain(|file| self.identity(&file.0).as_ref() == Some(file));
        files
    }

    pub(super) fn own_output(&self) -> Vec<PathBuf> {
        self.own_output_files()
            .into_iter()
            .map(|Identity(path, ..)| path)
            .collect()
    }

    /// Keeps those of this process out of every later snapshot, for as long as they are untracked.
    pub fn note_own_output(&self) -> Result<()> {
        let mut files = self.own_output_files();
        let known = files.len();
        for target in process::output_paths() {
            if let Ok(path) = target.strip_prefix(&self.root)
                && let Some(file) = self.identity(path)
                && !files.contains(&file)
            {
                files.push(file);
            }
        }
        if files.len() == known {
            return Ok(());
        }
        lines::Appender::create(
            &self.git_dir.join(FILE),
            &Stored {
                version: VERSION,
                files,
            },
        )?;
        Ok(())
    }
}
