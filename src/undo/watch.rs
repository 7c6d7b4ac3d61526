//! The user's files during work that is no turn, and so has no rewind: a test command, a
//! hook, or a role that should only read. What that deletes or overwrites is saved and named.
//! A watch is stored while it lasts, so that a later process can end one that a kill cut off.

use super::drafts::Draft;
use super::plan::free_place;
use super::unheld_list::Stock;
use super::unheld_store::UnheldStore;
use crate::base::file_names::path_of;
use crate::base::{Message, Result, msg};
use crate::git::secret_paths::is_secret_path;
use crate::git::unheld::{Stamp, UnheldChange, Why};
use crate::git::working_files::is_working_file;
use crate::git::{ChangeKind, Repo, Snapshot, Tree, Version, logs};
use crate::sys::{self, Lock, files};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, UNIX_EPOCH};

/// Begins the name of an owner that is no run and no chat.
const PREFIX: &str = "watch-";
/// Of the files that one watch saves.
const SAVED_LIMIT: usize = 500;
/// Builds and test runs clear such ignored files, in folders of any name.
const BUILT_ENDINGS: &str = "js mjs cjs map css html xml lcov wasm so a jar";

/// Which of the untracked files that are no secrets count as the user's.
#[derive(Clone, Copy)]
pub struct Watched {
    /// Those that were there at this moment.
    pub since_ms: u64,
    pub ignored_too: bool,
}

impl Watched {
    pub fn everything() -> Self {
        Self {
            since_ms: sys::now(),
            ignored_too: true,
        }
    }
}

pub struct Watch {
    repo: Repo,
    store: UnheldStore,
    owner: String,
    stock: Stock,
    /// It shows that the watch's process is alive.
    _lock: Lock,
    /// For a later command to end, as when what it found lost could not be saved.
    stays_stored: bool,
}

/// Tests and servers write to ignored files all the time, so only a loss counts there.
fn is_loss(path: &Path, why: Why, old: Stamp, now: Option<Stamp>) -> bool {
    let is_precious = !matches!(why, Why::Ignored | Why::OtherTree) || is_secret_path(path);
    now.is_none_or(|now| now != old && (is_precious || now.size < old.size))
}

fn looks_built(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    BUILT_ENDINGS.split(' ').any(|built| ending == built)
}

/// Not every file system says when a file was made.
fn was_there(file: &Path, at_ms: u64) -> bool {
    let moment = UNIX_EPOCH + Duration::from_millis(at_ms + 1);
    file.symlink_metadata().is_ok_and(|meta| {
        let mut times = [meta.created(), meta.modified()].into_iter().flatten();
        times.any(|time| time < moment)
    })
}

/// By `git mv`, so that `git status` shows where that version is.
fn was_renamed(repo: &Repo, path: &Path, version: &Version) -> bool {
    let find = || repo.renames(&repo.tree_before("HEAD", 0)?, &repo.staged_tree()?);
    let renames = find().unwrap_or_default();
    renames
        .get(path)
        .is_some_and(|new| repo.is_on_disk(new, version))
}

impl Watch {
    /// `now` was just taken.
    pub fn begin(repo: &Repo, now: &Snapshot, watched: Watched) -> Result<Self> {
        let is_older = |path: &Path| was_there(&repo.root.join(path), watched.since_ms);
        let mut stock = Stock::take(repo, now)?;
        stock.files.retain(|name, (why, _)| {
            let path = Path::new(name);
            let is_output = *why == Why::Ignored && (!watched.ignored_too || looks_built(path));
            !is_working_file(path) && (is_secret_path(path) || (!is_output && is_older(path)))
        });
        let head = repo.tree_before("HEAD", 0)?;
        for (path, committed, users) in repo.changed_paths(&head, &now.tree)? {
            if let Some(users) = users.filter(|it| !it.is_submodule() && !it.is_link())
                && let Some(stamp) = Stamp::at(&repo.root.join(&path))
                && (committed.is_some() || (is_older(&path) && !repo.is_replaceable(&path)))
                && !logs::is_log(&path)
            {
                let draft = Draft {
                    users,
                    committed,
                    agents: None,
                };
                stock.drafts.push((path.into_os_string(), stamp, draft));
            }
        }
        Self::over(repo, stock)
    }

    /// For an install in a worktree, which shares git's hooks with the user's own folder.
    pub fn of_install(repo: &Repo) -> Result<Self> {
        Self::over(repo, Stock::of_hooks(repo)?)
    }

