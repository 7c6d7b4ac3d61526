//! Markdown that may open with `key: value` lines between two `---` lines.
//!
//! Other tools read these leniently, so their files are often not valid YAML, and a YAML parser would refuse them.

use super::assets::Asset;
use crate::problem::{Problem, Result};

pub struct Markdown<'a> {
    asset: &'a Asset,
    /// Key, value and line.
    keys: Vec<(String, String, usize)>,
    pub body: String,
}

impl<'a> Markdown<'a> {
    /// A file of instructions, which must have some.
    pub fn parse(asset: &'a Asset) -> Result<Self> {
        Some(Self::split(asset)?)
            .filter(|file| !file.body.is_empty())
            .ok_or_else(|| {
                Problem::new("the file has no instructions")
                    .at(&asset.origin, 1)
                    .hint("write what the agent should do, below any front matter")
            })
    }

    pub fn split(asset: &'a Asset) -> Result<Self> {
        let mut lines = asset
            .text
            .lines()
            .zip(1..)
            .skip_while(|(line, _)| line.trim().is_empty())
            .peekable();
        let mut keys: Vec<(String, String, usize)> = Vec::new();
        if let Some((_, opening)) = lines.next_if(|(line, _)| line.trim() == "---") {
            loop {
                let unclosed = || {
                    Problem::new("the front matter never ends")
                        .at(&asset.origin, opening)
                        .hint("close it with a `---` line")
                };
                let (line, number) = lines.next().ok_or_else(unclosed)?;
                match (line.split_once(':'), keys.last_mut()) {
                    _ if line.trim() == "---" => break,
                    (_, Some((_, value, _))) if line.starts_with([' ', '\t']) => {
                        *value = format!("{value} {}", line.trim())
                    }
                    (Some((key, value)), _) => keys.push((
                        key.trim().to_lowercase(),
                        value
                            .trim()
                            .trim_start_matches(['>', '|'])
                            .trim_start_matches('-')
                            .to_owned(),
                        number,
                    )),
                    (None, _) => {}
                }
            }
        }
        let body = lines
            .map(|(line, _)| line)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned();

        Ok(Self { asset, keys, body })
    }

    /// Keys that nobody asks for belong to other tools.
    pub fn read<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some((_, value, line)) = self.keys.iter().find(|(known, ..)| known == key) else {
            return Ok(None);
        };
        let value = value.trim();
        let unquoted = ['"', '\'']
            .iter()
            .find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote))
            .unwrap_or(value);
        Some(unquoted)
            .filter(|value| !value.is_empty())
            .map(parse)
            .transpose()
            .map_err(|problem| problem.at(&self.asset.origin, *line))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.read(key, |text| Ok(text.to_owned())).ok()?
    }
}
