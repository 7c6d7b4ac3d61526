//! A plan that takes back what agents did in their turns, and leaves what the user has done since.

use super::Plan;
use super::moves::Move;
use crate::base::{Message, Result, msg, text};
use crate::git::{Head, Repo, Snapshot, Tree, Version};
use crate::undo::bytes::Spool;
use crate::undo::content::{Content, Swap};
use crate::undo::turn::{Measured, changed_drafts, edited_in_pauses};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

fn head_moved(repo: &Repo, from: &Head, now: &Head) -> Message {
    let key = if repo.is_left_behind(from, now) {
        "rewind.head_dropped"
    } else {
        "rewind.head_moved"
    };
    let [from, to] = [from, now].map(|head| format!("{:.7}", head.commit));
    msg!(key, from = from, to = to)
}

/// A background job's writes look the same, so they are named.
fn edits_in_pauses(repo: &Repo, turns: &[Measured]) -> Result<Option<Message>> {
    let files = Vec::from_iter(edited_in_pauses(repo, turns)?);
    Ok((!files.is_empty()).then(|| msg!("rewind.in_pauses", files = text::listed(&files))))
}

/// The uncommitted versions from before a turn that a move of HEAD during it replaced.
fn replaced_by_a_move(repo: &Repo, turn: &Measured) -> Result<Vec<(PathBuf, Version)>> {
    let Measured { before, after, .. } = turn;
    let (Some(start), Some(end), Some(taken)) = (&before.head, &after.head, &before.as_taken)
    else {
        return Ok(Vec::new());
    };
    let differing = |from: &Tree| -> Result<BTreeSet<PathBuf>> {
        let changed = repo.changed_paths(from, &before.tree)?;
        Ok(changed.into_iter().map(|(path, ..)| path).collect())
    };
    let brought = differing(taken)?;
    // A file of an unfinished merge differs from HEAD too, and git merges into no uncommitted file.
    let carried_across =
        &differing(&repo.tree_of(&end.commit)?)? - &repo.incoming_between(start, end);
    let mut replaced = Vec::new();
    for (path, _, version) in repo.changed_paths(&repo.tree_of(&start.commit)?, taken)? {
        if brought.contains(&path) && !carried_across.contains(&path) {
            replaced.extend(version.map(|version| (path, version)));
        }
    }
    Ok(replaced)
}

