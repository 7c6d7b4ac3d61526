//! The main loop: it waits for a key, an event or a timer, and draws what has changed.

use super::app::App;
use super::component::Handover;
use super::hud::Place;
use super::render::{Highlighter, Look, fallback};
use super::terminal::{Input, Tty, background, reader};
use crate::base::{Problem, Result, msg, t};
use crate::config::TerminalSettings;
use crate::config::theme::Theme;
use crate::protocol::{Aside, Command, Delivery, Event};
use crate::sys::signals::{self, Signals};
use crate::sys::{self, desktop};
use crate::workflow::Outcome;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

/// Background work is drawn at most this often. A key is drawn at once.
const FRAME_MS: u64 = 25;

/// Returns the exit code, with the terminal as it was found. The user's editor gets a file in `unsent`.
pub async fn run(
    theme: &Theme,
    settings: TerminalSettings,
    place: Place,
    unsent: &Path,
    commands: UnboundedSender<Command>,
    mut events: UnboundedReceiver<Delivery>,
) -> Result<u8> {
    let mut stops = Signals::stop_requests()?;
    let mut suspends = Signals::suspend_requests()?;
    let mut resizes = Signals::resizes()?;
    let (highlighter, mut highlighted) = Highlighter::new();
    let mut app = App::new(Look::new(theme, highlighter), place, settings, commands);
    if let Some(background) = background::from_environment() {
        app.cx.look.set_background(background);
    }
    let mut tty = Tty::enter().map_err(|error| broken(&error))?;
    let mut keys = reader::start();
    let mut code = 0;
    let mut next_frame = 0;

    while !app.has_stopped() {
        let now = sys::now();
        app.set_time(now);
        app.settle();
        let mut wake = app.next_wake();
        if !app.awaits_answer() {
            if now >= next_frame {
                draw(&mut tty, &mut app).map_err(|error| give_up(&mut app, &error))?;
                next_frame = now + FRAME_MS;
            } else {
                wake = Some(wake.map_or(next_frame, |at| at.min(next_frame)));
            }
        }
        let nap = Duration::from_millis(wake.map_or(0, |at| at.saturating_sub(now)));
        tokio::select! {
            biased;
            () = stops.next() => {
                code = Outcome::Cancelled.exit_code();
                app.quit();
            }
            () = suspends.next() => {
                tty.release_while(signals::suspend).map_err(|error| broken(&error))?;
            }
            () = resizes.next() => {}
            input = keys.recv(), if app.takes_input() => {
                app.set_time(sys::now());
                match input {
                    Some(Input::Event(event)) => app.input(event),
                    Some(Input::Lines(text)) => app.lines_at_once(text),
                    Some(Input::Background(background)) => app.cx.look.set_background(background),
                    None => return Err(give_up(&mut app, &io::ErrorKind::UnexpectedEof.into())),
                }
                // Keys that are already waiting are drawn together with this one.
                if keys.is_empty() {
                    next_frame = 0;
                }
            }
            Some(colours) = highlighted.recv() => app.highlighted(colours),
            delivery = events.recv() => {
                let Some(delivery) = delivery else { break };
                // The user has asked for these by a key, and waits.
                if matches!(delivery.event, Event::Diff(..) | Event::Runs(_) | Event::RunPreview(..)) {
                    next_frame = 0;
                }
                app.deliver(delivery.run.as_deref(), delivery.event);
            }
            () = tokio::time::sleep(nap), if wake.is_some() => {}
        }
        for handover in app.take_handovers() {
            hand_over(handover, unsent, &mut tty, &mut app, &mut stops)
                .map_err(|error| give_up(&mut app, &error))?;
        }
    }
    Ok(code)
}

fn broken(error: &io::Error) -> Problem {
    Problem::new(msg!("error.terminal", error = error)).hint(msg!("hint.resume"))
}

/// Quits first, so that what was typed is kept.
fn give_up(app: &mut App, error: &io::Error) -> Problem {
    app.quit();
    broken(error)
}

fn draw(tty: &mut Tty, app: &mut App) -> io::Result<()> {
    let settings = app.settings();
    let is_ascii = settings
        .ascii
        .unwrap_or_else(fallback::locale_lacks_unicode);
    if settings.mouse {
        tty.enable_mouse()?;
    } else {
        tty.disable_mouse()?;
    }
    tty.write_sequence(&app.take_sequences())?;
    if app.take_repaint() {
        tty.repaint();
    }
    tty.draw(|frame| {
        app.draw(frame);
        if is_ascii {
            fallback::to_ascii(frame.buffer_mut());
        }
    })
}

fn hand_over(
    handover: Handover,
    unsent: &Path,
    tty: &mut Tty,
    app: &mut App,
    stops: &mut Signals,
) -> io::Result<()> {
    match handover {
        Handover::Suspend => signals::request_suspend(),
        Handover::OpenFile { path, line } => {
            let opened = tty.release_while(|| desktop::open_at(&path, line))?;
            app.file_closed(opened);
        }
        Handover::EditText(text) => {
            let edited = tty.release_while(|| desktop::edit(&text, unsent))?;
            app.text_edited(edited);
        }
        Handover::StepAside(aside) => {
            tty.release_while(|| wait_aside(aside))?;
            stops.forget_interrupts();
        }
    }
    Ok(())
}

fn wait_aside(aside: Aside) {
    print_aside(&aside.doing);
    drop(aside.is_free);
    // Nothing is sent: the channel closes when the work is done.
    while aside.until_back.recv().is_ok() {}
    // Both lines are still in the terminal when the app has closed.
    print_aside(&t!("commit.git_finished"));
}

fn print_aside(line: &str) {
    if let Err(error) = writeln!(io::stdout(), "{line}") {
        // The work that wants the terminal goes on without it.
        tracing::debug!(%error, "cannot write to the terminal");
    }
}
