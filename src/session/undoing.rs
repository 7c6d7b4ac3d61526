//! Rewinding, and deciding on a worktree, from the app.

use super::launched::Launched;
use crate::base::form::{Choice, Form};
use crate::base::{Message, Problem, Result, msg, t};
use crate::config::template::fenced;
use crate::host::{Followed, launch};
use crate::project::{self, Applied, Project, Workspace};
use crate::protocol::{EventSink, Picked, Rewind};
use crate::runner::{self, Context, Resume, rewinding, worktrees};
use crate::sys::blocking;
use crate::workflow::{Run, Visit, WorktreeOutcome, summary};

fn step_choice(run: &Run, at: usize, visit: &Visit) -> Choice {
    let status = visit.left.unwrap_or(run.status(true)).label();
    let is_again = run
        .stays()
        .any(|(earlier, other)| earlier < at && other.position == visit.position);
    let note = if is_again {
        t!("rewind.again", status = status)
    } else {
        status
    };
    Choice::new(visit.name.clone()).note(note)
}

async fn pick_step(events: &EventSink, run: &Run) -> Option<usize> {
    let options = run
        .stays()
        .rev()
        .map(|(at, visit)| (step_choice(run, at, visit), at))
        .collect();
    let form = Form::question(t!("rewind.title"), t!("rewind.which"), String::new());
    match events.choose(form, options).await {
        Picked::One(at, _) => Some(at),
        Picked::Back | Picked::Dismissed => None,
    }
}

/// `handle` reaches the run if it is going.
pub(super) async fn rewind(
    project: Project,
    context: Context,
    id: Option<String>,
    handle: Option<Followed>,
    to: Rewind,
) -> Result<Launched> {
    let events = context.events().clone();
    let workspace = Workspace::open(&project)?;
    // It may be about a hook or a sub-agent, in a project that has no run.
    if to == Rewind::Undo {
        events.notice(blocking(move || rewinding::undo(&workspace, &context)).await?);
        return Ok(Launched::Nothing);
    }
    let folder = project.runs.find(id.as_deref())?;
    let run = folder.read()?;
    let visit = match to {
        Rewind::Undo => None,
        Rewind::Back => {
            Some(rewinding::previous(&run).ok_or_else(|| Problem::new(msg!("rewind.at_first")))?)
        }
        Rewind::To(Some(step)) => Some(rewinding::find(&run, &step)?),
        Rewind::To(None) => pick_step(&events, &run).await,
    };
    let Some(visit) = visit else {
        return Ok(Launched::Nothing);
    };
    let preview = {
        let workspace = workspace.clone();
        let context = context.clone();
        let run = run.clone();
        blocking(move || rewinding::preview(&workspace, &context, &run, visit)).await?
    };
    let Some(afterwards) = runner::confirm_rewind(&events, &run, visit, preview).await else {
        return Ok(Launched::Nothing);
    };
    if let Some(handle) = handle {
        handle.stop().await;
    }
    let rewinder = context.clone();
    let rewound =
        blocking(move || rewinding::rewind(&workspace, &rewinder, &folder, visit)).await?;
    let key = if rewound.all_stayed {
        "rewind.run_only_in_app"
    } else {
        "rewind.done_in_app"
    };
    let mut lines = rewound.lines;
    lines.push(msg!(key, step = run.visits[visit].name));
    if !afterwards.resumes {
        lines.push(msg!("rewind.goes_on"));
        events.notice(Message::Lines(lines));
        return Ok(Launched::Nothing);
    }
    events.notice(Message::Lines(lines));
    let resume = Resume {
        run: Some(run.id().to_owned()),
        ..Resume::default()
    };
    let messages = Vec::from_iter(Some(afterwards.instruction).filter(|it| !it.is_empty()));
    let host = launch::resume(&project, &context, resume, messages).await?;
    Ok(host.map_or(Launched::Nothing, Launched::from))
}

/// `interrupts` when the run has only just ended, and nobody asked.
pub(super) async fn settle_worktree(
    project: Project,
    context: Context,
    id: Option<String>,
    interrupts: bool,
) -> Result<()> {
    let run = {
        let project = project.clone();
        blocking(move || project::read_run(&project, &project.runs.find(id.as_deref())?)).await?
    };
    let is_taken_back = Applied::taken_back(&project, &run)?.is_some();
    let branch = match &run.start.worktree {
        Some(worktree) if run.worktree_outcome.is_none() || is_taken_back => {
            worktree.branch.clone()
        }
        _ => return Err(Problem::new(msg!("worktree.none"))),
    };
    let later = Choice::new(t!("worktree.later")).note(t!("worktree.later_note"));
    let apply = Choice::new(t!("worktree.apply"));
    let keep = Choice::new(t!("worktree.keep")).note(branch);
    let discard = Choice::new(t!("worktree.discard"));
    let mut options = vec![(later, None), (apply, Some(WorktreeOutcome::Applied))];
    if !is_taken_back {
        options.push((keep, Some(WorktreeOutcome::Kept)));
        options.push((discard, Some(WorktreeOutcome::Discarded)));
    }
    let body = fenced(&describe_result(&run), "");
    let mut form = Form::question(run.start.title.clone(), t!("worktree.question"), body);
    form.interrupts = interrupts;
    let Picked::One(Some(outcome), _) = context.events().choose(form, options).await else {
        return Ok(());
    };
    blocking(move || {
        let workspace = Workspace::open(&project)?;
        let result = worktrees::settle(&workspace, &context, Some(run.id()), outcome)?;
        context.events().notice(result);
        Ok(())
    })
    .await
}

fn describe_result(run: &Run) -> String {
    let mut lines = vec![summary::headline(run, false)];
    if let Some(ending) = &run.ending {
        lines.extend(Message::texts(&ending.reasons));
    }
    for change in &run.files {
        lines.push(format!("{} {}", change.kind.letter(), change.label()));
    }
    lines.join("\n")
}
