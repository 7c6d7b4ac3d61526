//! Learning that a file may have been written or deleted. Without inotify, that means looking from time to time.

use crate::base::Result;
use std::path::{Path, PathBuf};
use std::time::Duration;
#[cfg(target_os = "linux")]
use {super::inotify, super::portable::is_portable};

const POLL: Duration = Duration::from_millis(400);

pub enum FileWatcher {
    #[cfg(target_os = "linux")]
    Notified(inotify::Notified),
    /// With when the next look is due.
    Polled(tokio::time::Instant),
}

impl FileWatcher {
    #[cfg_attr(
        not(target_os = "linux"),
        expect(unused_variables, reason = "a poll looks at no file itself")
    )]
    pub fn new(file: &Path) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if !is_portable() {
            return inotify::Notified::new(file).map(Self::Notified);
        }
        Ok(Self::Polled(tokio::time::Instant::now() + POLL))
    }

    /// Returns when a process may have closed the file after writing. Safe to cancel.
    pub async fn next(&mut self) -> Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Notified(notified) => notified.next().await,
            Self::Polled(due) => {
                tokio::time::sleep_until(*due).await;
                *due = tokio::time::Instant::now() + POLL;
                Ok(())
            }
        }
    }
}

pub async fn until_deleted(file: PathBuf) {
    #[cfg(target_os = "linux")]
    if !is_portable() {
        return inotify::until_deleted(file).await;
    }
    while file.exists() {
        tokio::time::sleep(POLL).await;
    }
}
