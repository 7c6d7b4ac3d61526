//! `/quit`: whether to leave the project's runs going.

use super::launched::RunNews;
use crate::base::form::{Choice, Form};
use crate::base::t;
use crate::config::template::plain;
use crate::host::orders;
use crate::project::{Project, RunFolder};
use crate::protocol::Picked;
use crate::runner::Context;
use crate::sys::blocking;

/// Each with its line in a list. A run in another terminal's foreground belongs to that terminal.
fn in_background(project: &Project) -> Vec<(RunFolder, String)> {
    let mut folders = project.runs.open_runs();
    folders.retain(|folder| folder.socket().is_some() && !folder.is_child());
    folders.sort();
    let listed = |folder: RunFolder| {
        let run = folder
            .read()
            .ok()
            .filter(|run| run.host.hosting.is_some())?;
        let line = format!(
            "- {} · {}",
            plain(&run.start.title),
            run.status(true).label()
        );
        Some((folder, line))
    };
    folders.into_iter().filter_map(listed).collect()
}

pub async fn ask(project: Project, context: Context) -> RunNews {
    let home = project.clone();
    let going = blocking(move || Ok(in_background(&home))).await;
    let (folders, lines): (Vec<_>, Vec<_>) = going.unwrap_or_default().into_iter().unzip();
    let count = folders.len();
    if count == 0 {
        return RunNews::Quit;
    }
    let mut form = Form::question(
        t!("quit.title"),
        t!("quit.question", count = count),
        lines.join("\n"),
    );
    form.is_last = true;
    let leave = Choice::new(t!("quit.leave", count = count)).note(t!("quit.leave_note"));
    let cancel = Choice::new(t!("quit.cancel", count = count)).note(t!("ask.cancel_note"));
    let Picked::One(cancels, _) = context
        .events()
        .choose(form, vec![(leave, false), (cancel, true)])
        .await
    else {
        return RunNews::Nothing;
    };
    if cancels {
        let cancelling = folders
            .iter()
            .map(|folder| orders::cancel(&project, &context, folder));
        // One that has ended meanwhile needs no cancelling, and one that goes on is named at the exit.
        futures::future::join_all(cancelling).await;
    }
    RunNews::Quit
}
