//! Markdown that may open with `key: value` lines between two `---` lines.
//!
//! Other tools read these leniently, so their files are often not valid YAML, and a YAML parser
//! would refuse them.

use super::asset::Asset;
use crate::base::{Problem, Result, msg};

pub struct Markdown<'a> {
    asset: &'a Asset,
    entries: Vec<Entry>,
    pub body: String,
}

struct Entry {
    key: String,
    value: String,
    line: usize,
}

/// An indented line continues the value above it.
fn add_line(entries: &mut Vec<Entry>, line: &str, number: usize) {
    if line.starts_with([' ', '\t'])
        && let Some(last) = entries.last_mut()
    {
        last.value.push(' ');
        last.value.push_str(line.trim());
    } else if let Some((key, value)) = line.split_once(':') {
        // `>-` and its like announce a value on the lines below.
        let value = value
            .trim()
            .trim_start_matches(['>', '|'])
            .trim_start_matches('-');
        entries.push(Entry {
            key: key.trim().to_lowercase(),
            value: value.to_owned(),
            line: number,
        });
    }
}

impl<'a> Markdown<'a> {
    /// A file of instructions, which must have some.
    pub fn parse(asset: &'a Asset) -> Result<Self> {
        let file = Self::split(asset)?;
        if file.body.is_empty() {
            return Err(Problem::new(msg!("error.no_instructions"))
                .at(&asset.origin, 1)
                .hint(msg!("hint.write_instructions")));
        }
        Ok(file)
    }

    pub fn split(asset: &'a Asset) -> Result<Self> {
        let mut lines = asset
            .text
            .lines()
            .zip(1..)
            .skip_while(|(line, _)| line.trim().is_empty())
            .peekable();
        let mut entries = Vec::new();
        if let Some((_, opening)) = lines.next_if(|(line, _)| line.trim() == "---") {
            loop {
                let Some((line, number)) = lines.next() else {
                    return Err(Problem::new(msg!("error.open_front_matter"))
                        .at(&asset.origin, opening)
                        .hint(msg!("hint.close_front_matter")));
                };
                if line.trim() == "---" {
                    break;
                }
                add_line(&mut entries, line, number);
            }
        }
        let body = lines
            .map(|(line, _)| line)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned();

        Ok(Self {
            asset,
            entries,
            body,
        })
    }

    /// Keys that nobody asks for belong to other tools.
    pub fn read<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some((value, line)) = self.value_and_line(key) else {
            return Ok(None);
        };
        let parsed = parse(value).map_err(|problem| problem.at(&self.asset.origin, line))?;
        Ok(Some(parsed))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.value_and_line(key).map(|(value, _)| value.to_owned())
    }

    /// Without its quotes. An empty value is none.
    fn value_and_line(&self, key: &str) -> Option<(&str, usize)> {
        let entry = self.entries.iter().find(|entry| entry.key == key)?;
        let value = entry.value.trim();
        let unquoted = ['"', '\'']
            .iter()
            .find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote))
            .unwrap_or(value);
        (!unquoted.is_empty()).then_some((unquoted, entry.line))
    }
}
