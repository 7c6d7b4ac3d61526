//! Having a step's gates, or the final ones, checked: all of them, in order.

use super::active::ActiveRun;
use super::{baseline, inspecting, knowing, queueing};
use crate::base::Result;
use crate::check::{self, Interruption, concurrent_edits};
use crate::git::unheld::UnheldChange;
use crate::git::{Repo, Snapshot, Tree};
use crate::project::known_failures;
use crate::sys::blocking;
use crate::undo::Watch;
use crate::workflow::engine::Input;
use crate::workflow::{Check, Gate, GateResult};

pub async fn check(active: &mut ActiveRun) -> Result<()> {
    if let Some(revocation) = active.record.revocation() {
        active.feed(revocation)?;
    }
    let is_final = active.run().step().is_none();
    let gates: Vec<Gate> = active.run().gates_due().into_iter().cloned().collect();
    let snapshot = if !is_final && gates.is_empty() {
        None
    } else if let Some(seen) = active.take_just_seen() {
        Some(seen)
    } else {
        active.git(Repo::snapshot).await?
    };
    let first = snapshot.as_ref().map(|snapshot| snapshot.tree.clone());
    if is_final && let Some(snapshot) = snapshot.clone() {
        inspecting::measure_what_is_left(active, snapshot.tree.clone()).await?;
        inspecting::look_for_unseen(active, snapshot).await?;
    }
    if let Some(now) = first.clone() {
        inspecting::look_at_submodules(active, now.clone()).await?;
        inspecting::look_for_suspects(active, now).await?;
    }
    let mut tree = first.clone();
    for gate in gates {
        match judge(active, gate, &mut tree, snapshot.as_ref()).await {
            Ok(Judged::Now) => {}
            Ok(Judged::Later) => return active.feed(Input::DeferBaseline),
            Err(Interruption::Cancelled) => return Ok(()),
            Err(Interruption::Broke(problem)) => return Err(problem),
        }
    }
    inspecting::judge_criteria(active)?;
    if is_final && let (Some(first), Some(last)) = (first, tree.clone()) {
        let (now, shifted) = look_again(active, [first, last]).await?;
        if !shifted.is_empty() {
            return active.feed(Input::Shifted(shifted));
        }
        // The gates may have written there themselves.
        inspecting::look_at_submodules(active, now.clone()).await?;
        active.feed(Input::Sealed(now))?;
    }
    active.feed(Input::Checked { tree })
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

/// The baseline is the user's own code, and a worktree has none of their files.
async fn watch(active: &ActiveRun, now: Option<&Snapshot>) -> Result<Option<Watch>> {
    let run = active.run();
    let Some(now) = now.filter(|_| run.start.worktree.is_none()).cloned() else {
        return Ok(None);
    };
    let since = active.taken_up_at;
    active
        .git(move |repo, _| Watch::begin(repo, &now, since))
        .await
}

async fn lost_under(active: &ActiveRun, watch: Option<Watch>) -> Result<Vec<UnheldChange>> {
    let Some(watch) = watch else {
        return Ok(Vec::new());
    };
    let project = active.workspace.project.clone();
    let run = active.run().id().to_owned();
    blocking(move || watch.end(|| project.conflicts(&run))).await
}

/// `tree` becomes the new one if files change under a command. `first` is from before any gate.
async fn judge(
    active: &mut ActiveRun,
    gate: Gate,
    tree: &mut Option<Tree>,
    first: Option<&Snapshot>,
) -> std::result::Result<Judged, Interruption> {
    let check = active.run().resolve(&gate);
    let label = knowing::label(active.run(), &gate, &check);
    let is_command = matches!(check, Check::Command(_)) || check.runs_in_copy();
    let is_going = active
        .baseline
        .as_ref()
        .is_some_and(|going| going.label == label);
    let runs_tests = is_command || matches!(check, Check::TestsIntact);
    let turn = if runs_tests && !is_going {
        queueing::take_checks(active).await?
    } else {
        None
    };
    active.feed(Input::GateStarted {
        label: label.clone(),
        is_command,
    })?;
    let check = knowing::settle(active.run(), check)?;
    let mut known = knowing::known(active.run(), &gate, &label, tree.as_ref());
    known.accepted_failures = known_failures::read(&active.workspace.project)?;
    let mut site = active.site(tree.clone())?;
    let result = if known.is_baseline {
        match baseline::take(active, site, check, known, &label, turn).await? {
            Some(result) => result.of_gate(gate, label),
            None => return Ok(Judged::Later),
        }
    } else {
        let runs_here = matches!(check, Check::Command(_));
        let watch = watch(active, first.filter(|_| runs_here)).await?;
        let judged = check::judge(&mut site, check, &known, &mut active.memory).await;
        let lost = lost_under(active, watch).await?;
        if judged.is_err()
            && let Some(notice) = Watch::describe(&lost)
        {
            active.events().notice(notice);
        }
        let result = judged?.of_gate(gate, label);
        *tree = site.tree;
        active.remember(site.seen);
        GateResult { lost, ..result }
    };
    active.feed(Input::GateEnded(result))?;
    Ok(Judged::Now)
}
