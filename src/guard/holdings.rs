//! What would be lost with a file: git says what it lacks, and the guard knows what the agent wrote itself.

use super::analysis::Holding;
use crate::git::{self, Unsaved};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// A file that changes later than this after an allowed write may have been saved by the user.
const WRITE_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct Holdings {
    /// When the agent was last allowed to write each file that held nothing of the user's.
    allowed: Arc<Mutex<BTreeMap<PathBuf, SystemTime>>>,
}

impl Holdings {
    pub fn of(&self, path: &Path) -> Holding {
        // What cannot be looked at cannot be opened for writing either.
        let Ok(about) = path.symlink_metadata() else {
            return Holding::Nothing;
        };
        let allowed = self.allowed.lock().unwrap_or_else(PoisonError::into_inner);
        let is_the_agents = allowed.get(path).is_some_and(|at| {
            about
                .modified()
                .is_ok_and(|changed| changed <= *at + WRITE_TIME)
        });
        if about.is_file() && (about.len() == 0 || is_the_agents) {
            return Holding::Nothing;
        }
        match git::unsaved(path) {
            None => Holding::Nothing,
            Some(Unsaved::Ignored) => Holding::Ignored,
            Some(Unsaved::Untracked) => Holding::Untracked,
            Some(Unsaved::Changed) => Holding::Changed,
        }
    }

    pub fn note_allowed_write(&self, path: PathBuf) {
        if !path.is_dir() && self.of(&path) == Holding::Nothing {
            let mut allowed = self.allowed.lock().unwrap_or_else(PoisonError::into_inner);
            allowed.insert(path, SystemTime::now());
        }
    }
}
