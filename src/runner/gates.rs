//! Having a step's gates, or the final ones, checked: all of them, in order.

use super::active::ActiveRun;
use crate::base::{Message, Problem, Result, msg};
use crate::check::{self, Interruption, Known, concurrent_edits};
use crate::config::program;
use crate::git::{Repo, Snapshot, Tree};
use crate::workflow::engine::Input;
use crate::workflow::{Check, Gate, GateStatus, Run, Task};

/// `just_seen` spares a snapshot straight after a turn.
pub async fn check(active: &mut ActiveRun, just_seen: Option<Snapshot>) -> Result<()> {
    if let Some(revocation) = active.record.revocation() {
        active.feed(revocation)?;
    }
    let is_final = active.run().step().is_none();
    let gates: Vec<Gate> = active.run().gates_due().into_iter().cloned().collect();
    let needs_tree = (is_final || !gates.is_empty()) && active.run().due != Task::Baseline;
    let snapshot = match just_seen {
        _ if !needs_tree => None,
        Some(seen) => Some(seen),
        None => active.git(Repo::snapshot).await?,
    };
    let tree = snapshot.map(|snapshot| snapshot.tree);
    if is_final && let Some(tree) = &tree {
        measure_what_is_left(active, tree.clone()).await?;
    }
    for gate in gates {
        match judge(active, gate, tree.clone()).await {
            Ok(()) => {}
            Err(Interruption::Cancelled) => return Ok(()),
            Err(Interruption::Broke(problem)) => return Err(problem),
        }
    }
    if is_final && let Some(judged) = tree.clone() {
        let (now, shifted) = look_again(active, judged).await?;
        if !shifted.is_empty() {
            return active.feed(Input::Shifted(shifted));
        }
        active.feed(Input::Sealed(now))?;
    }
    active.feed(Input::Checked { tree })
}

/// A person may have undone some of the run's changes.
async fn measure_what_is_left(active: &mut ActiveRun, now: Tree) -> Result<()> {
    let touched = active.run().touched.clone();
    let Some(base) = touched.base else {
        return Ok(());
    };
    let left = active.git(move |repo, run| {
        repo.changes(&base, &repo.restrict(&base, &now, &touched.paths, run)?)
    });
    let files = left.await?.unwrap_or_default();
    active.feed(Input::Measured(files))
}

/// The tree as the final gates left it, and what makes it another than the one that they `judged`.
async fn look_again(active: &ActiveRun, judged: Tree) -> Result<(Tree, Vec<String>)> {
    let work = active.run().touched.paths.clone();
    let unchanged = (judged.clone(), Vec::new());
    let looked = active.git(move |repo, run| {
        let now = repo.snapshot(run)?.tree;
        let shifted = concurrent_edits::under_gates(repo, &judged, &now, &work)?;
        Ok((now, shifted))
    });
    Ok(looked.await?.unwrap_or(unchanged))
}

async fn judge(
    active: &mut ActiveRun,
    gate: Gate,
    tree: Option<Tree>,
) -> std::result::Result<(), Interruption> {
    let check = active.run().resolve(&gate);
    let label = match &check {
        Check::Command(command) => command.clone(),
        _ => active.run().label(&gate),
    };
    let is_command = matches!(
        check,
        Check::Command(_) | Check::TestsIntact | Check::Reproduces
    );
    active.feed(Input::GateStarted {
        label: label.clone(),
        is_command,
    })?;
    let check = settle(active.run(), check)?;
    let known = known(active.run(), tree.as_ref());
    let mut site = active.site(tree)?;
    let result = check::judge(&mut site, check, &known, &mut active.trials).await?;
    Ok(active.feed(Input::GateEnded(result.of_gate(gate, label)))?)
}

/// Decides the gates that depend on the run, and not on its files.
fn settle(run: &Run, check: Check) -> Result<Check> {
    let failed = |why| Ok(Check::Settled(GateStatus::Failed, why));
    match check {
        Check::Command(_) if !program::allows_shell() && run.outside => {
            failed(msg!("gate.no_shell"))
        }
        // An agent of devdeck's could do nothing about it.
        Check::Command(_) if !program::allows_shell() => Err(Problem::new(msg!("gate.no_shell"))),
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

fn known(run: &Run, tree: Option<&Tree>) -> Known {
    let evidence = &run.evidence;
    let mut known = Known {
        work: run.touched.clone(),
        latest_work: match run.progress() {
            Some(step) if step.pass.detour.is_none() => step.pass.touched.clone(),
            _ => run.touched.clone(),
        },
        excused: evidence.excused.clone(),
        accepted: evidence.accepted.clone(),
        earlier: run.gates.clone(),
        old_documents: run
            .visits
            .last()
            .and_then(|visit| visit.found.clone())
            .unwrap_or_default(),
        may_ask_for_test: may_ask_for_test(run),
        ..Known::default()
    };
    if program::allows_shell() {
        known.test_command = run
            .variable("test_command")
            .filter(|command| !command.trim().is_empty());
    }
    if run.due != Task::Baseline {
        known.baseline = evidence.baseline.clone().unwrap_or_default();
    }
    // Only the final gates are spared a second run.
    if run.step().is_none() {
        let on_this_tree = run
            .proofs
            .iter()
            .filter(|(proven_on, _)| Some(proven_on) == tree);
        known.proven = on_this_tree.map(|(_, command)| command.clone()).collect();
    }
    known
}

/// Once, and never with the step's last attempt: without such a test a run is unverified, not failed.
fn may_ask_for_test(run: &Run) -> bool {
    let Some(step) = run.step() else { return false };
    let failures = run.progress().map_or(0, |step| step.pass.unrouted_failures);
    !run.evidence.asked_for_test && step.work.is_some() && failures + 1 < step.max_attempts
}
