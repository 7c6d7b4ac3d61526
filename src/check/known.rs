//! What a check may build on, beside the tree.

use crate::evidence::Weakening;
use crate::workflow::{GateResult, GateStatus, Touched};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Default)]
pub struct Known {
    /// The work that is judged, and the tree before it.
    pub work: Touched,
    /// The part of it that `changed` asks about.
    pub latest_work: Touched,
    pub test_command: Option<String>,
    /// The results from before the work.
    pub baseline: Vec<GateResult>,
    /// Commands that were red then, and that a person lets fail.
    pub excused: BTreeSet<String>,
    /// Changes to the tests that a person has accepted.
    pub accepted: Vec<Weakening>,
    /// The gates that were judged just before this one, on the same tree.
    pub earlier: Vec<GateResult>,
    /// Commands that have passed on this very tree, and need not run again.
    pub proven: BTreeSet<String>,
    /// The digest of each document that has to be written anew.
    pub old_documents: BTreeMap<String, String>,
    /// Whether somebody can still be asked for a test that is missing.
    pub may_ask_for_test: bool,
}

impl Known {
    pub fn baseline_of(&self, command: &str) -> Option<&GateResult> {
        self.baseline.iter().find(|gate| gate.label == command)
    }

    /// What `command` gave among the earlier gates.
    pub fn status_of(&self, command: &str) -> Option<GateStatus> {
        let gate = self.earlier.iter().find(|gate| gate.label == command)?;
        Some(gate.status)
    }

    /// Those that nobody has accepted.
    pub fn unaccepted(&self, found: &[Weakening]) -> Vec<Weakening> {
        let is_accepted = |new: &Weakening| self.accepted.iter().any(|old| old.is_same(new));
        found
            .iter()
            .filter(|new| !is_accepted(new))
            .cloned()
            .collect()
    }
}
