//! What a git hook may change in a commit: the content of its files, and nothing else.

use crate::base::{Problem, Result, msg, text};
use crate::git::{Edit, Repo, Tree};
use std::collections::BTreeSet;
use std::path::Path;

/// `planned`, with what hooks have done to the content of `paths` since the work tree was `work`. A
/// file in which that conflicts stays as it was planned.
pub fn taken_in(repo: &Repo, planned: &Tree, paths: &BTreeSet<&Path>, work: &Tree) -> Result<Tree> {
    if paths.is_empty() {
        return Ok(planned.clone());
    }
    let mut changed = repo.changed_paths(work, &repo.unkept_snapshot()?.tree)?;
    changed.retain(|(path, ..)| paths.contains(path.as_path()));
    let files = repo.listing_of(planned, paths.iter().copied())?;
    let mut edits = Vec::new();
    for (path, old, new) in changed {
        let (Some(file), Some(old), Some(new)) = (files.get(&path), old, new) else {
            continue;
        };
        if file.version == old {
            edits.push((path, Some(new)));
        } else if let Some(merged) = repo.merged_version(&file.version, &old, &new)? {
            edits.push((path, Some(merged)));
        }
    }
    repo.tree_with(planned, edits.iter())
}

/// Refuses a commit that a hook has made to hold more than was `wanted`. `work` is the work tree
/// from before the hook ran.
pub fn check(
    repo: &Repo,
    edits: &[Edit],
    rewritten: &[Edit],
    wanted: &Tree,
    work: &Tree,
) -> Result<()> {
    let is_planned = |(path, _): &Edit| edits.iter().any(|(edited, _)| edited == path);
    if !rewritten.iter().all(is_planned) {
        let names = text::listed(&names_of(rewritten));
        return Err(Problem::new(msg!("error.hook_added_files", names = names))
            .hint(msg!("hint.add_to_plan")));
    }
    if rewritten.is_empty() {
        return Ok(());
    }
    // A file that was to be committed in part, and of which nothing is left to commit.
    let paths = || rewritten.iter().map(|(path, _)| path.as_path());
    let before = repo.listing_of(work, paths())?;
    let after = repo.listing_of(&repo.unkept_snapshot()?.tree, paths())?;
    let planned = repo.listing_of(wanted, paths())?;
    let mut swept = rewritten.to_vec();
    swept.retain(|(path, committed)| {
        let [before, after, planned] =
            [&before, &after, &planned].map(|files| files.get(path).map(|file| &file.version));
        before != planned && after == committed.as_ref()
    });
    if swept.is_empty() {
        return Ok(());
    }
    let names = text::listed(&names_of(&swept));
    Err(Problem::new(msg!("error.hook_added_lines", names = names))
        .hint(msg!("hint.commit_whole_file")))
}

pub fn names_of(edits: &[Edit]) -> Vec<String> {
    let paths = edits.iter().map(|(path, _)| path);
    paths.map(|path| path.display().to_string()).collect()
}
