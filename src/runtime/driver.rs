//! Driving a run: perform the effect that is due, tell the engine, journal what it decides.

use super::record::Record;
use super::{Workspace, blocking};
use crate::git::{Repo, Snapshot, Tree};
use crate::messages::Event;
use crate::problem::{Problem, Result};
use crate::workflow::engine::{self, Input};
use crate::workflow::{Run, Task};
use crate::{sys, t};
use std::collections::{BTreeMap, BTreeSet};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub struct Driver {
    pub(super) workspace: Workspace,
    pub(super) record: Record,
    pub(super) cancel: CancellationToken,
    pub(super) inbox: mpsc::UnboundedReceiver<String>,
    messages: mpsc::UnboundedSender<String>,
    /// Fed to the engine first, when the run is being resumed.
    resumption: Option<engine::Resumption>,
    /// By the tree and the command.
    pub(super) trials: BTreeMap<(Tree, String), super::trials::Trial>,
    /// What the user has been told about the budget.
    pub(super) warned: BTreeSet<String>,
    /// The user may have changed files since the last exact snapshot.
    pub(super) lacks_exact: bool,
    /// The files as the last turn left them, for the task that comes straight after it.
    pub(super) just_seen: Option<Snapshot>,
    _work_tree: sys::Lock,
}

/// Reaches a run from outside while it goes.
#[derive(Clone)]
pub struct Remote {
    pub cancel: CancellationToken,
    pub messages: mpsc::UnboundedSender<String>,
}

impl Driver {
    pub(super) fn new(
        workspace: Workspace,
        mut record: Record,
        work_tree: sys::Lock,
        resumption: Option<engine::Resumption>,
    ) -> Self {
        let (messages, inbox) = mpsc::unbounded_channel();
        record.ui = record.ui.about(record.run.id());
        let (cancel, trials, warned) = Default::default();
        Self {
            workspace,
            record,
            cancel,
            inbox,
            messages,
            resumption,
            trials,
            warned,
            lacks_exact: true,
            just_seen: None,
            _work_tree: work_tree,
        }
    }

    pub fn remote(&self) -> Remote {
        Remote {
            cancel: self.cancel.clone(),
            messages: self.messages.clone(),
        }
    }

    pub fn project(&self) -> &super::Project {
        &self.workspace.project
    }

    pub(super) fn run(&self) -> &Run {
        &self.record.run
    }

    /// Returns when the run has stopped, or waits for an outside agent, and none of its processes is left.
    pub async fn drive(mut self) -> Run {
        let ui = self.record.ui.clone();
        ui.emit(Event::RunOpened(Box::new(self.run().clone())));
        if let Err(problem) = self.advance_to_stop().await {
            // If even this cannot be written, the journal ends as after a kill, and resumes as well.
            let _ = self.record.feed(Input::Broke(problem.to_string()));
        }
        while let Ok(message) = self.inbox.try_recv() {
            ui.give_back(message);
        }
        if !self.record.is_rehearsal {
            self.workspace
                .write_receipt(self.run())
                .unwrap_or_else(|problem| ui.error(problem));
        }
        let branch = self
            .workspace
            .project
            .repo
            .as_ref()
            .filter(|_| self.run().start.worktree.is_none())
            .map(Repo::branch);
        let run = self.into_run();
        branch
            .into_iter()
            .for_each(|branch| ui.emit(Event::Branch(branch)));
        ui.emit(Event::RunClosed);
        run
    }

    fn into_run(self) -> Run {
        self.record.run
    }

    async fn advance_to_stop(&mut self) -> Result<()> {
        if let Some(resumption) = self.resumption.take() {
            self.settle_open_turn().await?;
            self.take_edited_plan()?;
            self.record.feed(Input::Resume(resumption))?;
        }
        if self.record.is_rehearsal {
            return self.check_gates(None).await;
        }
        self.set_up_worktree().await?;
        while self.run().ending.is_none() {
            self.record
                .old_documents()
                .into_iter()
                .try_for_each(|found| self.record.feed(found))?;
            if let Some(turn) = self.record.start_of_outside_turn()? {
                return self.record.feed(turn);
            }
            let just_seen = self.just_seen.take();
            match self.run().due.clone() {
                _ if self.cancel.is_cancelled() => self.record.feed(Input::Cancel)?,
                Task::Work { .. } | Task::Review { .. } if self.run().is_over_budget() => {
                    self.record.feed(Input::OverBudget)?
                }
                Task::Work { .. } | Task::Review { .. } if !self.wait_out_limit().await => {}
                Task::Work { .. } | Task::Review { .. } => self.take_turn().await?,
                Task::Gates { .. } | Task::FinalGates | Task::Baseline => {
                    self.check_gates(just_seen).await?
                }
                Task::Ask { question } => self.ask(&question).await?,
                Task::Nothing => return Err(Problem::new(t!("reason.no_step"))),
            }
        }
        Ok(())
    }

    /// Runs `work` with the repository and the run's id. Outside git the answer is `None`.
    pub(super) fn git<T, F>(&self, work: F) -> impl Future<Output = Result<Option<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Repo, &str) -> Result<T> + Send + 'static,
    {
        let (repo, run) = (
            self.workspace.project.repo.clone(),
            self.run().id().to_owned(),
        );
        blocking(move || repo.map(|repo| work(&repo, &run)).transpose())
    }

    pub(super) fn snapshot(&self) -> impl Future<Output = Result<Option<Snapshot>>> + use<> {
        self.git(Repo::snapshot)
    }
}
