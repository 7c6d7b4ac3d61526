//! Having a step's gates, or the final ones, checked: all of them, in order.

use super::active::{ActiveRun, Deferred};
use crate::base::{Message, Problem, Result, msg, t};
use crate::check::{
    self, CheckResult, Interruption, Known, Reports, Site, concurrent_edits, unseen,
};
use crate::config::program;
use crate::evidence::new_code::NewCode;
use crate::git::{Repo, Snapshot, Tree};
use crate::project::known_failures;
use crate::workflow::engine::Input;
use crate::workflow::{
    Check, Gate, GateStatus, PLANNER, Run, Task, Touched, Unseen, criteria, summary,
};

use std::time::Duration;

/// A command that cannot start has said so by then. One that is still going need not hold the planner up.
const BASELINE_ALONE: Duration = Duration::from_millis(1500);

/// `just_seen` spares a snapshot straight after a turn.
pub async fn check(active: &mut ActiveRun, just_seen: Option<Snapshot>) -> Result<()> {
    if let Some(revocation) = active.record.revocation() {
        active.feed(revocation)?;
    }
    let is_final = active.run().step().is_none();
    let gates: Vec<Gate> = active.run().gates_due().into_iter().cloned().collect();
    let snapshot = match just_seen {
        _ if !is_final && gates.is_empty() => None,
        Some(seen) => Some(seen),
        None => active.git(Repo::snapshot).await?,
    };
    let first = snapshot.as_ref().map(|snapshot| snapshot.tree.clone());
    if is_final && let Some(snapshot) = snapshot {
        measure_what_is_left(active, snapshot.tree.clone()).await?;
        look_for_unseen(active, snapshot).await?;
    }
    if let Some(now) = first.clone() {
        look_for_suspects(active, now).await?;
    }
    let mut tree = first.clone();
    for gate in gates {
        match judge(active, gate, &mut tree).await {
            Ok(Judged::Now) => {}
            Ok(Judged::Later) => return active.feed(Input::DeferBaseline),
            Err(Interruption::Cancelled) => return Ok(()),
            Err(Interruption::Broke(problem)) => return Err(problem),
        }
    }
    judge_criteria(active)?;
    if is_final && let (Some(first), Some(last)) = (first, tree.clone()) {
        let (now, shifted) = look_again(active, [first, last]).await?;
        if !shifted.is_empty() {
            return active.feed(Input::Shifted(shifted));
        }
        active.feed(Input::Sealed(now))?;
    }
    active.feed(Input::Checked { tree })
}

/// Beside the test command's result, if that is among the gates that have just ended.
fn judge_criteria(active: &mut ActiveRun) -> Result<()> {
    let run = active.run();
    let planned = run.planned_criteria();
    let command = run.variable("test_command");
    let tested = run
        .gates
        .iter()
        .find(|gate| Some(&gate.label) == command.as_ref());
    if planned.is_empty() || tested.is_none() || run.due == Task::Baseline {
        return Ok(());
    }
    let reports = Reports {
        folder: active.record.journal.folder.reports(),
    };
    let judged = criteria::judge(
        planned,
        &run.evidence.named_tests,
        reports.of(tested)?.as_ref(),
    );
    if judged == run.evidence.criteria {
        return Ok(());
    }
    active.feed(Input::CriteriaJudged(judged))
}

async fn look_for_suspects(active: &mut ActiveRun, now: Tree) -> Result<()> {
    let Touched {
        base: Some(base),
        paths,
    } = active.run().touched.clone()
    else {
        return Ok(());
    };
    let evidence = &active.run().evidence;
    if paths.is_empty() || (evidence.checked.as_ref() == Some(&now) && evidence.suspects.is_some())
    {
        return Ok(());
    }
    let looking =
        active.git(move |repo, _| NewCode::between(repo, &base, &now, &paths)?.suspects(repo));
    let suspects = looking.await?.unwrap_or_default();
    if active.run().evidence.suspects.as_ref() == Some(&suspects) {
        return Ok(());
    }
    active.feed(Input::Suspected(suspects))
}

