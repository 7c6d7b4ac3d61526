//! What a check gives.

use crate::base::{Message, Problem, msg};
use crate::evidence::Weakening;
use crate::evidence::results::Summary;
use crate::git::Tree;
use crate::workflow::{CommandEnd, Gate, GateResult, GateStatus, Measure};

#[derive(Debug, Clone)]
pub struct CheckResult {
    pub status: GateStatus,
    /// One line on why.
    pub detail: Message,
    /// What an agent needs to mend it.
    pub output: String,
    /// Absent if no command was to run.
    pub end: Option<CommandEnd>,
    pub weakened: Vec<Weakening>,
    /// Absent if it rests on an exit code.
    pub tests: Option<Box<Summary>>,
    /// The one that stood still under its command.
    pub tree: Option<Tree>,
    pub measure: Option<Box<Measure>>,
    /// The untracked files, none of them source, that its command wrote.
    pub wrote: Vec<String>,
}

/// Why a check gave no result.
pub enum Interruption {
    Cancelled,
    /// devdeck itself could not do its part.
    Broke(Problem),
}

impl From<Problem> for Interruption {
    fn from(problem: Problem) -> Self {
        Self::Broke(problem)
    }
}

impl CheckResult {
    pub fn new(status: GateStatus, detail: Message) -> Self {
        Self {
            status,
            detail,
            output: String::new(),
            end: None,
            weakened: Vec::new(),
            tests: None,
            tree: None,
            measure: None,
            wrote: Vec::new(),
        }
    }

    pub fn passed() -> Self {
        Self::new(GateStatus::Passed, Message::default())
    }

    pub fn passed_because(why: Message) -> Self {
        Self::new(GateStatus::Passed, why)
    }

    pub fn failed(why: Message) -> Self {
        Self::new(GateStatus::Failed, why)
    }

    /// It could not be judged.
    pub fn unknown(why: Message) -> Self {
        Self::new(GateStatus::Skipped, why)
    }

    pub fn not_started(problem: Problem) -> Self {
        Self {
            end: Some(CommandEnd::NotStarted),
            ..Self::failed(problem.message)
        }
    }

    /// For a check that need not run again on the same tree.
    pub fn repeating(earlier: &GateResult) -> Self {
        let detail = match earlier.status {
            GateStatus::Passed if earlier.end.is_some() => msg!("gate.already_passed"),
            _ => earlier.detail.clone(),
        };
        Self {
            tests: earlier.tests.clone(),
            tree: earlier.tree.clone(),
            end: earlier.end,
            measure: earlier.measure.clone(),
            ..Self::new(earlier.status, detail)
        }
    }

    pub fn has_passed(&self) -> bool {
        self.status == GateStatus::Passed
    }

    /// As the journal stores it.
    pub fn of_gate(self, gate: Gate, label: String) -> GateResult {
        let Self {
            status,
            detail,
            output,
            end,
            weakened,
            tests,
            tree,
            measure,
            wrote,
        } = self;
        GateResult {
            gate,
            label,
            status,
            detail,
            output,
            end,
            weakened,
            tests,
            tree,
            measure,
            wrote,
            lost: Vec::new(),
        }
    }
}
