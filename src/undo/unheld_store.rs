//! What a turn does to the files that no snapshot holds, and their earlier bytes where those are cheap.
//!
//! Before a turn the files are listed, and the small ones copied to a cache that holds each version
//! once. Afterwards the copy of each changed one is kept for as long as its run or chat is.

use super::bytes::{Bytes, Spool};
use super::drafts::Draft;
use super::git_state::Unstaged;
use super::unheld_list::{DOCUMENTS, Stock, VERSION};
use crate::base::file_names::path_of;
use crate::base::{Problem, Result};
use crate::git::unheld::{KEPT_COPIES, SAVED_COPIES, Stamp, UnheldChange, Why};
use crate::git::working_files::{is_changed_routinely, is_made_routinely};
use crate::git::{ChangeKind, Repo, Snapshot, UNTRACKED_LIMIT, Version};
use crate::sys::files;
use crate::sys::lines;
use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const SMALL: u64 = 256 * 1024;
/// Of one turn's changes, in the journal.
const CHANGES_LIMIT: usize = 500;

#[derive(Clone)]
pub struct UnheldStore {
    folder: PathBuf,
    /// In the git directory that all work trees share, since a worktree's own goes with it.
    kept: PathBuf,
}

fn version_name(stamp: Stamp) -> String {
    format!("{}-{}-{}", stamp.inode, stamp.size, stamp.modified_ns)
}

/// As when the rest of a partly staged file is added. No line of `staged` is lost then.
fn is_staged_with_more(
    repo: &Repo,
    before: &Snapshot,
    path: &Path,
    staged: &Version,
) -> Result<bool> {
    let Some(head) = &before.head else {
        return Ok(false);
    };
    let mut committed = repo.listing_of(&repo.tree_of(&head.commit)?, [path].into_iter())?;
    let draft = Draft {
        users: staged.clone(),
        committed: committed.remove(path).map(|file| file.version),
        agents: None,
    };
    // A rewind brings the earlier file back, so that must have the lines too.
    let earlier = repo.text_in(&before.tree, &path.to_string_lossy(), UNTRACKED_LIMIT);
    let now = files::read_text_if_possible(&repo.root.join(path), UNTRACKED_LIMIT);
    Ok(draft.is_all_in(repo, &earlier.unwrap_or_default())?
        && draft.is_all_in(repo, &now.unwrap_or_default())?)
}

impl UnheldStore {
    pub fn of(repo: &Repo) -> Result<Self> {
        Ok(Self {
            folder: repo.git_dir.join("devdeck/unheld"),
            kept: repo.common_dir()?.join(KEPT_COPIES),
        })
    }

    fn list_of(&self, owner: &str) -> PathBuf {
        self.folder.join("lists").join(format!("{owner}.json"))
    }

    /// All that have taken stock, and not yet closed their turn.
    pub(super) fn owners(&self) -> Result<Vec<String>> {
        let lists = files::entries(&self.folder.join("lists"))?;
        let name = |list: &PathBuf| Some(list.file_stem()?.to_str()?.to_owned());
        Ok(lists.iter().filter_map(name).collect())
    }

    pub(super) fn lock_of(&self, owner: &str) -> Result<PathBuf> {
        let folder = self.folder.join("locks");
        files::create_private_dir(&folder)?;
        Ok(folder.join(owner))
    }

    pub(super) fn cached(&self, stamp: Stamp) -> PathBuf {
        self.folder.join("cache").join(version_name(stamp))
    }

    fn kept_for(&self, owner: &str) -> PathBuf {
        self.kept.join(owner)
    }

    fn read(list: &Path) -> Result<Option<Stock>> {
        lines::read_single(list, "list of files", VERSION)
    }

    pub(super) fn take_stock(
        &self,
        repo: &Repo,
        owner: &str,
        snapshot: &mut Snapshot,
    ) -> Result<()> {
        let mut stock = Stock::take(repo, snapshot)?;
        stock.add_partly_held(repo, snapshot)?;
        repo.withhold(std::mem::take(&mut stock.ignored), snapshot)?;
        if let Some(exact) = &mut snapshot.exact {
            let modes = repo.folder_modes(stock.files.keys().map(Path::new));
            exact.folder_modes.extend(modes);
        }
        self.copy_cheapest(repo, owner, &stock)?;
        self.prune_cache(u64::MAX)
    }

