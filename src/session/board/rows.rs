//! A run as the board lists it.

use crate::base::{Problem, t};
use crate::project::{Project, RunFolder};
use crate::protocol::RunRow;
use crate::sys;
use crate::workflow::Task;
use crate::workflow::family;
use crate::workflow::{GateStatus, Run, Status, Step};
use std::path::PathBuf;

fn other_root(home: &Project, project: &Project) -> Option<PathBuf> {
    (project.state != home.state).then(|| project.places.root.clone())
}

pub fn of_run(home: &Project, project: &Project, run: &Run, is_live: bool) -> RunRow {
    RunRow {
        id: run.id().to_owned(),
        project: other_root(home, project),
        status: run.status(is_live),
        began_at: run.began_at,
        started: sys::local_time(run.began_at, "%Y-%m-%d %H:%M"),
        updated_at: run.updated_at,
        active_ms: run.active_ms,
        workflow: run.start.workflow.clone(),
        title: run.start.title.clone(),
        step: step(run),
        cost: run.usage.cost,
        evidence: evidence(run),
        has_question: run.host.question_for_person().is_some(),
        is_child: run.start.parent.is_some(),
        has_worktree: run.start.worktree.is_some() && run.worktree_outcome.is_none(),
        is_news: false,
        files: run.files.iter().map(|change| change.path.clone()).collect(),
    }
}

/// Opening it says what is wrong.
pub fn of_unreadable(
    home: &Project,
    project: &Project,
    folder: &RunFolder,
    problem: &Problem,
) -> RunRow {
    RunRow {
        id: folder.id().to_owned(),
        project: other_root(home, project),
        status: Status::Failed,
        began_at: folder.order().unwrap_or_default(),
        started: String::new(),
        updated_at: 0,
        active_ms: 0,
        workflow: String::new(),
        title: problem.message.to_string(),
        step: String::new(),
        cost: None,
        evidence: String::new(),
        has_question: false,
        is_child: folder.is_child(),
        has_worktree: false,
        is_news: false,
        files: Vec::new(),
    }
}

fn step(run: &Run) -> String {
    if run.due != Task::Children {
        return run.step().map(Step::title).unwrap_or_default();
    }
    family::progress(run)
}

fn evidence(run: &Run) -> String {
    let checks = run.last_checks();
    let held = checks
        .iter()
        .filter(|gate| gate.status == GateStatus::Passed)
        .count();
    match run.evidence.tests.as_ref().map(|tests| tests.counts) {
        Some(counts) if counts.failed > 0 => t!("board.failing", count = counts.failed),
        Some(counts) if held == checks.len() => t!("board.passing", count = counts.passed),
        _ if checks.is_empty() => String::new(),
        _ => t!("board.checks", held = held, all = checks.len()),
    }
}
