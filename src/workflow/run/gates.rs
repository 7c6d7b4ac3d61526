//! Which gates a run faces, and what they last found.

use super::Run;
use crate::base::text;
use crate::workflow::definition::GATE_TIMEOUT_MS;
use crate::workflow::{Check, Gate, GateResult, GateStatus, Status, Step, Task};
use std::collections::BTreeSet;

impl Run {
    pub fn resolve(&self, gate: &Gate) -> Check {
        gate.resolve(|name| self.variable(name))
    }

    /// The gate as written, with its variables filled in.
    pub fn label(&self, gate: &Gate) -> String {
        text::fill(gate.as_str(), |name| self.variable(name))
    }

    /// False for `lint` while nobody has set a lint command. Such a gate is left out altogether.
    pub fn applies(&self, gate: &Gate) -> bool {
        if !gate.is_lint() {
            return true;
        }
        let is_only_detected = self.start.setup.detected.contains(Gate::LINT)
            && !self.start.variables.contains_key("lint_command");
        if gate.as_str() == Gate::LINT && is_only_detected {
            return false;
        }
        matches!(self.resolve(gate), Check::Command(command) if Some(&command) != self.variable("test_command").as_ref())
    }

    pub fn gates_of<'a>(&self, step: &'a Step) -> Vec<&'a Gate> {
        let own = step.gates.iter().filter(|gate| self.applies(gate));
        own.chain(self.blind_gate(Some(step))).collect()
    }

    fn blind_gate<'a>(&self, step: Option<&Step>) -> Option<&'a Gate> {
        self.faces_blind_tests(step).then(Gate::blind_tests)
    }

    /// Those of the baseline, or of the step that the run is in, or else the final ones.
    pub fn gates_due(&self) -> Vec<&Gate> {
        if self.due == Task::Baseline {
            return self.baseline_gates();
        }
        self.step()
            .map_or_else(|| self.final_gates(), |step| self.gates_of(step))
    }

    /// Those of every workflow that the run has been in, and each about the tests that a later step may have broken.
    pub fn final_gates(&self) -> Vec<&Gate> {
        let entered = self
            .start
            .setup
            .workflows
            .iter()
            .filter(|(name, workflow)| {
                workflow.steps.is_empty() || self.steps.keys().any(|at| at.workflow == **name)
            });
        let mut seen = BTreeSet::new();
        let checks = self.gates_behind().filter(|gate| gate.is_judged_again());
        entered
            .flat_map(|(_, workflow)| &workflow.final_gates)
            .chain(checks)
            .chain(&self.children.gates)
            .chain(self.blind_gate(None))
            .filter(|gate| self.applies(gate) && seen.insert(*gate))
            .collect()
    }

    /// The gates of the steps that the run has finished.
    pub fn gates_behind(&self) -> impl Iterator<Item = &Gate> {
        let finished = self
            .visits
            .iter()
            .filter(|visit| matches!(visit.left, Some(Status::Passed | Status::Unverified)));
        finished
            .filter_map(|visit| self.start.setup.step(&visit.position))
            .flat_map(|step| &step.gates)
    }

    /// A final gate gets as long as the most patient step.
    pub fn gate_timeout_ms(&self) -> u64 {
        match self.step() {
            Some(step) => step.gate_timeout_ms,
            None => self
                .start
                .setup
                .steps()
                .map(|step| step.gate_timeout_ms)
                .max()
                .unwrap_or(GATE_TIMEOUT_MS),
        }
    }

    pub fn gates_that(&self, status: GateStatus) -> impl Iterator<Item = &GateResult> {
        self.gates
            .iter()
            .filter(move |result| result.status == status)
    }

    /// The latest results, which a stop on failed gates has cleared for its recheck.
    pub fn last_checks(&self) -> &[GateResult] {
        match self.progress() {
            Some(step) if self.gates.is_empty() => &step.failed_gates,
            _ => &self.gates,
        }
    }

    /// The last word on each gate.
    pub fn latest_results(&self) -> Vec<&GateResult> {
        let mut latest: Vec<&GateResult> = Vec::new();
        for judged in &self.evidence.judgements {
            let result = &judged.result;
            match latest
                .iter_mut()
                .find(|earlier| earlier.label == result.label)
            {
                Some(earlier) => *earlier = result,
                None => latest.push(result),
            }
        }
        latest
    }

    /// The name and text of each configured command that the run last saw fail.
    pub fn failing_commands(&self) -> Vec<(String, String)> {
        let failed = self
            .last_checks()
            .iter()
            .filter(|result| result.status == GateStatus::Failed);
        failed
            .filter_map(|result| {
                Some((result.gate.command_name()?.to_owned(), result.label.clone()))
            })
            .collect()
    }

    /// It reached its end, and a command for this gate could still prove it.
    pub fn lacks_command(&self) -> bool {
        self.is_complete()
            && self.gates_that(GateStatus::Skipped).any(|result| {
                result.gate.command_name().is_some()
                    && !matches!(self.resolve(&result.gate), Check::Command(_))
            })
    }

    /// Its tests loaded an installed copy of the code. The cure changes no file that git has.
    pub fn tested_other_code(&self) -> bool {
        self.gates_that(GateStatus::Skipped).any(|result| {
            ["tests.stray", "tests.stale_package"]
                .iter()
                .any(|key| result.detail.find(key).is_some())
        })
    }

    pub fn is_approved(&self, item: &str, is_fresh: bool) -> bool {
        self.tally.approves(item)
            && (!is_fresh
                || self
                    .visits
                    .last()
                    .is_some_and(|at| at.approvals.contains(item)))
    }

    /// The items that the step's gates, or the final ones, still want a person to approve.
    pub fn wanted_approvals(&self) -> Vec<String> {
        let wanted = |gate: &Gate| match self.resolve(gate) {
            Check::Approved { item, is_fresh } if !self.is_approved(&item, is_fresh) => Some(item),
            _ => None,
        };
        self.gates_due().into_iter().filter_map(wanted).collect()
    }

    /// The Markdown files that those gates name, which are what a person approves.
    pub fn documents(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let named = |gate| match self.resolve(gate) {
            Check::Document { path, .. }
            | Check::Files {
                path,
                is_pattern: false,
                ..
            } => Some(path),
            _ => None,
        };
        self.gates_due()
            .into_iter()
            .filter_map(named)
            .filter(|path| path.ends_with(".md") && seen.insert(path.clone()))
            .collect()
    }
}