    /// The copies stay in the cache until `owner` closes its turn.
    pub(super) fn copy_cheapest(&self, repo: &Repo, owner: &str, stock: &Stock) -> Result<()> {
        files::create_private_dir(&self.folder.join("cache"))?;
        lines::Appender::create(&self.list_of(owner), stock)?;
        for (path, stamp) in stock.cheapest() {
            let file = repo.root.join(path_of(path));
            match self.cache(&file, stamp) {
                Ok(()) => {}
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
                    ) =>
                {
                    self.close_turn(owner)?;
                    return Err(Problem::io("io.copy", &file, &error));
                }
                // It may be unreadable or gone. A change to it is still named.
                Err(error) => tracing::debug!(%error, path, "a file's bytes are not kept"),
            }
        }
        Ok(())
    }

    fn cache(&self, file: &Path, stamp: Stamp) -> std::io::Result<()> {
        let copy = self.cached(stamp);
        if copy.symlink_metadata().is_ok() {
            return Ok(());
        }
        let draft = copy.with_extension(std::process::id().to_string());
        files::remove_leftover(&draft);
        files::copy_new(file, &draft)?;
        std::fs::rename(draft, copy)
    }

    /// Removes copies of up to `size` bytes, but for those that an open turn started from.
    fn prune_cache(&self, size: u64) -> Result<()> {
        let mut needed = BTreeSet::new();
        for list in files::entries(&self.folder.join("lists"))? {
            // What a damaged list names could not be found again anyway.
            if let Ok(Some(stock)) = Self::read(&list) {
                needed.extend(
                    stock
                        .cheapest()
                        .into_iter()
                        .map(|(_, stamp)| self.cached(stamp)),
                );
            }
        }
        for copy in files::entries(&self.folder.join("cache"))? {
            let fits = copy.symlink_metadata().is_ok_and(|copy| copy.len() <= size);
            if fits && !needed.contains(&copy) {
                files::remove_leftover(&copy);
            }
        }
        Ok(())
    }

    /// What `owner` last took stock of.
    pub(super) fn stock_of(&self, owner: &str) -> Result<Option<Stock>> {
        Self::read(&self.list_of(owner))
    }

    /// Since `owner` took stock of `old`.
    pub(super) fn changes(
        &self,
        repo: &Repo,
        owner: &str,
        old: &Stock,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Vec<UnheldChange>> {
        let new = Stock::take(repo, after)?;
        let mut changes = self.unstaged(repo, owner, old, before)?;
        for (path, (why, stamp)) in &old.files {
            let file = repo.root.join(path_of(path));
            let now = Stamp::at(&file);
            if now == Some(*stamp) || files::are_alike(&file, &self.cached(*stamp)) {
                continue;
            }
            // devdeck and its user write to these at any time.
            if now.is_some() && DOCUMENTS.iter().any(|folder| path.starts_with(folder)) {
                continue;
            }
            if old.is_harmless_config(repo, path) {
                continue;
            }
            if *why == Why::Filtered && !self.was_stripped(repo, before, path, *stamp)? {
                continue;
            }
            let kind = if now.is_some() {
                ChangeKind::Modified
            } else {
                ChangeKind::Deleted
            };
            if is_changed_routinely(&path_of(path), &self.cached(*stamp), now.map(|it| it.size)) {
                continue;
            }
            changes.push(UnheldChange {
                path: path.clone(),
                kind,
                why: *why,
                kept: self.keep(owner, path, *stamp)?,
                after: now,
            });
        }
        for history in &old.histories {
            if !repo.root.join(history).exists() {
                changes.insert(
                    0,
                    UnheldChange {
                        path: history.clone(),
                        kind: ChangeKind::Deleted,
                        why: Why::Nested,
                        kept: None,
                        after: None,
                    },
                );
            }
        }
        changes.extend(self.newly_unheld(repo, owner, old, &new, before)?);
        // What was lost matters more than what was made.
        changes.sort_by_key(|change| change.kind == ChangeKind::Added);
        changes.truncate(CHANGES_LIMIT);
        Ok(changes)
    }

    /// Whether the snapshot gives less of a filtered file than there was.
    fn was_stripped(
        &self,
        repo: &Repo,
        before: &Snapshot,
        path: &str,
        stamp: Stamp,
    ) -> Result<bool> {
        let cached = self.cached(stamp);
        let spool = Spool::new(repo)?;
        // Without a copy there is nothing to compare, and it is named in case.
        let stored = spool.checked_out(repo, &before.tree, Path::new(path));
        Ok(!stored.is_ok_and(|stored| stored == Bytes::File(cached, stamp.size)))
    }

    /// The versions that were only staged, and are now neither in the index nor in HEAD.
    fn unstaged(
        &self,
        repo: &Repo,
        owner: &str,
        old: &Stock,
        before: &Snapshot,
    ) -> Result<Vec<UnheldChange>> {
        let mut lost = old.git_state.unstaged(repo);
        if !old.staged.is_empty() {
            let held = repo.staged_or_committed()?;
            for (path, version) in old.staged.iter().filter(|(_, it)| !held.contains(&it.id)) {
                if is_staged_with_more(repo, before, path.as_ref(), version)? {
                    continue;
                }
                lost.push(Unstaged {
                    repo: repo.clone(),
                    path: path.into(),
                    version,
                });
            }
        }
        let as_change = |lost: Unstaged| UnheldChange {
            path: lost.path.to_string_lossy().into_owned(),
            kind: ChangeKind::Deleted,
            why: Why::Staged,
            // It is named even if git has pruned it already.
            kept: self
                .keep_stored(&lost.repo, owner, &lost.path, lost.version)
                .ok(),
            after: None,
        };
        Ok(lost.into_iter().map(as_change).collect())
    }

    /// The files that the turn made, and those that it took out of the snapshots and changed.
    fn newly_unheld(
        &self,
        repo: &Repo,
        owner: &str,
        old: &Stock,
        new: &Stock,
        before: &Snapshot,
    ) -> Result<Vec<UnheldChange>> {
        let began_ms = before.head.as_ref().map_or(0, |head| head.at);
        let is_older = |stamp: &Stamp| stamp.modified_ns / 1_000_000 < began_ms.cast_signed();
        let mut changes = Vec::new();
        let fresh: Vec<_> = new
            .files
            .iter()
            .filter(|(path, _)| !old.files.contains_key(*path) && old.watches(path))
            .filter(|(path, _)| !path.starts_with(SAVED_COPIES))
            .filter(|(path, (_, now))| !is_made_routinely(&repo.root, path.as_ref(), now.size))
            .collect();
        let held = if fresh.is_empty() {
            HashMap::new()
        } else {
            repo.listing(&before.tree)?
        };
        for (path, (why, stamp)) in fresh {
            let (kind, kept) = match held.get(Path::new(path)) {
                None => (ChangeKind::Added, None),
                // A snapshot held it, and now has no room for it or ignores it.
                Some(earlier) if earlier.size == stamp.size && is_older(stamp) => continue,
                Some(earlier) => {
                    let kept = self.keep_stored(repo, owner, Path::new(path), &earlier.version)?;
                    (ChangeKind::Modified, Some(kept))
                }
            };
            changes.push(UnheldChange {
                path: path.clone(),
                kind,
                why: *why,
                kept,
                after: Some(*stamp),
            });
        }
        Ok(changes)
    }

    /// Where the lasting copy of a file's version lies.
    pub fn folder_of(&self, owner: &str, stamp: Stamp) -> PathBuf {
        self.kept_for(owner).join(stamp.modified_ns.to_string())
    }

    /// Gives the lasting copy of that version, if there is one in the cache.
    fn keep(&self, owner: &str, path: &str, stamp: Stamp) -> Result<Option<PathBuf>> {
        let folder = self.folder_of(owner, stamp);
        let kept = folder.join(path.trim_start_matches('/'));
        files::create_private_dir(&self.kept_for(owner))?;
        // A kill may have cut an earlier copy short.
        if kept
            .symlink_metadata()
            .is_ok_and(|it| it.len() < stamp.size)
        {
            files::remove(&kept)?;
        }
        self.copy_cached(stamp, kept)
    }

    /// Gives `copy`, unless that version was never cached.
    pub(super) fn copy_cached(&self, stamp: Stamp, copy: PathBuf) -> Result<Option<PathBuf>> {
        let cached = self.cached(stamp);
        if cached.symlink_metadata().is_err() {
            return Ok(None);
        }
        files::copy_new(&cached, &copy).map_err(|error| Problem::io("io.write", &copy, &error))?;
        Ok(Some(copy))
    }

    /// Where [`Self::keep_stored`] puts its copy.
    pub fn place_of_stored(&self, owner: &str, path: &Path, version: &Version) -> PathBuf {
        let folder = format!("{:.12}", version.id);
        self.kept_for(owner).join(folder).join(path)
    }

    /// Gives a lasting copy of a version that only a snapshot has.
    pub fn keep_stored(
        &self,
        repo: &Repo,
        owner: &str,
        path: &Path,
        version: &Version,
    ) -> Result<PathBuf> {
        let kept = self.place_of_stored(owner, path, version);
        files::create_private_dir(&self.kept_for(owner))?;
        repo.save_version(path, version, &kept)?;
        Ok(kept)
    }

    /// Once the turn's changes are stored. Small files may hold keys, and are quickly copied again,
    /// so only the large ones stay for the next turn.
    pub fn close_turn(&self, owner: &str) -> Result<()> {
        files::remove_leftover(&self.list_of(owner));
        self.prune_cache(SMALL)
    }

    /// Forgets `owner`, but for the copies in `spared`.
    pub fn release(&self, owner: &str, spared: &[PathBuf]) -> Result<()> {
        files::remove_leftover(&self.list_of(owner));
        for version in files::entries(&self.kept_for(owner))? {
            if !spared.iter().any(|copy| copy.starts_with(&version)) {
                files::remove(&version)?;
            }
        }
        if spared.is_empty() {
            files::remove(&self.kept_for(owner))?;
        }
        self.prune_cache(u64::MAX)
    }
}
