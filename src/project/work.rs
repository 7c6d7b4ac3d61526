//! Which of the files that changed in a run are its work, and which commit that sits on.

use super::journal::RunFolder;
use super::location::Project;
use super::reading::{files_now, is_latest_in_its_tree, place_of_work};
use crate::base::Result;
use crate::git::{Repo, Tree};
use crate::undo::turn::edited_only_in_pauses;
use crate::workflow::Run;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The files that agents changed, and the names that the user gave them before a resume.
pub fn paths_of_work(repo: &Repo, run: &Run) -> Result<BTreeSet<String>> {
    let mut paths = &run.touched.paths - &edited_only_in_pauses(repo, &run.measured_turns())?;
    if let (Some(left), Some(last)) = (run.left_by_agents(), run.last_tree()) {
        for change in repo.changes(&left.tree, last)? {
            if change.from.is_some_and(|from| paths.contains(&from)) {
                paths.insert(change.path);
            }
        }
    }
    Ok(paths)
}

/// The commit of the user's own that the run's work at `tip` sits on.
pub fn users_commit_below<'a>(repo: &Repo, run: &'a Run, tip: &'a str) -> Option<&'a str> {
    let Some(place) = &run.start.worktree else {
        return Some(tip);
    };
    // A task begins on its parent's branch.
    let is_users = run.start.parent.is_none() && repo.is_ancestor(&place.base, tip);
    is_users.then_some(&place.base)
}

/// The run's files that the user has since put back as they were, and has not moved or stashed.
/// Once the work is `published` they may tidy up, so only what that lacks can count.
pub fn taken_back(
    project: &Project,
    folder: &RunFolder,
    run: &Run,
    published: Option<&Tree>,
) -> Result<BTreeSet<String>> {
    let (Some(base), Some(last)) = (&run.touched.base, run.last_tree()) else {
        return Ok(BTreeSet::new());
    };
    let repo = project.git()?;
    let now = match place_of_work(project, run) {
        Some(place) => files_now(&place, place.git()?, run)?,
        None => None,
    };
    let now = now.as_ref().unwrap_or(base);
    let work = &repo.changed_set(base, last)? & &run.touched.paths;
    let mut back = &work - &repo.changed_set(base, now)?;
    if let Some(published) = published {
        return Ok(&back - &repo.changed_set(base, published)?);
    }
    if !is_latest_in_its_tree(project, folder, run)? {
        return Ok(BTreeSet::new());
    }
    let work_in = |files: &Tree| -> Result<BTreeSet<PathBuf>> {
        let untouched = &work - &repo.changed_set(last, files)?;
        let present = repo.listing_of(files, untouched.iter().map(Path::new))?;
        Ok(present.into_keys().collect())
    };
    let here = work_in(now)?;
    let mut is_anywhere = !here.is_empty() || (back != work && has_same_head(repo, run));
    for files in on_other_branches(repo, run)? {
        // A branch that also has what is here is a backup, from which the user has chosen.
        let there = work_in(&files)?;
        if !there.is_empty() && there.is_disjoint(&here) {
            is_anywhere = true;
            back = &back - &repo.changed_set(base, &files)?;
        }
    }
    // Otherwise the user has put all of it away.
    if !is_anywhere {
        return Ok(BTreeSet::new());
    }
    without_moved_or_stashed(repo, back, last, now)
}

/// The files of each branch that the user has been on since the run, and has left.
fn on_other_branches(repo: &Repo, run: &Run) -> Result<Vec<Tree>> {
    let then = run.left_by_agents().and_then(|left| left.head.as_ref());
    let Some(then) = then.filter(|_| run.start.worktree.is_none()) else {
        return Ok(Vec::new());
    };
    let branches = repo.branches_left_since(then)?.into_iter();
    Ok(branches.map(|(_, files)| files).collect())
}

fn has_same_head(repo: &Repo, run: &Run) -> bool {
    let then = run.left_by_agents().and_then(|left| left.head.as_ref());
    then.is_some_and(|then| repo.head().is_ok_and(|now| now == then.commit))
}

fn without_moved_or_stashed(
    repo: &Repo,
    mut paths: BTreeSet<String>,
    last: &Tree,
    now: &Tree,
) -> Result<BTreeSet<String>> {
    for old_name in repo
        .changes(last, now)?
        .into_iter()
        .filter_map(|it| it.from)
    {
        paths.remove(&old_name);
    }
    // The third parent has the untracked files.
    for stash in ["refs/stash", "refs/stash^3"] {
        if let Ok(stash) = repo.tree_of(stash) {
            paths = &paths & &repo.changed_set(last, &stash)?;
        }
    }
    Ok(paths)
}
