//! Following the times in a turn at which the agent has no tool at work, and so writes no file.
//! A snapshot at each end of such a pause shows what the user has saved meanwhile.

use crate::agent::{Agent, Report, ToolCall, ToolKind, ToolStatus};
use crate::config::Protocol;
use crate::git::{Repo, Tree};
use crate::sys::blocking;
use crate::undo::Pauses;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use std::collections::HashMap;
use std::time::{Duration, SystemTime};
use tokio_util::task::AbortOnDropHandle;

/// A shorter pause is not worth two snapshots.
const BUILTIN_MARGIN: Duration = Duration::from_millis(200);
/// Another agent may run a hook after a call, or report a call late.
const MARGIN: Duration = Duration::from_secs(1);
/// Where snapshots take longer, they would hold up every call.
const PATIENCE: Duration = Duration::from_millis(1500);
/// A shorter command is seldom at work just when the user saves a file.
const LONG_CALL: Duration = Duration::from_secs(2);
const EDITS_LIMIT: usize = 50;

#[derive(Default)]
pub struct PauseFinder {
    /// `None` while nobody wants to know.
    repo: Option<Repo>,
    is_builtin: bool,
    hides_calls: bool,
    /// An agent that has never reported a call may work unseen.
    has_reported: bool,
    /// For each call that has not ended, since when it runs. `None` while it waits for approval.
    calls: HashMap<String, Option<SystemTime>>,
    pause: Option<Pause>,
    ended_by_edit: Option<EndedByEdit>,
    /// When the agent last wrote a word of its reply, unless it has gone on with something else.
    last_word: Option<SystemTime>,
    found: Pauses,
}

#[derive(Clone)]
struct Pause {
    /// After the margin.
    start: SystemTime,
    files: Shared<BoxFuture<'static, Option<Tree>>>,
}

/// An agent reports an edit as soon as its model begins to write that out, which can take minutes.
/// If it then asks for approval, it has written nothing yet, and the pause has lasted until then.
struct EndedByEdit {
    call: String,
    pause: Pause,
    /// How many edits had been found before.
    edits: usize,
}

/// The built-in agent's `job` only reads, but it waits for a command that may write.
fn may_write(call: &ToolCall) -> bool {
    (call.kind != ToolKind::Read || call.tool == "job") && !only_delegates(call)
}

/// A sub-agent writes in a worktree of its own, and only `control_agent` brings that over.
fn only_delegates(call: &ToolCall) -> bool {
    let purpose = call.capability.as_deref().unwrap_or_default();
    let operation = purpose.strip_prefix("call_capability parallel_agent ");
    operation.is_some_and(|name| ["spawn_agent", "subagent", "check_agent_results"].contains(&name))
}

impl PauseFinder {
    pub fn new(agent: &Agent) -> Self {
        Self {
            is_builtin: agent.spec.is_builtin(),
            hides_calls: agent.spec.protocol == Protocol::Command,
            ..Self::default()
        }
    }

    /// Until [`Self::take`].
    pub fn follow(&mut self, repo: Option<Repo>) {
        self.repo = repo.filter(|_| !self.hides_calls);
    }

    pub fn begin_turn(&mut self) {
        self.calls.clear();
        self.ended_by_edit = None;
        self.begin_pause();
    }

    fn begin_pause(&mut self) {
        let is_at_work = self.calls.values().any(Option::is_some);
        let Some(repo) = self
            .repo
            .clone()
            .filter(|_| !is_at_work && self.pause.is_none())
        else {
            return;
        };
        let margin = if self.is_builtin {
            BUILTIN_MARGIN
        } else {
            MARGIN
        };
        let files = tokio::spawn(async move {
            tokio::time::sleep(margin).await;
            blocking(move || Ok(repo.unkept_snapshot()?.tree)).await
        });
        let files = AbortOnDropHandle::new(files);
        self.pause = Some(Pause {
            start: SystemTime::now() + margin,
            files: async { files.await.ok()?.ok() }.boxed().shared(),
        });
    }

    /// An agent's own hooks may run between its last word and the end of its turn.
    pub async fn end_turn(&mut self) {
        let now = SystemTime::now();
        match self.last_word.take() {
            Some(last_word) if !self.is_builtin && last_word + MARGIN < now => {
                self.found.long_calls.push(last_word..now);
                self.end_pause_before(Some(last_word)).await;
            }
            _ => self.end_pause().await,
        }
    }

