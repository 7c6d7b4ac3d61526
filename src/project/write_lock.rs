//! The right to write one file that several devdeck processes share.

use crate::base::{Problem, Result, msg};
use crate::sys::Lock;
use std::fs::File;
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

/// It is held for a moment at a time. Letting go tells every open app that something has moved.
#[derive(Debug)]
pub struct WriteLock {
    _lock: Lock,
    signal: PathBuf,
}

impl WriteLock {
    /// The file in `state` that is closed after each write. The app waits for that.
    pub fn signal_path(state: &Path) -> PathBuf {
        state.join("moved")
    }

    /// Waits for as long as another process holds the lock, or until `cancel` says to stop.
    pub fn take(path: &Path, state: &Path, cancel: &CancellationToken) -> Result<Self> {
        let Some(lock) = Lock::wait_unless(path, || cancel.is_cancelled())? else {
            let problem = Problem::new(msg!("error.write_lock", path = path.display()));
            return Err(problem.hint(msg!("hint.write_lock")));
        };
        Ok(Self {
            _lock: lock,
            signal: Self::signal_path(state),
        })
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // An app that misses this sees the change at its next refresh.
        if let Err(error) = File::options().create(true).append(true).open(&self.signal) {
            tracing::warn!(%error, "open apps were not told of a write");
        }
    }
}
