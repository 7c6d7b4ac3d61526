//! Which version of each file the model has seen, so that `write` never replaces what the user
//! saved meanwhile.

use crate::base::lock;
use crate::sys::files;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

pub struct Seen {
    /// By each file's real path.
    read: Mutex<HashMap<PathBuf, u64>>,
    /// For the files that were not read. A command may have shown any of them, or none.
    since: SystemTime,
}

fn real_path(file: &Path) -> PathBuf {
    file.canonicalize().unwrap_or_else(|_| file.to_owned())
}

/// `None` for what `write` does not compare: a file that is missing, very large or no text.
fn fingerprint(file: &Path) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    hasher.write(super::edit::current(file).ok()?.as_bytes());
    Some(hasher.finish())
}

impl Seen {
    /// The model knows nothing of what changed after `moment`.
    pub fn since(moment: SystemTime) -> Self {
        Self {
            read: Mutex::default(),
            since: moment,
        }
    }

    /// The model knows the file as it is now.
    pub fn note(&self, file: &Path) {
        if let Some(version) = fingerprint(file) {
            lock(&self.read).insert(real_path(file), version);
        }
    }

    pub fn is_stale(&self, file: &Path) -> bool {
        let Some(now) = fingerprint(file) else {
            return false;
        };
        if let Some(read) = lock(&self.read).get(&real_path(file)) {
            return *read != now;
        }
        let modified = file.metadata().and_then(|file| file.modified());
        // A time in the future comes from an archive or a wrong clock.
        modified.is_ok_and(|at| at > self.since && at <= SystemTime::now())
            || files::was_touched_since(&real_path(file), self.since)
    }
}
