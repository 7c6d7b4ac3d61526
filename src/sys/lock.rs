//! An exclusive lock that names its holder and ends with the holder's process.

use crate::problem::{Problem, Result};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// The lock, or else the name of whoever holds it.
    pub fn take(path: &Path, name: &str) -> Result<std::result::Result<Lock, String>> {
        let failed = |error| Problem::io("lock", path, &error);
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .map_err(failed)?;
        // `holder` borrows the lock for an instant, and a killed holder takes a moment to let go.
        for _ in 0..30 {
            match file.try_lock() {
                Ok(()) => {
                    file.set_len(0)
                        .and_then(|()| file.write_all(name.as_bytes()))
                        .map_err(failed)?;
                    return Ok(Ok(Lock { _file: file }));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
        fs::read_to_string(path).map(Err).map_err(failed)
    }

    /// Waits for a lock that is only ever held for a moment.
    pub fn wait(path: &Path) -> Result<Lock> {
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|file| file.lock().map(|()| file));
        file.map(|file| Lock { _file: file })
            .map_err(|error| Problem::io("lock", path, &error))
    }

    pub fn holder(path: &Path) -> Option<String> {
        let held = matches!(
            File::open(path).ok()?.try_lock_shared(),
            Err(TryLockError::WouldBlock)
        );
        held.then(|| fs::read_to_string(path).ok())?
    }
}
