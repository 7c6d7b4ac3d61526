//! Waiting, with no polling, until some process closes a file that it had open for writing.

use crate::base::{Problem, Result};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use tokio::net::unix::pipe::Receiver;

pub struct Notified {
    file: PathBuf,
    inotify: Inotify,
    /// The same descriptor, in a form that tokio can wait on.
    readiness: Receiver,
    /// The folder above that is watched while the file does not exist.
    above: Option<WatchDescriptor>,
}

impl Notified {
    pub fn new(file: &Path) -> Result<Self> {
        Self::open(file).map_err(|error| Problem::io("io.watch", file, &error))
    }

    fn open(file: &Path) -> io::Result<Self> {
        let (inotify, readiness) = open_inotify()?;
        let mut watcher = Self {
            file: file.to_owned(),
            inotify,
            readiness,
            above: None,
        };
        watcher.watch()?;
        Ok(watcher)
    }

    /// Watches the file, or the nearest folder above it. True if that is the file.
    fn watch(&mut self) -> io::Result<bool> {
        loop {
            let path = nearest_existing(&self.file);
            let is_there = self.file.exists();
            let wanted = if path == self.file {
                AddWatchFlags::IN_CLOSE_WRITE
            } else {
                AddWatchFlags::IN_CREATE
            };
            let watch = self.inotify.add_watch(path, wanted)?;
            if let Some(old) = self.above.take()
                && old != watch
                && let Err(error) = self.inotify.rm_watch(old)
            {
                // It is gone already if its folder is.
                tracing::debug!(%error, "cannot remove a watch");
            }
            if path != self.file {
                self.above = Some(watch);
            }
            // More of the path may have appeared before the watch began.
            if nearest_existing(&self.file) == path {
                return Ok(is_there);
            }
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<()> {
        loop {
            match self.take_events().await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(Problem::io("io.watch", &self.file, &error)),
            }
        }
    }

    /// True if the file is there after them.
    async fn take_events(&mut self) -> io::Result<bool> {
        self.readiness.readable().await?;
        self.readiness.try_io(|| Ok(self.inotify.read_events()?))?;
        self.watch()
    }
}

/// Returns when `file` has been deleted. If it cannot be watched, that is never.
pub async fn until_deleted(file: PathBuf) {
    let watching = async {
        let (inotify, readiness) = open_inotify()?;
        inotify.add_watch(file.parent().unwrap_or(&file), AddWatchFlags::IN_DELETE)?;
        while file.exists() {
            readiness.readable().await?;
            // There may be none to read, and it is the file that counts.
            let _ = readiness.try_io(|| Ok(inotify.read_events()?));
        }
        io::Result::Ok(())
    };
    if let Err(error) = watching.await {
        tracing::warn!(%error, file = %file.display(), "cannot watch a file");
        std::future::pending::<()>().await;
    }
}

/// With the same descriptor in a form that tokio can wait on.
fn open_inotify() -> io::Result<(Inotify, Receiver)> {
    let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
    let readiness = Receiver::from_owned_fd_unchecked(inotify.as_fd().try_clone_to_owned()?)?;
    Ok((inotify, readiness))
}

fn nearest_existing(file: &Path) -> &Path {
    file.ancestors().find(|path| path.exists()).unwrap_or(file)
}