/// The files that were committed since the turn's `end`, unless that took none of its changes to them.
fn committed_work(
    repo: &Repo,
    plan: &Plan,
    turn: &Measured,
    end: &Head,
    now: &Head,
) -> Result<BTreeSet<PathBuf>> {
    let mut committed = repo.committed_between(end, now)?;
    let mut changed = repo.changed_paths(&turn.before.tree, &turn.after.tree)?;
    changed.retain(|(path, ..)| committed.contains(path));
    let paths = changed
        .iter()
        .flat_map(|(path, ..)| [path, plan.place_of(path)]);
    let in_head = repo.listing_of(&repo.tree_of(&now.commit)?, paths)?;
    for (path, before, after) in &changed {
        let place = plan.place_of(path);
        let file = in_head.get(place).or(in_head.get(path));
        if let (Some(file), Some(before), Some(after)) = (file, before, after)
            && before.mode == after.mode
            && repo.merged_version(&file.version, after, before)?.as_ref() == Some(&file.version)
        {
            committed.remove(path);
            committed.remove(place);
        }
    }
    Ok(committed)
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
            .flat_map(Measured::stretches)
            .rev()
            .map(|(to, from)| Move { from, to })
            .collect();
        let mut plan = Self::of(repo, &moves, exact)?;
        plan.spare_lookalikes();
        let merging = plan.spare_later_work(repo, turns)?;
        plan.save_superseded(repo, turns, &merging)?;
        plan.take_back_unheld(repo, turns)?;
        for Measured { before, after, .. } in turns {
            for dropped in after.dropped() {
                // The line on HEAD has named that one.
                let head = before.head.as_ref();
                if head.is_none_or(|head| head.commit != dropped.commit) {
                    plan.warnings.push(dropped.describe());
                }
            }
        }
        plan.warnings.extend(edits_in_pauses(repo, turns)?);
        plan.name_work_elsewhere(repo, turns)?;
        for path in turns
            .iter()
            .flat_map(|it| &it.after.in_pauses.under_long_calls)
        {
            plan.doubt(path.as_ref());
        }
        Ok(plan.finished(repo))
    }

    pub(super) fn touches(&self, path: &Path) -> bool {
        self.swaps.contains_key(path) || self.conflicts.contains_key(path)
    }

    /// For a file that another chat or run changed during the turn.
    pub fn spare_anothers(&mut self, path: &Path) {
        let place = self.place_of(path).to_owned();
        if self.touches(&place) {
            self.spare(&place, msg!("rewind.anothers"));
        }
    }

    /// The version that it replaces is saved.
    pub fn doubt(&mut self, path: &Path) {
        self.doubtful.insert(self.place_of(path).to_owned());
    }

    /// A move is a guess, so it deletes only a file that is just as the agent made it, and saves that.
    fn spare_lookalikes(&mut self) {
        for path in self.moved_and_deleted() {
            if self.conflicts.contains_key(Path::new(&path)) {
                self.spare(path.as_ref(), msg!("rewind.moved_and_edited"));
            } else {
                self.doubtful.insert(path.into());
            }
        }
    }

    /// Gives the files that stay because they are part of a merge.
    fn spare_later_work(&mut self, repo: &Repo, turns: &[Measured]) -> Result<BTreeSet<PathBuf>> {
        let mut merging = BTreeSet::new();
        let now = repo.head_now();
        for turn in turns {
            let mut changed = BTreeSet::new();
            for (start, end) in turn.stretches() {
                let paths = repo.changed_paths(&start.tree, end)?.into_iter();
                changed.extend(paths.map(|(path, ..)| path));
            }
            let mut committed = BTreeSet::new();
            let mut incoming = BTreeSet::new();
            let mut has_moved = false;
            let mut is_doubtful = turn.cut.is_some();
            if let (Some(start), Some(end), Some(now)) = (&turn.before.head, &turn.after.head, &now)
            {
                has_moved = end.commit != now.commit;
                incoming = repo.incoming_between(start, end);
                // What a popped stash brought is nowhere else now.
                let has_stashed = end.stashes_not_in(start).next().is_some();
                is_doubtful |= has_stashed || end.dropped.iter().any(|it| it.is_stash);
                if self.warnings.is_empty() && (has_moved || start.commit != now.commit) {
                    let from = if start.commit == now.commit {
                        end
                    } else {
                        start
                    };
                    self.warnings.push(head_moved(repo, from, now));
                }
                if has_moved {
                    committed = committed_work(repo, self, turn, end, now)?;
                }
            }
            for name in changed {
                let path = self.place_of(&name).to_owned();
                if !self.touches(&path) {
                    continue;
                }
                let is_later = turn.cut.as_ref().is_some_and(|cut| {
                    cut.edited_later
                        .iter()
                        .any(|later| path == Path::new(later))
                });
                if committed.contains(&name) || committed.contains(&path) {
                    self.spare(&path, msg!("rewind.committed"));
                } else if incoming.contains(&path) {
                    self.spare(&path, msg!("rewind.incoming"));
                    merging.insert(path);
                } else if is_later && let Some(Swap { from: None, to }) = self.swaps.get(&path) {
                    // The agent may have deleted it after all.
                    let earlier = to.clone();
                    self.spare(&path, msg!("rewind.deleted_later"));
                    self.add_conflict(&path, earlier);
                } else if is_later || (has_moved && self.conflicts.contains_key(&path)) {
                    self.spare(&path, msg!("rewind.edited_later"));
                } else if is_doubtful {
                    self.doubtful.insert(path);
                }
            }
        }
        Ok(merging)
    }

    /// Saves what the user had not committed, where a later version stays.
    fn save_superseded(
        &mut self,
        repo: &Repo,
        turns: &[Measured],
        merging: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        let mut superseded = Vec::new();
        if !self.spared.is_empty() {
            let drafts = changed_drafts(repo, turns).into_iter();
            superseded.extend(drafts.map(|(path, draft)| (path, draft.users)));
            superseded.retain(|(path, _)| self.spared.contains_key(self.place_of(path)));
        }
        for turn in turns {
            superseded.extend(replaced_by_a_move(repo, turn)?);
        }
        superseded.retain(|(_, version)| !version.is_submodule());
        let spool = Spool::new(repo)?;
        for (path, version) in superseded {
            let earlier = Content {
                mode: (!version.is_link()).then(|| version.usual_mode()),
                bytes: spool.add_with(|file| repo.smudge_into(&path, &version, file))?,
            };
            let path = self.place_of(&path).to_owned();
            if !self.touches(&path) && !merging.contains(&path) {
                self.spare(&path, msg!("rewind.superseded"));
            }
            self.add_conflict(&path, Some(earlier));
        }
        Ok(())
    }
}
