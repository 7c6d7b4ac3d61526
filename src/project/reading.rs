//! A stored run beside the files as they are now.

use super::journal::RunFolder;
use super::location::Project;
use super::submodules::edits_in_submodules;
use super::worktree::Worktree;
use crate::base::{Result, t};
use crate::git::{Repo, Tree};
use crate::undo::turn::edited_only_in_pauses;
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

/// The files where the run's work is now. `project` is at work there.
pub(super) fn files_now(project: &Project, repo: &Repo, run: &Run) -> Result<Option<Tree>> {
    Ok(match run.worktree_outcome {
        Some(WorktreeOutcome::Discarded | WorktreeOutcome::Landed) => None,
        // Once it is merged and deleted, the branch has nothing more to say.
        Some(WorktreeOutcome::Kept) => {
            Worktree::of_run(project, run).and_then(|worktree| worktree.committed_tree())
        }
        Some(WorktreeOutcome::Applied) | None => Some(repo.unkept_snapshot()?.tree),
    })
}

fn compare(project: &Project, repo: &Repo, run: &Run, sealed: &Tree) -> Result<Vec<String>> {
    let Some(now) = files_now(project, repo, run)? else {
        return Ok(Vec::new());
    };
    let mut changed = repo.changed_but_for_logs(sealed, &now)?;
    if run.worktree_outcome == Some(WorktreeOutcome::Kept) {
        changed.retain(|path| !run.is_test_report(path));
    } else {
        changed.extend(changed_in_submodules(repo, run, &now)?);
    }
    Ok(changed)
}

/// As [`work_tree_of`], but the user's own project once the worktree is settled.
pub(super) fn place_of_work(project: &Project, run: &Run) -> Option<Project> {
    work_tree_of(project, run).or_else(|| run.worktree_outcome.map(|_| project.clone()))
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
    let place = place_of_work(project, &run);
    let changed = place.map_or_else(Vec::new, |place| changed_since(&place, &run));
    if !changed.is_empty() {
        run.void(changed, is_latest_in_its_tree(project, folder, &run)?);
    }
    note_if_committed(project, &mut run);
    Ok(run)
}

/// The user or an agent may have committed its work already.
pub fn note_if_committed(project: &Project, run: &mut Run) {
    run.is_committed |= run.offers_commit() && is_committed(project, run);
}

fn is_committed(project: &Project, run: &Run) -> bool {
    let (Some(repo), Some(sealed)) = (&project.repo, &run.evidence.sealed) else {
        return false;
    };
    let differing = repo
        .tree_of("HEAD")
        .and_then(|head| repo.changed_set(&head, sealed));
    differing.is_ok_and(|differing| {
        let users = edited_only_in_pauses(repo, &run.measured_turns()).unwrap_or_default();
        let differing = &differing - &users;
        !run.files
            .iter()
            .any(|change| differing.contains(&change.path))
    })
}

/// Whether no later run has worked in the tree that has this one's work.
pub(super) fn is_latest_in_its_tree(
    project: &Project,
    folder: &RunFolder,
    run: &Run,
) -> Result<bool> {
    if run.start.worktree.is_some() && run.worktree_outcome != Some(WorktreeOutcome::Applied) {
        return Ok(true);
    }
    let runs = project.runs.list()?;
    let mut later = runs.iter().take_while(|other| *other != folder);
    Ok(!later.any(|other| other.start().is_ok_and(|start| start.worktree.is_none())))
}
