//! The Ralph loop: an agent of devdeck's goes on with the selected run. Also the backlog that accounts for it.

use super::block;
use super::invocation::Invocation;
use super::reply::{FlowResult, Reply, routine};
use crate::base::Message;
use crate::cli::options::RunOptions;
use crate::cli::{headless, output};
use crate::config::program;
use crate::devflow;
use crate::devflow::backlog::Backlog;
use crate::project::Project;
use crate::runner::ITERATIONS;
use crate::workflow::engine::Resumption;
use crate::workflow::{Mode, Outcome, Run, Task};
use serde_json::json;

/// DevFlow's limit.
const ALIAS_ITERATIONS: u32 = 10;

pub fn run_loop(
    project: &Project,
    prompt: Option<String>,
    adopt: bool,
    mut options: RunOptions,
) -> u8 {
    let mut invocation = Invocation::new(project, None);
    let json = options.json;
    let prepared = prepare(&invocation);
    invocation.print_notices();
    let selected = match prepared {
        Ok(selected) => selected,
        Err(failure) => return failure.report(json),
    };

    let is_alias = program::is_alias();
    let usual_limit = if is_alias {
        ALIAS_ITERATIONS
    } else {
        ITERATIONS
    };
    options.mode.get_or_insert(Mode::FullAuto);
    options.max_iterations.get_or_insert(usual_limit);
    if let Some(prompt) = prompt {
        options.variables.push(("prompt".into(), prompt));
    }
    let printer = match headless::resume(
        project,
        Some(selected.run),
        adopt,
        Resumption::default(),
        options,
    ) {
        Ok(Some(printer)) => printer,
        Ok(None) => return 0,
        Err(problem) => {
            if is_alias && !json {
                output::line(&format!("Blocked at step: {}", selected.step));
            }
            return routine(problem).report(json);
        }
    };
    let code = printer.finish();
    if !json && let Some(run) = &printer.run {
        output::line(&last_words(run));
    }
    if is_alias && code != Outcome::Cancelled.exit_code() {
        0
    } else {
        code
    }
}

struct Selected {
    run: String,
    step: String,
}

/// Keeps the run selected, and writes its backlog if that is missing or about another workflow.
fn prepare(invocation: &Invocation) -> FlowResult<Selected> {
    invocation.need_project()?;
    invocation.with_run(None, |outside| {
        outside.refuse_if_live()?;
        let backlog = Backlog::read(invocation.places())?;
        let places = invocation.places();
        let id = outside.keep_selected().map_err(routine)?;
        let (run, step) = outside.step().map_err(routine)?;
        let needs_backlog = match &backlog {
            Some(backlog) => backlog.tasks.is_empty() || backlog.source != block::workflow(run),
            None => devflow::is_project(places),
        };
        if needs_backlog {
            Backlog::so_far(run).with_notes_of(backlog).save(places)?;
        }
        Ok(Selected {
            run: id,
            step: step.id.clone(),
        })
    })
}

fn last_words(run: &Run) -> String {
    let step = run.last_position().map_or("", |at| &at.step);
    let limit = run.start.max_iterations;
    let is_paused = run
        .ending
        .as_ref()
        .is_some_and(|ending| ending.outcome == Outcome::Paused);
    if run.is_complete() {
        block::completion(run)
    } else if is_paused && !matches!(run.due, Task::Ask { .. }) && run.iterations >= limit {
        format!("Max iterations reached ({limit})\nLast step: {step}")
    } else {
        let reasons = Message::join(run.reasons(), "\n");
        format!("Blocked at step: {step}\n{reasons}")
    }
}

pub(super) fn status(invocation: &Invocation) -> FlowResult {
    let backlog = match Backlog::read(invocation.places())? {
        Some(backlog) => backlog,
        None => invocation.with_run(None, |outside| {
            Ok(outside.run().map(Backlog::so_far).unwrap_or_default())
        })?,
    };
    let total = backlog.tasks.len();
    let next = backlog.tasks.iter().find(|task| !task.passes);
    let completed = backlog.tasks.iter().filter(|task| task.passes).count();
    let pending = total - completed;
    let source = if backlog.source.is_empty() {
        "N/A"
    } else {
        &backlog.source
    };
    let outlook = match next {
        Some(task) => format!("Next task: {} ({})", task.id, task.title),
        None if total == 0 => "No workflow is selected.".into(),
        None => "All tasks complete!".into(),
    };
    let rule = "=".repeat(30);
    let text = format!(
        "Loop Status\n{rule}\n\nSource: {source}\nTotal tasks: {total}\n\
         Completed: {completed}\nPending: {pending}\n\n{outlook}"
    );
    let json = json!({
        "source": backlog.source,
        "total": total,
        "completed": completed,
        "pending": pending,
        "next": next.map(|task| &task.id),
    });
    Ok(Reply::new(text, json))
}

pub(super) fn sync(invocation: &Invocation) -> FlowResult {
    invocation.with_run(None, |outside| {
        outside.refuse_if_live()?;
        let backlog = Backlog::of(outside.ready().map_err(routine)?);
        let path = Backlog::path(invocation.places());
        let (old, saved) = match Backlog::read(invocation.places()) {
            Ok(old) => (old, String::new()),
            Err(_) => (None, format!("\n{}", invocation.project.set_aside(&path)?)),
        };
        let backlog = backlog.with_notes_of(old);
        backlog.save(invocation.places())?;
        let text = format!(
            "Backlog synced: {}\nTasks: {}{saved}",
            path.display(),
            backlog.tasks.len()
        );
        Ok(Reply::new(
            text,
            json!({"path": path.to_string_lossy(), "total": backlog.tasks.len()}),
        ))
    })
}

pub(super) fn reset(invocation: &Invocation) -> FlowResult {
    invocation.with_run(None, |outside| {
        outside.refuse_if_live()?;
        let backlog = Backlog::read(invocation.places())?;
        outside.reset_loop().map_err(routine)?;
        if let Some(mut backlog) = backlog {
            backlog.reset();
            backlog.save(invocation.places())?;
        }
        let text = "Loop progress reset.\nNote: progress.md history is preserved.".into();
        Ok(Reply::new(
            text,
            block::place(outside.ready().map_err(routine)?),
        ))
    })
}
