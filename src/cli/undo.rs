//! `rewind`, `worktree` and `clean`.

use super::output;
use crate::messages::{Event, Piece};
use crate::problem::{Problem, Result};
use crate::runtime::{Project, Ui, Workspace, cleaning, rewinding, worktrees};
use crate::t;
use crate::workflow::{Fate, Outcome};
use std::io::IsTerminal;

/// Prints the notices of `work`. An agent of a run may not do any of this.
fn for_user<T>(project: &Project, work: impl FnOnce(&Workspace, &Ui) -> Result<T>) -> Result<T> {
    refuse_child()?;
    let (ui, mut events) = Ui::new(false);
    let result = work(&project.open()?, &ui);
    while let Ok(delivery) = events.try_recv() {
        if let Event::Said {
            piece: Piece::Notice(text) | Piece::Error(text),
            ..
        } = delivery.event
        {
            output::warning(&text);
        }
    }
    result
}

fn refuse_child() -> Result<()> {
    let refusal = || {
        Problem::new("an agent cannot rewind, apply or remove runs")
            .hint("run this in a terminal of your own")
    };
    if std::env::var("DEVDECK_ROLE").is_ok_and(|role| !role.is_empty()) {
        Err(refusal())
    } else {
        Ok(())
    }
}

fn agrees() -> bool {
    if !std::io::stdin().is_terminal() {
        output::progress(&t!("rewind.needs_yes"));
        return false;
    }
    output::progress(&t!("rewind.confirm"));
    let answer = std::io::stdin()
        .lines()
        .next()
        .and_then(|line| line.ok())
        .unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// Without a step, it takes the latest rewind back.
pub fn rewind(
    project: &Project,
    step: Option<&str>,
    id: Option<&str>,
    is_agreed: bool,
) -> Result<u8> {
    let Some(step) = step else {
        output::line(&for_user(project, rewinding::undo)?.join("\n"));
        return Ok(0);
    };
    let folder = project.runs.find(id)?;
    let run = folder.read()?;
    let visit = rewinding::find(&run, step)?;
    let preview = for_user(project, |workspace, ui| {
        rewinding::preview(workspace, ui, &run, visit)
    })?;
    output::line(&t!("rewind.heading", step = step, run = run.id()));
    preview
        .iter()
        .chain(preview.is_empty().then(|| t!("rewind.no_files")).iter())
        .for_each(|line| output::line(&format!("  {line}")));
    if !is_agreed && !agrees() {
        return Ok(Outcome::Paused.exit_code());
    }
    let saved = for_user(project, |workspace, ui| {
        rewinding::rewind(workspace, ui, &folder, visit)
    })?;
    output::line(
        &[saved, vec![t!("rewind.done", run = run.id())]]
            .concat()
            .join("\n"),
    );
    Ok(0)
}

pub fn settle(project: &Project, id: Option<&str>, fate: Fate) -> Result<u8> {
    output::line(&for_user(project, |workspace, ui| {
        worktrees::settle(workspace, ui, id, fate)
    })?);
    Ok(0)
}

pub fn clean(project: &Project, days: u32, is_rehearsal: bool) -> Result<u8> {
    refuse_child()?;
    let cleaned = cleaning::clean(project, u64::from(days) * 86_400_000, is_rehearsal)?;
    cleaned.removed.iter().for_each(|run| output::line(run));
    let key = if is_rehearsal {
        "clean.would_remove"
    } else {
        "clean.removed"
    };
    output::line(&t!(key, count = cleaned.removed.len(), days = days));
    cleaned
        .refused
        .iter()
        .chain(&cleaned.waiting)
        .for_each(output::warning);
    Ok(u8::from(!cleaned.refused.is_empty()))
}
