//! An exclusive lock that names its holder and ends with the holder's process.

use crate::base::{Problem, Result};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// The lock, or else the name of whoever holds it.
    pub fn take(path: &Path, name: &str) -> Result<std::result::Result<Lock, String>> {
        let failed = |error| Problem::io("io.lock", path, &error);
        let mut file = open(path).map_err(failed)?;
        // `holder` borrows the lock for an instant, and a killed holder takes a moment to let go.
        for _ in 0..30 {
            match file.try_lock() {
                Ok(()) => {
                    file.set_len(0).map_err(failed)?;
                    file.write_all(name.as_bytes()).map_err(failed)?;
                    return Ok(Ok(Lock { _file: file }));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
        let holder = fs::read_to_string(path).map_err(failed)?;
        Ok(Err(holder))
    }

    /// `None` if another has it.
    pub fn take_if_free(path: &Path) -> Result<Option<Lock>> {
        let failed = |error| Problem::io("io.lock", path, &error);
        let file = open(path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// Any number can hold it in this way, and keep others from taking it.
    pub fn share(path: &Path) -> Result<Lock> {
        let failed = |error| Problem::io("io.lock", path, &error);
        let file = open(path).map_err(failed)?;
        file.lock_shared().map_err(failed)?;
        Ok(Lock { _file: file })
    }

    /// Returns when its holder has let go or died. The kernel does the waiting, so it costs nothing.
    pub async fn until_free(path: &Path) -> Result<()> {
        let (freed, free) = tokio::sync::oneshot::channel();
        let path = path.to_owned();
        // A thread of its own, since nothing can interrupt it and nothing must wait for it.
        std::thread::spawn(move || freed.send(Self::share(&path).map(drop)));
        free.await.unwrap_or(Ok(()))
    }

    /// Waits for a lock that is only ever held for a moment.
    pub fn wait(path: &Path) -> Result<Lock> {
        let failed = |error| Problem::io("io.lock", path, &error);
        let file = open(path).map_err(failed)?;
        file.lock().map_err(failed)?;
        Ok(Lock { _file: file })
    }

    /// [`Lock::wait`], or `None` soon after `gives_up` says so. Other tasks go on meanwhile, so a
    /// holder that hangs keeps no signal from being heard.
    pub fn wait_unless(path: &Path, gives_up: impl Fn() -> bool) -> Result<Option<Lock>> {
        // A holder that is well lets go within this time.
        const PATIENCE: Duration = Duration::from_millis(400);
        let failed = |error| Problem::io("io.lock", path, &error);
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .map_err(failed)?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock { _file: file })),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) => {}
            }
            let waited = began.elapsed();
            if waited > PATIENCE && gives_up() {
                return Ok(None);
            }
            let pause = (waited / 4).clamp(Duration::from_millis(1), Duration::from_millis(50));
            tokio::task::block_in_place(|| std::thread::sleep(pause));
        }
    }

    /// The name that its holder gave. `None` if nobody holds it, or ever made its file.
    pub fn holder(path: &Path) -> Option<String> {
        let attempt = File::open(path).ok()?.try_lock_shared();
        match attempt {
            Err(TryLockError::WouldBlock) => fs::read_to_string(path).ok(),
            _ => None,
        }
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}
