//! What a run has established about the tests, and on which trees.

use super::Run;
use super::parts::{Judgement, Stall, Visit};
use crate::base::{Message, msg, text};
use crate::evidence::new_code::{Facts, Mutation, Reach, Suspect};
use crate::evidence::results::Summary;
use crate::evidence::timings::Figure;
use crate::git::{Tree, logs};
use crate::review::{Verdict, Wrong};
use crate::workflow::{
    Check, Closing, Event, Gate, GateResult, GateStatus, Measure, Outcome, Position, Status, Step,
    TurnEnd, Unseen, blind, criteria,
};
use std::collections::BTreeSet;

/// Turns with the same tree and the same failure that stop a loop.
const STALL: u32 = 3;

impl Run {
    /// Called before the event has any other effect.
    pub(super) fn note_evidence(&mut self, event: &Event) {
        let evidence = &mut self.evidence;
        match event {
            Event::GateEnded { result } => {
                self.note_result(result);
                self.note_proof_gate(result);
            }
            Event::BaselineDeferred => evidence.is_baseline_deferred = true,
            // What the gates found may have rested on another command, setting or base.
            Event::Adopted { .. } | Event::Set { .. } | Event::Rewound { .. } => evidence
                .proofs
                .retain(|_, result| result.end.is_some() && result.tests.is_none()),
            Event::ToMend => evidence.must_mend = true,
            Event::FailuresAccepted => {
                if let Some(tests) = &mut evidence.tests {
                    tests.accepted.clone_from(&tests.still_failing);
                }
                evidence
                    .proofs
                    .retain(|_, result| result.status == GateStatus::Passed);
                evidence.is_outdated = true;
            }
            Event::Suspected { suspects } => evidence.suspects = Some(suspects.clone()),
            Event::GapsAccepted { gate } => {
                let measure = evidence
                    .measured
                    .get(gate)
                    .and_then(|result| result.measure.as_ref());
                evidence
                    .accepted_gaps
                    .extend(measure.map(|measure| (gate.clone(), measure.digest.clone())));
                evidence.is_outdated = true;
            }
            Event::BlindTestsWritten(written) => evidence.blind.written = Some(written.clone()),
            Event::BlindTestsSettled { are_kept, added } => {
                evidence.blind.are_kept = Some(*are_kept);
                self.touched.paths.extend(added.iter().cloned());
            }
            Event::CriteriaJudged { criteria } => {
                let suspects = evidence.suspects.as_deref().unwrap_or_default();
                evidence.criteria = criteria::without_idle_tests(criteria, suspects);
            }
            Event::Closed(closing) => evidence.named_tests.extend(closing.tests.clone()),
            Event::Planned { .. } => evidence.named_tests.clear(),
            Event::Unseen(unseen) => self.note_unseen(unseen),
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
            Event::SubmodulesSeen { edits } => {
                evidence.submodule_edits = Some(edits.clone());
                evidence.proofs.clear();
            }
            Event::Sealed { tree } => evidence.sealed = Some(tree.clone()),
            Event::Resumed { .. } | Event::HandedOver => {
                evidence.shifts.clear();
                evidence.sealed = None;
                evidence.stale.clear();
                evidence.stall = Stall::default();
            }
            Event::TurnEnded {
                end,
                worked: Some(worked),
            } => {
                // The tests may read a file that no tree holds.
                if worked
                    .unheld
                    .iter()
                    .any(|change| !logs::is_log(change.path.as_ref()))
                {
                    evidence.proofs.clear();
                }
                self.evidence.stall.has_worked |=
                    matches!(end, TurnEnd::Replied | TurnEnd::TimedOut)
                        && self.open_turn().is_some_and(|turn| !turn.reviews);
            }
            Event::Checked { tree } => {
                self.doubt_criteria();
                self.note_check(tree.as_ref());
            }
            Event::Reviewed {
                verdict: Some(verdict),
                spends_round,
            } => self.note_verdict(verdict, *spends_round),
            _ => {}
        }
    }

    /// What one of devdeck's own gates has found.
    fn note_proof_gate(&mut self, result: &GateResult) {
        let evidence = &mut self.evidence;
        let gate = result.gate.as_str();
        let has_failed = result.status == GateStatus::Failed;
        if Gate::MEASURING.contains(&gate) {
            evidence.asked_for_test |= has_failed && result.end.is_none();
            evidence.measured.insert(gate.to_owned(), result.clone());
        } else if gate == Gate::INTACT {
            evidence.weakened.clone_from(&result.weakened);
        } else if gate == Gate::REPRODUCES {
            evidence.asked_for_test |= has_failed;
        }
    }

    /// Sets the tests that were named for each criterion beside what `covered` has read.
    fn doubt_criteria(&mut self) {
        let coverage = self
            .measure(Gate::COVERED)
            .and_then(|it| it.coverage.as_ref());
        let (Some(plan), Some(contents)) =
            (&self.plan, coverage.and_then(|it| it.contents.as_ref()))
        else {
            return;
        };
        let facts = Facts {
            request: &self.start.request,
            contents,
            results: self.evidence.tests.as_ref(),
            names_tests: self
                .evidence
                .named_tests
                .values()
                .any(|tests| !tests.is_empty()),
        };
        self.evidence.criteria = criteria::with_doubts(&self.evidence.criteria, &plan.text, &facts);
    }

    fn note_verdict(&mut self, verdict: &Verdict, spends_round: bool) {
        for ruling in &verdict.blind_tests {
            // A ruling that is overturned was not fixed.
            if ruling.wrong == Wrong::Test {
                let title = blind::finding_title(&ruling.test);
                self.update(|step| step.findings.retain(|finding| finding.title != title));
            }
            self.evidence
                .blind
                .rulings
                .insert(ruling.test.clone(), ruling.clone());
        }
        if spends_round {
            let findings = verdict.findings.iter();
            self.note_failure(
                findings
                    .map(|finding| Message::literal(finding.headline()))
                    .collect(),
            );
        }
    }

