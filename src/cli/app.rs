//! Opening the app.

use super::output;
use crate::base::{Problem, Result, msg, t};
use crate::cli::background::block_on;
use crate::config::theme::Theme;
use crate::project::{Project, Workspace};
use crate::protocol::{Command, Event, EventSink};
use crate::session::{self, Next};
use crate::sys::process;
use crate::tui;
use std::io::IsTerminal;

use std::path::{Path, PathBuf};

/// What the app shows first.
#[derive(PartialEq)]
pub enum Opening {
    NewChat,
    LastChat,
    Run(String),
    Demo,
}

struct Closed {
    code: u8,
    next: Next,
}

pub fn open(project: &Project, opening: Opening) -> Result<u8> {
    let closed = show(project, opening);
    // A new process, because this one's reader of the keyboard cannot be stopped.
    match closed.as_ref().map(|closed| &closed.next) {
        Ok(Next::Demo) => return Err(process::restart(project.root(), &["demo"])),
        Ok(Next::Attach { root, run }) => return Err(process::restart(root, &["attach", run])),
        _ => {}
    }
    let open_runs = project.runs.open_runs();
    let count = open_runs.iter().filter(|run| run.is_live()).count();
    if count > 0 && closed.is_ok() {
        output::progress(&t!("cli.left_going", count = count));
    }
    Ok(closed?.code)
}

pub fn demo() -> Result<u8> {
    let scratch = tempfile::Builder::new()
        .prefix("devdeck-demo-")
        .tempdir()
        .map_err(|error| Problem::io("io.write_in", &std::env::temp_dir(), &error))?;
    let project = session::demo::create(scratch.path())?;
    let closed = show(&project, Opening::Demo)?;
    output::progress(&t!("cli.after_demo"));
    Ok(closed.code)
}

fn show(project: &Project, opening: Opening) -> Result<Closed> {
    let workspace = Workspace::open(project)?;
    // The background task reports a theme that is broken.
    let theme = Theme::load(&workspace.assets, &workspace.settings.theme.name)
        .unwrap_or_else(|_| Theme::usual());
    let terminal = workspace.settings.terminal.clone();
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        return Err(
            Problem::new(msg!("error.needs_terminal")).hint(msg!("hint.use_run_in_scripts"))
        );
    }
    let place = tui::Place {
        folder: shortened(project.root()),
        branch: project.repo.as_ref().and_then(|repo| repo.branch()),
        is_demo: opening == Opening::Demo,
    };
    let unsent = session::unsent::folder(project);
    block_on(async {
        let (events, deliveries) = EventSink::new(true);
        let (commands, queue) = tokio::sync::mpsc::unbounded_channel();
        let mut shown = None;
        match opening {
            Opening::NewChat => {}
            Opening::Run(id) => {
                events.emit(Event::ShowRun(id.clone()));
                shown = Some(id);
            }
            Opening::LastChat => commands
                .send(Command::ReopenChat)
                .expect("the queue is still held here"),
            Opening::Demo => events.emit(Event::Returned(session::demo::REQUEST.into())),
        }
        let background = tokio::spawn(session::serve(workspace, events, queue, shown));
        let shown = tui::run(&theme, terminal, place, &unsent, commands, deliveries).await;
        // Even if the terminal is gone, the chat's children are ended and what was typed is kept.
        let next = background.await.unwrap_or_else(|error| {
            // The screen is closed, so there is nothing left to stop.
            tracing::error!(%error, "the background task ended early");
            Next::Nothing
        });
        Ok(Closed { code: shown?, next })
    })
}

/// With `~` for the home folder.
fn shortened(folder: &Path) -> String {
    let mut shown = folder.to_owned();
    if let Some(home) = std::env::home_dir()
        && let Ok(inside) = folder.strip_prefix(home)
    {
        shown = Path::new("~").join(inside);
    }
    // Going through the components drops the slash that follows a bare `~`.
    shown
        .components()
        .collect::<PathBuf>()
        .display()
        .to_string()
}
