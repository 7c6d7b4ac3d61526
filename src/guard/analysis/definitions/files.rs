//! Reading the files that define scripts, and what all their readers share.

use super::super::places;
use super::super::word::{self, Word};
use crate::base::secret_files::is_secret;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const SIZE_LIMIT: u64 = 512 * 1024;
/// Stands in a line for text that only running something would tell. No script sets it.
pub const NOT_KNOWN: &str = "${_not_known_}";

/// Every value that each variable may have. `None` is a value that is not known.
pub type Variables = BTreeMap<String, Vec<Option<String>>>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Missed {
    /// The project has no file that defines it.
    NoFile,
    NotUnderstood,
}

pub type Found<T> = Result<T, Missed>;

/// Shell text that a script runs.
pub struct Step {
    pub folder: PathBuf,
    pub line: String,
    /// What the project calls it, if anything.
    pub task: String,
    /// The caller wrote it, not the project, so it may do no more than the caller.
    pub is_callers: bool,
}

impl Step {
    pub fn new(folder: &Path, line: impl Into<String>) -> Self {
        Self {
            folder: folder.to_owned(),
            line: line.into(),
            task: String::new(),
            is_callers: false,
        }
    }

    pub fn of_caller(self) -> Self {
        Self {
            is_callers: true,
            ..self
        }
    }

    /// For a task that a program performs: its name, and then its arguments.
    pub fn by_name(folder: &Path, words: &[Word]) -> Self {
        Self::with_arguments(folder, "unread task", words)
    }

    /// For a task in another language than the shell's, whose text can only be searched.
    pub fn of_program(folder: &Path, text: &str) -> Self {
        Self::with_arguments(folder, "python -c", &[Word::known(text)])
    }

    /// As most runners do, this puts the caller's arguments at the end.
    pub fn with_arguments(folder: &Path, line: &str, arguments: &[Word]) -> Self {
        let line = format!("{} {}", line.trim_end(), word::joined(arguments));
        Self::new(folder, line.trim_end())
    }
}

/// Gives `task` to those steps that have no name yet.
pub fn named(mut steps: Vec<Step>, task: &str) -> Vec<Step> {
    for step in steps.iter_mut().filter(|step| step.task.is_empty()) {
        task.clone_into(&mut step.task);
    }
    steps
}

/// One use of a runner, such as `just test -x`.
pub struct Call<'a> {
    pub files: Files<'a>,
    pub folder: &'a Path,
    /// Without the runner's name.
    pub arguments: &'a [Word],
    /// What the command line and the calling scripts have set.
    pub variables: &'a Variables,
}

#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub root: &'a Path,
    /// What the command line has written so far. These will not be as they are now.
    pub written: &'a [PathBuf],
}

impl Files<'_> {
    /// Without a byte order mark, and with `\n` at the ends of lines.
    pub fn read(&self, path: &Path) -> Found<String> {
        let real = places::resolve(path).ok_or(Missed::NotUnderstood)?;
        let is_secret = real
            .file_name()
            .is_some_and(|name| is_secret(&name.to_string_lossy()));
        let will_change = self.written.iter().any(|path| real.starts_with(path));
        if will_change || is_secret || !real.starts_with(self.root) {
            return Err(Missed::NotUnderstood);
        }
        if !real.exists() {
            return Err(Missed::NoFile);
        }
        // Opening a pipe would block.
        let is_small_file = real
            .metadata()
            .is_ok_and(|about| about.is_file() && about.len() <= SIZE_LIMIT);
        if !is_small_file {
            return Err(Missed::NotUnderstood);
        }
        let text = std::fs::read_to_string(real).map_err(|_| Missed::NotUnderstood)?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    /// A compiled program of the project's, which the command line leaves as it is.
    pub fn is_binary(&self, path: &Path) -> bool {
        let mut start = [0; 2];
        let is_read = |real: &PathBuf| {
            real.starts_with(self.root)
                && !self.written.iter().any(|path| real.starts_with(path))
                && real.is_file()
                && File::open(real).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        };
        // ELF, Mach-O, a Mach-O of several architectures, and Windows.
        places::resolve(path).filter(is_read).is_some()
            && [*b"\x7fE", *b"\xcf\xfa", *b"\xca\xfe", *b"MZ"].contains(&start)
    }

    /// The first of `names` in `folder`.
    pub fn first(&self, folder: &Path, names: &[&str]) -> Found<String> {
        for name in names {
            if let Some(text) = optional(self.read(&folder.join(name)))? {
                return Ok(text);
            }
        }
        Err(Missed::NoFile)
    }

    /// The first of `names` in `folder` or above it in the project, with the folder that has it.
    pub fn nearest(&self, folder: &Path, names: &[&str]) -> Found<(PathBuf, String)> {
        for folder in folder.ancestors() {
            if let Some(text) = optional(self.first(folder, names))? {
                return Ok((folder.to_owned(), text));
            }
            if folder == self.root {
                break;
            }
        }
        Err(Missed::NoFile)
    }
}

