//! What a journal holds. Decisions are recorded beside results, so reading a journal never depends
//! on what a later release's engine would decide.

use super::criteria::Criterion;
use super::graph::{Graph, GraphEvent, Parent, Rebase};
use super::hosting::HostEvent;
use super::status::{Ending, Status};
use super::{Closing, GateResult, Position, Setup, Tally};
use super::{blind, said};
use crate::base::Message;
use crate::base::text;
use crate::base::usage::{Budget, Usage};
use crate::config::Places;
use crate::config::Tailoring;
use crate::evidence::new_code::Suspect;
use crate::git::unheld::UnheldChange;
use crate::git::{Change, Snapshot, Tree};
use crate::review::Verdict;
use crate::sys;
use crate::undo::turn::Cut;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// One line of the journal: all that followed from one input. It is stored whole or not at all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    #[serde(deserialize_with = "without_spare_room")]
    pub events: Vec<Event>,
}

/// Most lines have one event, and room for four would more than double the memory that reading takes.
fn without_spare_room<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Event>, D::Error> {
    Box::<[Event]>::deserialize(from).map(Vec::from)
}

impl Entry {
    /// Format 1 has sentences where this one has messages. They load as literal ones.
    pub const VERSION: u32 = 2;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Began(Box<Start>),
    Resumed {
        mode: Mode,
        max_iterations: u32,
        agent: Option<String>,
    },
    Adopted {
        setup: Arc<Setup>,
    },
    Set {
        name: String,
        value: String,
    },
    Unset {
        name: String,
    },
    Approved {
        item: String,
    },
    /// The step's documents, by their digests, as a person approves them.
    Read {
        documents: BTreeMap<String, String>,
    },
    /// One of them has changed, so the approvals of this stay no longer count as fresh.
    Revoked,
    /// An outside agent drives, until the run is resumed. A run at its end is in its last step again.
    HandedOver,
    Tallied {
        tally: Tally,
    },
    /// What changed in the workflow, the config or DevFlow's state while an outside agent drove.
    Edited {
        changes: Vec<Message>,
    },
    /// The step was entered again, and found these documents, by their digests.
    Found {
        documents: BTreeMap<String, String>,
    },
    Entered {
        position: Position,
    },
    Due {
        task: Task,
    },
    Instructed {
        text: String,
        #[serde(default)]
        kind: said::Kind,
    },
    /// The user edits something that they said. With no words they take it back.
    Reworded {
        place: usize,
        words: String,
    },
    Planned {
        text: String,
        file: String,
    },
    PlanRead,
    TurnStarted {
        role: String,
        reviews: bool,
        timeout_ms: u64,
        before: Option<Snapshot>,
    },
    Used {
        usage: Usage,
    },
    /// Who took the open turn.
    Credited {
        author: Author,
    },
    TurnEnded {
        end: TurnEnd,
        worked: Option<Box<Worked>>,
    },
    /// One go at the step was spent.
    Attempted,
    GateStarted {
        label: String,
        is_command: bool,
    },
    GateEnded {
        result: GateResult,
    },
    /// What is left of the run's changes at its end. A person may have undone some.
    Measured {
        files: Vec<Change>,
    },
    /// The gates of the step, or the final ones, were all judged on this tree.
    Checked {
        tree: Option<Tree>,
    },
    /// A failure was counted; `routed` if a fail route took it.
    FailureCounted {
        routed: bool,
    },
    /// A review of work that failed its gates spends no round.
    Reviewed {
        verdict: Option<Verdict>,
        spends_round: bool,
    },
    /// Something about this step keeps the run from passing.
    Doubted {
        reason: Message,
    },
    Left {
        status: Status,
    },
    Stopped(Ending),
    /// The gates that have just ended were the baseline.
    Baselined,
    /// The baseline goes on while the planner reads, and is due again after it.
    BaselineDeferred,
    /// A person says that the run is to mend what was red in the baseline.
    ToMend,
    /// A person has added the tests that were still failing to the project's known failures.
    FailuresAccepted,
    /// How the open turn's agent ended it.
    Closed(Closing),
    /// The plan's acceptance criteria, beside the tests as they last ran.
    CriteriaJudged {
        criteria: Vec<Criterion>,
    },
    /// The signs in the work's code, as it now stands.
    Suspected {
        suspects: Vec<Suspect>,
    },
    /// A person accepts what `covered` or `mutants` last found.
    GapsAccepted {
        gate: String,
    },
    /// By the turn that has just ended.
    BlindTestsWritten(blind::Written),
    /// The user has chosen. `added` are the files that this put into the work tree.
    BlindTestsSettled {
        are_kept: bool,
        added: Vec<String>,
    },
    /// The diff for the review that has begun is cut, and lacks these files.
    DiffCut {
        files: Vec<String>,
    },
    /// At the final gates: code that agents wrote, and that git or the reviewer does not have.
    Unseen(Unseen),
    /// A person lets the commands that were red in the baseline fail.
    Excused,
    /// A person accepts what `tests_intact` last found, sends it back to the agent, or does neither.
    Accepted,
    SentBack,
    LeftOpen,
    /// These files changed while the reviewer read, so its verdict does not count.
    Voided {
        files: Vec<String>,
    },
    /// These files changed while the final gates ran.
    Shifted {
        files: Vec<String>,
    },
    /// The uncommitted files in submodules, each with the id of its content.
    SubmodulesSeen {
        edits: BTreeMap<String, String>,
    },
    /// The work tree as the final gates left it.
    Sealed {
        tree: Tree,
    },
    /// A rate limit holds the next turn back.
    Limited {
        until: u64,
    },
    Budgeted {
        budget: Option<Budget>,
    },
    /// This stay in a step, by its number, and all later ones are taken back.
    Rewound {
        visit: usize,
    },
    RewindUndone,
    /// A person says that a finding does not count, or takes that back.
    Dismissed {
        id: String,
        is_dismissed: bool,
    },
    /// The step that was just entered is for a person's notes. Afterwards the run goes on at `then`, or ends.
    Detour {
        then: Option<Position>,
    },
    /// The worktree's set-up command.
    SettingUp {
        command: String,
    },
    SetUp {
        failure: Option<Message>,
    },
    Settled {
        #[serde(rename = "fate")]
        worktree_outcome: WorktreeOutcome,
    },
    Host(Box<HostEvent>),
    /// About the child at this place in the graph.
    Child {
        child: usize,
        event: Box<GraphEvent>,
    },
    /// The work is now that of this tree, on another commit.
    Rebased(Box<Rebase>),
    /// The worktree has those files.
    Filled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unseen {
    pub outside_git: Vec<String>,
    pub after_review: Vec<String>,
    /// Uncommitted source in a submodule or a nested repository.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_other_repositories: Vec<String>,
    /// Source that a stash took out of the work tree while the run went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stashed: Vec<String>,
    /// A merge, a rebase or the like that began while the run went, and has not ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

/// A run's own folder and branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorktreePlace {
    pub folder: PathBuf,
    pub branch: String,
    /// The commit that the branch began at.
    pub base: String,
}

/// What became of a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeOutcome {
    Applied,
    Kept,
    Discarded,
    /// Its work is a commit on its parent's branch.
    Landed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub run: String,
    pub workflow: String,
    pub request: String,
    /// The request in one line.
    pub title: String,
    pub wizard: Option<String>,
    pub mode: Mode,
    /// Replaces the configured main agent.
    pub agent: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub max_iterations: u32,
    pub tailoring: Tailoring,
    #[serde(default)]
    pub budget: Option<Budget>,
    #[serde(default)]
    pub worktree: Option<WorktreePlace>,
    /// Present if the run is to have blind tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tester: Option<blind::Tester>,
    /// Present if its children do the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graph: Option<Arc<Graph>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// Present if the request holds text from a forge, which anybody may have written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<IssueLink>,
    pub setup: Arc<Setup>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    FullAuto,
    Attended,
    FullAttended,
}

