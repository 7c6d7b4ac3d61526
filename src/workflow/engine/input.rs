//! What the engine is told: the results of effects, and a person's decisions.

use crate::base::reply::Rejection;
use crate::base::usage::{Budget, Usage};
use crate::base::{self, Message};
use crate::evidence::new_code::Suspect;
use crate::git::{Change, Snapshot, Tree};
use crate::review::Verdict;
use crate::workflow::blind::Written;
use crate::workflow::criteria::Criterion;
use crate::workflow::event::{Author, Mode, Unseen, Worked, WorktreeOutcome};
use crate::workflow::graph::{GraphEvent, Rebase};
use crate::workflow::{Closing, DevflowState, GateResult, HostEvent, Position, Setup};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Debug, Clone)]
pub enum Input {
    TurnStarted {
        before: Option<Snapshot>,
    },
    Used(Usage),
    Credited(Author),
    TurnEnded {
        result: TurnResult,
        worked: Option<Box<Worked>>,
    },
    GateStarted {
        label: String,
        is_command: bool,
    },
    GateEnded(GateResult),
    Checked {
        tree: Option<Tree>,
    },
    Measured(Vec<Change>),
    /// Files changed while the final gates ran.
    Shifted(Vec<String>),
    Sealed(Tree),
    SubmodulesSeen(BTreeMap<String, String>),
    DeferBaseline,
    Suspected(Vec<Suspect>),
    CriteriaJudged(Vec<Criterion>),
    DiffCut(Vec<String>),
    SettleBlindTests {
        are_kept: bool,
        added: Vec<String>,
    },
    Unseen(Unseen),
    /// A person replaces a command that is red in the baseline, by its name.
    Narrow(String, String),
    OverBudget,
    /// With what is left of the run's changes.
    Rewind {
        visit: usize,
        files: Vec<Change>,
    },
    UndoRewind,
    SettingUp(String),
    /// With why it failed.
    SetUp(Option<Message>),
    Settle(WorktreeOutcome),
    Dismiss(String, bool),
    PlanEdited(String),
    /// A person's words, which every later turn hears.
    Instruct(String),
    /// With the place of what they said.
    Reword(usize, String),
    Chose(Choice),
    Approve(String),
    /// The digest of each document that is being approved.
    Read(BTreeMap<String, String>),
    Revoke,
    /// There is a question, and no person to answer it.
    NobodyToAsk,
    Resume(Resumption),
    /// An outside agent does the work from here on, also of a last step that had passed.
    HandOver,
    /// A command, or an edit of DevFlow's state, puts the run here.
    Place(DevflowState),
    /// What was edited while an outside agent drove, and the setup that results.
    Edited {
        changes: Vec<Message>,
        setup: Option<Arc<Setup>>,
    },
    /// The digest of each document as the step found it.
    Found(BTreeMap<String, String>),
    /// Another run takes this one's place, for the reason given.
    Replace(Message),
    Cancel,
    Host(HostEvent),
    Child(usize, GraphEvent),
    /// The race's result, with the files that it gives the parent.
    Choose(usize, GraphEvent, Rebase),
    /// None is going, and none can be.
    ChildrenEnded,
    Filled,
    /// devdeck itself could not do its part.
    Broke(Message),
}

#[derive(Debug, Clone)]
pub enum TurnResult {
    /// By an outside agent, which says nothing.
    Done,
    Closed(Closing),
    Plan {
        text: String,
        file: String,
    },
    Verdict(Result<Verdict, Rejection>),
    BlindTests(Written),
    TimedOut,
    Failed(Message),
    Interrupted,
    /// A review during which these files changed.
    Void(Vec<String>),
    /// With how long the agent said to wait.
    Limited {
        reason: Message,
        wait_ms: Option<u64>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    /// Run the step, retry the turn, take another round or approve: whatever was asked.
    Go,
    GoWith(String),
    /// Go on to the review after a timeout, or past it with its findings open. Accept a red baseline or changed tests.
    MoveOn,
    Skip,
    Cancel,
}

/// What a person changes when they resume a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Resumption {
    pub mode: Option<Mode>,
    pub max_iterations: Option<u32>,
    pub agent: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub adopt: Option<Arc<Setup>>,
    pub budget: BudgetChoice,
    /// What `tests_intact` found.
    pub accepts: bool,
    /// The tests that were still failing are known failures now.
    pub has_accepted_failures: bool,
    /// For whoever performs the run: the engine only hears that they were kept.
    pub keeps_blind_tests: bool,
    /// To a blocked worker's question, or else an instruction for the step.
    pub answer: Option<String>,
    /// A person's notes, and the step that is to deal with them first.
    pub notes: Option<(Position, String)>,
    /// From a parent, whose branch has moved.
    pub rebase: Option<Rebase>,
    /// The entrant that is to be a race's result, by its place.
    pub pick: Option<usize>,
}

/// What a person says about the budget that a run would otherwise have.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub enum BudgetChoice {
    #[default]
    Unchanged,
    Lifted,
    Set(Budget),
}

impl BudgetChoice {
    pub fn parse(text: &str) -> base::Result<Self> {
        Ok(Budget::parse(text)?.map_or(Self::Lifted, Self::Set))
    }

    pub fn applied_to(self, budget: Option<Budget>) -> Option<Budget> {
        match self {
            Self::Unchanged => budget,
            Self::Lifted => None,
            Self::Set(budget) => Some(budget),
        }
    }
}

/// A plan that was written before the run.
pub struct GivenPlan {
    pub text: String,
    /// Relative to the project.
    pub file: String,
}
