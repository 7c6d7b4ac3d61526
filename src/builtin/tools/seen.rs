//! Which version of each file the model has seen, so that `write` never replaces what the user
//! saved meanwhile.

use crate::base::lock;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

pub struct Seen(Mutex<Versions>);

struct Versions {
    /// By each file's real path.
    read: HashMap<PathBuf, u64>,
    /// A command may have shown the model any file as it was then.
    last_look: SystemTime,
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
        Self(Mutex::new(Versions {
            read: HashMap::new(),
            last_look: moment,
        }))
    }

    /// The model knows the file as it is now.
    pub fn note(&self, file: &Path) {
        if let Some(version) = fingerprint(file) {
            lock(&self.0).read.insert(real_path(file), version);
        }
    }

    pub fn note_command(&self) {
        lock(&self.0).last_look = SystemTime::now();
    }

    pub fn is_stale(&self, file: &Path) -> bool {
        let Some(now) = fingerprint(file) else {
            return false;
        };
        let versions = lock(&self.0);
        if let Some(read) = versions.read.get(&real_path(file)) {
            return *read != now;
        }
        let modified = file.metadata().and_then(|file| file.modified());
        // A time in the future comes from an archive or a wrong clock.
        modified.is_ok_and(|at| at > versions.last_look && at <= SystemTime::now())
    }
}
