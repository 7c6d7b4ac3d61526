//! The keys of a US keyboard, as a page's key events describe them.

/// The keys that type nothing, with their key codes.
const NAMED_KEYS: &[(&str, u8)] = &[
    ("Backspace", 8),
    ("Tab", 9),
    ("Clear", 12),
    ("Shift", 16),
    ("Control", 17),
    ("Alt", 18),
    ("Pause", 19),
    ("CapsLock", 20),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("PrintScreen", 44),
    ("Insert", 45),
    ("Delete", 46),
    ("Meta", 91),
    ("ContextMenu", 93),
    ("NumLock", 144),
    ("ScrollLock", 145),
    ("AudioVolumeMute", 173),
    ("AudioVolumeDown", 174),
    ("AudioVolumeUp", 175),
    ("MediaTrackNext", 176),
    ("MediaTrackPrevious", 177),
    ("MediaStop", 178),
    ("MediaPlayPause", 179),
    ("AltGraph", 225),
];
/// The characters on each key, its place, and its key code.
const PUNCTUATION: &[(&str, &str, u8)] = &[
    (" ", "Space", 32),
    (";:", "Semicolon", 186),
    ("=+", "Equal", 187),
    (",<", "Comma", 188),
    ("-_", "Minus", 189),
    (".>", "Period", 190),
    ("/?", "Slash", 191),
    ("`~", "Backquote", 192),
    ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220),
    ("]}", "BracketRight", 221),
    ("'\"", "Quote", 222),
];
/// What Shift gives with each digit, from 0.
const SHIFTED_DIGITS: &[u8] = b")!@#$%^&*(";
const F1_KEY_CODE: u8 = 112;

pub struct Key {
    /// The key's place on the keyboard.
    pub code: String,
    /// The Windows virtual key code, which browsers use on every system.
    pub key_code: u8,
    /// What the key types, if anything.
    pub text: String,
}

impl Key {
    /// `name` is what a page sees as `KeyboardEvent.key`.
    pub fn named(name: &str) -> Option<Self> {
        if let &[character] = name.as_bytes() {
            let (code, key_code) = place_of(character)?;
            return Some(Self::new(code, key_code, name));
        }
        if name == "Enter" {
            return Some(Self::new(name, 13, "\r"));
        }
        if let Some(index) = (0..24).find(|index| name == format!("F{}", index + 1)) {
            return Some(Self::new(name, F1_KEY_CODE + index, ""));
        }
        let &(_, key_code) = NAMED_KEYS.iter().find(|(known, _)| *known == name)?;
        let code = match name {
            "Shift" | "Control" | "Alt" | "Meta" => format!("{name}Left"),
            _ => name.to_owned(),
        };
        Some(Self::new(code, key_code, ""))
    }

    fn new(code: impl Into<String>, key_code: u8, text: &str) -> Self {
        Self {
            code: code.into(),
            key_code,
            text: text.to_owned(),
        }
    }
}

/// The code and the key code of the key that has this character on it.
fn place_of(character: u8) -> Option<(String, u8)> {
    if character.is_ascii_alphabetic() {
        let letter = character.to_ascii_uppercase();
        return Some((format!("Key{}", char::from(letter)), letter));
    }
    for (digit, &shifted) in (b'0'..=b'9').zip(SHIFTED_DIGITS) {
        if character == digit || character == shifted {
            return Some((format!("Digit{}", char::from(digit)), digit));
        }
    }
    let &(_, code, key_code) = PUNCTUATION
        .iter()
        .find(|(characters, ..)| characters.as_bytes().contains(&character))?;
    Some((code.to_owned(), key_code))
}

#[cfg(test)]
mod tests {
    use super::Key;

    #[test]
    fn every_printable_ascii_character_has_a_key_that_types_it() {
        for character in ' '..='~' {
            let name = character.to_string();
            assert_eq!(Key::named(&name).unwrap().text, name);
        }
    }

    #[test]
    fn other_names_are_refused() {
        for name in ["", "\n", "é", "enter", "F0", "F25", "Ctrl+A"] {
            assert!(Key::named(name).is_none(), "{name}");
        }
    }
}
