//! What a file or a folder holds that git does not. No process is started, so no filter or hook runs.

use git2::{Repository, Status, StatusOptions};
use std::path::Path;

/// From the least to the most at stake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsaved {
    Ignored,
    Untracked,
    Changed,
}

/// The worst at or below `path`, which exists. Where git cannot tell, it all counts as untracked.
pub fn unsaved(path: &Path) -> Option<Unsaved> {
    ask(path).unwrap_or(Some(Unsaved::Untracked))
}

/// Whether the file is new or changed since the latest commit of its own repository, staged or not.
pub fn is_uncommitted(file: &Path) -> bool {
    let status = repository_of(file).and_then(|(repository, below)| repository.status_file(below));
    !status.is_ok_and(|status| status == Status::CURRENT || status.is_ignored())
}

/// With the path from that repository's root.
fn repository_of(path: &Path) -> Result<(Repository, &Path), git2::Error> {
    // From its own folder, so that a submodule answers for its files.
    let repository = Repository::discover(path.parent().unwrap_or(path))?;
    let below = repository
        .workdir()
        .and_then(|root| path.strip_prefix(root.canonicalize().ok()?).ok())
        .ok_or_else(|| git2::Error::from_str("outside the work tree"))?;
    Ok((repository, below))
}

fn ask(path: &Path) -> Result<Option<Unsaved>, git2::Error> {
    let (repository, below) = repository_of(path)?;
    let index = repository.index()?;
    let name = below.as_os_str().as_encoded_bytes();
    let mut is_tracked = false;
    for entry in index.iter() {
        let rest = entry.path.strip_prefix(name);
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/")) {
            is_tracked = true;
            // git does not look at these, and people mark the files that they have changed so.
            if entry.flags & git2::IndexEntryFlag::VALID.bits() != 0
                || entry.flags_extended & git2::IndexEntryExtendedFlag::SKIP_WORKTREE.bits() != 0
            {
                return Ok(Some(Unsaved::Changed));
            }
        }
    }
    if !is_tracked && repository.is_path_ignored(below)? {
        return Ok(Some(Unsaved::Ignored));
    }
    let mut options = StatusOptions::new();
    options
        .show(git2::StatusShow::Workdir)
        .include_untracked(true)
        .recurse_untracked_dirs(true)
        .include_ignored(true)
        .disable_pathspec_match(true)
        .pathspec(below);
    let statuses = repository.statuses(Some(&mut options))?;
    let kinds = statuses.iter().filter_map(|entry| match entry.status() {
        Status::CURRENT | Status::WT_DELETED => None,
        Status::IGNORED => Some(Unsaved::Ignored),
        Status::WT_NEW => Some(Unsaved::Untracked),
        _ => Some(Unsaved::Changed),
    });
    Ok(kinds.max())
}
