//! Keys, clicks and pastes, from a thread of their own.

use crate::base::lock;
use crate::sys::keyboard;
use crate::tui::keys;
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::mpsc;

/// More keys at once than anyone types.
const BURST: usize = 64;
const LONG_LINE: usize = 1024;

pub enum Input {
    Event(Event),
    /// The next keys came at once, and spell these few lines. They are a paste, or typing ahead.
    Lines(String),
}

static READING: Mutex<()> = Mutex::new(());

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
            for input in interpret(events) {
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
        if !event::poll(Duration::from_millis(patience_ms))? {
            return Ok(events);
        }
        events.push(event::read()?);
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
