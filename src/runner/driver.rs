//! Driving a run: perform the task that is due, tell the engine, journal what it decides.

use super::active::{ActiveRun, Conduct};
use super::record::Record;
use super::{blind, gates, questions, queueing, spending, turns, worktrees};
use crate::base::{Message, Problem, Result, msg};
use crate::check::Memory;
use crate::project::{RunFolder, Workspace};
use crate::protocol::Event;
use crate::sys::{self, Lock};
use crate::turn::Hold;
use crate::workflow::engine::{Input, Resumption};
use crate::workflow::{HostEvent, Hosting, Run, Task};
use std::collections::BTreeSet;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub struct Driver {
    active: ActiveRun,
    messages: mpsc::UnboundedSender<String>,
    holds: mpsc::UnboundedSender<Hold>,
    /// Fed to the engine first, when the run is being resumed.
    resumption: Option<Resumption>,
    /// Journalled next, for a run in the background.
    hosting: Option<Hosting>,
    /// Absent while the run has yet to wait for it.
    work_tree: Option<Lock>,
    conduct: Option<Conduct>,
}

/// Reaches a run from outside while it goes.
#[derive(Clone)]
pub struct RunHandle {
    cancel: CancellationToken,
    messages: mpsc::UnboundedSender<String>,
    holds: mpsc::UnboundedSender<Hold>,
}

impl RunHandle {
    /// False if the run has stopped.
    pub fn steer(&self, message: String) -> bool {
        self.messages.send(message).is_ok()
    }

    /// Stops the turn that is going, or lets it go on.
    pub fn hold(&self, hold: Hold) {
        // A run that has stopped has no turn.
        let _ = self.holds.send(hold);
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }
}

impl Driver {
    pub fn new(mut workspace: Workspace, record: Record, work_tree: Option<Lock>) -> Self {
        workspace.project.task = record
            .run
            .start
            .parent
            .as_ref()
            .map(|parent| parent.node.clone());
        workspace.project.is_from_forge = record.run.start.issue.is_some();
        let (messages, inbox) = mpsc::unbounded_channel();
        for message in &record.run.host.unheard {
            messages
                .send(message.clone())
                .expect("the inbox is still held here");
        }
        let (holds, held) = mpsc::unbounded_channel();
        let active = ActiveRun {
            workspace,
            record,
            inbox,
            holds: held,
            memory: Memory::default(),
            baseline: None,
            warned: BTreeSet::new(),
            lacks_exact: true,
            taken_up_at: sys::now(),
            just_seen: None,
        };
        Self {
            active,
            messages,
            holds,
            resumption: None,
            hosting: None,
            work_tree,
            conduct: None,
        }
    }

    pub(super) fn resuming(self, resumption: Resumption) -> Self {
        Self {
            resumption: Some(resumption),
            ..self
        }
    }

    pub(super) fn having_warned(mut self, warnings: BTreeSet<Message>) -> Self {
        self.active.warned = warnings;
        self
    }

    pub fn in_background(self, hosting: Hosting) -> Self {
        Self {
            hosting: Some(hosting),
            ..self
        }
    }

