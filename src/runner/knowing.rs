//! What a run can tell a check about a gate beforehand.

use crate::base::{Message, Problem, Result, msg};
use crate::check::Known;
use crate::config::program;
use crate::git::Tree;
use crate::workflow::{Check, Gate, GateStatus, Run, Task, summary};

pub fn label(run: &Run, gate: &Gate, check: &Check) -> String {
    match check {
        Check::Command(command) => command.clone(),
        _ => run.label(gate),
    }
}

/// Decides the gates that depend on the run, and not on its files.
pub fn settle(run: &Run, check: Check) -> Result<Check> {
    let failed = |why| Ok(Check::Settled(GateStatus::Failed, why));
    match check {
        Check::Command(_) | Check::Benchmark(_) if !program::allows_shell() && run.outside => {
            failed(msg!("gate.no_shell"))
        }
        // An agent of devdeck's could do nothing about it.
        Check::Command(_) | Check::Benchmark(_) if !program::allows_shell() => {
            Err(Problem::new(msg!("gate.no_shell")))
        }
        // Sending it back would only punish it for saying so.
        Check::Changed if has_given_up(run) => {
            Ok(Check::Settled(GateStatus::Skipped, msg!("gate.unchanged")))
        }
        Check::Changed if has_only_talked(run) => failed(msg!("gate.only_words")),
        Check::Approved { item, is_fresh } if run.is_approved(&item, is_fresh) => {
            Ok(Check::Settled(GateStatus::Passed, Message::default()))
        }
        // `done` cannot wait, so there it is a failure like any other.
        Check::Approved { item, .. } if run.outside => {
            let key = if run.tally.approves(&item) {
                "gate.approved_before"
            } else {
                "gate.not_approved"
            };
            failed(msg!(key, item = item, program = program::name()))
        }
        check => Ok(check),
    }
}

pub fn known(run: &Run, gate: &Gate, label: &str, tree: Option<&Tree>) -> Known {
    let evidence = &run.evidence;
    let is_due = |name| run.gates_due().iter().any(|gate| gate.as_str() == name);
    let mut known = Known {
        work: run.touched.clone(),
        latest_work: match run.progress() {
            Some(step) if step.pass.detour.is_none() => step.pass.touched.clone(),
            _ => run.touched.clone(),
        },
        written_outside: summary::unheld(run)
            .into_iter()
            .map(|change| change.path)
            .collect(),
        excused: evidence.excused.clone(),
        accepted: evidence.accepted.clone(),
        earlier: run.gates.clone(),
        old_documents: run
            .visits
            .last()
            .and_then(|visit| visit.found.clone())
            .unwrap_or_default(),
        may_ask_for_test: may_ask_for_test(run),
        is_baseline: run.due == Task::Baseline,
        is_lint: gate.is_lint(),
        junit: run
            .start
            .setup
            .proof
            .junit
            .clone()
            .filter(|pattern| !pattern.trim().is_empty()),
        must_mend: evidence.must_mend,
        blind: evidence.blind.clone(),
        wants_fix: is_due(Gate::REPRODUCES),
        is_probed: is_due(Gate::COVERED),
        wants_new_behaviour: !is_due(Gate::REPRODUCES) && !is_due(Gate::BENCHMARK),
        is_strict: run.start.setup.proof.strict == Some(true),
        accepted_gaps: evidence.accepted_gaps.clone(),
        ..Known::default()
    };
    if program::allows_shell() {
        known.test_command = run
            .variable("test_command")
            .filter(|command| !command.trim().is_empty());
    }
    if !known.is_baseline {
        known.baseline = evidence.baseline.clone().unwrap_or_default();
    }
    known.is_repeatable =
        gate.command_name().is_some() || known.test_command.as_deref() == Some(label);
    // Any other command may ask about more than the tree, and an outside agent's `done` runs all.
    let may_be_spared = run.step().is_none() || (known.is_repeatable && !run.outside);
    if may_be_spared && let Some(tree) = tree {
        known.proven = evidence
            .proofs
            .get(&(tree.clone(), label.to_owned()))
            // `check:lint` excuses no old warning.
            .filter(|proof| proof.gate.is_lint() == gate.is_lint())
            .cloned();
    }
    known
}

/// Once, and never with the step's last attempt: without such a test a run is unverified, not failed.
fn may_ask_for_test(run: &Run) -> bool {
    let Some(step) = run.step() else { return false };
    let failures = run.progress().map_or(0, |step| step.pass.unrouted_failures);
    !run.evidence.asked_for_test && step.work.is_some() && failures + 1 < step.max_attempts
}

fn has_given_up(run: &Run) -> bool {
    run.progress()
        .is_some_and(|step| !step.closing.undone.is_empty() && step.pass.touched.paths.is_empty())
}

fn has_only_talked(run: &Run) -> bool {
    let has_changed_nothing = run.touched.base.is_some()
        && run.touched.paths.is_empty()
        && summary::unheld(run).is_empty();
    has_changed_nothing
        && run
            .progress()
            .is_some_and(|step| step.closing.called_no_tool)
}
