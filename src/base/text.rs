//! Making outside text safe to show, and keeping it within bounds.

use std::borrow::Cow;

/// Text that cannot drive a terminal. Colour and cursor sequences are dropped; any other control
/// code becomes a visible mark, so that nothing can hide the text after it. Keeps `\n` and `\t`.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\x1b' if let Some(after) = after_csi(rest) => rest = after,
            '\r' if rest.is_empty() || rest.starts_with(['\n', '\r']) => {}
            '\r' => out.push('\n'),
            c if is_unsafe(c) => out.push(mark(c)),
            c => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Like [`clean`], but drops nothing: for text that a person is asked to approve.
pub fn reveal(text: &str) -> String {
    text.chars()
        .map(|c| if is_unsafe(c) { mark(c) } else { c })
        .collect()
}

/// [`reveal`], on one line: for names.
pub fn one_line(text: &str) -> String {
    reveal(text).replace('\n', "↵").replace('\t', " ")
}

pub fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

fn mark(c: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match char::from_u32(CONTROL_PICTURES + u32::from(c)) {
        Some(picture) if c < ' ' => picture,
        _ => char::REPLACEMENT_CHARACTER,
    }
}

fn after_csi(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix('[')?
        .trim_start_matches(|c| ('0'..='?').contains(&c));
    rest.strip_prefix(|c| ('@'..='~').contains(&c))
}

/// At most the first `limit` bytes.
pub fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// At most the last `limit` bytes.
pub fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// The first line with words on it, cut to `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let line = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default();
    match line.char_indices().nth(limit) {
        Some((cut, _)) => format!("{}…", line[..cut].trim_end()),
        None => line.to_owned(),
    }
}

/// The first few, on one line.
pub fn listed(items: &[String]) -> String {
    const SHOWN: usize = 5;
    let more = items.len().saturating_sub(SHOWN);
    let shown = one_line(&items[..items.len() - more].join(", "));
    if more > 0 {
        format!("{shown} (+{more})")
    } else {
        shown
    }
}

/// A short name for files and the HUD, in any script.
pub fn slug(text: &str) -> String {
    let line = headline(text, 40).to_lowercase();
    let words: Vec<&str> = line
        .split(|c: char| !c.is_alphanumeric())
        .filter(|w| !w.is_empty())
        .collect();
    words.join("-")
}

/// Replaces each `{name}` that `value` knows, in one pass: a value is never expanded again.
pub fn fill(pattern: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut parts = pattern.split('{');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let slot = part.split_once('}').filter(|(name, _)| is_name(name));
        match slot.and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => out.extend([&value, rest]),
            None => out.extend(["{", part]),
        }
    }
    out
}

/// `850ms`, `52.6s`, `6m16s`, `30m`, `1h05m`.
pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis}ms"),
        1..60 => format!("{seconds}.{}s", millis % 1000 / 100),
        60..3600 if seconds.is_multiple_of(60) => format!("{}m", seconds / 60),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// The end of a growing text, in bounded memory.
#[derive(Debug)]
pub struct Tail {
    text: String,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self {
            text: String::new(),
            limit,
        }
    }

    pub fn push(&mut self, more: &str) {
        self.text.push_str(more);
        if self.text.len() > 2 * self.limit {
            self.text = self.as_str().to_owned();
        }
    }

    pub fn as_str(&self) -> &str {
        tail(&self.text, self.limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_become_text() {
        assert_eq!(clean("\x1b[31mred\x1b[0m\x1b[2J\r\n"), "red\n");
        assert_eq!(clean("\x1b]52;c;aGk=\x07rest"), "␛]52;c;aGk=␇rest");
        assert_eq!(
            clean("a\u{9b}2J\u{202e}b\x7f"),
            "a\u{fffd}2J\u{fffd}b\u{fffd}"
        );
        assert_eq!(reveal("ls\x1b[8m\rrm"), "ls␛[8m␍rm");
    }

    #[test]
    fn no_mix_of_codes_survives_cleaning() {
        let alphabet = [
            '\x1b', '[', ']', '1', ';', 'm', '\r', '\n', '\x07', '\u{9b}', '中', '\0',
        ];
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..12))
                .map(|_| alphabet[rng.usize(..alphabet.len())])
                .collect();
            assert!(!clean(&text).chars().any(is_unsafe), "{text:?}");
        }
    }

    #[test]
    fn durations_read_naturally() {
        let shown = [850, 52_640, 376_000, 1_800_000, 3_900_000].map(duration);
        assert_eq!(shown, ["850ms", "52.6s", "6m16s", "30m", "1h05m"]);
    }

    #[test]
    fn a_tail_keeps_whole_characters() {
        let mut tail = Tail::new(7);
        for _ in 0..100 {
            tail.push("中文");
        }
        assert_eq!(tail.as_str(), "中文");
    }
}
