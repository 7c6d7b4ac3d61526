//! What a check may build on, beside the tree.

use super::result::CheckResult;
use crate::base::{Message, msg};
use crate::evidence::Weakening;
use crate::workflow::blind::BlindTests;
use crate::workflow::{GateResult, GateStatus, Touched};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Default)]
pub struct Known {
    /// The work that is judged, and the tree before it.
    pub work: Touched,
    /// The part of it that `changed` asks about.
    pub latest_work: Touched,
    /// The files that it wrote and that no snapshot holds.
    pub written_outside: Vec<String>,
    pub test_command: Option<String>,
    /// The results from before the work.
    pub baseline: Vec<GateResult>,
    /// Commands that were red then, and that a person lets fail.
    pub excused: BTreeSet<String>,
    /// Changes to the tests that a person has accepted.
    pub accepted: Vec<Weakening>,
    /// The gates that were judged just before this one, on the same tree.
    pub earlier: Vec<GateResult>,
    /// What the gate has given on this very tree, so that it need not run again.
    pub proven: Option<GateResult>,
    /// No agent has worked yet.
    pub is_baseline: bool,
    /// The gate's command only checks, so it can be run again if files change under it.
    pub is_repeatable: bool,
    /// The gate's command is a linter, whose old warnings do not count.
    pub is_lint: bool,
    /// The pattern of the JUnit files that the test command writes.
    pub junit: Option<String>,
    /// Tests that a person lets fail in this project.
    pub accepted_failures: BTreeSet<String>,
    /// The work has to fix something, so a change to tests alone will not do.
    pub wants_fix: bool,
    /// Some test ought to fail without the work, and no gate of its own asks for one.
    pub wants_new_behaviour: bool,
    /// `covered` is among the gates.
    pub is_probed: bool,
    /// `covered` and `mutants` ask for every statement and every mutant.
    pub is_strict: bool,
    /// Each gate whose finding a person has accepted, with the digest of the code.
    pub accepted_gaps: BTreeSet<(String, String)>,
    pub blind: BlindTests,
    /// A person has said that the work is to mend what was failing.
    pub must_mend: bool,
    /// The digest of each document that has to be written anew.
    pub old_documents: BTreeMap<String, String>,
    /// Whether somebody can still be asked for a test that is missing.
    pub may_ask_for_test: bool,
}

impl Known {
    pub fn baseline_of(&self, command: &str) -> Option<&GateResult> {
        self.baseline.iter().find(|gate| gate.label == command)
    }

    /// What the test command gave among the earlier gates.
    pub fn tested(&self) -> Option<&GateResult> {
        let command = self.test_command.as_ref()?;
        self.earlier.iter().find(|gate| gate.label == *command)
    }

    /// A gate that builds on the tests has nothing to go by then.
    pub fn has_failed_earlier(&self) -> bool {
        self.earlier
            .iter()
            .any(|gate| gate.status == GateStatus::Failed)
            || self.tested().is_some_and(|tested| !tested.breaks_nothing())
    }

    pub fn tested_before(&self) -> Option<&GateResult> {
        self.baseline_of(self.test_command.as_ref()?)
    }

    /// What a gate found leaves the work unverified, unless a person has accepted it for this code.
    pub(super) fn unless_accepted(&self, gate: &str, digest: &str, why: Message) -> CheckResult {
        if self
            .accepted_gaps
            .contains(&(gate.to_owned(), digest.to_owned()))
        {
            CheckResult::passed_because(msg!("new_code.accepted", why = why))
        } else {
            CheckResult::unknown(why)
        }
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
