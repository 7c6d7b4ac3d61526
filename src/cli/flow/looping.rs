//! The Ralph loop: an agent of devdeck's goes on with the selected run. Also the backlog that accounts for it.

use super::{Outcome, Reply, Session, block, routine};
use crate::cli::{RunOptions, headless, output};
use crate::devflow::backlog::Backlog;
use crate::devflow::{self, is_alias};
use crate::runtime::{ITERATIONS, Project};
use crate::workflow::{self, Mode, Run, Task};
use serde_json::json;

/// DevFlow's limit.
const ALIAS_ITERATIONS: u32 = 10;

pub fn run(project: &Project, prompt: Option<String>, adopt: bool, options: RunOptions) -> u8 {
    let (mut session, json) = (Session::new(project, None), options.json);
    let ended = prepare(&session);
    session.take_notices().iter().for_each(output::warning);
    let ended = ended.and_then(|(id, step)| {
        let mut options = RunOptions {
            mode: options.mode.or(Some(Mode::FullAuto)),
            ..options
        };
        options.max_iterations = options.max_iterations.or(Some(if is_alias() {
            ALIAS_ITERATIONS
        } else {
            ITERATIONS
        }));
        options
            .variables
            .extend(prompt.map(|prompt| ("prompt".into(), prompt)));
        headless::resume(project, Some(id), adopt, options).map_err(|problem| {
            (is_alias() && !json).then(|| output::line(&format!("Blocked at step: {step}")));
            routine(problem)
        })
    });
    match ended {
        Ok((run, code)) => {
            run.iter()
                .filter(|_| !json)
                .for_each(|run| output::line(&last_words(run)));
            if is_alias() && code != workflow::Outcome::Cancelled.exit_code() {
                0
            } else {
                code
            }
        }
        Err(failure) => failure.report(json),
    }
}

/// Gives the run's id and step.
fn prepare(session: &Session) -> Outcome<(String, String)> {
    session.need_project()?;
    session.with(None, |ledger| {
        ledger.refuse_if_live()?;
        let (backlog, places) = (Backlog::read(session.places())?, session.places());
        let id = ledger.keep_selected().map_err(routine)?;
        let (run, step) = ledger.step().map_err(routine)?;
        let is_stale =
            |backlog: &Backlog| backlog.tasks.is_empty() || backlog.source != block::workflow(run);
        if backlog
            .as_ref()
            .map_or(devflow::is_project(places), is_stale)
        {
            Backlog::so_far(run).save(places)?;
        }
        Ok((id, step.id.clone()))
    })
}

fn last_words(run: &Run) -> String {
    let step = run.last_position().map_or("", |at| &at.step);
    match &run.ending {
        _ if run.is_complete() => block::completion(run),
        Some(ending)
            if ending.outcome == workflow::Outcome::Paused
                && !matches!(run.due, Task::Ask { .. })
                && run.iterations >= run.start.max_iterations =>
        {
            format!(
                "Max iterations reached ({})\nLast step: {step}",
                run.start.max_iterations
            )
        }
        ending => format!(
            "Blocked at step: {step}\n{}",
            ending
                .as_ref()
                .map(|ending| ending.reasons.join("\n"))
                .unwrap_or_default()
        ),
    }
}

pub(super) fn status(session: &Session) -> Outcome {
    let backlog = match Backlog::read(session.places())? {
        Some(backlog) => backlog,
        None => session.with(None, |ledger| {
            Ok(ledger.run().map(Backlog::so_far).unwrap_or_default())
        })?,
    };
    let (total, next) = (
        backlog.tasks.len(),
        backlog.tasks.iter().find(|task| !task.passes),
    );
    let completed = backlog.tasks.iter().filter(|task| task.passes).count();
    let text = format!(
        "Loop Status\n{}\n\nSource: {}\nTotal tasks: {total}\nCompleted: {completed}\nPending: {}\n\n{}",
        "=".repeat(30),
        if backlog.source.is_empty() {
            "N/A"
        } else {
            &backlog.source
        },
        total - completed,
        match next {
            Some(task) => format!("Next task: {} ({})", task.id, task.title),
            None if total == 0 => "No workflow is selected.".into(),
            None => "All tasks complete!".into(),
        }
    );
    let next = next.map(|task| &task.id);
    Ok(Reply::new(
        text,
        json!({"source": backlog.source, "total": total, "completed": completed, "pending": total - completed, "next": next}),
    ))
}

pub(super) fn sync(session: &Session) -> Outcome {
    session.with(None, |ledger| {
        ledger.refuse_if_live()?;
        let (backlog, path) = (
            Backlog::of(ledger.ready().map_err(routine)?),
            Backlog::path(session.places()),
        );
        backlog.save(session.places())?;
        let text = format!(
            "Backlog synced: {}\nTasks: {}",
            path.display(),
            backlog.tasks.len()
        );
        Ok(Reply::new(
            text,
            json!({"path": path.to_string_lossy(), "total": backlog.tasks.len()}),
        ))
    })
}

pub(super) fn reset(session: &Session) -> Outcome {
    session.with(None, |ledger| {
        ledger.refuse_if_live()?;
        let backlog = Backlog::read(session.places())?;
        ledger.reset_loop().map_err(routine)?;
        if let Some(mut backlog) = backlog {
            backlog.reset();
            backlog.save(session.places())?;
        }
        let text = "Loop progress reset.\nNote: progress.md history is preserved.".into();
        Ok(Reply::new(
            text,
            block::place(ledger.ready().map_err(routine)?),
        ))
    })
}
