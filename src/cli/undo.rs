//! `rewind`, `worktree` and `clean`.

use super::output;
use crate::base::{Problem, Result, msg, t};
use crate::cli::background;
use crate::jobs::clean;
use crate::project::{Project, Workspace};
use crate::runner::{Context, rewinding, worktrees};
use crate::workflow::{Outcome, WorktreeOutcome};
use std::io::IsTerminal;

/// Prints the notices of `work`. An agent of a run may not do any of this.
fn for_user<T>(
    project: &Project,
    work: impl FnOnce(&Workspace, &Context) -> Result<T>,
) -> Result<T> {
    refuse_child()?;
    let (context, mut deliveries) = background::unattended();
    let result = work(&Workspace::open(project)?, &context);
    while let Ok(delivery) = deliveries.try_recv() {
        if let Some(notice) = background::notice_in(&delivery.event) {
            output::warning(notice);
        }
    }
    result
}

fn refuse_child() -> Result<()> {
    if std::env::var("DEVDECK_ROLE").is_ok_and(|role| !role.is_empty()) {
        return Err(Problem::new(msg!("error.child_cannot_rewind")).hint(msg!("hint.own_terminal")));
    }
    Ok(())
}

fn agrees() -> bool {
    if !std::io::stdin().is_terminal() {
        output::progress(&t!("rewind.needs_yes"));
        return false;
    }
    output::progress(&t!("rewind.confirm"));
    output::read_answer()
        .is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str()))
}

/// Without a step, it takes the latest rewind back.
pub fn rewind(
    project: &Project,
    step: Option<&str>,
    id: Option<&str>,
    is_agreed: bool,
) -> Result<u8> {
    let Some(step) = step else {
        output::line(&for_user(project, rewinding::undo)?.to_string());
        return Ok(0);
    };
    let folder = project.runs.find(id)?;
    let run = folder.read()?;
    let visit = rewinding::find(&run, step)?;
    let preview = for_user(project, |workspace, context| {
        rewinding::preview(workspace, context, &run, visit)
    })?;
    output::line(&t!("rewind.heading", step = step, run = run.id()));
    if preview.is_empty() {
        output::line(&format!("  {}", t!("rewind.no_files")));
    }
    for line in &preview {
        output::line(&format!("  {line}"));
    }
    if !is_agreed && !agrees() {
        return Ok(Outcome::Paused.exit_code());
    }
    let rewound = for_user(project, |workspace, context| {
        rewinding::rewind(workspace, context, &folder, visit)
    })?;
    for notice in &rewound.lines {
        output::line(&notice.to_string());
    }
    let key = if rewound.all_stayed {
        "rewind.run_only"
    } else {
        "rewind.done"
    };
    output::line(&t!(key, run = run.id()));
    Ok(0)
}

pub fn settle(
    project: &Project,
    id: Option<&str>,
    worktree_outcome: WorktreeOutcome,
    message: Option<&str>,
) -> Result<u8> {
    if message.is_some() && worktree_outcome != WorktreeOutcome::Kept {
        return Err(Problem::new(msg!("worktree.message_for_keep")));
    }
    let settled = for_user(project, |workspace, context| {
        worktrees::settle_with(workspace, context, id, worktree_outcome, message)
    })?;
    output::line(&settled.to_string());
    Ok(0)
}

pub fn clean(project: &Project, days: u32, is_rehearsal: bool) -> Result<u8> {
    refuse_child()?;
    let cleaned = clean::clean(project, u64::from(days) * 86_400_000, is_rehearsal)?;
    for run in &cleaned.removed {
        output::line(run);
    }
    let key = if is_rehearsal {
        "clean.would_remove"
    } else {
        "clean.removed"
    };
    output::line(&t!(key, count = cleaned.removed.len(), days = days));
    for warning in cleaned.refused.iter().chain(&cleaned.waiting) {
        output::warning(warning);
    }
    Ok(u8::from(!cleaned.refused.is_empty()))
}
