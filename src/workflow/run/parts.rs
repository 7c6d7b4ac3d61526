//! What a run's state is made of: stays in steps, their progress, turns, gates and evidence.

use crate::base::usage::Usage;
use crate::base::{Message, t};
use crate::evidence::Weakening;
use crate::evidence::new_code::Suspect;
use crate::evidence::results::Summary;
use crate::git::unheld::UnheldChange;
use crate::git::{Change, Snapshot, Tree};
use crate::review::Finding;
use crate::undo::turn::{Cut, Measured};
use crate::workflow::blind::BlindTests;
use crate::workflow::criteria::{Criterion, Named};
use crate::workflow::definition::OUTSIDE;
use crate::workflow::graph::Rebase;
use crate::workflow::{Author, Closing, GateResult, Position, Status, TurnEnd, Unseen};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone)]
pub struct Wait {
    pub until: u64,
    /// With those just before it.
    pub count: u32,
}

/// The files that agents changed, and the tree before the first of their turns.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Touched {
    pub base: Option<Tree>,
    pub paths: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub text: String,
    /// Relative to the project.
    pub file: String,
    pub read: bool,
    /// How many visits there had been when it was written.
    pub(super) visits: usize,
}

/// One stay in a step. A fail route can lead to the same step again.
#[derive(Debug, Clone)]
pub struct Visit {
    pub position: Position,
    pub name: String,
    /// Absent until the run moves on.
    pub left: Option<Status>,
    /// The run has been in this step before.
    pub is_return: bool,
    /// On a return, the digest of each document that the step must write anew.
    pub found: Option<BTreeMap<String, String>>,
    /// Those given during this stay.
    pub approvals: BTreeSet<String>,
    /// The digest of each of the step's documents when the latest was given.
    pub approved: BTreeMap<String, String>,
    /// A rewind took it back.
    pub is_undone: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub attempts: u32,
    pub rounds: u32,
    pub findings: Vec<Finding>,
    /// Those of earlier rounds that a later round no longer found.
    pub fixed: Vec<Finding>,
    pub doubts: Vec<Message>,
    /// Its latest review gave none.
    pub lacks_verdict: bool,
    /// Its verdict came only at a later asking, when the user may have put the work aside.
    pub has_late_verdict: bool,
    pub failed_gates: Vec<GateResult>,
    /// The files that were cut from the diff for the latest review.
    pub cut_files: Vec<String>,
    /// How the step's own agent ended its latest turn.
    pub closing: Closing,
    /// Forgotten when the step is finished, but not when a fail route leads away from it.
    pub pass: Pass,
}

#[derive(Debug, Clone, Default)]
pub struct Pass {
    pub unrouted_failures: u32,
    pub rounds: u32,
    pub touched: Touched,
    /// What the user has said meanwhile, by its places in `Run::said`.
    pub said: Vec<usize>,
    /// How the latest turn of the step's own agent ended.
    pub last_work: Option<TurnEnd>,
    /// For each void review, the files that changed while it was read.
    pub voided: Vec<Vec<String>>,
    pub detour: Option<Detour>,
}

/// The run only came back to this step for a person's notes.
#[derive(Debug, Clone)]
pub struct Detour {
    /// Where it goes on afterwards. Without a step, it ends.
    pub then: Option<Position>,
}

/// An agent's turn or a gate. Its place in `Run::activities` names its transcript.
#[derive(Debug, Clone)]
pub struct Activity {
    /// Absent for a final gate.
    pub visit: Option<usize>,
    /// The role, or the gate's label.
    pub name: String,
    pub kind: ActivityKind,
    pub status: Status,
    pub detail: Message,
    pub started_at: u64,
    pub ended_at: Option<u64>,
    /// For an answer, or for its turn.
    pub(super) waited_ms: u64,
}

#[derive(Debug, Clone)]
pub enum ActivityKind {
    Turn(Box<Turn>),
    Gate { is_command: bool, is_baseline: bool },
}

#[derive(Debug, Clone)]
pub struct Turn {
    pub reviews: bool,
    pub round: u32,
    pub timeout_ms: u64,
    pub before: Option<Snapshot>,
    pub after: Option<Snapshot>,
    pub changes: Vec<Change>,
    pub unheld: Vec<UnheldChange>,
    pub cut: Option<Cut>,
    pub usage: Usage,
    pub author: Option<Author>,
}

