//! When each file of the work tree was last written to, found without reading any.
//!
//! Two surveys show what was written between them, even if it ended up as it was.

use crate::sys::{self, helpers};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const SECOND: i128 = 1_000_000_000;

/// The times are in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(super) struct Touch {
    mode: u32,
    inode: u64,
    size: u64,
    modified: i128,
    /// No program can set this one back.
    changed: i128,
}

impl Touch {
    pub fn of(meta: &Metadata) -> Self {
        let mode = meta.mode();
        if meta.is_dir() {
            // Its entries speak for it.
            return Self {
                mode,
                ..Self::default()
            };
        }
        Self {
            mode,
            inode: meta.ino(),
            size: meta.len(),
            modified: i128::from(meta.mtime()) * SECOND + i128::from(meta.mtime_nsec()),
            changed: i128::from(meta.ctime()) * SECOND + i128::from(meta.ctime_nsec()),
        }
    }

    /// Writes this close together can get the same time. Some file systems keep whole seconds.
    fn tick(&self) -> i128 {
        if self.changed % SECOND == 0 {
            2 * SECOND
        } else {
            SECOND / 50
        }
    }
}

#[derive(Debug)]
struct Entry {
    name: OsString,
    is_folder: bool,
    touch: Touch,
}

#[derive(Debug)]
pub struct Survey {
    /// Each one's entries, sorted by name.
    folders: HashMap<PathBuf, Vec<Entry>>,
    /// False if it left out a folder that git does not ignore, such as a submodule.
    is_whole: bool,
    began: SystemTime,
    ended: SystemTime,
}

fn nanoseconds(time: SystemTime) -> i128 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_nanos().cast_signed()
}

/// `None` for a folder that is unreadable, or is a repository of its own.
fn entries_of(root: &Path, folder: &Path) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in std::fs::read_dir(root.join(folder)).ok()? {
        let entry = entry.ok()?;
        let name = entry.file_name();
        if name == ".git" {
            if folder != "" {
                return None;
            }
        // A file may have vanished since it was listed.
        } else if let Ok(meta) = entry.metadata() {
            entries.push(Entry {
                name,
                is_folder: meta.is_dir(),
                touch: Touch::of(&meta),
            });
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Some(entries)
}

impl Survey {
    /// It does not enter the `skipped` folders.
    pub(super) fn take(root: &Path, skipped: &HashSet<PathBuf>) -> Self {
        let began = SystemTime::now();
        let mut folders = HashMap::new();
        let mut is_whole = true;
        let mut level = vec![PathBuf::new()];
        while !level.is_empty() {
            let listed = sys::map_on_all_cores(&level, |folder| {
                (!helpers::is_hurried()).then(|| entries_of(root, folder))?
            });
            for (folder, entries) in std::mem::take(&mut level).into_iter().zip(listed) {
                let Some(entries) = entries else {
                    is_whole = false;
                    continue;
                };
                let inner = entries.iter().filter(|entry| entry.is_folder);
                let inner = inner.map(|entry| folder.join(&entry.name));
                level.extend(inner.filter(|path| !skipped.contains(path)));
                folders.insert(folder, entries);
            }
        }
        Self {
            folders,
            is_whole,
            began,
            ended: SystemTime::now(),
        }
    }

    pub(super) fn is_younger_than(&self, age: Duration) -> bool {
        self.ended.elapsed().is_ok_and(|elapsed| elapsed < age)
    }

    /// The files that may have other contents than they had at the end of `earlier`. `None` if more
    /// has happened than plain writes: a name has come or gone, or a mode or a time was set.
    pub(super) fn written_since(&self, earlier: &Self) -> Option<Vec<PathBuf>> {
        if !self.is_whole || !earlier.is_whole || self.folders.len() != earlier.folders.len() {
            return None;
        }
        let began = nanoseconds(earlier.began);
        let ended = nanoseconds(earlier.ended);
        let mut written = Vec::new();
        for (folder, entries) in &self.folders {
            let old_entries = earlier.folders.get(folder)?;
            if entries.len() != old_entries.len() {
                return None;
            }
            for (old, new) in old_entries.iter().zip(entries) {
                if old.name != new.name || old.touch.mode != new.touch.mode {
                    return None;
                }
                // Otherwise a second write could have got the time of the first.
                let had_settled = old.touch.changed + old.touch.tick() < ended;
                if old.touch == new.touch && had_settled {
                    continue;
                }
                // git might overlook a write whose time was set back.
                if new.touch.modified + new.touch.tick() < began {
                    return None;
                }
                written.push(folder.join(&new.name));
            }
        }
        Some(written)
    }

    /// The files of `earlier` that have been written to, replaced or removed.
    pub(super) fn touched_since(&self, earlier: &Self) -> HashSet<PathBuf> {
        let mut touched = HashSet::new();
        for (folder, old_entries) in &earlier.folders {
            let entries = self.folders.get(folder).map_or(&[][..], Vec::as_slice);
            for old in old_entries.iter().filter(|old| !old.is_folder) {
                let found = entries.binary_search_by(|entry| entry.name.cmp(&old.name));
                if !found.is_ok_and(|at| entries[at].touch == old.touch) {
                    touched.insert(folder.join(&old.name));
                }
            }
        }
        touched
    }
}
