//! Asking the terminal for its background, and taking its answer out from among the keys.
//!
//! The answer is `ESC ] 11 ; rgb:RRRR/GGGG/BBBB`, ended by BEL or `ESC \`. crossterm does not know
//! it, and reads it as Alt+], typing, and Ctrl+G or Alt+\.

use crate::config::theme::Background;
use crate::tui::render::contrast::{self, Rgb};
use crossterm::event::{Event, KeyCode, KeyModifiers};

pub const QUESTION: &str = "\x1b]11;?\x1b\\";
const OPENING: &str = "\x1b]11;";
/// `rgba:` with four channels is the longest.
const ANSWER_LIMIT: usize = 40;

/// What some terminals say in `COLORFGBG`, such as `0;15`. It serves until the answer comes.
pub fn from_environment() -> Option<Background> {
    let colours = std::env::var("COLORFGBG").ok()?;
    match colours.rsplit(';').next()?.parse::<u8>().ok()? {
        7 | 9..=15 => Some(Background::Light),
        _ => Some(Background::Dark),
    }
}

enum Reading {
    /// Of this many events.
    Whole(usize, Option<Rgb>),
    /// The events end in the middle of it.
    Begun,
    Keys,
}

/// Removes every answer, and gives the last that names a colour.
pub fn take_answers(events: &mut Vec<Event>) -> Option<Background> {
    let mut background = None;
    let mut at = 0;
    while at < events.len() {
        if let Reading::Whole(length, colour) = read(&events[at..]) {
            events.drain(at..at + length);
            background = colour.map(contrast::background_of).or(background);
        } else {
            at += 1;
        }
    }
    background
}

/// Whether the events end in what may be the first part of an answer.
pub fn ends_in_part(events: &[Event]) -> bool {
    let earliest = events.len().saturating_sub(ANSWER_LIMIT);
    (earliest..events.len()).any(|at| matches!(read(&events[at..]), Reading::Begun))
}

fn read(events: &[Event]) -> Reading {
    let mut text = String::new();
    for (at, event) in events.iter().enumerate() {
        let Some(key) = event.as_key_event() else {
            return Reading::Keys;
        };
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) => text.push('\x1b'),
            (KeyCode::Char('g'), KeyModifiers::CONTROL) => text.push('\x07'),
            (KeyCode::Char(c), KeyModifiers::ALT) => text.extend(['\x1b', c]),
            (KeyCode::Char(c), KeyModifiers::NONE | KeyModifiers::SHIFT) if at > 0 => text.push(c),
            _ => return Reading::Keys,
        }
        if let Some(rest) = text.strip_prefix(OPENING) {
            if let Some(colour) = rest.strip_suffix('\x07').or(rest.strip_suffix("\x1b\\")) {
                return Reading::Whole(at + 1, parse(colour));
            }
        } else if !OPENING.starts_with(&text) {
            return Reading::Keys;
        }
        if text.len() > ANSWER_LIMIT {
            return Reading::Keys;
        }
    }
    Reading::Begun
}

/// Each channel has one to four hex digits.
fn parse(colour: &str) -> Option<Rgb> {
    let channels = colour
        .strip_prefix("rgb:")
        .or(colour.strip_prefix("rgba:"))?;
    let mut channels = channels.split('/').map(|digits| {
        let value = u16::from_str_radix(digits, 16)
            .ok()
            .filter(|_| digits.len() <= 4)?;
        let most = (1_u32 << (4 * digits.len())) - 1;
        u8::try_from(u32::from(value) * 255 / most).ok()
    });
    Some([channels.next()??, channels.next()??, channels.next()??])
}

#[test]
fn a_channel_may_have_any_number_of_digits() {
    let colours = ["rgb:ffff/8080/0000", "rgb:FF/80/0", "rgba:f/808/000/ffff"];
    assert_eq!(colours.map(parse), [Some([255, 128, 0]); 3]);
    assert_eq!(
        ["?", "rgb:ff/ff", "rgb://", "rgb:000000000/0/0"].map(parse),
        [None; 4]
    );
}
