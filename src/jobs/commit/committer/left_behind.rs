//! What the user would expect to find in a batch of commits, and will not.

use super::Committer;
use crate::base::{Result, t, text};
use crate::commit::batch::Made;
use crate::commit::{Changes, Scope};
use crate::evidence::source::is_source;
use crate::git::{Repo, Tree};
use crate::sys::blocking;
use crate::undo::UnheldStore;
use std::collections::BTreeSet;
use std::path::Path;

/// Whose the saved copies are. No run has this name, so `clean` leaves them.
const OWNER: &str = "commits";

impl Committer {
    /// Sentences for the user. The commits are made, so a failure here is only one of them.
    pub async fn left_behind(&self, made: &[Made]) -> Vec<String> {
        let repo = self.repo.clone();
        let changes = self.changes.clone();
        let scope = self.request.scope.clone();
        let commits: Vec<String> = made.iter().map(|made| made.commit.clone()).collect();
        let rewritten: BTreeSet<String> = made.iter().flat_map(|it| it.rewritten.clone()).collect();
        let notes = blocking(move || {
            let trees = commits.iter().map(|commit| repo.tree_of(commit));
            let trees = trees.collect::<Result<Vec<Tree>>>()?;
            match (scope, &trees[..]) {
                (Scope::Run { last, .. }, [.., committed]) => {
                    let later = edited_since(&repo, &changes.base, &last, committed, &rewritten)?;
                    Ok([untested(&repo, &last, committed)?, later].concat())
                }
                (Scope::Everything, [committed, ..]) => save_unstaged(&repo, &changes, committed),
                _ => Ok(Vec::new()),
            }
        });
        let mut notes = notes
            .await
            .unwrap_or_else(|problem| vec![problem.to_string()]);
        for (key, files) in [
            ("commit.left_out_of_run", &self.request.left_out),
            ("commit.doubtful", &self.request.doubtful),
            ("commit.users_files", &self.request.users_files),
        ] {
            if !files.is_empty() {
                notes.push(t!(key, files = text::listed(files)));
            }
        }
        notes
    }
}

/// The run's code may need the user's own uncommitted code.
fn untested(repo: &Repo, tested: &Tree, committed: &Tree) -> Result<Vec<String>> {
    let mut differing = repo.changed_names(tested, committed)?;
    differing.retain(|path| is_source(path));
    if differing.is_empty() {
        return Ok(Vec::new());
    }
    Ok(vec![t!(
        "commit.not_as_tested",
        files = text::listed(&differing)
    )])
}

/// The commits have a file as the run left it, and not as the user has edited or moved it since.
fn edited_since(
    repo: &Repo,
    base: &Tree,
    last: &Tree,
    committed: &Tree,
    by_hooks: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let now = repo.unkept_snapshot()?.tree;
    let edited = &repo.changed_set(last, &now)? - by_hooks;
    let files = Vec::from_iter(&edited & &repo.changed_set(base, committed)?);
    if files.is_empty() {
        return Ok(Vec::new());
    }
    Ok(vec![t!(
        "commit.edited_since",
        files = text::listed(&files)
    )])
}

/// A staged change that the work tree no longer had is in no commit, and has left the index.
fn save_unstaged(repo: &Repo, changes: &Changes, committed: &Tree) -> Result<Vec<String>> {
    let mut staged: Vec<_> = changes.items.iter().filter(|it| it.is_staged).collect();
    if staged.is_empty() {
        return Ok(Vec::new());
    }
    let touched = repo.changed_names(&changes.base, committed)?;
    let still_staged = repo.changed_names(&changes.base, &repo.staged_tree()?)?;
    let remaining: BTreeSet<&String> = touched.iter().chain(&still_staged).collect();
    staged.retain(|item| !remaining.contains(&item.change.path));
    let store = UnheldStore::of(repo)?;
    let mut notes = Vec::new();
    for item in staged {
        let path = &item.change.path;
        if let Some(version) = item.change.new.as_ref().filter(|it| !it.is_submodule()) {
            let copy = store.keep_stored(repo, OWNER, Path::new(path), version)?;
            let path = text::one_line(path);
            notes.push(t!(
                "commit.staged_saved",
                path = path,
                file = copy.display()
            ));
        }
    }
    Ok(notes)
}
