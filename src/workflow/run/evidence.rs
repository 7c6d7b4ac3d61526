//! What a run has established about the tests, and on which trees.

use super::Run;
use super::parts::{Judgement, Stall};
use crate::base::{Message, msg, text};
use crate::git::Tree;
use crate::workflow::{Check, Event, Gate, GateResult, GateStatus, Outcome, TurnEnd};
use std::collections::BTreeSet;

/// Turns with the same tree and the same failure that stop a loop.
const STALL: u32 = 3;

impl Run {
    /// Called before the event has any other effect.
    pub(super) fn note_evidence(&mut self, event: &Event) {
        let evidence = &mut self.evidence;
        match event {
            Event::Baselined => evidence.baseline = Some(std::mem::take(&mut self.gates)),
            Event::Excused => {
                self.evidence.excused =
                    self.red_baseline().map(|gate| gate.label.clone()).collect();
            }
            Event::Accepted => {
                evidence.accepted.append(&mut evidence.weakened);
                evidence.is_outdated = true;
            }
            Event::LeftOpen => evidence.left_open.clone_from(&evidence.weakened),
            Event::Shifted { files } => evidence.shifts.push(files.clone()),
            Event::Sealed { tree } => evidence.sealed = Some(tree.clone()),
            Event::Resumed { .. } | Event::HandedOver => {
                evidence.shifts.clear();
                evidence.sealed = None;
                evidence.stale.clear();
                evidence.stall = Stall::default();
            }
            Event::GateEnded { result } if result.gate.as_str() == Gate::INTACT => {
                evidence.weakened.clone_from(&result.weakened);
            }
            Event::GateEnded { result } if result.gate.as_str() == Gate::REPRODUCES => {
                evidence.asked_for_test |= result.status == GateStatus::Failed;
            }
            Event::TurnEnded {
                end: TurnEnd::Replied | TurnEnd::TimedOut,
                worked: Some(_),
            } => {
                self.evidence.stall.has_worked |=
                    self.open_turn().is_some_and(|turn| !turn.reviews);
            }
            Event::Checked { tree } => self.note_check(tree.as_ref()),
            Event::Reviewed {
                verdict: Some(verdict),
                spends_round: true,
            } => self.note_failure(
                verdict
                    .findings
                    .iter()
                    .map(|finding| Message::literal(finding.headline()))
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
        self.evidence.checked = tree.cloned();
        self.evidence.is_outdated = false;
        self.note_failure(
            self.gates_that(GateStatus::Failed)
                .flat_map(|gate| [Message::literal(&gate.label), gate.detail.clone()])
                .collect(),
        );
    }

    /// The tree goes by the run's own changes, since a test command may write something new each time.
    fn note_failure(&mut self, mut state: Vec<Message>) {
        if state.is_empty() || !self.evidence.stall.has_worked {
            return;
        }
        self.evidence.stall.has_worked = false;
        state.extend(
            self.files
                .iter()
                .map(|change| Message::literal(format!("{} {:?}", change.path, change.new))),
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
        let setup = &self.start.setup;
        if setup.steps().all(|step| step.work.is_none()) {
            return Vec::new();
        }
        let finals = setup
            .workflows
            .values()
            .flat_map(|workflow| &workflow.final_gates);
        let mut commands = BTreeSet::new();
        let mut gates = Vec::new();
        for gate in setup.steps().flat_map(|step| &step.gates).chain(finals) {
            if gate.command_name().is_some()
                && let Check::Command(command) = self.resolve(gate)
                && commands.insert(command)
            {
                gates.push(gate);
            }
        }
        gates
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
        if files.is_empty() {
            return;
        }
        let Some(ending) = &mut self.ending else {
            return;
        };
        let key = match self.worktree_outcome {
            Some(_) => "reason.stale_settled",
            None if is_latest => "reason.stale",
            None => "reason.stale_earlier",
        };
        ending.reasons.push(msg!(key, files = text::listed(&files)));
        if is_latest {
            ending.outcome = Outcome::Unverified;
        }
        self.evidence.stale = files;
    }
}
