//! A run with its journal, changed only together.

use super::context::Context;
use crate::base::{Problem, Result, ToMessage};
use crate::check::document;
use crate::git::{Change, Repo, Snapshot, logs};
use crate::project::{Journal, Project, RunFolder, WriteLock};
use crate::protocol::Event;
use crate::sys::{self, supervisor};
use crate::undo::turn::{self, End, Measured, OtherRuns};
use crate::workflow::engine::{self, Input, TurnResult};
use crate::workflow::{Activity, Check, Run, Status, Touched, Worked};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub struct Record {
    pub run: Run,
    pub journal: Journal,
    pub project: Project,
    pub context: Context,
    /// Nothing is stored, so nothing counts.
    pub is_rehearsal: bool,
    /// Why the write lock was not to be had before a cancel. Nothing is stored after that, or the
    /// journal would have a gap.
    locked_out: Option<Problem>,
}

impl Record {
    pub fn new(project: &Project, context: &Context, journal: Journal, run: Run) -> Self {
        let context = context.about(run.id());
        Self {
            run,
            journal,
            project: project.clone(),
            context,
            is_rehearsal: false,
            locked_out: None,
        }
    }

    pub fn open(project: &Project, context: &Context, folder: &RunFolder) -> Result<Self> {
        let (journal, run) = folder.open(&folder.write_lock(&context.cancel)?)?;
        Ok(Self::new(project, context, journal, run))
    }

    /// Moves the run, stores that, and tells the observer and the screen.
    pub fn feed(&mut self, input: Input) -> Result<()> {
        self.feed_at(input, sys::now())
    }

    pub fn feed_at(&mut self, input: Input, at: u64) -> Result<()> {
        if self.is_rehearsal {
            let entry = engine::advance(&mut self.run, input, at);
            self.context.events().emit(Event::RunMoved(entry));
            return Ok(());
        }
        let lock = self.catch_up();
        let entry = engine::advance(&mut self.run, input, at);
        let stored = lock.and_then(|lock| self.journal.append(&lock, &entry));
        let events = self.context.events();
        if stored.is_ok() {
            tracing::debug!(
                run = self.run.id(),
                due = self.run.due.name(),
                events = entry.events.len(),
                "journalled"
            );
            let observer = &self.context.observer;
            // The journal has it, so the run goes on even if the observer cannot follow.
            if let Err(problem) = observer.after_write(
                &self.context,
                &self.project,
                &self.journal,
                &self.run,
                &entry,
            ) {
                events.notice(problem);
            }
        }
        // What could not be stored did not happen, except that the screen must learn of the stop.
        if stored.is_ok() || matches!(self.run.status(true), Status::Failed | Status::Cancelled) {
            let end = stored.is_ok().then(|| self.journal.length());
            events.emit(Event::Wrote { entry, end });
        }
        stored
    }

    /// Takes the write lock, and what other commands have written.
    fn catch_up(&mut self) -> Result<WriteLock> {
        if let Some(problem) = &self.locked_out {
            return Err(problem.clone());
        }
        let lock = match self.journal.folder.write_lock(&self.context.cancel) {
            Ok(lock) => lock,
            Err(problem) if self.context.cancel.is_cancelled() => {
                return Err(self.locked_out.insert(problem).clone());
            }
            Err(problem) => return Err(problem),
        };
        self.journal.catch_up(&lock, &mut self.run)?;
        Ok(lock)
    }

    /// Stops the run because devdeck itself cannot go on.
    pub fn stop_for(&mut self, problem: &Problem) {
        // A cancel also ends a slow git command, and a wait for the lock.
        let input = if self.context.cancel.is_cancelled() {
            self.context.events().notice(problem);
            Input::Cancel
        } else {
            Input::Broke(problem.to_message())
        };
        if let Err(problem) = self.feed(input) {
            tracing::warn!(%problem, "the journal ends as after a kill, and resumes as well");
        }
    }

    /// For a command that keeps the lock from its first read to its last write, and tells nobody.
    pub fn write(&mut self, lock: &WriteLock, input: Input) -> Result<()> {
        let entry = engine::advance(&mut self.run, input, sys::now());
        if self.is_rehearsal || entry.events.is_empty() {
            return Ok(());
        }
        self.journal.append(lock, &entry)
    }

    /// Of those that can be read.
    fn digests(&self, paths: impl IntoIterator<Item = String>) -> BTreeMap<String, String> {
        let mut digests = BTreeMap::new();
        for path in paths {
            if let Some(digest) = document::digest(self.project.root(), &path) {
                digests.insert(path, digest);
            }
        }
        digests
    }

    /// On a return to a step, what it must not be satisfied with.
    pub fn old_documents(&self) -> Option<Input> {
        let visit = self.run.visits.last()?;
        if !visit.is_return || visit.found.is_some() {
            return None;
        }
        let paths = self
            .run
            .step()?
            .gates
            .iter()
            .filter_map(|gate| match self.run.resolve(gate) {
                Check::Document {
                    path,
                    is_fresh: true,
                } => Some(path),
                _ => None,
            });
        Some(Input::Found(self.digests(paths)))
    }

