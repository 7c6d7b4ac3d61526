//! Opening the app.

use super::block_on;
use crate::config::theme::Theme;
use crate::messages::{Command, Event};
use crate::problem::{Problem, Result};
use crate::runtime::{self, Next, Project, Ui};
use crate::tui;
use std::io::IsTerminal;

pub fn open(project: &Project, reopen_chat: bool) -> Result<u8> {
    match show(project, reopen_chat, false)? {
        // A new process, because this one's reader of the keyboard cannot be stopped.
        (_, Next::Demo) => Err(crate::sys::process::restart(&["demo"])),
        (code, Next::Nothing) => Ok(code),
    }
}

pub fn demo() -> Result<u8> {
    let scratch = tempfile::Builder::new().prefix("devdeck-demo-").tempdir();
    let scratch =
        scratch.map_err(|error| Problem::io("write in", &std::env::temp_dir(), &error))?;
    show(&runtime::demo::create(scratch.path())?, false, true).map(|(code, _)| code)
}

fn show(project: &Project, reopen_chat: bool, is_demo: bool) -> Result<(u8, Next)> {
    let workspace = project.open()?;
    // The background task reports a theme that is broken.
    let theme = Theme::load(&workspace.assets, &workspace.settings.theme.name)
        .unwrap_or_else(|_| Theme::usual());
    let terminal = workspace.settings.terminal.clone();
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        return Err(Problem::new("the app needs a terminal")
            .hint("use `devdeck run WORKFLOW --prompt TEXT` in scripts"));
    }
    let under_home = std::env::home_dir()
        .and_then(|home| Some(project.root().strip_prefix(home).ok()?.to_owned()));
    let folder = under_home.map_or_else(
        || project.root().to_owned(),
        |inside| std::path::Path::new("~").join(inside),
    );
    let place = tui::Place {
        folder: folder
            .components()
            .collect::<std::path::PathBuf>()
            .display()
            .to_string(),
        branch: project.repo.as_ref().and_then(|repo| repo.branch()),
        is_demo,
    };
    block_on(async {
        let ((ui, events), (commands, queue)) =
            (Ui::new(true), tokio::sync::mpsc::unbounded_channel());
        if is_demo {
            ui.emit(Event::Returned(runtime::demo::REQUEST.into()));
        }
        if reopen_chat {
            let _ = commands.send(Command::ReopenChat);
        }
        let background = tokio::spawn(runtime::serve(workspace, ui, queue));
        let shown = tui::run(&theme, terminal, place, commands, events).await;
        // Even if the terminal is gone, children are ended and the journal is closed.
        let next = background.await.unwrap_or(Next::Nothing);
        shown.map(|code| (code, next))
    })
}
