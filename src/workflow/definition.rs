//! A checked workflow, in the form that a journal stores.

use super::Gate;
use crate::base::strings;
use crate::base::{Problem, Result, msg};
use crate::review::Severity;
use serde::{Deserialize, Serialize};

/// The role whose reply is the run's plan.
pub const PLANNER: &str = "planner";
/// The role whose reply is a verdict, wherever it is used.
pub const REVIEWER: &str = "reviewer";
/// The role of a step that has a prompt and names none.
pub const WORKER: &str = "worker";
/// In place of a role, for the turns of an agent that devdeck did not start.
pub const OUTSIDE: &str = "outside agent";

/// For each command of a gate, unless its step says otherwise.
pub const GATE_TIMEOUT_MS: u64 = 10 * 60_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub workflow: String,
    pub step: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub title: String,
    pub description: String,
    pub final_gates: Vec<Gate>,
    /// The first is the start.
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    pub name: String,
    pub prompt: String,
    /// Absent when the step only runs its gates and its review.
    pub work: Option<Assignment>,
    pub gates: Vec<Gate>,
    pub review: Option<Review>,
    pub confirm: bool,
    pub gate_timeout_ms: u64,
    pub max_attempts: u32,
    pub next: Option<Position>,
    pub fail_routes: Vec<FailRoute>,
}

/// Who takes a turn, and for how long at most.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub role: String,
    pub timeout_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub by: Assignment,
    pub max_rounds: u32,
    pub block_on: Severity,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailRoute {
    pub min_fails: u32,
    pub max_fails: Option<u32>,
    pub target: Position,
}

impl Workflow {
    pub fn find(&self, at: &Position) -> Result<&Step> {
        self.steps
            .iter()
            .find(|step| step.id == at.step)
            .ok_or_else(|| {
                Problem::new(msg!("error.no_step", workflow = at.workflow, id = at.step))
                    .among(&at.step, self.steps.iter().map(|step| &step.id))
            })
    }
}

impl Position {
    /// As a step of the workflow `from` would name it.
    pub fn name_from(&self, from: &str) -> String {
        if self.workflow == from {
            self.step.clone()
        } else {
            format!("{}:{}", self.workflow, self.step)
        }
    }
}

impl Step {
    /// Its name, in the user's language if it is a built-in one.
    pub fn title(&self) -> String {
        strings::data(&self.name)
    }

    pub fn plans(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.role == PLANNER)
    }

    pub fn is_workers(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.role == WORKER)
    }

    /// An agent works, a reviewer reads, and findings go back.
    pub fn is_loop(&self) -> bool {
        self.work.is_some() && self.review.is_some()
    }

    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.work
            .iter()
            .chain(self.review.iter().map(|review| &review.by))
    }

    pub fn route(&self, failures: u32) -> Option<&Position> {
        let takes = |route: &&FailRoute| {
            (route.min_fails..=route.max_fails.unwrap_or(u32::MAX)).contains(&failures)
        };
        self.fail_routes
            .iter()
            .find(takes)
            .map(|route| &route.target)
    }
}
