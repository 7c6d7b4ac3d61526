//! Waiting, with no polling, until some process closes a file that it had open for writing.

use crate::problem::{Problem, Result};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use tokio::net::unix::pipe::Receiver;

pub struct Doorbell {
    file: PathBuf,
    inotify: Inotify,
    /// The same descriptor, in a form that tokio can wait on.
    readiness: Receiver,
    /// The folder above that is watched while the file does not exist.
    above: Option<WatchDescriptor>,
}

impl Doorbell {
    pub fn new(file: &Path) -> Result<Self> {
        let open = || {
            let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
            let readiness =
                Receiver::from_owned_fd_unchecked(inotify.as_fd().try_clone_to_owned()?)?;
            let mut bell = Self {
                file: file.to_owned(),
                inotify,
                readiness,
                above: None,
            };
            bell.watch().map(|_| bell)
        };
        open().map_err(|error| Problem::io("watch", file, &error))
    }

    /// Watches the file, or the nearest folder above it. True if that is the file.
    fn watch(&mut self) -> io::Result<bool> {
        loop {
            let nearest = || {
                self.file
                    .ancestors()
                    .find(|path| path.exists())
                    .unwrap_or(&self.file)
            };
            let (path, is_there) = (nearest(), self.file.exists());
            let wanted = if path == self.file {
                AddWatchFlags::IN_CLOSE_WRITE
            } else {
                AddWatchFlags::IN_CREATE
            };
            let watch = self.inotify.add_watch(path, wanted)?;
            if let Some(old) =
                std::mem::replace(&mut self.above, (path != self.file).then_some(watch))
                    .filter(|old| *old != watch)
            {
                // It is gone already if its folder is.
                let _ = self.inotify.rm_watch(old);
            }
            // More of the path may have appeared before the watch began.
            if nearest() == path {
                return Ok(is_there);
            }
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<()> {
        loop {
            let ready = self.readiness.readable().await;
            let read =
                ready.and_then(|()| self.readiness.try_io(|| Ok(self.inotify.read_events()?)));
            match read.and_then(|_| self.watch()) {
                Ok(true) => return Ok(()),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                    return Err(Problem::io("watch", &self.file, &error));
                }
                _ => {}
            }
        }
    }
}
