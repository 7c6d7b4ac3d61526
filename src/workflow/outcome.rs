//! Whether a run that reached its end has proven anything.

use super::{Ending, Gate, GateStatus, Outcome, Run, Status, Unseen, WORKER};
use crate::base::{msg, text};
use crate::evidence::source::is_source;
use crate::workflow::reason;
use std::collections::{BTreeMap, BTreeSet};

/// How often files may change under a review, or under the final gates, before the run gives up on it.
pub const DISTURBANCES: usize = 3;

/// Passed only if nothing at all stands against it.
pub fn judge(run: &Run) -> Ending {
    let mut reasons = Vec::new();
    for (_, visit) in run.stays() {
        if let Some(step) = run.steps.get(&visit.position) {
            reasons.extend_from_slice(&step.doubts);
            if !step.closing.undone.is_empty() {
                let why = msg!("reason.undone", things = text::listed(&step.closing.undone));
                reasons.push(reason::at_step(&visit.position.step, &why));
            }
            if !step.cut_files.is_empty() {
                let why = msg!("reason.diff_cut", files = text::listed(&step.cut_files));
                reasons.push(reason::at_step(&visit.position.step, &why));
            }
        }
        for finding in run.blocking(&visit.position) {
            let why = msg!(
                "reason.open_finding",
                severity = finding.severity,
                finding = finding.headline()
            );
            reasons.push(reason::at_step(&visit.position.step, &why));
        }
    }
    for gate in run.gates_that(GateStatus::Skipped) {
        reasons.push(msg!(
            "reason.gate_skipped",
            gate = gate.label,
            detail = gate.detail
        ));
    }
    if let Some(files) = run.evidence.shifts.get(DISTURBANCES - 1) {
        reasons.push(msg!("reason.kept_changing", files = text::listed(files)));
    }
    let Unseen {
        outside_git,
        after_review,
        in_other_repositories,
        stashed,
        unfinished,
    } = &run.evidence.unseen;
    for (key, files) in [
        ("reason.outside_git", outside_git),
        ("reason.after_review", after_review),
        ("reason.in_other_repositories", in_other_repositories),
        ("reason.stashed", stashed),
    ] {
        if !files.is_empty() {
            reasons.push(msg!(key, files = text::listed(files)));
        }
    }
    if let Some(what) = unfinished {
        reasons.push(msg!("reason.unfinished", what = what));
    }
    // Where there is such a gate, it puts these to a person.
    let has_intact = run
        .final_gates()
        .iter()
        .any(|gate| gate.as_str() == Gate::INTACT);
    if !has_intact
        && let Some(tests) = &run.evidence.tests
        && !tests.lost.is_empty()
    {
        reasons.push(msg!("reason.tests_lost", tests = text::listed(&tests.lost)));
    }
    let needs_change = run.gates_behind().any(|gate| gate.as_str() == "changed");
    if needs_change && run.touched.base.is_some() {
        if run.files.is_empty() {
            reasons.push(msg!("reason.nothing_left"));
        } else if has_lost_its_code(run) {
            reasons.push(msg!("reason.no_code_left"));
        }
    }
    let skipped_all = run
        .stays()
        .all(|(_, visit)| visit.left == Some(Status::Skipped));
    if reasons.is_empty() && skipped_all && !run.visits.is_empty() {
        reasons.push(msg!("reason.all_skipped"));
    }
    let mut seen = BTreeSet::new();
    reasons.retain(|reason| seen.insert(reason.clone()));
    let outcome = if reasons.is_empty() {
        Outcome::Passed
    } else {
        Outcome::Unverified
    };
    Ending { outcome, reasons }
}

/// None of the source that the worker wrote is left, whatever other files differ from the base.
fn has_lost_its_code(run: &Run) -> bool {
    let is_standing = |visit: Option<usize>| visit.is_some_and(|at| !run.visits[at].is_undone);
    let activities = run
        .activities
        .iter()
        .filter(|it| it.name == WORKER && is_standing(it.visit));
    // Each file's version before the worker's first change to it, and after its last.
    let mut versions = BTreeMap::new();
    for change in activities
        .filter_map(|it| it.turn())
        .flat_map(|turn| &turn.changes)
    {
        versions
            .entry(&change.path)
            .or_insert((&change.old, &change.new))
            .1 = &change.new;
    }
    let wrote_code = versions
        .iter()
        .any(|(path, (first, last))| is_source(path) && first != last);
    wrote_code && !run.files.iter().any(|change| is_source(&change.path))
}