    fn note_unseen(&mut self, unseen: &Unseen) {
        self.evidence.unseen.clone_from(unseen);
        for step in self.steps.values_mut() {
            step.lacks_verdict |= step.has_late_verdict && !unseen.stashed.is_empty();
        }
    }

    fn note_result(&mut self, result: &GateResult) {
        if self.variable("test_command").as_ref() == Some(&result.label) {
            let earlier =
                std::mem::replace(&mut self.evidence.tests, result.tests.as_deref().cloned());
            // A flake stays one, though it passes from then on.
            if let (Some(earlier), Some(tests)) = (earlier, &mut self.evidence.tests) {
                tests.flaky.extend(earlier.flaky);
                tests.flaky.sort();
                tests.flaky.dedup();
            }
        }
        for path in &result.wrote {
            self.touched.paths.remove(path);
            self.evidence.test_output.insert(path.clone());
        }
        let Some(tree) = result.tree.clone() else {
            return;
        };
        let key = (tree, result.label.clone());
        // A failure is never kept, since an agent may mend it outside the tree.
        if result.breaks_nothing() {
            self.evidence.proofs.insert(key, result.clone());
        } else {
            self.evidence.proofs.remove(&key);
        }
    }

    /// The tests that were failing before the run, still are, and keep it from passing.
    pub fn old_failures(&self) -> Vec<String> {
        self.evidence
            .tests
            .as_ref()
            .map(Summary::unaccepted)
            .unwrap_or_default()
    }

    /// Not where the run was to mend them, or has failed before it changed anything.
    pub fn may_let_old_failures_stand(&self) -> bool {
        let has_done_nothing = self.files.is_empty() && self.status(false) == Status::Failed;
        !self.old_failures().is_empty() && !self.evidence.must_mend && !has_done_nothing
    }

    /// Whether `gate` is one that measures, and has found something that a person could accept.
    pub fn has_gaps(&self, gate: &str) -> bool {
        let result = self.evidence.measured.get(gate);
        result.is_some_and(|result| result.status != GateStatus::Passed && result.measure.is_some())
    }

    pub(super) fn measure(&self, gate: &str) -> Option<&Measure> {
        self.evidence.measured.get(gate)?.measure.as_deref()
    }

    pub fn coverage(&self) -> Option<&Reach> {
        Some(&self.measure(Gate::COVERED)?.coverage.as_ref()?.reach)
    }

    pub fn mutation(&self) -> Option<&Mutation> {
        self.measure(Gate::MUTANTS)?.mutation.as_ref()
    }

    pub fn suspects(&self) -> impl Iterator<Item = &Suspect> {
        let tried = [Gate::COVERED, Gate::MUTANTS]
            .into_iter()
            .filter_map(|gate| self.measure(gate))
            .flat_map(|measure| &measure.suspects);
        let read = self.evidence.suspects.iter().flatten();
        let doubts = self.evidence.criteria.iter().flat_map(|it| &it.doubt);
        read.filter(|suspect| !suspect.is_asked_for(&self.start.request))
            .chain(tried)
            .chain(doubts.map(|doubt| &doubt.suspect))
    }

    pub fn benchmark(&self) -> Option<&[Figure]> {
        Some(self.measure(Gate::BENCHMARK)?.benchmark.as_slice())
            .filter(|figures| !figures.is_empty())
    }

    /// Each step whose agent had something to say at its end, in their order.
    pub fn closings(&self) -> Vec<(&Visit, &Closing)> {
        let mut seen = BTreeSet::new();
        let firsts = self
            .stays()
            .filter(|(_, visit)| seen.insert(&visit.position));
        let closings = firsts
            .filter_map(|(_, visit)| Some((visit, &self.steps.get(&visit.position)?.closing)));
        closings
            .filter(|(_, closing)| **closing != Closing::default())
            .collect()
    }

    /// False outside git, where that is not known.
    pub fn has_changed_nothing_in(&self, position: &Position) -> bool {
        let is_there =
            |visit: Option<usize>| visit.is_some_and(|at| self.visits[at].position == *position);
        let activities = self.activities.iter().filter(|it| is_there(it.visit));
        let mut turns = activities
            .filter_map(|it| it.turn())
            .filter(|turn| !turn.reviews);
        turns.all(|turn| turn.after.is_some() && turn.changes.is_empty() && turn.unheld.is_empty())
    }

    pub fn planned_criteria(&self) -> Vec<String> {
        let planned = self
            .plan
            .as_ref()
            .map(|plan| criteria::in_plan(&plan.text))
            .unwrap_or_default();
        // A task comes with criteria of its own.
        if planned.is_empty() && self.start.parent.is_some() {
            criteria::in_plan(&self.start.request)
        } else {
            planned
        }
    }

    pub fn undone(&self) -> Vec<&String> {
        self.closings()
            .into_iter()
            .flat_map(|(_, closing)| &closing.undone)
            .collect()
    }

    /// Whether the step that the run is in only reads, so that the baseline can go on beside it.
    pub fn may_defer_baseline(&self) -> bool {
        let only_plans = |step: &Step| {
            step.plans() && step.gates.is_empty() && step.review.is_none() && step.next.is_some()
        };
        let is_on = self.position().is_some_and(|at| !self.is_switched_off(at));
        !self.evidence.is_baseline_deferred && is_on && self.step().is_some_and(only_plans)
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
                && self.applies(gate)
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
