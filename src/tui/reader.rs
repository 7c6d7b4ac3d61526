//! Keys, clicks and pastes, from a thread of their own.

use super::keymap;
use crate::sys::keyboard;
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use std::sync::{Mutex, MutexGuard, PoisonError};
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
    READING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The channel closes when the terminal is gone.
pub fn start() -> mpsc::UnboundedReceiver<Input> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let read = move || -> Option<()> {
        loop {
            let (bytes, _reading, mut events) = (keyboard::wait_for_input()?, pause(), Vec::new());
            while event::poll(Duration::from_millis(if events.len() < BURST {
                1
            } else {
                30
            }))
            .ok()?
            {
                events.push(event::read().ok()?);
            }
            // tmux sends two quick presses of Esc together, and crossterm reads them as one.
            if bytes == 2 && events == [Event::Key(KeyCode::Esc.into())] {
                events.extend_from_within(..);
            }
            // A terminal that does not mark a paste sends it as keys, and each Enter in it would send a message.
            let text = spelled(&events)
                .filter(|text| text.trim().contains('\r') || events.len() >= LONG_LINE);
            match text {
                Some(text) if events.len() >= BURST => events = vec![Event::Paste(text)],
                Some(text) => sender.send(Input::Lines(text)).ok()?,
                None => {}
            }
            events
                .into_iter()
                .try_for_each(|event| sender.send(Input::Event(event)))
                .ok()?;
        }
    };
    std::thread::spawn(read);
    receiver
}

fn spelled(events: &[Event]) -> Option<String> {
    let character = |event: &Event| match event.as_key_event()? {
        key if key.code == KeyCode::Enter => Some('\r'),
        key if (key.code, key.modifiers) == (KeyCode::Char('j'), KeyModifiers::CONTROL) => {
            Some('\n')
        }
        key if key.code == KeyCode::Tab => Some('\t'),
        key => keymap::typed(key),
    };
    events.iter().map(character).collect()
}
