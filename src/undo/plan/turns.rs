//! A plan that takes back what agents did in their turns, and leaves what the user has done since.

use super::Plan;
use super::moves::Move;
use crate::base::{Message, Result, msg};
use crate::git::unheld::{Stamp, UnheldChange, Why, is_secret_path};
use crate::git::{ChangeKind, Head, Repo, Snapshot, Tree};
use crate::undo::bytes::Spool;
use crate::undo::content::{Content, Swap};
use crate::undo::turn::Measured;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

fn head_moved(repo: &Repo, from: &Head, now: &Head) -> Message {
    let is_dropped = !repo.is_ancestor(&from.commit, &now.commit)
        && repo
            .commits_only_in(&from.commit, "")
            .is_ok_and(|count| count > 0);
    let key = if is_dropped {
        "rewind.head_dropped"
    } else {
        "rewind.head_moved"
    };
    let [from, to] = [from, now].map(|head| format!("{:.7}", head.commit));
    msg!(key, from = from, to = to)
}

impl Plan {
    /// `turns` are oldest first. `exact` is as for [`Plan::of`].
    pub fn taking_back<'a>(
        repo: &Repo,
        turns: &[Measured],
        exact: impl Iterator<Item = &'a Snapshot>,
    ) -> Result<Self> {
        let moves: Vec<Move> = turns
            .iter()
            .rev()
            .map(|turn| Move {
                from: &turn.after.tree,
                to: &turn.before,
            })
            .collect();
        let mut plan = Self::of(repo, &moves, exact)?;
        plan.spare_later_work(repo, turns)?;
        plan.save_superseded(repo, turns)?;
        plan.take_back_unheld(repo, turns)?;
        Ok(plan.without_blocked(&repo.root))
    }

    fn touches(&self, path: &Path) -> bool {
        self.swaps.contains_key(path) || self.conflicts.contains_key(path)
    }

    fn spare_later_work(&mut self, repo: &Repo, turns: &[Measured]) -> Result<()> {
        let now = repo.head_now();
        for turn in turns {
            let changed = repo.changed_paths(&turn.before.tree, &turn.after.tree)?;
            let mut committed = BTreeSet::new();
            let mut has_moved = false;
            let mut is_doubtful = turn.cut.is_some();
            if let (Some(start), Some(end), Some(now)) = (&turn.before.head, &turn.after.head, &now)
            {
                has_moved = end.commit != now.commit;
                // What a popped stash brought is nowhere else now.
                is_doubtful |= start.stash != end.stash;
                if self.warning.is_none() && (has_moved || start.commit != now.commit) {
                    let from = if start.commit == now.commit {
                        end
                    } else {
                        start
                    };
                    self.warning = Some(head_moved(repo, from, now));
                }
                if has_moved {
                    committed = repo.committed_between(end, now)?;
                }
            }
            for (path, ..) in changed {
                if !self.touches(&path) {
                    continue;
                }
                let is_later = turn.cut.as_ref().is_some_and(|cut| {
                    cut.edited_later
                        .iter()
                        .any(|later| path == Path::new(later))
                });
                if committed.contains(&path) {
                    self.spare(&path, msg!("rewind.committed"));
                } else if is_later || (has_moved && self.conflicts.contains_key(&path)) {
                    self.spare(&path, msg!("rewind.edited_later"));
                } else if is_doubtful {
                    self.doubtful.insert(path);
                }
            }
        }
        Ok(())
    }

    /// Saves what the user had not committed when a turn began, where a later version stays.
    fn save_superseded(&mut self, repo: &Repo, turns: &[Measured]) -> Result<()> {
        let mut superseded = BTreeMap::new();
        for Measured { before, after, .. } in turns {
            let (Some(start), Some(end)) = (&before.head, &after.head) else {
                continue;
            };
            if before.as_taken.is_none() && self.spared.is_empty() {
                continue;
            }
            let taken = before.as_taken.as_ref().unwrap_or(&before.tree);
            let differing = |from: &Tree, to: &Tree| -> Result<BTreeSet<PathBuf>> {
                let changed = repo.changed_paths(from, to)?;
                Ok(changed.into_iter().map(|(path, ..)| path).collect())
            };
            let changed = differing(taken, &after.tree)?;
            let brought = differing(taken, &before.tree)?;
            let carried_across = differing(&repo.tree_of(&end.commit)?, &before.tree)?;
            for (path, _, version) in repo.changed_paths(&repo.tree_of(&start.commit)?, taken)? {
                let is_replaced = brought.contains(&path) && !carried_across.contains(&path);
                let stays = self.spared.contains_key(&path) && changed.contains(&path);
                if let Some(version) = version
                    && !version.is_submodule()
                    && (is_replaced || stays)
                {
                    superseded.entry(path).or_insert(version);
                }
            }
        }
        let spool = Spool::new(repo)?;
        for (path, version) in superseded {
            let earlier = Content {
                mode: (!version.is_link()).then(|| version.usual_mode()),
                bytes: spool.add_with(|file| repo.smudge_into(&path, &version, file))?,
            };
            if !self.touches(&path) {
                self.spare(&path, msg!("rewind.superseded"));
            }
            self.add_conflict(&path, Some(earlier));
        }
        Ok(())
    }

    fn take_back_unheld(&mut self, repo: &Repo, turns: &[Measured]) -> Result<()> {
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
                let file = PathBuf::from(path);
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
        for change in turns.iter().flat_map(|turn| &turn.unheld) {
            histories
                .entry(PathBuf::from(&change.path))
                .or_default()
                .push(change);
        }
        let cuts = turns.iter().filter_map(|turn| turn.cut.as_ref());
        let edited_later: BTreeSet<&Path> = cuts
            .flat_map(|cut| &cut.edited_later)
            .map(Path::new)
            .collect();
        for (path, history) in histories {
            let is_users = edited_later.contains(path.as_path());
            // Snapshots held it for a part of the time, and have the say.
            if let (false, [first, ..], [.., last]) =
                (self.touches(&path), &history[..], &history[..])
            {
                let as_left = if is_users { None } else { last.after };
                self.take_back_file(repo, &path, first, as_left)?;
            }
        }
        Ok(())
    }

    /// A file that is gone comes back if its bytes were kept. One that is there stays, since the
    /// user's own programs write such files too. Only a secret that is as the turn left it is replaced.
    fn take_back_file(
        &mut self,
        repo: &Repo,
        path: &Path,
        first: &UnheldChange,
        as_left: Option<Stamp>,
    ) -> Result<()> {
        let now = Content::read(&repo.root, path)?;
        let earlier = match &first.kept {
            Some(kept) => Content::read(Path::new("/"), kept.strip_prefix("/").unwrap_or(kept))?,
            None => None,
        };
        let was_new = first.kind == ChangeKind::Added;
        if (was_new || earlier.is_some()) && now == earlier {
            return Ok(());
        }
        let is_as_left = Stamp::at(&repo.root.join(path)) == as_left;
        let is_secret = first.why == Why::LeftOut && is_secret_path(path);
        let may_replace = is_as_left && (now.is_none() || is_secret);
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
            (Some(kept), Some(_)) => {
                self.spare(path, msg!("rewind.unheld_kept", file = kept.display()));
            }
            _ if now.is_none() => self.spare(path, msg!("rewind.unheld_deleted")),
            _ => self.spare(path, msg!("rewind.unheld_changed")),
        }
        Ok(())
    }
}