    pub fn conducting(self, conduct: Conduct) -> Self {
        Self {
            conduct: Some(conduct),
            ..self
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.active.workspace
    }

    pub fn folder(&self) -> &RunFolder {
        &self.active.record.journal.folder
    }

    pub fn handle(&self) -> RunHandle {
        RunHandle {
            cancel: self.active.cancel().clone(),
            messages: self.messages.clone(),
            holds: self.holds.clone(),
        }
    }

    pub fn run(&self) -> &Run {
        self.active.run()
    }

    /// Returns when the run has stopped, or waits for an outside agent, and none of its processes is left.
    pub async fn drive(self) -> Run {
        let Self {
            mut active,
            resumption,
            hosting,
            mut work_tree,
            conduct,
            ..
        } = self;
        let events = active.events().clone();
        tracing::info!(
            run = active.run().id(),
            workflow = active.run().start.workflow,
            "driving"
        );
        events.emit(Event::RunOpened(Box::new(active.run().clone())));
        if let Err(problem) =
            advance_to_stop(&mut active, resumption, hosting, conduct, &mut work_tree).await
        {
            tracing::error!(%problem, "the run cannot go on");
            active.record.stop_for(&problem);
        }
        if let Some(baseline) = active.baseline.take() {
            baseline.abandon().await;
        }
        queueing::leave_place(&active);
        let ActiveRun {
            workspace,
            record,
            mut inbox,
            ..
        } = active;
        let run = record.run;
        if !record.is_rehearsal {
            events.report(workspace.write_receipt(&run));
        }
        if let (Some(repo), None) = (&workspace.project.repo, &run.start.worktree) {
            events.emit(Event::Branch(repo.branch()));
        }

        drop(work_tree);
        inbox.close();
        while let Ok(message) = inbox.try_recv() {
            events.notice(msg!("host.unheard", words = message));
            events.emit(Event::Returned(message));
        }
        tracing::info!(run = run.id(), status = ?run.status(false), "stopped");
        events.emit(Event::RunClosed);
        run
    }
}

async fn advance_to_stop(
    active: &mut ActiveRun,
    resumption: Option<Resumption>,
    hosting: Option<Hosting>,
    conduct: Option<Conduct>,
    work_tree: &mut Option<Lock>,
) -> Result<()> {
    let for_children = resumption.clone().unwrap_or_default();
    if let Some(mut resumption) = resumption {
        turns::settle_open_turn(active).await?;
        questions::take_edited_plan(active)?;
        if resumption.keeps_blind_tests {
            resumption.notes = blind::keep(active).await?;
        }
        active.feed(Input::Resume(resumption))?;
    }
    if active.record.is_rehearsal {
        return gates::check(active).await;
    }
    if let Some(hosting) = hosting {
        active.feed(Input::Host(HostEvent::Hosted(hosting)))?;
    }
    if work_tree.is_none() {
        *work_tree = queueing::take_tree(active).await?;
        if work_tree.is_none() {
            return active.feed(Input::Cancel);
        }
    }
    if let Some(conduct) = conduct.filter(|_| active.run().due == Task::Children) {
        conduct(active, for_children).await?;
        if active.run().ending.is_some() {
            return Ok(());
        }
        worktrees::move_in(active).await?;
    }
    worktrees::fill(active).await?;
    if !matches!(active.run().due, Task::Ask { .. }) {
        queueing::take_place(active).await?;
    }
    worktrees::set_up(active).await?;
    while active.run().ending.is_none() {
        if let Some(found) = active.record.old_documents() {
            active.feed(found)?;
        }
        if let Some(turn) = active.record.start_of_outside_turn()? {
            return active.feed(turn);
        }
        perform_due(active).await?;
    }
    Ok(())
}

async fn perform_due(active: &mut ActiveRun) -> Result<()> {
    let waits = matches!(active.run().due, Task::Ask { .. });
    match &mut active.workspace.project.repo {
        Some(repo) if waits => repo.stop_remembering(),
        Some(repo) => repo.start_remembering(),
        None => {}
    }
    if waits {
        active.remember(None);
        queueing::leave_place(active);
    } else {
        queueing::take_place(active).await?;
    }
    if active.cancel().is_cancelled() {
        return active.feed(Input::Cancel);
    }
    match active.run().due.clone() {
        Task::Work { .. } | Task::Review { .. } => take_turn(active).await,
        Task::Gates { .. } if active.run().needs_blind_tests() => take_turn(active).await,
        Task::FinalGates if active.run().may_keep_blind_tests() && active.events().attended => {
            queueing::leave_place(active);
            blind::offer(active).await
        }
        Task::Gates { .. } | Task::FinalGates | Task::Baseline => gates::check(active).await,
        Task::Ask { question } => questions::ask(active, &question).await,
        Task::Nothing | Task::Children => Err(Problem::new(msg!("reason.no_step"))),
    }
}

async fn take_turn(active: &mut ActiveRun) -> Result<()> {
    if active.run().is_over_budget() {
        return active.feed(Input::OverBudget);
    }
    spending::wait_out_limit(active).await;
    if active.cancel().is_cancelled() {
        active.feed(Input::Cancel)
    } else if active.run().needs_blind_tests() {
        blind::write(active).await
    } else {
        turns::take(active).await
    }
}