impl Turn {
    /// `None` until it has ended, and outside git.
    pub fn measured(&self) -> Option<Measured> {
        Some(Measured {
            before: self.before.clone()?,
            after: self.after.clone()?,
            unheld: self.unheld.clone(),
            cut: self.cut.clone(),
        })
    }
}

impl Activity {
    /// How long it has worked, until its end or else until `now`.
    pub fn duration(&self, now: u64) -> u64 {
        let whole = self.ended_at.unwrap_or(now).saturating_sub(self.started_at);
        whole.saturating_sub(self.waited_ms)
    }

    pub fn title(&self) -> String {
        match self.kind {
            _ if self.is_outside() => t!("flow.outside"),
            ActivityKind::Gate {
                is_baseline: true, ..
            } => t!("baseline.title", command = self.name),
            _ => self.name.clone(),
        }
    }

    pub fn is_outside(&self) -> bool {
        self.name == OUTSIDE && self.turn().is_some()
    }

    pub fn turn(&self) -> Option<&Turn> {
        match &self.kind {
            ActivityKind::Turn(turn) => Some(turn),
            ActivityKind::Gate { .. } => None,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// The `check:` gates before any agent worked.
    pub baseline: Option<Vec<GateResult>>,
    /// It was put off until the planner is done.
    pub is_baseline_deferred: bool,
    /// A person has said that the run is to mend what was red then.
    pub must_mend: bool,
    /// The test command's latest results by name, which at first are the baseline's.
    pub tests: Option<Summary>,
    /// What a command gave on a tree, where that need not be found out again.
    pub proofs: BTreeMap<(Tree, String), GateResult>,
    pub unseen: Unseen,
    /// The untracked files that gates' commands write. They are nobody's work, whoever runs the command.
    pub test_output: BTreeSet<String>,
    /// The latest result of each of [`Gate::MEASURING`](crate::workflow::Gate::MEASURING).
    pub measured: BTreeMap<String, GateResult>,
    /// Each of those gates whose finding a person has accepted, with the digest of the code.
    pub accepted_gaps: BTreeSet<(String, String)>,
    /// Absent until the code has been read for them.
    pub suspects: Option<Vec<Suspect>>,
    /// Empty if the plan lists none.
    pub criteria: Vec<Criterion>,
    /// The tests that workers have named for them. The later word counts.
    pub named_tests: Named,
    pub blind: BlindTests,
    /// Commands that were red then, and that a person lets fail.
    pub excused: BTreeSet<String>,
    /// What `tests_intact` last found, and what a person has accepted.
    pub weakened: Vec<Weakening>,
    pub accepted: Vec<Weakening>,
    /// What a person has neither accepted nor sent back, and is not asked about again.
    pub left_open: Vec<Weakening>,
    pub asked_for_test: bool,
    /// The latest result of each gate of each step.
    pub judgements: Vec<Judgement>,
    /// The tree that gates were last judged on.
    pub checked: Option<Tree>,
    /// For each go at the final gates, the files that changed meanwhile.
    pub shifts: Vec<Vec<String>>,
    /// The tree that the outcome is about.
    pub sealed: Option<Tree>,
    /// What was uncommitted in submodules when the gates last ran. `None` without submodules.
    pub submodule_edits: Option<BTreeMap<String, String>>,
    /// What differs from these now. No journal says so: see `Run::void`.
    pub stale: Vec<String>,
    /// A person has accepted something since the gates last ran.
    pub is_outdated: bool,
    pub(super) stall: Stall,
}

#[derive(Debug, Clone)]
pub struct Judgement {
    /// Absent for a final gate.
    pub at: Option<Position>,
    pub result: GateResult,
    pub tree: Option<Tree>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Stall {
    pub state: Vec<Message>,
    pub turns: u32,
    pub has_worked: bool,
}

#[derive(Debug, Clone)]
pub struct Rebased {
    pub to: Rebase,
    /// How many activities there had been.
    pub after: usize,
    pub is_filled: bool,
}
