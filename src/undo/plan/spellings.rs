//! On a disk that ignores letter case, `keys.py` and `Keys.py` name one file. When a plan deletes
//! the one and creates the other, the file that it finds at the second name is not in the way.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The files that a plan is to delete, by their device and inode.
#[derive(Debug, Default)]
pub struct Going(HashMap<(u64, u64), PathBuf>);

fn identity(file: &Path) -> Option<(u64, u64)> {
    let meta = file.symlink_metadata().ok()?;
    Some((meta.dev(), meta.ino()))
}

impl Going {
    pub fn of<'a>(root: &Path, deleted: impl Iterator<Item = &'a Path>) -> Self {
        let entry = |path: &Path| Some((identity(&root.join(path))?, path.to_owned()));
        Self(deleted.filter_map(entry).collect())
    }

    /// The name under which the file at `path` is to be deleted, if that differs only in its spelling.
    pub fn other_spelling(&self, root: &Path, path: &Path) -> Option<&Path> {
        let other = self.0.get(&identity(&root.join(path))?)?;
        let lower = |path: &Path| path.to_string_lossy().to_lowercase();
        // A Mac also takes two Unicode forms of a name for one. A hard link is another file.
        let may_be_the_same = lower(other) == lower(path) || !path.as_os_str().is_ascii();
        (other != path && may_be_the_same).then_some(other)
    }
}
