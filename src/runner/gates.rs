//! Having a step's gates, or the final ones, checked: all of them, in order.

use super::active::ActiveRun;
use super::gate_watch::GateWatch;
use super::{baseline, inspecting, knowing, queueing};
use crate::base::Result;
use crate::check::{self, Interruption, concurrent_edits};
use crate::git::{Repo, Snapshot, Tree};
use crate::project::known_failures;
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
    let runs_here = matches!(check, Check::Command(_)) && known.proven.is_none() && !is_going;
    let watch = GateWatch::begin(active, first.filter(|_| runs_here), known.is_baseline).await?;
    let judged = if known.is_baseline {
        let gate = baseline::Gate {
            site,
            check,
            known,
            watch,
            turn,
        };
        match baseline::take(active, gate, &label).await? {
            Some(judged) => judged,
            None => return Ok(Judged::Later),
        }
    } else {
        let judging = check::judge(&mut site, check, &known, &mut active.memory);
        let judged = watch.over(judging).await?;
        *tree = site.tree;
        active.remember(site.seen);
        judged
    };
    let (result, lost) = judged;
    let result = GateResult {
        lost,
        ..result.of_gate(gate, label)
    };
    active.feed(Input::GateEnded(result))?;
    Ok(Judged::Now)
}