async fn look_for_unseen(active: &mut ActiveRun, now: Snapshot) -> Result<()> {
    let run = active.run();
    let mut turns = Vec::new();
    for activity in &run.activities {
        let is_undone = activity.visit.is_some_and(|at| run.visits[at].is_undone);
        if !is_undone
            && activity.name != PLANNER
            && activity.turn().is_some_and(|turn| !turn.reviews)
        {
            turns.push(activity.started_at..=activity.ended_at.unwrap_or(run.updated_at));
        }
    }
    if turns.is_empty() {
        return Ok(());
    }
    let past_review = run.changes_past_review();
    let work = run.touched.paths.clone();
    let looking = active.git(move |repo, _| {
        Ok(Unseen {
            outside_git: unseen::source_outside_git(repo, &now, &turns, &work)?,
            after_review: unseen::changes_to_code(repo, &past_review)?,
        })
    });
    let unseen = looking.await?.unwrap_or_default();
    if unseen == active.run().evidence.unseen {
        return Ok(());
    }
    active.feed(Input::Unseen(unseen))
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

/// The tree as the final gates left it, and what makes it another than those that they `judged`.
async fn look_again(active: &ActiveRun, judged: [Tree; 2]) -> Result<(Tree, Vec<String>)> {
    let work = active.run().touched.paths.clone();
    let unchanged = (judged[0].clone(), Vec::new());
    let looked = active.git(move |repo, run| {
        let now = repo.snapshot(run)?.tree;
        let shifted = concurrent_edits::under_any(repo, &judged, &now, &work)?;
        Ok((now, shifted))
    });
    Ok(looked.await?.unwrap_or(unchanged))
}

enum Judged {
    Now,
    /// It goes on beside the planner.
    Later,
}

/// `tree` becomes the new one if files change under a command.
async fn judge(
    active: &mut ActiveRun,
    gate: Gate,
    tree: &mut Option<Tree>,
) -> std::result::Result<Judged, Interruption> {
    let check = active.run().resolve(&gate);
    let label = label(active.run(), &gate, &check);
    let is_command = matches!(
        check,
        Check::Command(_)
            | Check::TestsIntact
            | Check::Reproduces
            | Check::Covered
            | Check::Mutants
    );
    active.feed(Input::GateStarted {
        label: label.clone(),
        is_command,
    })?;
    let check = settle(active.run(), check)?;
    let mut known = known(active.run(), &gate, &label, tree.as_ref());
    known.accepted_failures = known_failures::read(&active.workspace.project)?;
    let mut site = active.site(tree.clone())?;
    let result = if known.is_baseline {
        match take_baseline(active, site, check, known, &label).await? {
            Some(result) => result,
            None => return Ok(Judged::Later),
        }
    } else {
        let result = check::judge(&mut site, check, &known, &mut active.memory).await?;
        *tree = site.tree;
        result
    };
    active.feed(Input::GateEnded(result.of_gate(gate, label)))?;
    Ok(Judged::Now)
}

pub(super) fn label(run: &Run, gate: &Gate, check: &Check) -> String {
    match check {
        Check::Command(command) => command.clone(),
        _ => run.label(gate),
    }
}

/// Starts this gate of the baseline, unless it is going already. `None` if it is left to go on.
async fn take_baseline(
    active: &mut ActiveRun,
    mut site: Site,
    check: Check,
    known: Known,
    label: &str,
) -> std::result::Result<Option<CheckResult>, Interruption> {
    let mut going = match active.baseline.take_if(|going| going.label == label) {
        Some(going) => {
            site.announce(&t!("baseline.output_above")).await;
            going
        }
        None => {
            let mut memory = std::mem::take(&mut active.memory);
            Deferred {
                label: label.to_owned(),
                cancel: site.cancel.clone(),
                task: tokio::spawn(async move {
                    let result = check::judge(&mut site, check, &known, &mut memory).await;
                    (result, memory)
                }),
            }
        }
    };
    let ended = if active.run().may_defer_baseline() {
        tokio::time::timeout(BASELINE_ALONE, &mut going.task)
            .await
            .ok()
    } else {
        Some((&mut going.task).await)
    };
    let Some(ended) = ended else {
        active.baseline = Some(going);
        return Ok(None);
    };
    let (result, memory) = ended
        .map_err(|error| Problem::new(msg!("error.job_stopped", error = error.to_string())))?;
    active.memory = memory;
    result.map(Some)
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

pub(super) fn known(run: &Run, gate: &Gate, label: &str, tree: Option<&Tree>) -> Known {
    let evidence = &run.evidence;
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
        junit: run
            .start
            .setup
            .proof
            .junit
            .clone()
            .filter(|pattern| !pattern.trim().is_empty()),
        must_mend: evidence.must_mend,
        wants_fix: run
            .gates_due()
            .iter()
            .any(|gate| gate.as_str() == Gate::REPRODUCES),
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
