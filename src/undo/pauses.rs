//! What was written during a turn while its agent had no tool at work. That counts as the user's.

use crate::base::Result;
use crate::base::file_names::path_of;
use crate::git::unheld::UnheldChange;
use crate::git::{InPauses, PauseEdit, Repo, Tree};
use crate::sys::files;
use std::ops::Range;
use std::time::SystemTime;

#[derive(Clone, Default)]
pub struct Pauses {
    pub times: Vec<Range<SystemTime>>,
    /// When a command was at work for long enough that the user may have saved a file meanwhile.
    pub long_calls: Vec<Range<SystemTime>>,
    /// No ref keeps their trees yet.
    pub edits: Vec<PauseEdit>,
}

impl Pauses {
    /// What has become of the files of `from`, without those touched from `doubtful_from` on.
    pub fn edit_since(
        repo: &Repo,
        from: Tree,
        doubtful_from: Option<SystemTime>,
    ) -> Result<Option<PauseEdit>> {
        let mut to = repo.unkept_snapshot()?;
        if to.tree != from
            && let Some(moment) = doubtful_from
        {
            let mut as_before = Vec::new();
            for (path, old, _) in repo.changed_paths(&from, &to.tree)? {
                if files::was_touched_since(&repo.root.join(&path), moment) {
                    as_before.push((path, old));
                }
            }
            to.tree = repo.tree_with(&to.tree, as_before.iter())?;
        }
        let has_changed =
            to.tree != from && !repo.changed_but_for_logs(&from, &to.tree)?.is_empty();
        Ok(has_changed.then_some(PauseEdit { from, to }))
    }

    /// For a turn of `owner` that `changed` these files, and made those changes outside the snapshots.
    pub(super) fn keep(
        self,
        repo: &Repo,
        owner: &str,
        mut changed: Vec<String>,
        unheld: &[UnheldChange],
    ) -> Result<InPauses> {
        for PauseEdit { from, to } in &self.edits {
            repo.keep(from, owner)?;
            repo.keep_snapshot(to, owner)?;
        }
        let was_written_in = |times: &[Range<SystemTime>], path: &String| {
            let meta = || repo.root.join(path_of(path)).symlink_metadata();
            let is_in = |at| times.iter().any(|time| time.contains(&at));
            !times.is_empty() && meta().is_ok_and(|meta| is_in(files::changed_at(&meta)))
        };
        changed.retain(|path| was_written_in(&self.long_calls, path));
        let paths = unheld.iter().map(|change| change.path.clone());
        Ok(InPauses {
            unheld: paths.filter(|it| was_written_in(&self.times, it)).collect(),
            under_long_calls: changed,
            edits: self.edits,
        })
    }
}