    fn over(repo: &Repo, stock: Stock) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let owner = format!("{PREFIX}{}-{}-{number}", sys::now(), std::process::id());
        let store = UnheldStore::of(repo)?;
        let watch = Self {
            repo: repo.clone(),
            _lock: Lock::wait(&store.lock_of(&owner)?)?,
            store,
            owner,
            stock,
            stays_stored: false,
        };
        watch
            .store
            .copy_cheapest(repo, &watch.owner, &watch.stock)?;
        Ok(watch)
    }

    /// For a git command that may run the user's hooks. `None` if there are none, and `now` is
    /// then not called.
    pub fn of_hooks(repo: &Repo, now: impl FnOnce() -> Result<Snapshot>) -> Result<Option<Self>> {
        if !repo.may_run_hooks()? {
            return Ok(None);
        }
        Self::begin(repo, &now()?, Watched::everything()).map(Some)
    }

    /// The watches whose process died before it could end them.
    pub fn cut_off(repo: &Repo) -> Result<Vec<Self>> {
        let mut watches = Vec::new();
        let store = UnheldStore::of(repo)?;
        for owner in store.owners()? {
            if owner.starts_with(PREFIX)
                && let Some(lock) = Lock::take_if_free(&store.lock_of(&owner)?)?
                && let Ok(Some(stock)) = store.stock_of(&owner)
            {
                watches.push(Self {
                    repo: repo.clone(),
                    store: store.clone(),
                    owner,
                    stock,
                    _lock: lock,
                    stays_stored: false,
                });
            }
        }
        Ok(watches)
    }

    /// From now on only the lines that `committed` lacks count as the user's own.
    pub fn beyond(&mut self, committed: &Tree) -> Result<()> {
        let paths = self.stock.drafts.iter().map(|(name, ..)| Path::new(name));
        let mut listing = self.repo.listing_of(committed, paths)?;
        for (name, _, draft) in &mut self.stock.drafts {
            draft.committed = listing.remove(Path::new(name)).map(|file| file.version);
        }
        Ok(())
    }

    /// Saves what was lost below the folder that `conflicts` gives.
    pub fn end(mut self, conflicts: impl Fn() -> Result<PathBuf>) -> Result<Vec<UnheldChange>> {
        let lost = self.save_losses(conflicts);
        self.stays_stored = lost.is_err();
        lost
    }

    pub fn leave_for_later(mut self) {
        self.stays_stored = true;
    }

    fn save_losses(&self, conflicts: impl Fn() -> Result<PathBuf>) -> Result<Vec<UnheldChange>> {
        let repo = &self.repo;
        let mut lost = Vec::new();
        for (name, stamp, draft) in &self.stock.drafts {
            let path = Path::new(name);
            let now = Stamp::at(&repo.root.join(path));
            if now != Some(*stamp)
                && lost.len() < SAVED_LIMIT
                && draft.is_lost(repo, path)?
                && (now.is_some() || !was_renamed(repo, path, &draft.users))
                && !repo.was_committed_since(path, &draft.users, stamp.modified_ns)
            {
                let copy = free_place(&conflicts()?, path);
                let is_stored = repo.has_version(&draft.users);
                if is_stored {
                    repo.save_version(path, &draft.users, &copy)?;
                }
                let kept = is_stored.then_some(copy);
                lost.push(change(path, Why::Uncommitted, now, kept));
            }
        }
        for (name, (why, stamp)) in &self.stock.files {
            let path = &path_of(name);
            let now = Stamp::at(&repo.root.join(path));
            let cached = self.store.cached(*stamp);
            if is_loss(path, *why, *stamp, now)
                && lost.len() < SAVED_LIMIT
                && !files::are_alike(&repo.root.join(path), &cached)
            {
                let copy = free_place(&conflicts()?, name.trim_start_matches('/').as_ref());
                let kept = self.store.copy_cached(*stamp, copy)?;
                lost.push(change(path, *why, now, kept));
            }
        }
        Ok(lost)
    }

    /// For what [`Watch::end`] gave.
    pub fn describe(lost: &[UnheldChange]) -> Option<Message> {
        Self::describe_under(msg!("summary.lost_meanwhile"), lost)
    }

    pub fn describe_under(heading: Message, lost: &[UnheldChange]) -> Option<Message> {
        let lines = UnheldChange::lines(lost).into_iter().map(Message::literal);
        let lines = [heading].into_iter().chain(lines);
        (!lost.is_empty()).then(|| Message::Lines(lines.collect()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if self.stays_stored {
            return;
        }
        if let Err(problem) = self.store.close_turn(&self.owner) {
            tracing::debug!(%problem, "the copies of a watch stay");
        }
        if let Ok(lock) = self.store.lock_of(&self.owner) {
            files::remove_leftover(&lock);
        }
    }
}

fn change(path: &Path, why: Why, after: Option<Stamp>, kept: Option<PathBuf>) -> UnheldChange {
    UnheldChange {
        path: path.to_string_lossy().into_owned(),
        kind: after.map_or(ChangeKind::Deleted, |_| ChangeKind::Modified),
        why,
        kept,
        after,
    }
}
