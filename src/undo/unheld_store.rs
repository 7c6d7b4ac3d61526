//! What a turn does to the files that no snapshot holds, and their earlier bytes where those are cheap.
//!
//! Before a turn the files are listed, and the small ones copied to a cache that holds each version
//! once. Afterwards the copy of each changed one is kept for as long as its run or chat is.

use crate::base::{Problem, Result};
use crate::git::Version;
use crate::git::unheld::Place;
use crate::git::unheld::{Stamp, UnheldChange, Why};
use crate::git::{ChangeKind, Repo, Snapshot};
use crate::sys::files::{self, MIB};
use crate::sys::lines;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
/// An ignored folder or a nested repository with more files is not watched.
const PLACE_LIMIT: usize = 5000;
const WATCHED_LIMIT: usize = 50_000;
/// What devdeck has saved may be all that there is of a file.
const SAVED_COPIES: &str = ".devdeck/output/conflicts";
const SMALL: u64 = 256 * 1024;
const COPY_LIMIT: u64 = 32 * MIB as u64;
const COPIES_TOTAL: u64 = 64 * MIB as u64;
const COPIES_COUNT: usize = 2000;
/// Of one turn's changes, in the journal.
const CHANGES_LIMIT: usize = 500;

pub struct UnheldStore {
    folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Stock {
    version: u32,
    files: BTreeMap<String, (Why, Stamp)>,
    /// Folders with too many files.
    unwatched: Vec<PathBuf>,
    /// The `.git` of each nested repository. Only its loss is noticed.
    histories: Vec<String>,
}

impl Stock {
    fn take(repo: &Repo, snapshot: &Snapshot) -> Result<Self> {
        let mut stock = Self {
            version: VERSION,
            ..Self::default()
        };
        let mut places = repo.unheld_places(snapshot)?;
        places.push(Place {
            path: SAVED_COPIES.into(),
            why: Why::Ignored,
        });
        for place in places {
            let history = place.path.join(".git");
            if repo.root.join(&history).is_dir() {
                stock.histories.extend(history.to_str().map(String::from));
            }
            let limit = PLACE_LIMIT.min(WATCHED_LIMIT.saturating_sub(stock.files.len()));
            let Ok(Some(files)) = repo.files_in(&place, limit) else {
                tracing::debug!(path = %place.path.display(), "too many files to watch, or unreadable");
                stock
                    .unwatched
                    .extend(place.path.to_str().map(PathBuf::from));
                continue;
            };
            for (path, stamp) in files {
                // A growing log is nobody's work.
                if place.why != Why::Ignored
                    || path.extension().is_none_or(|ending| ending != "log")
                {
                    stock
                        .files
                        .insert(path.to_string_lossy().into_owned(), (place.why, stamp));
                }
            }
        }
        Ok(stock)
    }

    fn watches(&self, path: &str) -> bool {
        !self
            .unwatched
            .iter()
            .any(|folder| Path::new(path).starts_with(folder))
    }

    /// What is worth a copy: untracked before ignored before nested files, and the small before the large.
    fn cheapest(&self) -> Vec<(&String, Stamp)> {
        let mut files: Vec<_> = self
            .files
            .iter()
            .filter(|(_, (_, stamp))| stamp.size <= COPY_LIMIT)
            .collect();
        files.sort_by_key(|(_, (why, stamp))| (*why, stamp.size));
        let mut room = COPIES_TOTAL;
        let mut chosen = Vec::new();
        for (path, (_, stamp)) in files {
            if stamp.size <= room && chosen.len() < COPIES_COUNT {
                room -= stamp.size;
                chosen.push((path, *stamp));
            }
        }
        chosen
    }
}

fn version_name(stamp: Stamp) -> String {
    format!("{}-{}-{}", stamp.inode, stamp.size, stamp.modified_ns)
}

impl UnheldStore {
    pub fn of(repo: &Repo) -> Self {
        Self {
            folder: repo.git_dir.join("devdeck/unheld"),
        }
    }

    fn list_of(&self, owner: &str) -> PathBuf {
        self.folder.join("lists").join(format!("{owner}.json"))
    }

    fn cached(&self, stamp: Stamp) -> PathBuf {
        self.folder.join("cache").join(version_name(stamp))
    }

    fn kept_for(&self, owner: &str) -> PathBuf {
        self.folder.join("kept").join(owner)
    }

    fn read(list: &Path) -> Result<Option<Stock>> {
        lines::read_single(list, "list of files", VERSION)
    }

    pub(super) fn take_stock(&self, repo: &Repo, owner: &str, snapshot: &Snapshot) -> Result<()> {
        let stock = Stock::take(repo, snapshot)?;
        files::create_private_dir(&self.folder.join("cache"))?;
        lines::Appender::create(&self.list_of(owner), &stock)?;
        for (path, stamp) in stock.cheapest() {
            // Without a copy, a change to the file is still named.
            if let Err(error) = self.cache(&repo.root.join(path), stamp) {
                tracing::debug!(%error, path, "a file's bytes are not kept");
            }
        }
        self.prune_cache(u64::MAX)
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

    /// Since `owner` last took stock.
    pub(super) fn changes(
        &self,
        repo: &Repo,
        owner: &str,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Vec<UnheldChange>> {
        let Some(old) = Self::read(&self.list_of(owner))? else {
            return Ok(Vec::new());
        };
        let new = Stock::take(repo, after)?;
        let mut changes = Vec::new();
        for (path, (why, stamp)) in &old.files {
            let file = repo.root.join(path);
            let now = Stamp::at(&file);
            if now == Some(*stamp) || files::are_alike(&file, &self.cached(*stamp)) {
                continue;
            }
            let kind = if now.is_some() {
                ChangeKind::Modified
            } else {
                ChangeKind::Deleted
            };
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
        let fresh: Vec<_> = new
            .files
            .iter()
            .filter(|(path, _)| !old.files.contains_key(*path) && old.watches(path))
            .filter(|(path, _)| !path.starts_with(SAVED_COPIES))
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
                Some(earlier) if earlier.size == stamp.size => continue,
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
        // What was lost matters more than what was made.
        changes.sort_by_key(|change| change.kind == ChangeKind::Added);
        changes.truncate(CHANGES_LIMIT);
        Ok(changes)
    }

    /// Gives the lasting copy of that version, if there is one in the cache.
    fn keep(&self, owner: &str, path: &str, stamp: Stamp) -> Result<Option<PathBuf>> {
        let cached = self.cached(stamp);
        if cached.symlink_metadata().is_err() {
            return Ok(None);
        }
        let kept = self
            .kept_for(owner)
            .join(stamp.modified_ns.to_string())
            .join(path);
        files::create_private_dir(&self.kept_for(owner))?;
        files::copy_new(&cached, &kept).map_err(|error| Problem::io("io.copy", &cached, &error))?;
        Ok(Some(kept))
    }

    /// Gives a lasting copy of a version that only a snapshot has.
    pub fn keep_stored(
        &self,
        repo: &Repo,
        owner: &str,
        path: &Path,
        version: &Version,
    ) -> Result<PathBuf> {
        let folder = self.kept_for(owner).join(format!("{:.12}", version.id));
        let kept = folder.join(path);
        files::create_private_dir(&self.kept_for(owner))?;
        files::create_dir(kept.parent().unwrap_or(&folder))?;
        let file = File::create(&kept).map_err(|error| Problem::io("io.write", &kept, &error))?;
        repo.smudge_into(path, version, &file)?;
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
