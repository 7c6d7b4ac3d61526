//! Keys, clicks and pastes, from a thread of their own.

use super::background;
use crate::base::lock;
use crate::config::theme::Background;
use crate::sys::keyboard;
use crate::tui::keys;
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// More keys at once than anyone types.
const BURST: usize = 64;
const LONG_LINE: usize = 1024;
/// How long the rest of the terminal's answer may take, over a slow link.
const ANSWER_GAP_MS: u64 = 500;
/// For this long after the question, even a lone Esc may be the start of the answer.
const ANSWER_TIME: Duration = Duration::from_secs(1);

pub enum Input {
    Event(Event),
    /// The next keys came at once, and spell these few lines. They are a paste, or typing ahead.
    Lines(String),
    Background(Background),
}

static READING: Mutex<()> = Mutex::new(());

static ASKED_AT: Mutex<Option<Instant>> = Mutex::new(None);

pub fn expect_answer() {
    *lock(&ASKED_AT) = Some(Instant::now());
}

/// Leaves the keyboard to another program, until the guard is dropped.
pub fn pause() -> MutexGuard<'static, ()> {
    lock(&READING)
}

/// The channel closes when the terminal is gone.
pub fn start() -> mpsc::UnboundedReceiver<Input> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        if let Err(error) = forward(&sender) {
            // The app reports the closed channel.
            tracing::warn!(%error, "cannot read the terminal");
        }
    });
    receiver
}

/// Returns when the terminal or the app has ended.
fn forward(sender: &mpsc::UnboundedSender<Input>) -> io::Result<()> {
    while let Some(bytes) = keyboard::wait_for_input() {
        let _reading = pause();
        let mut events = read_burst()?;
        // tmux sends two quick presses of Esc together, and crossterm reads them as one.
        if bytes == 2 && events == [Event::Key(KeyCode::Esc.into())] {
            events.extend_from_within(..);
        }
        loop {
            let answer = background::take_answers(&mut events);
            if answer.is_some() {
                *lock(&ASKED_AT) = None;
            }
            for input in answer
                .map(Input::Background)
                .into_iter()
                .chain(interpret(events))
            {
                if sender.send(input).is_err() {
                    return Ok(());
                }
            }
            // On a busy machine a poll can run out before crossterm has looked at the keys that it holds,
            // and they would then wait for the next one.
            events = read_burst()?;
            if events.is_empty() {
                break;
            }
        }
    }
    Ok(())
}

/// All that has arrived. What looks like a paste is given longer to go on.
fn read_burst() -> io::Result<Vec<Event>> {
    let mut events = Vec::new();
    loop {
        let patience_ms = if events.len() < BURST { 1 } else { 30 };
        let has_more = event::poll(Duration::from_millis(patience_ms))?
            || (awaits_rest(&events) && event::poll(Duration::from_millis(ANSWER_GAP_MS))?);
        if !has_more {
            return Ok(events);
        }
        events.push(event::read()?);
    }
}

/// Whether the terminal's answer has come only in part. The Esc key is not kept waiting for one
/// that is not due.
fn awaits_rest(events: &[Event]) -> bool {
    let is_due = lock(&ASKED_AT).is_some_and(|asked| asked.elapsed() < ANSWER_TIME);
    let ends_in_escape = events.last() == Some(&Event::Key(KeyCode::Esc.into()));
    match events.split_last() {
        // It may also be the first half of the answer's end.
        Some((_, before)) if ends_in_escape && !is_due => {
            before.len() > 1 && background::ends_in_part(before)
        }
        _ => background::ends_in_part(events),
    }
}

/// A terminal that does not mark a paste sends it as keys, and each Enter in it would send a
/// message.
fn interpret(events: Vec<Event>) -> Vec<Input> {
    let mut inputs = Vec::new();
    if let Some(text) = spelled(&events)
        && (text.trim().contains('\r') || events.len() >= LONG_LINE)
    {
        if events.len() >= BURST {
            return vec![Input::Event(Event::Paste(text))];
        }
        inputs.push(Input::Lines(text));
    }
    inputs.extend(events.into_iter().map(Input::Event));
    inputs
}

fn spelled(events: &[Event]) -> Option<String> {
    let character = |event: &Event| match event.as_key_event()? {
        key if key.code == KeyCode::Enter => Some('\r'),
        key if (key.code, key.modifiers) == (KeyCode::Char('j'), KeyModifiers::CONTROL) => {
            Some('\n')
        }
        key if key.code == KeyCode::Tab => Some('\t'),
        key => keys::typed(key),
    };
    events.iter().map(character).collect()
}
