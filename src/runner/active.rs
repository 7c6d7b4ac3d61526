//! A run that this process is moving, with what its tasks remember from one to the next.

use super::record::Record;
use crate::base::{Message, Result, msg, text};
use crate::check::{CheckResult, Interruption, Memory, Reports, Site};
use crate::git::unheld::UnheldChange;
use crate::git::{Change, Repo, Snapshot, Tree};
use crate::project::Workspace;
use crate::project::transcript::Recorder;
use crate::protocol::{Channel, EventSink};
use crate::sys::{blocking, files};
use crate::turn::Hold;
use crate::workflow::Run;
use crate::workflow::blind::Written;
use crate::workflow::engine::Input;
use crate::workflow::engine::Resumption;
use futures::future::BoxFuture;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// A gate's result, and the files of the user's that were lost under it.
pub type GateEnd = std::result::Result<(CheckResult, Vec<UnheldChange>), Interruption>;

/// A check that has a task of its own.
pub struct Deferred {
    pub label: String,
    pub task: JoinHandle<(GateEnd, Memory)>,
    pub cancel: CancellationToken,
}

impl Deferred {
    /// Returns once its processes are gone.
    pub async fn abandon(self) {
        self.cancel.cancel();
        if let Err(error) = self.task.await {
            tracing::warn!(%error, "the baseline's task ended badly");
        }
    }
}

/// Runs the children of a parent until none is going. That takes hosts, which lie above this module.
pub type Conduct = for<'a> fn(&'a mut ActiveRun, Resumption) -> BoxFuture<'a, Result<()>>;

pub struct ActiveRun {
    pub workspace: Workspace,
    pub record: Record,
    /// The user's messages for its agents.
    pub inbox: mpsc::UnboundedReceiver<String>,
    pub holds: mpsc::UnboundedReceiver<Hold>,
    pub memory: Memory,
    /// The gate of the baseline that goes on while the planner reads.
    pub baseline: Option<Deferred>,
    /// What the user has been told about the budget.
    pub warned: BTreeSet<Message>,
    /// The user may have changed files since the last exact snapshot.
    pub lacks_exact: bool,
    /// When the run was started or last resumed.
    pub(super) taken_up_at: u64,
    /// The files as the last turn or command left them, and when.
    pub(super) just_seen: Option<(Snapshot, Instant)>,
}

impl ActiveRun {
    pub fn run(&self) -> &Run {
        &self.record.run
    }

    pub fn events(&self) -> &EventSink {
        self.record.context.events()
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.record.context.cancel
    }

    pub fn feed(&mut self, input: Input) -> Result<()> {
        self.record.feed(input)
    }

    pub fn remember(&mut self, seen: Option<Snapshot>) {
        self.just_seen = seen.map(|seen| (seen, Instant::now()));
    }

    /// Spares a snapshot where one task follows another with no wait, in which a person might edit.
    pub fn take_just_seen(&mut self) -> Option<Snapshot> {
        const FRESH: Duration = Duration::from_millis(100);
        let (seen, at) = self.just_seen.take()?;
        (at.elapsed() < FRESH).then_some(seen)
    }

    /// Writes the plan's file, and names it. What is there is saved first, unless it is `known`.
    pub fn replace_plan(&self, known: Option<&str>, plan: &str) -> Result<String> {
        let project = &self.workspace.project;
        let run = self.run();
        let file = project.output(&run.start.output_file("plans", run.began_at))?;
        let is_known = |text: String| [known, Some(plan)].contains(&Some(text.trim()));
        let text = files::read_text_if_possible(&file, 16 * files::MIB);
        if file.exists() && !text.is_some_and(is_known) {
            let saved = project.set_aside(&file)?;
            self.events().notice(msg!("ask.plan_edited", saved = saved));
        }
        project.save_plan(&run.start, run.began_at, plan)
    }

    /// Runs `work` with the repository and the run's id. Outside git the answer is `None`.
    pub async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repo, &str) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(repo) = self.workspace.project.repo.clone() else {
            return Ok(None);
        };
        let run = self.run().id().to_owned();
        blocking(move || work(&repo, &run).map(Some)).await
    }

    /// What some of the blind tests' files add to the run's base, for a prompt or a question.
    pub async fn blind_diff(&self, is_wanted: impl FnMut(&Change) -> bool) -> Result<String> {
        const SHOWN: usize = 256 * 1024;
        let Some(Written { tree, mut files }) = self.run().unkept_blind_tests().cloned() else {
            return Ok(String::new());
        };
        files.retain(is_wanted);
        let patch = self.git(move |repo, _| {
            let edits: Vec<_> = files
                .iter()
                .map(|file| (file.path.as_str(), file.old.clone()))
                .collect();
            repo.patch(&repo.edited(&tree, &edits)?, &tree)
        });
        let patch = self
            .workspace
            .real_secrets()
            .hide(patch.await?.unwrap_or_default());
        Ok(text::head(&patch, SHOWN).to_owned())
    }

    /// For the activity that has just started.
    pub fn site(&self, tree: Option<Tree>) -> Result<Site> {
        let run = self.run();
        let activity = run.activities.len().saturating_sub(1);
        let extension = if self.record.is_rehearsal {
            "check"
        } else {
            "log"
        };
        let log = self
            .record
            .journal
            .folder
            .activity_file(activity, extension);
        // An earlier rehearsal may have had the same number.
        files::remove(&log)?;
        let step = run.step().map_or("", |step| &step.id);
        Ok(Site {
            project: self.workspace.project.clone(),
            tree,
            seen: None,
            keeper: run.id().to_owned(),
            launch: self.workspace.place_check(run.id(), step),
            time_limit_ms: run.gate_timeout_ms(),
            log: Recorder::new(self.events(), Channel::Activity(activity), log),
            reports: Reports {
                folder: self.record.journal.folder.reports(),
            },
            cancel: self.cancel().child_token(),
        })
    }
}
