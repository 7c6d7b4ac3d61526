//! The part of a rewind that is about what no snapshot holds.

use super::Plan;
use crate::base::file_names::path_of;
use crate::base::{Message, Result, msg};
use crate::git::secret_paths::{is_secret_file, is_secret_path};
use crate::git::unheld::{Stamp, UnheldChange, Why};
use crate::git::{ChangeKind, Repo};
use crate::sys::paths;
use crate::undo::bytes::Spool;
use crate::undo::content::{Content, Slot, Swap};
use crate::undo::turn::Measured;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// How much a rewind may do to such a file, if it is as the turn left it.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Nothing,
    /// The user's own programs write such files too, so one that is there stays.
    BringBack,
    Replace,
}

/// A submodule that a turn changed files in.
struct Submodule {
    path: PathBuf,
    /// It is not at the commit that it was at. A rewind moves no HEAD, and the files go with it.
    has_moved: bool,
    ignored: Vec<PathBuf>,
}

impl Submodule {
    /// Those that were checked out when `turns` began.
    fn changed_in(repo: &Repo, turns: &[Measured]) -> Result<Vec<Self>> {
        let changes = || turns.iter().flat_map(|turn| &turn.unheld);
        let (Some(first), true) = (turns.first(), changes().any(|it| it.why == Why::Nested)) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        for (path, file) in repo.listing(first.before.taken_tree())? {
            if !file.version.is_submodule() {
                continue;
            }
            let link = path.join(".git");
            if changes().any(|it| it.kind == ChangeKind::Added && link == Path::new(&it.path)) {
                continue;
            }
            let mut submodule = Self {
                path,
                has_moved: false,
                ignored: Vec::new(),
            };
            let folder = repo.root.join(&submodule.path);
            if let Some(inner) = Repo::discover(&folder).filter(|inner| inner.root == folder) {
                submodule.has_moved = inner.head().ok() != Some(file.version.id);
                submodule.ignored = inner.ignored()?;
            }
            found.push(submodule);
        }
        Ok(found)
    }
}

fn reach(repo: &Repo, change: &UnheldChange, submodules: &[Submodule]) -> Reach {
    let path = change.file();
    let path = path.as_path();
    for submodule in submodules {
        let Ok(inner) = path.strip_prefix(&submodule.path) else {
            continue;
        };
        if submodule.has_moved {
            return Reach::Nothing;
        }
        if !submodule.ignored.iter().any(|it| inner.starts_with(it)) {
            return Reach::Replace;
        }
    }
    let mut versions = [Some(path), change.kept.as_deref()].into_iter().flatten();
    match change.why {
        Why::LeftOut if versions.any(|it| is_secret_file(&repo.root, it)) => Reach::Replace,
        Why::Linked | Why::OtherTree => Reach::Nothing,
        _ => Reach::BringBack,
    }
}

/// Whether a deleted file would get in git's way if it came back.
fn would_do_harm(repo: &Repo, change: &UnheldChange) -> bool {
    let (ChangeKind::Deleted, Some(kept)) = (change.kind, &change.kept) else {
        return false;
    };
    let file = repo.root.join(change.file());
    if file.ends_with(".git") {
        // git stops at a `.git` that leads to no repository.
        let text = std::fs::read_to_string(kept).unwrap_or_default();
        let target = text.trim_end().trim_start_matches("gitdir: ");
        return !paths::without_dots(&file.with_file_name(target)).exists();
    }
    let nearest = file.ancestors().find(|folder| folder.is_dir());
    let inner = nearest.and_then(Repo::discover);
    inner.is_some_and(|inner| inner.root != repo.root && inner.has_left_behind(&file, kept))
}

/// Those of the ignored files that were deleted or moved, and can be brought back.
fn names_of_deleted(turns: &[Measured]) -> BTreeSet<Option<&OsStr>> {
    let changes = turns.iter().flat_map(|turn| &turn.unheld);
    changes
        .filter(|it| it.kind == ChangeKind::Deleted && it.why == Why::Ignored && it.kept.is_some())
        .map(|it| Path::new(&it.path).file_name())
        .collect()
}

fn earlier_version(change: &UnheldChange) -> Result<Slot> {
    match &change.kept {
        Some(kept) => Content::read(Path::new("/"), kept.strip_prefix("/").unwrap_or(kept)),
        None => Ok(None),
    }
}

