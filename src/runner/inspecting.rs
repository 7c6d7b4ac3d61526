//! What is read from the work beside the gates: criteria, suspect code, and code that nobody saw.

use super::active::ActiveRun;
use crate::base::Result;
use crate::check::{Reports, unseen};
use crate::git::{Snapshot, Tree};
use crate::project;
use crate::workflow::engine::Input;
use crate::workflow::{GateResult, PLANNER, Task, Unseen, criteria};
use std::time::{Duration, UNIX_EPOCH};

/// Beside the test command's result, if that is among the gates that have just ended.
pub fn judge_criteria(active: &mut ActiveRun) -> Result<()> {
    let run = active.run();
    let planned = run.planned_criteria();
    let command = run.variable("test_command");
    let is_test = |gate: &&GateResult| Some(&gate.label) == command.as_ref();
    let tested = run.gates.iter().find(is_test);
    let baseline = run.evidence.baseline.iter().flatten().find(is_test);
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
        reports.of(baseline)?.as_ref(),
    );
    if judged == run.evidence.criteria {
        return Ok(());
    }
    active.feed(Input::CriteriaJudged(judged))
}

pub async fn look_for_suspects(active: &mut ActiveRun, now: Tree) -> Result<()> {
    let work = active.run().touched.clone();
    let evidence = &active.run().evidence;
    if work.paths.is_empty()
        || (evidence.checked.as_ref() == Some(&now) && evidence.suspects.is_some())
    {
        return Ok(());
    }
    let repo = active.workspace.project.git()?;
    let code = active.memory.code_of(repo, &work, &now).await?;
    let request = active.run().start.request.clone();
    let suspects = active
        .git(move |repo, _| code.suspects(repo, &request))
        .await?
        .unwrap_or_default();
    if active.run().evidence.suspects.as_ref() == Some(&suspects) {
        return Ok(());
    }
    active.feed(Input::Suspected(suspects))
}

pub async fn look_for_unseen(active: &mut ActiveRun, now: Snapshot) -> Result<()> {
    let run = active.run();
    let mut turns = unseen::Turns::default();
    let mut start = None;
    for activity in &run.activities {
        let is_undone = activity.visit.is_some_and(|at| run.visits[at].is_undone);
        if !is_undone
            && activity.name != PLANNER
            && let Some(turn) = activity.turn().filter(|turn| !turn.reviews)
        {
            turns.add(
                activity.started_at..=activity.ended_at.unwrap_or(run.updated_at),
                turn,
            );
            start = start.or_else(|| turn.before.clone());
        }
    }
    if turns.is_empty() {
        return Ok(());
    }
    let past_review = run.changes_past_review();
    let work = run.touched.paths.clone();
    // All work trees share the stash, so one in another tree says nothing about this run.
    let start = start.filter(|_| run.start.worktree.is_none());
    let began = UNIX_EPOCH + Duration::from_millis(run.began_at);
    let looking = active.git(move |repo, _| {
        let stashed = match &start {
            Some(start) => unseen::stashed_source(repo, start, &now.tree)?,
            None => Vec::new(),
        };
        Ok(Unseen {
            stashed,
            unfinished: repo.unfinished_since(began).map(String::from),
            outside_git: unseen::source_outside_git(repo, &now, &turns, &work)?,
            in_other_repositories: unseen::source_in_other_repositories(repo, &now, &turns)?,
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
pub async fn measure_what_is_left(active: &mut ActiveRun, now: Tree) -> Result<()> {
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

/// What the gates have proven of a tree holds only while its submodules stay as they were.
pub async fn look_at_submodules(active: &mut ActiveRun, now: Tree) -> Result<()> {
    let looking = active.git(move |repo, _| {
        let has_some = !repo.submodules(&now)?.is_empty();
        has_some
            .then(|| project::edits_in_submodules(repo, &now))
            .transpose()
    });
    match looking.await?.flatten() {
        Some(edits) if Some(&edits) != active.run().evidence.submodule_edits.as_ref() => {
            active.feed(Input::SubmodulesSeen(edits))
        }
        _ => Ok(()),
    }
}
