//! What a person asks for when they start or resume a run.

use crate::base::text;
use crate::config::Tailoring;
use crate::sys::files::MIB;
use crate::workflow::IssueLink;
use crate::workflow::engine::{BudgetChoice, Resumption};
use crate::workflow::graph::{Graph, Parent};
use crate::workflow::{Mode, Setup, Start};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Goes at a step before a run pauses, unless the user says otherwise. It ends cycles of fail routes.
pub const ITERATIONS: u32 = 50;
pub const REQUEST_LIMIT: usize = 16 * MIB;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub workflow: String,
    pub prompt: String,
    /// Without one, the prompt's first line serves.
    pub title: Option<String>,
    pub wizard: Option<String>,
    pub mode: Mode,
    pub agent: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub max_iterations: u32,
    pub tailoring: Tailoring,
    /// A plan that exists already, and takes the place of the planner's.
    pub plan: Option<String>,
    pub budget: BudgetChoice,
    pub has_worktree: bool,
    pub blind_tests: bool,
    /// If another run has the work tree, this one waits for it.
    pub queues: bool,
    /// Present if its children are to do the work.
    pub graph: Option<Graph>,
    pub child: Option<AsChild>,
    pub issue: Option<IssueLink>,
}

/// What a parent decides about the run that it starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AsChild {
    pub run: String,
    /// The commit that its worktree begins at.
    pub base: String,
    pub parent: Parent,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Resume {
    /// Without one, the latest.
    pub run: Option<String>,
    /// Takes the workflow and the commands as they are now.
    pub adopt: bool,
    pub changes: Resumption,
}

impl Request {
    pub fn new(workflow: String, prompt: String) -> Self {
        Self {
            workflow,
            prompt,
            title: None,
            wizard: None,
            mode: Mode::FullAuto,
            agent: None,
            variables: BTreeMap::new(),
            max_iterations: ITERATIONS,
            tailoring: Tailoring::default(),
            plan: None,
            budget: BudgetChoice::Unchanged,
            has_worktree: false,
            blind_tests: false,
            queues: false,
            graph: None,
            child: None,
            issue: None,
        }
    }

    /// With no budget, worktree or tester yet.
    pub fn into_start(self, run: String, setup: Setup) -> Start {
        Start {
            run,
            title: text::headline(self.title.as_ref().unwrap_or(&self.prompt), 100),
            workflow: self.workflow,
            request: self.prompt,
            wizard: self.wizard,
            mode: self.mode,
            agent: self.agent,
            variables: self.variables,
            max_iterations: self.max_iterations,
            tailoring: self.tailoring,
            budget: None,
            worktree: None,
            tester: None,
            graph: self.graph.map(Arc::new),
            parent: self.child.map(|child| child.parent),
            issue: self.issue,
            setup: Arc::new(setup),
        }
    }
}

pub fn new_id() -> String {
    format!("{:08x}", fastrand::u32(..))
}