/// The effect that the run waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Task {
    /// `retry` follows a timeout.
    Work {
        retry: bool,
    },
    /// A `recheck` follows a resume, when a person may have mended the cause. It counts no failure.
    Gates {
        recheck: bool,
    },
    Review {
        retry: bool,
    },
    Ask {
        question: Question,
    },
    Baseline,
    FinalGates,
    /// The runs of its graph.
    Children,
    Nothing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "snake_case")]
pub enum Question {
    /// Whether to run the step. A plan that nobody has read yet is shown with it.
    Start,
    AnotherRound,
    RedBaseline,
    /// About what `tests_intact` found.
    Weakened,
    TimedOut {
        reviews: bool,
    },
    AgentFailed {
        reviews: bool,
        reason: Message,
    },
    Approval {
        item: String,
    },
    /// A worker cannot go on without an answer.
    Blocked {
        question: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "how", rename_all = "snake_case")]
pub enum TurnEnd {
    Replied,
    TimedOut,
    Failed {
        reason: Message,
    },
    /// Cancelled, or cut off with devdeck itself.
    Interrupted,
    /// By a quota or a rate limit.
    Limited,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub agent: String,
    /// The last one that the agent said it used.
    pub model: Option<String>,
}

/// What the work tree shows after a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Worked {
    pub after: Snapshot,
    /// What this turn changed.
    pub changes: Vec<Change>,
    /// What all turns so far changed; absent if this one changed nothing.
    pub total: Option<Vec<Change>>,
    /// The turn's start, with what a pull, commit, rebase or branch switch brought meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebased: Option<Box<Snapshot>>,
    /// What it did to files that no snapshot holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unheld: Vec<UnheldChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

impl Start {
    /// The name of the run's file in one of the output folders, relative to the project.
    pub fn output_file(&self, folder: &str, began_at: u64) -> String {
        let name = [
            sys::local_time(began_at, "%Y%m%d"),
            text::slug(&self.title),
            self.run.clone(),
        ];
        format!(
            "{}/{folder}/{}.md",
            Places::OUTPUT_FOLDER,
            name.join("-").replace("--", "-")
        )
    }
}

impl Task {
    /// For the log, which holds no text of the run's.
    pub fn name(&self) -> &'static str {
        match self {
            Task::Work { .. } => "work",
            Task::Gates { .. } => "gates",
            Task::Review { .. } => "review",
            Task::Ask { .. } => "ask",
            Task::Baseline => "baseline",
            Task::FinalGates => "final_gates",
            Task::Children => "children",
            Task::Nothing => "nothing",
        }
    }
}

impl Mode {
    pub const ALL: [Mode; 3] = [Mode::Attended, Mode::FullAuto, Mode::FullAttended];

    pub fn name(self) -> &'static str {
        match self {
            Mode::FullAuto => "full-auto",
            Mode::Attended => "attended",
            Mode::FullAttended => "full-attended",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IssueLink {
    /// `owner/name`.
    pub repo: String,
    pub number: u64,
}