/// For a file that need not be there.
pub fn optional<T>(found: Found<T>) -> Found<Option<T>> {
    match found {
        Ok(value) => Ok(Some(value)),
        Err(Missed::NoFile) => Ok(None),
        Err(missed) => Err(missed),
    }
}

pub fn needed<T>(value: Option<T>) -> Found<T> {
    value.ok_or(Missed::NotUnderstood)
}

/// Comments and commas after the last item are dropped, as `deno.jsonc` and `turbo.json` may have them.
pub fn json(text: &str) -> Found<Value> {
    let mut plain = String::new();
    let mut rest = text;
    let mut in_string = false;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        if !in_string && rest.starts_with("//") {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if !in_string && rest.starts_with("/*") {
            length = needed(rest.find("*/"))? + 2;
        } else {
            match c {
                '"' => in_string = !in_string,
                '\\' => length += rest[1..].chars().next().map_or(0, char::len_utf8),
                ']' | '}' if !in_string => {
                    plain.truncate(plain.trim_end().trim_end_matches(',').len());
                }
                _ => {}
            }
            plain += &rest[..length];
        }
        rest = &rest[length..];
    }
    serde_json::from_str(&plain).map_err(|_| Missed::NotUnderstood)
}

pub fn yaml(text: &str) -> Found<Value> {
    serde_norway::from_str(text).map_err(|_| Missed::NotUnderstood)
}

pub fn toml(text: &str) -> Found<Value> {
    toml::from_str(text).map_err(|_| Missed::NotUnderstood)
}

/// These formats take one item in place of a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub fn strings(value: &Value) -> Found<Vec<&str>> {
    items(value)
        .iter()
        .map(|item| needed(item.as_str()))
        .collect()
}

pub fn matches(pattern: &str, name: &str) -> bool {
    pattern == name || glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

/// The first few hundred paths below `folder` that fit `pattern`.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    crate::sys::files::matching(folder, pattern)
        .take(200)
        .collect()
}

pub fn quoted(text: &str) -> String {
    word::joined(&[Word::known(text)])
}

/// `text` with each `{{ … }}` replaced by what `value` gives for it.
pub fn filled(text: &str, mut value: impl FnMut(&str) -> Found<String>) -> Found<String> {
    let mut whole = String::new();
    let mut rest = text;
    while let Some((before, inside)) = rest.split_once("{{") {
        let (expression, after) = needed(inside.split_once("}}"))?;
        whole += before;
        whole += &value(expression.trim_matches([' ', '-']))?;
        if whole.len() as u64 > SIZE_LIMIT {
            return Err(Missed::NotUnderstood);
        }
        rest = after;
    }
    Ok(whole + rest)
}

/// Whether a `#!` line or a runner's setting names a shell whose syntax the walker reads.
pub fn names_a_shell(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric())
        .any(|word| ["sh", "bash", "dash", "zsh"].contains(&word))
}
