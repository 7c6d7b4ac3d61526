//! The full-screen app. It sends commands, receives events and draws; it starts no process but the user's editor.

mod agents_screen;
mod app;
mod cell;
mod commit_pane;
mod context_page;
mod dialog;
mod dialog_view;
mod editor;
mod fallback;
mod finder;
mod frame;
mod gauges;
mod help;
mod highlight;
mod history_screen;
mod hud;
mod input;
mod keymap;
mod layers;
mod look;
mod markdown;
mod menu;
mod plan_panel;
mod pointer;
mod reader;
mod rebind;
mod review;
mod run_screen;
mod run_summary;
mod run_tree;
mod scroll;
mod search;
mod slash;
mod submit;
mod suggest;
mod terminal;
#[cfg(test)]
mod tests;
mod transcript;
mod verdict;
mod wrap;

pub use hud::Place;
pub use keymap::Keymap;

use crate::config::TerminalSettings;
use crate::config::theme::Theme;
use crate::messages::{Aside, Command, Delivery, Event};
use crate::problem::{Problem, Result};
use crate::sys::signals::{self, Signals};
use crate::{sys, workflow};
use app::App;
use std::io::Write;
use std::time::Duration;
use terminal::Screen;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

/// Background work is drawn at most this often. A key is drawn at once.
const FRAME_MS: u64 = 25;

/// Returns the exit code, with the terminal as it was found.
pub async fn run(
    theme: &Theme,
    settings: TerminalSettings,
    place: Place,
    commands: UnboundedSender<Command>,
    mut events: UnboundedReceiver<Delivery>,
) -> Result<u8> {
    let (mut stops, mut suspends, mut resizes) = (
        Signals::stop_requests()?,
        Signals::suspend_requests()?,
        Signals::resizes()?,
    );
    let broken = |error| {
        Problem::new(format!("cannot use the terminal: {error}"))
            .hint("any run can go on with `devdeck resume`")
    };
    let (highlighter, mut highlighted) = highlight::Highlighter::new();
    let mut app = App::new(look::Look::new(theme, highlighter), place, commands);
    app.settings = settings;
    let mut screen = Screen::enter().map_err(broken)?;
    let mut keys = reader::start();
    let (mut code, mut next_frame, mut stale) = (0, 0, true);
    while !app.stopped {
        app.now = sys::now();
        stale |= app.settle();
        if stale && app.now >= next_frame && !app.layers.holds_input(app.now) {
            let drawn = draw(&mut screen, &mut app);
            drawn.inspect_err(|_| app.quit()).map_err(broken)?;
            (stale, next_frame) = (false, app.now + FRAME_MS);
        }
        let frame_due = (stale && !app.layers.holds_input(app.now)).then_some(next_frame);
        let wake = app.next_wake().into_iter().chain(frame_due).min();
        let nap = Duration::from_millis(wake.unwrap_or_default().saturating_sub(app.now));
        tokio::select! {
            biased;
            () = stops.next() => {
                code = workflow::Outcome::Cancelled.exit_code();
                app.quit();
            }
            () = suspends.next() => screen.lend(signals::suspend).map_err(broken)?,
            () = resizes.next() => {}
            // Keys typed ahead at the start wait until the commands are known.
            input = keys.recv(), if !app.slashes.is_empty() && !app.layers.holds_input(app.now) => {
                app.now = sys::now();
                match input {
                    Some(reader::Input::Event(event)) => app.input(event),
                    Some(reader::Input::Lines(text)) => app.lines_at_once(text),
                    None => {
                        app.quit();
                        return Err(broken(std::io::ErrorKind::UnexpectedEof.into()));
                    }
                }
                // Keys that are already waiting are drawn together with this one.
                next_frame = if keys.is_empty() { 0 } else { next_frame };
            }
            Some(colours) = highlighted.recv() => app.look.highlighter.finished(colours),
            delivery = events.recv() => match delivery {
                Some(delivery) => {
                    // The user has asked for these by a key, and waits.
                    next_frame = if matches!(delivery.event, Event::Diff(..) | Event::Runs(_)) { 0 } else { next_frame };
                    app.deliver(delivery.run.as_deref(), delivery.event);
                }
                None => break,
            },
            () = tokio::time::sleep(nap), if wake.is_some() => {}
        }
        if std::mem::take(&mut app.wants_suspend) {
            signals::request_suspend();
        }
        if let Some((file, line)) = app.wants_file.take() {
            let opened = screen
                .lend(|| sys::desktop::open_at(&file, line))
                .inspect_err(|_| app.quit())
                .map_err(broken)?;
            app.remark = opened.err().map(|problem| problem.in_one_line());
            app.review.outdate();
        }
        if let Some(Aside {
            doing,
            is_free,
            until_back,
        }) = app.wants_aside.take()
        {
            let wait = || {
                let _ = writeln!(std::io::stdout(), "{doing}");
                drop(is_free);
                let _ = until_back.recv();
            };
            screen
                .lend(wait)
                .inspect_err(|_| app.quit())
                .map_err(broken)?;
            stops.forget_interrupts();
        }
        if let Some(text) = app.wants_editor.take() {
            let edited = screen
                .lend(|| sys::desktop::edit(&text))
                .inspect_err(|_| app.quit())
                .map_err(broken)?;
            app.edited(edited);
        }
        stale = true;
    }
    Ok(code)
}

fn draw(screen: &mut Screen, app: &mut App) -> std::io::Result<()> {
    screen.use_mouse(app.settings.mouse)?;
    screen.signal(&std::mem::take(&mut app.signals))?;
    let ascii = app
        .settings
        .ascii
        .unwrap_or_else(fallback::locale_lacks_unicode);
    screen.draw(std::mem::take(&mut app.wants_repaint), ascii, |frame| {
        frame::draw(frame, app)
    })
}
