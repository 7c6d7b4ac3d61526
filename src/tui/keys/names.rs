//! The names of keys, as the keymap and the config write them.

use crate::base::{Problem, Result, msg};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const MODIFIERS: [(KeyModifiers, &str); 3] = [
    (KeyModifiers::CONTROL, "Ctrl+"),
    (KeyModifiers::ALT, "Alt+"),
    (KeyModifiers::SHIFT, "Shift+"),
];

pub fn name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::BackTab => return "Shift+Tab".into(),
        KeyCode::Char(c) if key.modifiers == KeyModifiers::SHIFT => return c.to_string(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::F(number) => format!("F{number}"),
        code => format!("{code:?}"),
    };
    let mut name = String::new();
    for (modifier, prefix) in MODIFIERS {
        if key.modifiers.contains(modifier) {
            name += prefix;
        }
    }
    name + &base
}

/// The character that a key types, if it is not a shortcut.
pub fn typed(key: KeyEvent) -> Option<char> {
    if key
        .modifiers
        .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    {
        return None;
    }
    key.code.as_char()
}

/// The name of a key that the user wrote in any letter case. A key that types cannot be bound.
pub fn parse(written: &str) -> Result<String> {
    let not_a_key =
        || Problem::new(msg!("error.not_a_key", written = written)).hint(msg!("hint.key_form"));
    let lower = written.trim().to_lowercase();
    let mut modifiers = KeyModifiers::NONE;
    let mut rest = lower.as_str();
    while let Some((modifier, after)) = strip_modifier(rest) {
        modifiers |= modifier;
        rest = after;
    }
    let key = KeyEvent::new(code_named(rest).ok_or_else(not_a_key)?, modifiers);
    let name = name(key);
    // Terminals send these two as Tab and Enter.
    if typed(key).is_some() || name == "Ctrl+i" || name == "Ctrl+m" {
        return Err(not_a_key());
    }
    Ok(name)
}

fn strip_modifier(text: &str) -> Option<(KeyModifiers, &str)> {
    MODIFIERS.iter().find_map(|(modifier, prefix)| {
        Some((*modifier, text.strip_prefix(&prefix.to_lowercase())?))
    })
}

fn code_named(text: &str) -> Option<KeyCode> {
    use KeyCode::*;
    if text == "space" {
        return Some(Char(' '));
    }
    if let Ok(character) = text.parse() {
        return Some(Char(character));
    }
    let named = [
        Enter, Esc, Tab, Backspace, Delete, Insert, Up, Down, Left, Right, Home, End, PageUp,
        PageDown,
    ];
    named
        .into_iter()
        .chain((1..=24).map(F))
        .find(|code| name((*code).into()).eq_ignore_ascii_case(text))
}

/// Under the kitty protocol a terminal reports the unshifted key of the active layout, where others
/// send one control code whatever the layout.
pub fn as_usually_sent(key: KeyEvent) -> KeyEvent {
    const RUSSIAN: &str = "фисвуапршолдьтщзйкыегмцчня";
    let KeyCode::Char(pressed) = key.code else {
        return key;
    };
    if !key.modifiers.contains(KeyModifiers::CONTROL) {
        return key;
    }
    if pressed == '-' && key.modifiers.contains(KeyModifiers::SHIFT) {
        return KeyEvent::new(KeyCode::Char('_'), key.modifiers - KeyModifiers::SHIFT);
    }
    match RUSSIAN
        .chars()
        .zip('a'..='z')
        .find(|(russian, _)| *russian == pressed)
    {
        Some((_, latin)) => KeyEvent::new(KeyCode::Char(latin), key.modifiers),
        None => key,
    }
}
