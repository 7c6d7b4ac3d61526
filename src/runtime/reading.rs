//! A stored run beside the files as they are now, and its receipt.

use super::{Project, Workspace};
use crate::config::template::Template;
use crate::git::Repo;
use crate::problem::Result;
use crate::workflow::journal::RunFolder;
use crate::workflow::{Fate, Run, receipt};

impl Project {
    /// The project at work where `run` works. `None` if its worktree is gone.
    pub fn tree_of(&self, run: &Run) -> Option<Project> {
        let Some(worktree) = &run.start.worktree else {
            return Some(self.clone());
        };
        let repo = Repo::discover(&worktree.folder)
            .filter(|repo| Some(&repo.root) == worktree.folder.canonicalize().ok().as_ref());
        Some(self.in_worktree(run.id(), repo?))
    }

    /// The files that differ from the tree that the run ended on.
    pub(super) fn changed_since(&self, run: &Run) -> Vec<String> {
        let Some((repo, sealed)) = self
            .repo
            .as_ref()
            .zip(run.evidence.sealed.as_ref())
            .filter(|_| run.is_complete())
        else {
            return Vec::new();
        };
        let now = match (run.fate, &run.start.worktree) {
            (Some(Fate::Discarded), _) => return Vec::new(),
            // Once it is merged and deleted, the branch has nothing more to say.
            (Some(Fate::Kept), Some(own)) => repo
                .tree_of(&format!("refs/heads/{}", own.branch))
                .or(Ok(sealed.clone())),
            _ => repo.glance().map(|now| now.tree),
        };
        match now.and_then(|now| repo.changed_paths(sealed, &now)) {
            Ok(changed) => changed
                .iter()
                .map(|(path, ..)| path.display().to_string())
                .collect(),
            // What cannot be compared is not known to be the same.
            Err(problem) => vec![crate::t!("reason.uncompared", why = problem.message)],
        }
    }

    /// The run, void if files have changed since it ended.
    pub fn read_run(&self, folder: &RunFolder) -> Result<Run> {
        let mut run = folder.read()?;
        let changed = self
            .tree_of(&run)
            .or(run.fate.map(|_| self.clone()))
            .map(|tree| tree.changed_since(&run))
            .unwrap_or_default();
        let is_own = |other: &RunFolder| other.start().is_ok_and(|other| other.worktree.is_none());
        let is_latest = || {
            self.runs
                .list()
                .iter()
                .take_while(|other| *other != folder)
                .all(|other| !is_own(other))
        };
        let speaks_for_tree = !changed.is_empty()
            && (run.start.worktree.is_some() && run.fate != Some(Fate::Applied) || is_latest());
        run.void(changed, speaks_for_tree);
        Ok(run)
    }
}

impl Workspace {
    pub(super) fn write_receipt(&self, run: &Run) -> Result<()> {
        let Some(file) = run.receipt() else {
            return Ok(());
        };
        let text = receipt::render(run, &Template::named(&self.assets, "receipt")?)?;
        self.project
            .write_output(&file, &self.settings.secrets().hide(text))
    }
}
