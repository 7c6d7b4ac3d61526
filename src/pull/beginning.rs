//! Where a pull request's new branch begins, which decides what else its push makes public.

use super::site::Site;
use crate::base::{Result, msg, text};
use crate::commit::screen_commit;
use crate::git::{Repo, Tree};
use crate::project::users_commit_below;
use crate::workflow::Run;
use std::collections::BTreeSet;

/// The commit that the run's work sits on. It has the commits that were made in the run's tree.
fn first_commit(repo: &Repo, run: &Run, last: &Tree, paths: &BTreeSet<String>) -> Result<String> {
    if let Some(place) = &run.start.worktree {
        let own = repo.commit_of(&format!("refs/heads/{}", place.branch));
        return Ok(own.unwrap_or_else(|_| run.tip().unwrap_or(&place.base).clone()));
    }
    let head = repo.head()?;
    let uncommitted = repo.changed_names(&repo.tree_of(&head)?, last)?;
    let is_committed = !uncommitted.iter().any(|path| paths.contains(path));
    let then = run.left_by_agents().and_then(|left| left.head.as_ref());
    Ok(match then {
        // In the middle of a rebase, HEAD is wherever that has got to.
        Some(then) if !is_committed && then.incoming.is_none() => then.commit.clone(),
        _ => head,
    })
}

/// The commit that the run was started on.
fn origin(run: &Run) -> Option<&String> {
    match &run.start.worktree {
        Some(place) => Some(&place.base),
        None => run
            .turns_since(0)
            .find_map(|turn| Some(&turn.before.as_ref()?.head.as_ref()?.commit)),
    }
}

/// People amend or drop a commit to take something private out of it.
fn in_place_of_dropped(site: &Site, repo: &Repo, start: &str) -> Result<Option<String>> {
    let Some(users) = users_commit_below(repo, &site.run, start) else {
        return Ok(None);
    };
    let Some(successor) = repo.successor_of(users)? else {
        return Ok(None);
    };
    let [old, new] = [users, &successor.commit].map(|commit| format!("{commit:.7}"));
    site.events()
        .notice(msg!("pull.rewritten", old = old, new = new));
    Ok(Some(successor.commit))
}

/// An agent's own commit has passed no hold-back, and may have swept up the user's files.
fn before_unscreened(site: &Site, repo: &Repo, start: &str) -> Result<Option<String>> {
    let run = &site.run;
    // Each task was screened as it landed.
    let Some(origin) = origin(run).filter(|_| run.children.tip.is_none()) else {
        return Ok(None);
    };
    let by_agents = repo.agents_commits()?;
    let secrets = site.workspace.settings.secrets();
    let made = [site.unpushed(start), vec![origin.clone()]].concat();
    for commit in repo.latest_changes(&made)? {
        let screened = screen_commit(repo, &commit, &secrets)?;
        let mut private = screened.held;
        if by_agents.contains(&commit) && private.is_empty() {
            private = screened.files;
            private.retain(|path| !run.touched.paths.contains(path));
        }
        if !private.is_empty() {
            site.events().notice(msg!(
                "pull.made_again",
                commit = format!("{commit:.7}"),
                files = text::listed(&private)
            ));
            return repo.commit_of(&format!("{commit}~")).map(Some);
        }
    }
    Ok(None)
}

/// The commit to build on, and the tree from which the run's work in `paths` is still to be committed.
pub fn find(
    site: &Site,
    base: &Tree,
    last: &Tree,
    paths: &BTreeSet<String>,
) -> Result<(String, Tree)> {
    let repo = site.workspace.project.git()?;
    let first = first_commit(repo, &site.run, last, paths)?;
    let start = in_place_of_dropped(site, repo, &first)?.unwrap_or(first.clone());
    let start = before_unscreened(site, repo, &start)?.unwrap_or(start);
    let base = if start == first {
        base_at(site, &start, base)?
    } else {
        base.clone()
    };
    Ok((start, base))
}

/// In a worktree, `start` may have a part of the run's work already.
pub fn base_at(site: &Site, start: &str, base: &Tree) -> Result<Tree> {
    if site.run.start.worktree.is_some() && site.record.number.is_none() {
        return site.workspace.project.git()?.tree_of(start);
    }
    Ok(base.clone())
}
