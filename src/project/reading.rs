//! A stored run beside the files as they are now.

use super::journal::RunFolder;
use super::location::Project;
use super::submodules::edits_in_submodules;
use super::worktree::Worktree;
use crate::base::{Result, t};
use crate::git::{Repo, Tree};
use crate::workflow::{Run, WorktreeOutcome};
use std::collections::BTreeSet;

/// The project at work where `run` works. `None` if its worktree is gone.
pub fn work_tree_of(project: &Project, run: &Run) -> Option<Project> {
    match Worktree::of_run(project, run) {
        Some(worktree) => worktree.open(),
        None => Some(project.clone()),
    }
}

/// The files of `project` that differ from the tree that the run ended on.
pub fn changed_since(project: &Project, run: &Run) -> Vec<String> {
    let (Some(repo), Some(sealed)) = (&project.repo, &run.evidence.sealed) else {
        return Vec::new();
    };
    if !run.is_complete() {
        return Vec::new();
    }
    match compare(project, repo, run, sealed) {
        Ok(changed) => changed,
        // What cannot be compared is not known to be the same.
        Err(problem) => vec![t!("reason.uncompared", why = problem.message)],
    }
}

fn compare(project: &Project, repo: &Repo, run: &Run, sealed: &Tree) -> Result<Vec<String>> {
    let now = match run.worktree_outcome {
        Some(WorktreeOutcome::Discarded | WorktreeOutcome::Landed) => None,
        // Once it is merged and deleted, the branch has nothing more to say.
        Some(WorktreeOutcome::Kept) => {
            Worktree::of_run(project, run).and_then(|worktree| worktree.committed_tree())
        }
        Some(WorktreeOutcome::Applied) | None => {
            let now = repo.unkept_snapshot()?.tree;
            let mut changed = repo.changed_but_for_logs(sealed, &now)?;
            changed.extend(changed_in_submodules(repo, run, &now)?);
            return Ok(changed);
        }
    };
    match now {
        Some(now) => repo.changed_but_for_logs(sealed, &now),
        None => Ok(Vec::new()),
    }
}

fn changed_in_submodules(repo: &Repo, run: &Run, now: &Tree) -> Result<Vec<String>> {
    let Some(tested) = &run.evidence.submodule_edits else {
        return Ok(Vec::new());
    };
    let edits = edits_in_submodules(repo, now)?;
    let paths: BTreeSet<&String> = tested.keys().chain(edits.keys()).collect();
    let changed = paths
        .into_iter()
        .filter(|path| tested.get(*path) != edits.get(*path));
    Ok(changed.cloned().collect())
}

/// The run, void if files have changed since it ended.
pub fn read_run(project: &Project, folder: &RunFolder) -> Result<Run> {
    let mut run = folder.read()?;
    let changed = match work_tree_of(project, &run) {
        Some(tree) => changed_since(&tree, &run),
        None if run.worktree_outcome.is_some() => changed_since(project, &run),
        None => Vec::new(),
    };
    if !changed.is_empty() {
        let has_own_tree =
            run.start.worktree.is_some() && run.worktree_outcome != Some(WorktreeOutcome::Applied);
        run.void(changed, has_own_tree || is_latest_here(project, folder)?);
    }
    run.is_committed = run.offers_commit() && is_committed(project, &run);
    Ok(run)
}

fn is_committed(project: &Project, run: &Run) -> bool {
    let (Some(repo), Some(sealed)) = (&project.repo, &run.evidence.sealed) else {
        return false;
    };
    let differing = repo
        .tree_of("HEAD")
        .and_then(|head| repo.changed_names(&head, sealed));
    differing.is_ok_and(|differing| {
        let differing: BTreeSet<String> = differing.into_iter().collect();
        !run.files
            .iter()
            .any(|change| differing.contains(&change.path))
    })
}

/// Whether no later run has worked in the project's own tree.
fn is_latest_here(project: &Project, folder: &RunFolder) -> Result<bool> {
    let runs = project.runs.list()?;
    let mut later = runs.iter().take_while(|other| *other != folder);
    Ok(!later.any(|other| other.start().is_ok_and(|start| start.worktree.is_none())))
}
