//! The versions of the user's files that only a run or a chat still has, after an agent deleted or
//! overwrote them.

use crate::base::{Message, Result, msg};
use crate::git::unheld::Why;
use crate::git::{Repo, Submodule, Version, logs};
use crate::sys::files;
use crate::undo::UnheldStore;
use crate::undo::turn::{Measured, changed_drafts};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Says which copies [`release`] would leave.
pub fn preview(repo: &Repo, owner: &str, turns: &[Measured]) -> Result<Vec<Message>> {
    let store = UnheldStore::of(repo)?;
    let mut only_copies = outside_snapshots(repo, &store, owner, turns);
    for (path, version) in lost_drafts(repo, turns)? {
        only_copies.push(store.place_of_stored(owner, &path, &version));
    }
    Ok(named(&only_copies, "clean.would_keep"))
}

/// Removes the copies of `owner`, but for those. Says which stay.
pub fn release(repo: &Repo, owner: &str, turns: &[Measured]) -> Result<Vec<Message>> {
    let store = UnheldStore::of(repo)?;
    let mut only_copies = outside_snapshots(repo, &store, owner, turns);
    for (path, version) in lost_drafts(repo, turns)? {
        only_copies.push(store.keep_stored(repo, owner, &path, &version)?);
    }
    store.release(owner, &only_copies)?;
    Ok(named(&only_copies, "clean.only_copy"))
}

fn named(copies: &[PathBuf], key: &'static str) -> Vec<Message> {
    let name = |copy: &PathBuf| msg!(key, file = copy.display());
    copies.iter().map(name).collect()
}

fn is_gone(repo: &Repo, path: &Path) -> bool {
    repo.root.join(path).symlink_metadata().is_err()
}

/// Whether `copy` is of the version that its submodule's commit had in `tree`.
fn is_committed_in_submodule(submodules: &[Submodule], path: &str, copy: &Path) -> bool {
    submodules.iter().any(|submodule| {
        let inner = Path::new(path).strip_prefix(&submodule.path);
        inner.is_ok_and(|inner| submodule.has_committed(inner, copy))
    })
}

fn outside_snapshots(
    repo: &Repo,
    store: &UnheldStore,
    owner: &str,
    turns: &[Measured],
) -> Vec<PathBuf> {
    let mut only_copies = Vec::new();
    let mut left_by_agent = BTreeMap::new();
    for Measured { before, unheld, .. } in turns {
        let submodules = repo.submodules(&before.tree).unwrap_or_default();
        for change in unheld {
            // What a later turn found there is the agent's own, unless the user has saved it between.
            let left = left_by_agent.insert(&change.path, change.after).flatten();
            let is_the_users = |kept: &Path| {
                left.is_none_or(|stamp| !kept.starts_with(store.folder_of(owner, stamp)))
            };
            let is_lost = |kept: &Path| {
                is_the_users(kept)
                    && !logs::is_log(change.path.as_ref())
                    && !files::are_alike(kept, &repo.root.join(change.file()))
                    && !is_committed_in_submodule(&submodules, &change.path, kept)
            };
            if let Some(kept) = &change.kept
                && kept.exists()
                && (change.why == Why::Staged
                    || is_gone(repo, Path::new(&change.path))
                    || is_lost(kept))
            {
                only_copies.push(kept.clone());
            }
        }
    }
    only_copies
}

/// The user's version of each draft that is lost.
fn lost_drafts(repo: &Repo, turns: &[Measured]) -> Result<Vec<(PathBuf, Version)>> {
    let mut lost = Vec::new();
    for (path, draft) in changed_drafts(repo, turns) {
        if draft.is_lost(repo, &path)? {
            lost.push((path, draft.users));
        }
    }
    Ok(lost)
}