impl Plan {
    pub(super) fn take_back_unheld(&mut self, repo: &Repo, turns: &[Measured]) -> Result<()> {
        // An ignored secret comes into view when a turn changes the ignore rules.
        for Measured {
            before,
            after,
            unheld,
            ..
        } in turns
        {
            for path in &after.left_out {
                let is_changed = unheld.iter().any(|change| change.path == *path);
                let file = path_of(path);
                if is_secret_path(&file)
                    && !before.leaves_out(path)
                    && !is_changed
                    && !self.touches(&file)
                {
                    self.left.insert(file);
                }
            }
        }
        let mut histories: BTreeMap<PathBuf, Vec<&UnheldChange>> = BTreeMap::new();
        let mut filtered = BTreeSet::new();
        for turn in turns {
            for change in &turn.unheld {
                match change.why {
                    // A rewind never touches the index.
                    Why::Staged => self.warnings.push(Message::literal(change.line())),
                    Why::Filtered if filtered.insert(&change.path) => {
                        self.restore_stripped(repo, turn, change)?;
                    }
                    Why::Filtered => {}
                    _ => histories.entry(change.file()).or_default().push(change),
                }
            }
        }
        let cuts = turns.iter().filter_map(|turn| turn.cut.as_ref());
        let edited_later: BTreeSet<PathBuf> = cuts
            .flat_map(|cut| &cut.edited_later)
            .chain(turns.iter().flat_map(|turn| &turn.after.in_pauses.unheld))
            .map(|name| path_of(name))
            .collect();
        let submodules = Submodule::changed_in(repo, turns)?;
        let coming_back = names_of_deleted(turns);
        for (path, history) in &histories {
            // Snapshots held it for a part of the time, and have the say.
            if let (false, [first, ..], [.., last]) =
                (self.touches(path), &history[..], &history[..])
            {
                let is_as_left =
                    !edited_later.contains(path) && Stamp::at(&repo.root.join(path)) == last.after;
                let is_moved = first.kind == ChangeKind::Added
                    && first.why == Why::LeftOut
                    && coming_back.contains(&path.file_name());
                let reach = if !is_as_left || would_do_harm(repo, first) {
                    Reach::Nothing
                } else if is_moved {
                    Reach::Replace
                } else {
                    reach(repo, first, &submodules)
                };
                self.take_back_file(repo, path, first, reach)?;
            }
        }
        for Submodule { path, .. } in submodules {
            // Its folder was deleted, and comes back.
            if self.swaps.contains_key(&path.join(".git")) {
                self.left.remove(&path);
            }
        }
        Ok(())
    }

    /// Where a file would end as the snapshot has it, it gets the part back that its filter strips.
    fn restore_stripped(
        &mut self,
        repo: &Repo,
        turn: &Measured,
        change: &UnheldChange,
    ) -> Result<()> {
        let path = Path::new(&change.path);
        let now = Content::read(&repo.root, path)?;
        let planned = self.swaps.get(path).map_or(&now, |swap| &swap.to);
        let planned = planned.as_ref().map(|file| file.bytes.clone());
        let earlier = earlier_version(change)?;
        if earlier.as_ref().map(|file| &file.bytes) == planned.as_ref() {
            return Ok(());
        }
        let stripped = Spool::new(repo)?.checked_out(repo, turn.before.taken_tree(), path);
        let is_stripped = stripped.is_ok_and(|stripped| Some(stripped) == planned);
        if is_stripped && earlier.is_some() && !self.spared.contains_key(path) {
            let swap = Swap {
                from: now,
                to: earlier,
            };
            self.swaps.insert(path.to_owned(), swap);
        } else {
            self.warnings.push(Message::literal(change.line()));
        }
        Ok(())
    }

    fn take_back_file(
        &mut self,
        repo: &Repo,
        path: &Path,
        first: &UnheldChange,
        reach: Reach,
    ) -> Result<()> {
        let now = Content::read(&repo.root, path)?;
        let earlier = earlier_version(first)?;
        let was_new = first.kind == ChangeKind::Added;
        if (was_new || earlier.is_some()) && now == earlier {
            return Ok(());
        }
        let may_replace = reach == Reach::Replace || (reach == Reach::BringBack && now.is_none());
        match (&first.kept, earlier) {
            (_, earlier) if may_replace && (was_new || earlier.is_some()) => {
                self.left.remove(path);
                // The user may have typed a key into it during the turn, and no snapshot has that.
                self.doubtful.insert(path.to_owned());
                self.swaps.insert(
                    path.to_owned(),
                    Swap {
                        from: now,
                        to: earlier,
                    },
                );
            }
            _ if was_new => self.spare(path, msg!("rewind.unheld_made")),
            (Some(kept), Some(_)) if now.is_none() => {
                self.spare(path, msg!("rewind.stays_deleted", file = kept.display()));
            }
            (Some(kept), Some(_)) => {
                self.spare(path, msg!("rewind.unheld_kept", file = kept.display()));
            }
            _ if now.is_none() => self.spare(path, msg!("rewind.unheld_deleted")),
            _ => self.spare(path, msg!("rewind.unheld_changed")),
        }
        Ok(())
    }
}
