//! Files in the work tree that a run's own output goes to, as with `> run.log` or `nohup`. They are nobody's work.

use super::Repo;
use crate::problem::Result;
use crate::sys::lines;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const FILE: &str = "devdeck/own-output.json";
const VERSION: u32 = 1;

/// A later file of the same name is another file.
type Identity = (PathBuf, u64, Option<SystemTime>);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    files: Vec<Identity>,
}

impl Repo {
    fn identity(&self, path: &Path) -> Option<Identity> {
        let file = self
            .root
            .join(path)
            .symlink_metadata()
            .ok()
            .filter(|file| file.is_file())?;
        Some((path.to_str()?.into(), file.ino(), file.created().ok()))
    }

    fn own_output_files(&self) -> Vec<Identity> {
        let mut files = Vec::new();
        // Without the list, such a file shows as a change, and nothing is hidden.
        let _ = lines::read(
            &self.git_dir.join(FILE),
            "list of logs",
            VERSION,
            |stored: Stored| files = stored.files,
        );
        files.retain(|file| self.identity(&file.0).as_ref() == Some(file));
        files
    }

    pub(super) fn own_output(&self) -> Vec<PathBuf> {
        self.own_output_files()
            .into_iter()
            .map(|(path, ..)| path)
            .collect()
    }

    /// Keeps those of this process out of every later snapshot, for as long as they are untracked.
    pub fn note_own_output(&self) -> Result<()> {
        let mut files = self.own_output_files();
        let known = files.len();
        for target in crate::sys::process::output_paths() {
            let file = target
                .strip_prefix(&self.root)
                .ok()
                .and_then(|path| self.identity(path));
            files.extend(file.filter(|file| !files.contains(file)));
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
        )
        .map(drop)
    }
}