    /// Goes before an approval.
    pub fn documents_read(&self) -> Option<Input> {
        let read = self.digests(self.run.documents());
        (!read.is_empty()).then_some(Input::Read(read))
    }

    /// For when a document has changed since it was approved.
    pub fn revocation(&self) -> Option<Input> {
        let approved = &self
            .run
            .visits
            .last()
            .filter(|visit| visit.left.is_none())?
            .approved;
        (self.digests(approved.keys().cloned()) != *approved).then_some(Input::Revoke)
    }

    /// An outside agent's turn lasts from one command that moves the run to the next.
    pub fn start_of_outside_turn(&self) -> Result<Option<Input>> {
        if !self.run.awaits_outside_work() || self.run.open_turn().is_some() {
            return Ok(None);
        }
        let id = self.run.id();
        let begin = |repo: &Repo| turn::begin(repo, id, repo.snapshot(id)?);
        let before = self.project.repo.as_ref().map(begin).transpose()?;
        Ok(Some(Input::TurnStarted { before }))
    }

    /// Nothing if no turn is open.
    pub fn end_of_turn(&self, result: TurnResult) -> Result<Option<Input>> {
        let Some(turn) = self.run.open_turn() else {
            return Ok(None);
        };
        let worked = match (&self.project.repo, &turn.before) {
            (Some(repo), Some(before)) => {
                let end = end_of_open_turn(&self.project, &self.run);
                Some(measure(
                    repo,
                    self.run.id(),
                    before.clone(),
                    self.run.touched.clone(),
                    end,
                )?)
            }
            _ => None,
        };
        Ok(Some(Input::TurnEnded {
            result,
            worked: worked.map(Box::new),
        }))
    }
}

/// For a turn that this process did not take.
pub(super) fn end_of_open_turn(project: &Project, run: &Run) -> End {
    if run.outside {
        return End::Reported;
    }
    let mark = supervisor::death_mark(&project.runs.lock_path());
    let last_seen =
        UNIX_EPOCH + Duration::from_millis(run.activities.last().map_or(0, |turn| turn.started_at));
    // There is none after a power cut, and an older one is of another kill.
    let died = mark.metadata().and_then(|mark| mark.modified()).ok();
    End::Killed {
        at: died.filter(|died| *died >= last_seen),
        others: other_runs_since(project, run, last_seen),
    }
}

/// `None` if no other run has had a turn in the same work tree after `moment`.
fn other_runs_since(project: &Project, run: &Run, moment: SystemTime) -> Option<OtherRuns> {
    if run.start.worktree.is_some() {
        return None;
    }
    let mut starts = Vec::new();
    let mut changed = BTreeSet::new();
    for folder in project.runs.list().ok()? {
        let written = folder.journal().metadata().and_then(|it| it.modified());
        if folder.id() == run.id() || written.is_ok_and(|written| written < moment) {
            continue;
        }
        let Some(other) = folder.read().ok().filter(|it| it.start.worktree.is_none()) else {
            continue;
        };
        let is_later =
            |turn: &&Activity| UNIX_EPOCH + Duration::from_millis(turn.started_at) > moment;
        for activity in other.activities.iter().filter(is_later) {
            let Some(turn) = activity.turn() else {
                continue;
            };
            changed.extend(turn.changes.iter().flat_map(Change::paths).cloned());
            starts.extend(turn.before.clone().map(|it| (activity.started_at, it)));
        }
    }
    let (_, first) = starts.into_iter().min_by_key(|(at, _)| *at)?;
    Some(OtherRuns {
        found: first.as_taken.unwrap_or(first.tree),
        changed,
    })
}

/// What the turn that began at `start` changed, and with it the whole run.
pub(super) fn measure(
    repo: &Repo,
    run: &str,
    start: Snapshot,
    mut touched: Touched,
    end: End,
) -> Result<Worked> {
    let start_tree = start.tree.clone();
    let Measured {
        before,
        after,
        unheld,
        cut,
    } = turn::measure(repo, run, start, end)?;
    let mut changes = repo.changes_since(&before, &after)?;
    if changes
        .iter()
        .any(|change| logs::is_log(change.path.as_ref()))
    {
        let grown = repo.grown_logs(&before.tree, &after.tree)?;
        changes.retain(|change| !grown.contains(&change.path));
    }
    let mut total = None;
    if !changes.is_empty() {
        touched
            .paths
            .extend(changes.iter().flat_map(Change::paths).cloned());
        let base = touched
            .base
            .as_ref()
            .filter(|base| **base != start_tree)
            .unwrap_or(&before.tree);
        total = Some(repo.changes(
            base,
            &repo.restrict(base, &after.tree, &touched.paths, run)?,
        )?);
    }
    let rebased = (before.tree != start_tree).then(|| Box::new(before));
    Ok(Worked {
        after,
        changes,
        total,
        rebased,
        unheld,
        cut,
    })
}
