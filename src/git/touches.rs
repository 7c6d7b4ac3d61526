//! Noticing that a file was written to, even if it ends up as it was.

use super::{Repo, Tree};
use crate::base::Result;
use crate::sys;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The inode, and when it last changed. No program can set that time back.
type Touch = Option<(u64, i64, i64)>;

/// Of each file of a tree, at one moment.
pub struct Touches(Vec<(PathBuf, Touch)>);

impl Repo {
    fn touch_of(&self, path: &Path) -> Touch {
        let file = self.root.join(path).symlink_metadata().ok()?;
        // A submodule's folder changes with every build in it.
        (!file.is_dir()).then(|| (file.ino(), file.ctime(), file.ctime_nsec()))
    }

    pub fn touches(&self, tree: &Tree) -> Result<Touches> {
        let touch = |path: &PathBuf| (path.clone(), self.touch_of(path));
        Ok(Touches(sys::map_on_all_cores(&self.paths_in(tree)?, touch)))
    }

    pub fn touched_since(&self, Touches(before): &Touches) -> Vec<String> {
        let name_if_touched = |(path, touch): &(PathBuf, Touch)| {
            (self.touch_of(path) != *touch).then(|| path.display().to_string())
        };
        let names = sys::map_on_all_cores(before, name_if_touched);
        names.into_iter().flatten().collect()
    }
}
