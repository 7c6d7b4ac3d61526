//! What was written during a turn while its agent had no tool at work. That is most likely the user's.

use crate::git::WrittenInPauses;
use crate::sys::files;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Default)]
pub struct Pauses {
    pub began: Option<SystemTime>,
    pub times: Vec<Range<SystemTime>>,
    /// It made a call that does more than read.
    pub may_have_written: bool,
    /// What the agent's edits named, in full or from any folder of the repository.
    pub edited: BTreeSet<PathBuf>,
}

impl Pauses {
    /// Sorts out the files that a turn has `changed`.
    pub(super) fn sort(&self, root: &Path, changed: Vec<String>) -> WrittenInPauses {
        let mut written = WrittenInPauses::default();
        for path in changed {
            let file = root.join(&path);
            if !self.saw_written(&file) {
                continue;
            }
            if self.edited.iter().any(|edited| file.ends_with(edited)) {
                written.after_an_edit.insert(path.into());
            } else {
                written.alone.insert(path.into());
            }
        }
        written
    }

    fn saw_written(&self, file: &Path) -> bool {
        // A file that came with its folder leaves the time only on that.
        let places = file.ancestors().map_while(|it| it.symlink_metadata().ok());
        let time = places
            .map(|meta| files::changed_at(&meta))
            .find(|at| Some(*at) >= self.began);
        // Some file systems keep only whole seconds.
        let is_exact = |at: SystemTime| {
            at.duration_since(UNIX_EPOCH)
                .is_ok_and(|it| it.subsec_nanos() != 0)
        };
        time.is_some_and(|at| is_exact(at) && self.times.iter().any(|pause| pause.contains(&at)))
    }
}
