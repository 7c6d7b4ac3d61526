//! Files that change while a reviewer reads or the final gates run, told from what test commands
//! leave behind.

use crate::base::Result;
use crate::evidence::source::is_source;
use crate::git::{Repo, Tree};
use std::collections::BTreeSet;

/// Without those that may be a test command's output: untracked, no source code, and not in `work`.
pub fn without_test_output(
    repo: &Repo,
    paths: Vec<String>,
    work: &BTreeSet<String>,
) -> Result<Vec<String>> {
    if paths.is_empty() {
        return Ok(paths);
    }
    let tracked = repo.is_tracked(&paths)?;
    let mut kept = Vec::new();
    for (path, is_tracked) in paths.into_iter().zip(tracked) {
        if is_tracked || is_source(&path) || work.contains(&path) {
            kept.push(path);
        }
    }
    Ok(kept)
}

/// Those of `changed` that void a review which began at `before`. A reviewer may run the tests,
/// and so rewrite what the gates wrote after they had judged `checked`.
pub fn under_review(
    repo: &Repo,
    checked: &Tree,
    before: &Tree,
    changed: Vec<String>,
    work: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let by_gates = repo.changed_names(checked, before)?;
    let (again, mut voiding): (Vec<_>, Vec<_>) = changed
        .into_iter()
        .partition(|path| by_gates.contains(path));
    voiding.extend(without_test_output(repo, again, work)?);
    Ok(voiding)
}

/// What makes `now` another tree than the one that the gates have `judged`.
fn under_gates(
    repo: &Repo,
    judged: &Tree,
    now: &Tree,
    work: &BTreeSet<String>,
) -> Result<Vec<String>> {
    without_test_output(repo, repo.changed_names(judged, now)?, work)
}

/// The same, for gates that were judged on several trees.
pub fn under_any(
    repo: &Repo,
    judged: &[Tree],
    now: &Tree,
    work: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut changed = BTreeSet::new();
    for tree in judged {
        changed.extend(under_gates(repo, tree, now, work)?);
    }
    Ok(changed.into_iter().collect())
}
