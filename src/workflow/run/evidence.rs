//! What a run has established about the tests, and on which trees.

use super::Run;
use crate::git::Tree;
use crate::proof::Weakening;
use crate::workflow::{Check, Event, Gate, GateResult, GateStatus, Outcome, Position, TurnEnd};
use crate::{t, text};
use std::collections::BTreeSet;

/// Turns with the same tree and the same failure that stop a loop.
const STALL: u32 = 3;

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// The `check:` gates before any agent worked.
    pub baseline: Option<Vec<GateResult>>,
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
    /// What differs from it now. No journal says so: see [`Run::void`].
    pub stale: Vec<String>,
    /// A person has accepted something since the gates last ran.
    pub is_outdated: bool,
    stall: Stall,
}

#[derive(Debug, Clone)]
pub struct Judgement {
    /// Absent for a final gate.
    pub at: Option<Position>,
    pub result: GateResult,
    pub tree: Option<Tree>,
}

#[derive(Debug, Clone, Default)]
struct Stall {
    state: Vec<String>,
    turns: u32,
    has_worked: bool,
}

impl Run {
    /// Called before the event has any other effect.
    pub(super) fn note_evidence(&mut self, event: &Event) {
        let evidence = &mut self.evidence;
        match event {
            Event::Baselined => evidence.baseline = Some(std::mem::take(&mut self.gates)),
            Event::Excused => {
                self.evidence.excused = self.red_baseline().map(|gate| gate.label.clone()).collect()
            }
            Event::Accepted => {
                evidence.accepted.append(&mut evidence.weakened);
                evidence.is_outdated = true;
            }
            Event::LeftOpen => evidence.left_open.clone_from(&evidence.weakened),
            Event::Shifted { files } => evidence.shifts.push(files.clone()),
            Event::Sealed { tree } => evidence.sealed = Some(tree.clone()),
            Event::Resumed { .. } | Event::HandedOver => {
                (
                    evidence.shifts,
                    evidence.sealed,
                    evidence.stale,
                    evidence.stall,
                ) = Default::default()
            }
            Event::GateEnded { result } if result.gate.as_str() == Gate::INTACT => {
                evidence.weakened.clone_from(&result.weakened)
            }
            Event::GateEnded { result } if result.gate.as_str() == Gate::REPRODUCES => {
                evidence.asked_for_test |= result.status == GateStatus::Failed
            }
            Event::TurnEnded {
                end: TurnEnd::Replied | TurnEnd::TimedOut,
                worked: Some(_),
            } => {
                self.evidence.stall.has_worked |= self.open_turn().is_some_and(|turn| !turn.reviews)
            }
            Event::Checked { tree } => self.note_check(tree.as_ref()),
            Event::Reviewed {
                verdict: Some(verdict),
                spends_round: true,
            } => self.note_failure(
                verdict
                    .findings
                    .iter()
                    .map(|finding| finding.headline())
                    .collect(),
            ),
            _ => {}
        }
    }

    fn note_check(&mut self, tree: Option<&Tree>) {
        let at = self.position().cloned();
        let brief = |result: &GateResult| Judgement {
            at: at.clone(),
            result: GateResult {
                output: String::new(),
                ..result.clone()
            },
            tree: tree.cloned(),
        };
        self.evidence.judgements.retain(|old| old.at != at);
        self.evidence
            .judgements
            .extend(self.gates.iter().map(brief));
        (self.evidence.checked, self.evidence.is_outdated) = (tree.cloned(), false);
        self.note_failure(
            self.gates_that(GateStatus::Failed)
                .map(|gate| gate.label.clone() + &gate.detail)
                .collect(),
        );
    }

    /// The tree goes by the run's own changes, since a test command may write something new each time.
    fn note_failure(&mut self, mut state: Vec<String>) {
        if state.is_empty() || !std::mem::take(&mut self.evidence.stall.has_worked) {
            return;
        }
        state.extend(
            self.files
                .iter()
                .map(|change| format!("{} {:?}", change.path, change.new)),
        );
        let stall = &mut self.evidence.stall;
        stall.turns = if stall.state == state {
            stall.turns + 1
        } else {
            1
        };
        stall.state = state;
    }

    pub fn is_stalled(&self) -> bool {
        self.evidence.stall.turns >= STALL
    }

    /// One gate for each configured command that the run may come to, if an agent is to work at all.
    pub fn baseline_gates(&self) -> Vec<&Gate> {
        let (setup, mut seen) = (&self.start.setup, BTreeSet::new());
        let finals = setup
            .workflows
            .values()
            .flat_map(|workflow| &workflow.final_gates);
        let gates = setup.steps().flat_map(|step| &step.gates).chain(finals);
        let has_work = setup.steps().any(|step| step.work.is_some());
        let gates = gates.filter(|gate| has_work && gate.command_name().is_some());
        gates
            .filter(|gate| matches!(self.resolve(gate), Check::Command(command) if seen.insert(command.clone())))
            .collect()
    }

    pub fn baseline_of(&self, command: &str) -> Option<&GateResult> {
        self.evidence
            .baseline
            .iter()
            .flatten()
            .find(|gate| gate.label == command)
    }

    pub fn red_baseline(&self) -> impl Iterator<Item = &GateResult> {
        self.evidence
            .baseline
            .iter()
            .flatten()
            .filter(|gate| gate.status == GateStatus::Failed)
    }

    /// Files have changed since the run ended. The latest run speaks for the work tree, and so passes no longer.
    pub fn void(&mut self, files: Vec<String>, is_latest: bool) {
        let Some(ending) = self.ending.as_mut().filter(|_| !files.is_empty()) else {
            return;
        };
        let key = match self.fate {
            Some(_) => "reason.stale_settled",
            None if is_latest => "reason.stale",
            None => "reason.stale_earlier",
        };
        ending.reasons.push(t!(key, files = text::listed(&files)));
        ending.outcome = if is_latest {
            Outcome::Unverified
        } else {
            ending.outcome
        };
        self.evidence.stale = files;
    }
}
