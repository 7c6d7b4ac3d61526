//! What a git hook may change in a commit: the content of its files, and nothing else.

use crate::base::{Problem, Result, msg, text};
use crate::git::{Edit, Repo, Tree, UNTRACKED_LIMIT, Version};
use std::collections::BTreeSet;
use std::path::Path;

/// The work tree in which the hooks run.
pub struct HookSite<'a> {
    /// A snapshot from just before they do.
    pub files: &'a Tree,
    /// Otherwise it is a worktree of devdeck's, in which only a hook changes a file meanwhile.
    pub is_users: bool,
}

/// Whether a word has come or gone. A formatter only moves them, and a person who saves the file
/// while the hooks run nearly always changes one.
pub fn changes_words(repo: &Repo, old: &Version, new: &Version) -> Result<bool> {
    let blobs = repo.blobs(
        [&old.id, &new.id].map(String::as_str).into_iter(),
        UNTRACKED_LIMIT,
    )?;
    let words = |version: &Version| -> Option<Vec<String>> {
        let text = String::from_utf8_lossy(blobs.get(&version.id)?);
        let words = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty());
        let mut words: Vec<String> = words.map(str::to_lowercase).collect();
        words.sort();
        Some(words)
    };
    Ok(words(old).is_none_or(|old| words(new) != Some(old)))
}

/// `planned`, with what hooks have done to the content of `paths` since the batch began. A file in
/// which that conflicts stays as it was planned.
pub fn taken_in(
    repo: &Repo,
    planned: &Tree,
    paths: &BTreeSet<&Path>,
    site: &HookSite,
) -> Result<Tree> {
    if paths.is_empty() {
        return Ok(planned.clone());
    }
    let mut changed = repo.changed_paths(site.files, &repo.unkept_snapshot()?.tree)?;
    changed.retain(|(path, ..)| paths.contains(path.as_path()));
    let files = repo.listing_of(planned, paths.iter().copied())?;
    let mut edits = Vec::new();
    for (path, old, new) in changed {
        let (Some(file), Some(old), Some(new)) = (files.get(&path), old, new) else {
            continue;
        };
        if site.is_users && changes_words(repo, &old, &new)? {
            continue;
        }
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
