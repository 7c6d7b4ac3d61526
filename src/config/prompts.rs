//! A file in `prompts/` as a command, with pi's slots for its arguments.

use super::assets::{Assets, Kind};
use super::front_matter::Markdown;
use crate::base::{Result, text};

pub struct Prompt {
    pub description: String,
    text: String,
}

impl Prompt {
    pub fn load(assets: &Assets, name: &str) -> Result<Self> {
        let asset = assets.load(Kind::Prompt, name)?;
        let file = Markdown::parse(&asset)?;
        let description = file
            .text("description")
            .unwrap_or_else(|| text::headline(&file.body, 80));
        Ok(Self {
            description,
            text: file.body,
        })
    }

    /// In one pass, so that an argument is never read as a slot. With no slot, the arguments go at
    /// the end.
    pub fn fill(&self, typed: &str) -> String {
        let words = words(typed);
        // Newer commands of Claude Code count from 0.
        let is_zero = |(at, _)| {
            slot(&self.text[at..], "", &[], 0).is_some() && !self.text[..at].ends_with('\\')
        };
        let counts_from_zero =
            self.text.match_indices("$0").any(is_zero) && !self.text.contains("awk ");
        let first_number = usize::from(!counts_from_zero);
        let mut rest = self.text.as_str();
        let mut filled = String::new();
        let mut has_slot = false;
        while let Some(first) = rest.chars().next() {
            if let Some(literal) = literal(rest) {
                filled.push_str(literal.strip_prefix('\\').unwrap_or(literal));
                rest = &rest[literal.len()..];
                continue;
            }
            match slot(rest, typed, &words, first_number) {
                Some((value, after)) => {
                    filled.push_str(&value);
                    rest = after;
                    has_slot = true;
                }
                None => {
                    filled.push(first);
                    rest = &rest[first.len_utf8()..];
                }
            }
        }
        if has_slot || typed.is_empty() {
            filled
        } else {
            format!("{filled}\n\n{typed}")
        }
    }
}

/// What `text` starts with, if that holds no slot: `\$`, or a program such as awk's `'{print $1}'`.
fn literal(text: &str) -> Option<&str> {
    if text.starts_with("\\$") {
        return Some(&text[..2]);
    }
    let line = text::head(text.strip_prefix("'{")?, 1000).lines().next()?;
    let program = &line[..line.find("}'")?];
    // JSON in quotes may well hold a slot.
    (!program.trim_start().starts_with('"')).then(|| &text[..program.len() + 4])
}

/// The value of the slot that `text` starts with, and what follows it.
fn slot<'a>(
    text: &'a str,
    typed: &str,
    words: &[&str],
    first_number: usize,
) -> Option<(String, &'a str)> {
    let word = |at: usize| words.get(at).copied().unwrap_or_default().to_owned();
    if let Some(inner) = text.strip_prefix("$ARGUMENTS[")
        && let Some(end) = text::head(inner, 10).find(']')
        && let Ok(at) = inner[..end].parse()
    {
        return Some((word(at), &inner[end + 1..]));
    }
    for all in ["$ARGUMENTS", "$@", "{{focus}}"] {
        if let Some(after) = text.strip_prefix(all) {
            return Some((typed.to_owned(), after));
        }
    }
    if let Some(inner) = text.strip_prefix("${") {
        let end = text::head(inner, 1000).find('}')?;
        return Some((
            braced_value(&inner[..end], typed, words)?,
            &inner[end + 1..],
        ));
    }
    let (digit, after) = text.strip_prefix('$')?.split_at_checked(1)?;
    let is_price = after
        .trim_start_matches(['.', ','])
        .starts_with(|c: char| c.is_ascii_digit());
    if is_price {
        return None;
    }
    Some((
        word(digit.parse::<usize>().ok()?.checked_sub(first_number)?),
        after,
    ))
}

/// `slot` is what stands between the braces of `${2}`, `${@:2:1}` or `${1:-default}`.
fn braced_value(slot: &str, typed: &str, words: &[&str]) -> Option<String> {
    let (name, default) = slot.split_once(":-").unwrap_or((slot, ""));
    let parts: Vec<&str> = name.split(':').collect();
    let value = match parts[..] {
        ["@" | "ARGUMENTS"] => typed.to_owned(),
        ["@", first] => words_from(words, first, usize::MAX)?,
        ["@", first, count] => words_from(words, first, count.parse().ok()?)?,
        [number] => words_from(words, number, 1)?,
        _ => return None,
    };
    if value.is_empty() {
        return Some(default.to_owned());
    }
    Some(value)
}

/// `None` if `first` is not a number from 1.
fn words_from(words: &[&str], first: &str, count: usize) -> Option<String> {
    let skipped = first.parse::<usize>().ok()?.checked_sub(1)?;
    let chosen: Vec<&str> = words.iter().skip(skipped).take(count).copied().collect();
    Some(chosen.join(" "))
}

/// A quote groups words only where a word begins, so that "doesn't" stays as it is.
fn words(typed: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = typed.trim_start();
    while !rest.is_empty() {
        let quoted = ['"', '\'']
            .iter()
            .find_map(|quote| rest.strip_prefix(*quote)?.split_once(*quote));
        let (word, after) = quoted
            .or(rest.split_once(char::is_whitespace))
            .unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_slot_is_filled_once() {
        let fill = |text: &str, typed| {
            Prompt {
                description: String::new(),
                text: text.into(),
            }
            .fill(typed)
        };
        assert_eq!(
            fill("$2|$1|${4:-none}|${@:2:1}|${@:2}|$@", "\"a b\" doesn't $1"),
            "doesn't|a b|none|doesn't|doesn't $1|\"a b\" doesn't $1"
        );
        assert_eq!(
            fill("$ARGUMENTS, {{focus}}, $HOME, ${x}", "中 文"),
            "中 文, 中 文, $HOME, ${x}"
        );
        assert_eq!(fill("$5.00, $20: $@", "a\n  b"), "$5.00, $20: a\n  b");
        assert_eq!(
            fill("awk '{print $1}' $1 \\$2", "x"),
            "awk '{print $1}' x $2"
        );
        assert_eq!(fill("$0 $1 $ARGUMENTS[1]", "a b"), "a b b");
        assert_eq!(fill("$0.50 for $1", "a b"), "$0.50 for a");
        assert_eq!(fill("No slot.", "more"), "No slot.\n\nmore");
    }
}
