//! A file in `prompts/` as a command, with pi's slots for its arguments.

use super::assets::{Assets, Kind};
use super::front_matter::Markdown;
use crate::problem::Result;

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
            .unwrap_or_else(|| crate::text::headline(&file.body, 80));
        Ok(Self {
            description,
            text: file.body,
        })
    }

    /// In one pass, so that an argument is never read as a slot. With no slot, the arguments go at the end.
    pub fn fill(&self, typed: &str) -> String {
        let (words, mut rest, mut filled, mut has_slot) =
            (words(typed), self.text.as_str(), String::new(), false);
        while let Some(first) = rest.chars().next() {
            match slot(rest, typed, &words) {
                Some((value, after)) => (filled, rest, has_slot) = (filled + &value, after, true),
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

/// The value of the slot that `text` starts with, and what follows it.
fn slot<'a>(text: &'a str, typed: &str, words: &[&str]) -> Option<(String, &'a str)> {
    if let Some(after) = ["$ARGUMENTS", "$@", "{{focus}}"]
        .iter()
        .find_map(|all| text.strip_prefix(all))
    {
        return Some((typed.to_owned(), after));
    }
    let from = |number: &str, count: usize| {
        Some(
            words
                .iter()
                .skip(number.parse::<usize>().ok()?.checked_sub(1)?)
                .take(count)
                .copied()
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let Some(inner) = text.strip_prefix("${") else {
        let number = text.strip_prefix('$')?;
        let (digit, after) = number.split_at_checked(1)?;
        let is_price = after
            .trim_start_matches(['.', ','])
            .starts_with(|c: char| c.is_ascii_digit());
        return Some((from(digit, 1).filter(|_| !is_price)?, after));
    };
    let end = crate::text::head(inner, 1000).find('}')?;
    let (name, default) = inner[..end].split_once(":-").unwrap_or((&inner[..end], ""));
    let value = match name.split(':').collect::<Vec<_>>()[..] {
        ["@" | "ARGUMENTS"] => typed.to_owned(),
        ["@", first] => from(first, usize::MAX)?,
        ["@", first, count] => from(first, count.parse().ok()?)?,
        [number] => from(number, 1)?,
        _ => return None,
    };
    Some((
        if value.is_empty() {
            default.to_owned()
        } else {
            value
        },
        &inner[end + 1..],
    ))
}

/// A quote groups words only where a word begins, so that "doesn't" stays as it is.
fn words(typed: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), typed.trim_start());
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
        assert_eq!(fill("No slot.", "more"), "No slot.\n\nmore");
    }
}
