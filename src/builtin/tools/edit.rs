//! `write` and `edit`. A file keeps its line ends, its byte order mark, its mode and its links.

use super::matching;
use super::spec::tool_spec;
use crate::base::secret_text::MARK;
use crate::provider::ToolSpec;
use crate::sys::files::{self, MIB};
use serde::Deserialize;
use serde_json::json;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const FILE_LIMIT: u64 = 16 * MIB as u64;

#[derive(Deserialize)]
pub struct Write {
    pub path: String,
    pub content: String,
}

#[derive(Deserialize)]
pub struct Edit {
    pub path: String,
    #[serde(flatten)]
    only: Option<Replacement>,
    #[serde(default)]
    edits: Vec<Replacement>,
}

#[derive(Deserialize)]
pub struct Replacement {
    /// Models that were trained with other agents use those agents' names.
    #[serde(alias = "old_string", alias = "old_str", alias = "oldText")]
    pub old_text: String,
    #[serde(alias = "new_string", alias = "new_str", alias = "newText")]
    pub new_text: String,
}

pub fn write_spec() -> ToolSpec {
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
    tool_spec(
        "write",
        "Create a file, with any missing folders, or replace all of one. To change a part, use `edit`.",
        &["path", "content"],
        properties,
    )
}

pub fn edit_spec() -> ToolSpec {
    let text = json!({"type": "string"});
    let one = json!({"type": "object", "properties": {"old_text": text, "new_text": text}, "required": ["old_text", "new_text"]});
    let properties = json!({
        "path": text,
        "old_text": {"type": "string", "description": "As in the file, indentation included. It must occur once"},
        "new_text": text,
        "edits": {"type": "array", "items": one, "description": "For several passages, in order. All are made, or none"},
    });
    tool_spec(
        "edit",
        "Replace a passage of a file, or several.",
        &["path"],
        properties,
    )
}

/// The file's text, byte for byte.
pub fn current(path: &Path) -> std::io::Result<String> {
    let file = path.metadata()?;
    if !file.is_file() || file.len() > FILE_LIMIT {
        return Err(std::io::Error::other(format!(
            "it is not a file of at most {} MiB",
            FILE_LIMIT / MIB as u64
        )));
    }
    std::fs::read_to_string(path)
}

/// The model sees a mark in place of a key, and must not write the mark over the key.
pub(super) fn keeps_keys(old: &str, new: &str) -> Result<(), String> {
    if new.contains(MARK) && !old.contains(MARK) {
        return Err(format!(
            "`{MARK}` stands for a key or a password that you cannot see. Edit around it."
        ));
    }
    Ok(())
}

/// Replacing such a file in one step would leave its other names with the old text.
fn has_hard_links(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.nlink() > 1 && !file.permissions().readonly())
}

fn overwrite(path: &Path, text: &str) -> Result<(), String> {
    std::fs::write(path, text).map_err(|error| format!("Cannot write {}: {error}.", path.display()))
}

/// `new` with the byte order mark and the line ends of `old`.
fn in_style_of(old: &str, new: &str) -> String {
    let mark = if old.starts_with('\u{feff}') && !new.starts_with('\u{feff}') {
        "\u{feff}"
    } else {
        ""
    };
    let uses_returns = old
        .split_inclusive('\n')
        .next()
        .is_some_and(|line| line.ends_with("\r\n"));
    if uses_returns {
        format!("{mark}{}", new.replace("\r\n", "\n").replace('\n', "\r\n"))
    } else {
        format!("{mark}{new}")
    }
}

impl Write {
    pub fn run(self, folder: &Path) -> Result<String, String> {
        let path = folder.join(&self.path);
        let not_utf8 = || {
            format!(
                "{} is not UTF-8 text, and `write` would change its encoding. Use a command that keeps it, such as iconv.",
                self.path
            )
        };
        let old = match current(&path) {
            // UTF-16 with no byte order mark can be valid UTF-8, but has NUL bytes.
            Ok(old) if old.contains('\0') => return Err(not_utf8()),
            Ok(old) => old,
            Err(error) if error.kind() == ErrorKind::InvalidData => return Err(not_utf8()),
            // It is new, too large to compare, or out of reach, which the write then reports.
            Err(error) => {
                tracing::debug!(%error, "writing a file whose old text was not read");
                String::new()
            }
        };
        keeps_keys(&old, &self.content)?;
        if has_hard_links(&path) {
            overwrite(&path, &in_style_of(&old, &self.content))?;
        } else {
            files::rewrite(&path, &self.content).map_err(|problem| problem.message.in_english())?;
        }
        Ok(format!("Wrote {}.", self.path))
    }
}

impl Edit {
    pub fn replacements(&self) -> impl Iterator<Item = &Replacement> {
        // Some models fill in every argument.
        let only = self
            .only
            .iter()
            .filter(|only| self.edits.is_empty() || !only.old_text.is_empty());
        only.chain(&self.edits)
    }
    pub fn run(self, folder: &Path) -> Result<String, String> {
        let path = folder.join(&self.path);
        let mut edited =
            current(&path).map_err(|error| format!("Cannot edit {}: {error}.", self.path))?;
        let count = self.replacements().count();
        if count == 0 {
            return Err("Give old_text and new_text, or `edits`.".into());
        }
        for (Replacement { old_text, new_text }, number) in self.replacements().zip(1..) {
            keeps_keys(&edited, new_text)?;
            edited = replace_once(&edited, old_text, new_text).map_err(|why| match count {
                1 => why,
                _ => format!("Nothing was changed, since edit {number} of {count} failed: {why}"),
            })?;
        }
        if has_hard_links(&path) {
            overwrite(&path, &edited)?;
        } else {
            files::replace(&path, edited.as_bytes())
                .map_err(|problem| problem.message.in_english())?;
        }
        Ok(format!("Edited {}.", self.path))
    }
}

/// The model sees every line end as `\n`, so the match is made on those. No byte outside it
/// changes.
fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    let plain = text.replace("\r\n", "\n");
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    if old.is_empty() {
        return Err("old_text is empty. To create a file, use `write`.".into());
    }
    if old == new {
        return Err("old_text and new_text are the same.".into());
    }
    let line = |at: usize| plain[..at].matches('\n').count();
    let (passage, mut new) = matching::find(&plain, &old, &new)?;
    let with_returns = |at: usize| {
        at + text
            .split_inclusive('\n')
            .take(line(at))
            .filter(|line| line.ends_with("\r\n"))
            .count()
    };
    let end = with_returns(passage.end);
    let start = with_returns(passage.start);
    let nearest_end = text[start..]
        .find('\n')
        .map(|at| start + at)
        .or(text.rfind('\n'));
    let uses_returns = nearest_end.is_some_and(|at| text[..at].ends_with('\r'));
    if uses_returns {
        new = new.replace('\n', "\r\n");
    }
    Ok([&text[..start], &new, &text[end..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_changes_its_passage_and_no_other_byte() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let mut side = || {
                (0..rng.usize(..8))
                    .map(|_| ["a", "中", "\n", "\r\n", "\u{feff}"][rng.usize(..5)])
                    .collect::<String>()
            };
            let before = side();
            let after = side();
            for end in ["\n", "\r\n"] {
                let edited = replace_once(&format!("{before}X{end}Y{after}"), "X\nY", "1\n2\n3");
                assert_eq!(edited, Ok(format!("{before}1{end}2{end}3{after}")));
            }
        }
    }

    #[test]
    fn overlapping_matches_are_not_unique() {
        assert!(
            replace_once("aaa", "aa", "b")
                .unwrap_err()
                .contains("more than once")
        );
    }
}