    /// For a call that nobody was asked about.
    async fn end_pause(&mut self) {
        // The built-in agent asks before each call.
        let doubtful_from = (!self.is_builtin).then(|| SystemTime::now() - MARGIN);
        self.end_pause_before(doubtful_from).await;
    }

    /// What was written from `doubtful_from` on may be the agent's.
    async fn end_pause_before(&mut self, doubtful_from: Option<SystemTime>) {
        let (Some(pause), Some(repo)) = (self.pause.take(), self.repo.clone()) else {
            return;
        };
        let end = doubtful_from.unwrap_or_else(SystemTime::now);
        if end < pause.start || self.found.edits.len() == EDITS_LIMIT {
            return;
        }
        self.found.times.push(pause.start..end);
        let comparing = async {
            let from = pause.files.await?;
            let edit = blocking(move || Pauses::edit_since(&repo, from, doubtful_from));
            // A failure leaves the files the agent's, and a rewind's preview lists them.
            edit.await.ok()?
        };
        match tokio::time::timeout(PATIENCE, comparing).await {
            Ok(edit) => self.found.edits.extend(edit),
            Err(_) => self.repo = None,
        }
    }

    /// Before the agent hears what was decided.
    pub async fn decided(&mut self, call: &ToolCall) {
        // A capability's request belongs to a call that is running already.
        if let Some(since) = self.calls.get_mut(&call.id) {
            since.get_or_insert_with(SystemTime::now);
            // What this call writes must not fall into the pause of an edit that comes after it.
            self.ended_by_edit = None;
            self.end_pause_before(None).await;
        }
    }

    pub async fn note(&mut self, report: &Report) {
        self.has_reported |= matches!(report, Report::Tool(_));
        match report {
            Report::Text(_) => self.last_word = Some(SystemTime::now()),
            Report::Tool(_) | Report::Thinking(_) => self.last_word = None,
            Report::Ended(Ok(reply)) if reply.cancelled => self.last_word = None,
            _ => {}
        }
        match report {
            Report::Tool(call) if may_write(call) && call.status == ToolStatus::Running => {
                if !self.calls.contains_key(&call.id) {
                    let pause = self.pause.clone().filter(|_| call.kind == ToolKind::Edit);
                    self.ended_by_edit = pause.map(|pause| EndedByEdit {
                        call: call.id.clone(),
                        pause,
                        edits: self.found.edits.len(),
                    });
                }
                let since = self.calls.entry(call.id.clone()).or_default();
                since.get_or_insert_with(SystemTime::now);
                self.end_pause().await;
            }
            Report::Tool(call) if call.status != ToolStatus::Running => self.end_call(call),
            Report::Tool(_) => {}
            Report::Permission { call, .. } if may_write(call) => {
                self.calls.insert(call.id.clone(), None);
                if let Some(ended) = self.ended_by_edit.take().filter(|it| it.call == call.id) {
                    self.found.edits.truncate(ended.edits);
                    self.pause = Some(ended.pause);
                    // With the margin, since a hook of the agent's may have run just now.
                    self.end_pause().await;
                }
            }
            Report::Ended(_) => self.calls.clear(),
            _ => return,
        }
        self.begin_pause();
    }

    fn end_call(&mut self, call: &ToolCall) {
        let now = SystemTime::now();
        self.ended_by_edit.take_if(|ended| ended.call == call.id);
        match self.calls.remove(&call.id) {
            Some(Some(since)) if since + LONG_CALL < now && call.kind != ToolKind::Edit => {
                // A file's time is coarse, so the call before this one may seem to reach into it.
                self.found.long_calls.push(since + BUILTIN_MARGIN..now);
            }
            // Nobody knows since when it ran.
            None if may_write(call) => {
                self.pause = None;
                self.ended_by_edit = None;
            }
            _ => {}
        }
    }

    pub fn take(&mut self) -> Pauses {
        self.repo = None;
        self.pause = None;
        let found = std::mem::take(&mut self.found);
        if self.is_builtin || self.has_reported {
            found
        } else {
            Pauses::default()
        }
    }
}
