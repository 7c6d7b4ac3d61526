//! A run with its journal, changed only together.

use super::selection::Selection;
use super::{Project, Ui};
use crate::git::{Repo, Snapshot};
use crate::messages::Event;
use crate::problem::Result;
use crate::sys;
use crate::workflow::engine::{self, Input, TurnResult};
use crate::workflow::journal::{Journal, Pen};
use crate::workflow::{Check, Entry, Run, Status, Touched, Worked, document};

pub(super) struct Record {
    pub run: Run,
    pub journal: Journal,
    pub project: Project,
    pub ui: Ui,
    /// Nothing is stored, so nothing counts.
    pub is_rehearsal: bool,
}

impl Record {
    pub fn new(project: &Project, ui: &Ui, (journal, run): (Journal, Run)) -> Self {
        Self {
            run,
            journal,
            project: project.clone(),
            ui: ui.clone(),
            is_rehearsal: false,
        }
    }

    pub fn feed(&mut self, input: Input) -> Result<()> {
        self.feed_at(input, sys::now())
    }

    pub fn feed_at(&mut self, input: Input, at: u64) -> Result<()> {
        if self.is_rehearsal {
            let entry = engine::advance(&mut self.run, input, at);
            return self.announce(entry, Ok(()));
        }
        let pen = self
            .project
            .runs
            .pen()
            .and_then(|pen| self.journal.catch_up(&pen, &mut self.run).map(|()| pen));
        let entry = engine::advance(&mut self.run, input, at);
        let stored = pen.and_then(|pen| {
            self.journal.append(&pen, &entry)?;
            // The journal has it, so the run goes on even if DevFlow's files cannot follow.
            Selection::follow(&pen, self, &entry).unwrap_or_else(|problem| self.ui.notice(problem));
            Ok(())
        });
        self.announce(entry, stored)
    }

    /// For a command that keeps the pen from its first read to its last write.
    pub fn write(&mut self, pen: &Pen, input: Input) -> Result<()> {
        let entry = engine::advance(&mut self.run, input, sys::now());
        if self.is_rehearsal || entry.events.is_empty() {
            Ok(())
        } else {
            self.journal.append(pen, &entry)
        }
    }

    fn announce(&self, entry: Entry, stored: Result<()>) -> Result<()> {
        // What could not be stored did not happen, except that the screen must learn of the stop.
        if stored.is_ok() || self.run.status(true) == Status::Failed {
            self.ui.emit(Event::RunMoved(entry));
        }
        stored
    }

    /// On a return to a step, what it must not be satisfied with.
    pub fn old_documents(&self) -> Option<Input> {
        self.run
            .visits
            .last()
            .filter(|visit| visit.is_return && visit.found.is_none())?;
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
        let found = paths
            .filter_map(|path| Some((path.clone(), document::digest(self.project.root(), &path)?)));
        Some(Input::Found(found.collect()))
    }

    /// Goes before an approval.
    pub fn documents_read(&self) -> Option<Input> {
        let digest =
            |path: String| Some((path.clone(), document::digest(self.project.root(), &path)?));
        let read: std::collections::BTreeMap<_, _> = self
            .run
            .documents()
            .into_iter()
            .filter_map(digest)
            .collect();
        (!read.is_empty()).then_some(Input::Read(read))
    }

    pub fn revocation(&self) -> Option<Input> {
        let mut approved = self
            .run
            .visits
            .last()
            .filter(|visit| visit.left.is_none())?
            .approved
            .iter();
        approved
            .any(|(path, digest)| {
                document::digest(self.project.root(), path).as_ref() != Some(digest)
            })
            .then_some(Input::Revoke)
    }

    /// An outside agent's turn lasts from one command that moves the run to the next.
    pub fn start_of_outside_turn(&self) -> Result<Option<Input>> {
        let snapshot = || {
            self.project
                .repo
                .as_ref()
                .map(|repo| repo.snapshot(self.run.id()))
                .transpose()
        };
        let is_due = self.run.awaits_outside_work() && self.run.open_turn().is_none();
        is_due
            .then(|| {
                Ok(Input::TurnStarted {
                    before: snapshot()?,
                })
            })
            .transpose()
    }

    pub fn end_of_turn(&self, result: TurnResult) -> Result<Option<Input>> {
        let Some(turn) = self.run.open_turn() else {
            return Ok(None);
        };
        let both = self.project.repo.as_ref().zip(turn.before.clone());
        let worked = both
            .map(|(repo, before)| measure(repo, self.run.id(), before, self.run.touched.clone()));
        Ok(Some(Input::TurnEnded {
            result,
            worked: worked.transpose()?,
        }))
    }
}

/// What the turn that began at `before` changed, and with it the whole run.
pub(super) fn measure(
    repo: &Repo,
    run: &str,
    before: Snapshot,
    mut touched: Touched,
) -> Result<Worked> {
    let after = repo.snapshot(run)?;
    let changes = repo.changes_since(&before.tree, &after)?;
    touched
        .paths
        .extend(changes.iter().flat_map(|change| change.paths()).cloned());
    let base = touched.base.unwrap_or(before.tree);
    let total = || {
        repo.changes(
            &base,
            &repo.restrict(&base, &after.tree, &touched.paths, run)?,
        )
    };
    let total = if changes.is_empty() {
        None
    } else {
        Some(total()?)
    };
    Ok(Worked {
        after,
        changes,
        total,
    })
}
