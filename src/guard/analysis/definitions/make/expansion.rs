//! make's variables and functions.
//!
//! Conditions may give a variable several values. A Makefile is read once for each: the first
//! time every variable has its first value, then its second, and so on.

use super::super::files::{Found, Missed, NOT_KNOWN, Variables, needed};
use std::collections::BTreeMap;
use std::path::Path;

/// Stands for what `$(wildcard …)` or `$(shell …)` gives.
pub const FILE_NAMES: &str = "${_files_}";
const DEPTH_LIMIT: usize = 24;
/// Of all the text that expansions give.
const SIZE_LIMIT: usize = 4 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Sure,
    /// The variable may also keep the value that it has.
    Maybe,
}

pub struct Expander<'a> {
    pub folder: &'a Path,
    /// What `$(shell …)` runs.
    pub commands: Vec<String>,
    given: &'a Variables,
    /// Not yet expanded.
    values: BTreeMap<String, Vec<String>>,
    /// `$@`, `$1` and their like.
    automatic: BTreeMap<String, String>,
    choice: usize,
    choices: usize,
    depth: usize,
    size: usize,
}

/// Where `wanted` stands, but for inside `$(…)` or after a backslash.
pub fn outside_brackets(text: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    text.char_indices().filter_map(move |(at, c)| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (c == wanted && depth == 0 && !text[..at].ends_with('\\')).then_some(at)
    })
}

/// What `%` stands for, if `name` matches. Without a `%` they must be the same.
pub fn stem<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    match pattern.split_once('%') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}

/// The length of the brackets that `text` begins with.
fn bracket_length(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        depth += i32::from(c == open) - i32::from(c == close);
        if depth == 0 {
            return Some(at + 1);
        }
    }
    None
}

fn each_word(text: &str, change: impl Fn(&str) -> String) -> Found<String> {
    let mut whole = String::new();
    for word in text.split_whitespace() {
        whole += &change(word);
        whole.push(' ');
        if whole.len() > SIZE_LIMIT {
            return Err(Missed::NotUnderstood);
        }
    }
    Ok(whole.trim_end().to_owned())
}

fn substituted(pattern: &str, replacement: &str, text: &str) -> Found<String> {
    each_word(text, |word| match stem(pattern.trim(), word) {
        Some(stem) => replacement.trim().replacen('%', stem, 1),
        None => word.to_owned(),
    })
}

impl<'a> Expander<'a> {
    pub fn new(folder: &'a Path, given: &'a Variables, choice: usize) -> Self {
        Self {
            folder,
            commands: Vec::new(),
            given,
            values: BTreeMap::new(),
            automatic: BTreeMap::new(),
            choice,
            choices: 1,
            depth: 0,
            size: 0,
        }
    }

    /// The most values that any variable has had.
    pub fn choices(&self) -> usize {
        let given = self.given.values().map(Vec::len).max().unwrap_or(0);
        self.choices + given
    }

    pub fn enter_rule(&mut self, target: &str, stem: &str, needs: &[String]) {
        let folder = target.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let all = needs.join(" ");
        let first = needs.first().map_or("", String::as_str);
        self.automatic = [
            ("@", target),
            ("@D", folder),
            ("*", stem),
            ("<", first),
            ("^", &all),
            ("+", &all),
            ("?", &all),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into();
    }

    pub fn assign(
        &mut self,
        name: &str,
        operator: &str,
        value: &str,
        certainty: Certainty,
    ) -> Found<()> {
        let value = match operator {
            "!=" => self
                .expand(&format!("$(shell {value})"))?
                .replace('$', "$$"),
            ":=" | "::=" => self.expand(value)?.replace('$', "$$"),
            _ => value.to_owned(),
        };
        let values = self.values.entry(name.to_owned()).or_default();
        match operator {
            "+=" if !values.is_empty() => {
                for old in values.iter_mut() {
                    *old = format!("{old} {value}");
                }
            }
            "?=" if !values.is_empty() => {}
            _ if certainty == Certainty::Sure => *values = vec![value],
            _ if values.contains(&value) => {}
            _ => values.push(value),
        }
        self.choices = self.choices.max(values.len());
        Ok(())
    }

    pub fn expand(&mut self, text: &str) -> Found<String> {
        self.depth += 1;
        let mut whole = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            whole += before;
            let length = match after.chars().next() {
                Some('(') => needed(bracket_length(after, '(', ')'))?,
                Some('{') => needed(bracket_length(after, '{', '}'))?,
                Some(c) => c.len_utf8(),
                None => 0,
            };
            self.size += text.len().min(length + before.len()) + 1;
            if self.depth > DEPTH_LIMIT || self.size + whole.len() > SIZE_LIMIT {
                return Err(Missed::NotUnderstood);
            }
            whole += &match &after[..length] {
                "$" => "$".to_owned(),
                inside if inside.starts_with(['(', '{']) => {
                    self.reference(&inside[1..length - 1])?
                }
                name => self.variable(name)?,
            };
            rest = &after[length..];
        }
        self.depth -= 1;
        self.size += whole.len() + rest.len();
        Ok(whole + rest)
    }

    /// What stands inside `$(…)`.
    fn reference(&mut self, inside: &str) -> Found<String> {
        if let Some((function, arguments)) = inside.split_once([' ', '\t'])
            && function.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        {
            return self.function(function, arguments.trim_start());
        }
        let inside = self.expand(inside)?;
        let Some((name, change)) = inside.split_once(':') else {
            return self.variable(&inside);
        };
        let (from, to) = needed(change.split_once('='))?;
        let start = if from.contains('%') { "" } else { "%" };
        let value = self.variable(name)?;
        substituted(&format!("{start}{from}"), &format!("{start}{to}"), &value)
    }

    /// One that is set nowhere is empty, as it is for make.
    fn variable(&mut self, name: &str) -> Found<String> {
        if let Some(value) = self.automatic.get(name) {
            return Ok(value.clone());
        }
        let mut values = self.values.get(name).cloned().unwrap_or_default();
        for value in self.given.get(name).into_iter().flatten() {
            let not_known = || NOT_KNOWN.replace('$', "$$");
            values.push(value.clone().unwrap_or_else(not_known));
        }
        if let Some(value) = values.get(self.choice).or(values.last()) {
            return self.expand(value);
        }
        let value = match name {
            "CURDIR" | "PWD" => return Ok(self.folder.to_string_lossy().into_owned()),
            "HOME" => "${HOME}",
            "MAKE" => "make",
            "SHELL" => "sh",
            "CC" => "cc",
            "CXX" => "g++",
            "AR" => "ar",
            "RM" => "rm -f",
            "MAKEFILE_LIST" => "Makefile",
            _ if name.contains('$') || name.starts_with(['@', '<', '^', '*']) => NOT_KNOWN,
            _ => "",
        };
        Ok(value.to_owned())
    }

    fn function(&mut self, name: &str, text: &str) -> Found<String> {
        if name == "shell" {
            return self.shell(text);
        }
        let mut arguments = Vec::new();
        let mut start = 0;
        for end in outside_brackets(text, ',').chain([text.len()]) {
            arguments.push(self.expand(&text[start..end])?);
            start = end + 1;
        }
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        Ok(match (name, &arguments[..]) {
            ("eval" | "file" | "guile", _) => return Err(Missed::NotUnderstood),
            ("info" | "warning" | "error", _) => String::new(),
            ("wildcard", _) => FILE_NAMES.to_owned(),
            ("strip" | "sort" | "filter" | "filter-out", [.., words]) => words.trim().to_owned(),
            ("abspath" | "realpath", [path]) if !path.contains('$') => {
                self.folder.join(path).to_string_lossy().into_owned()
            }
            ("subst", [from, to, text])
                if !from.is_empty() && to.len() * text.len() < SIZE_LIMIT =>
            {
                text.replace(from, to)
            }
            ("patsubst", [from, to, text]) => substituted(from, to, text)?,
            ("addprefix", [start, text]) => each_word(text, |word| format!("{start}{word}"))?,
            ("addsuffix", [end, text]) => each_word(text, |word| format!("{word}{end}"))?,
            ("if", [_, then]) => self.either(then, ""),
            ("if", [_, first, second]) => self.either(first, second),
            ("or", ["", second]) => (*second).to_owned(),
            ("or", [first, second]) => self.either(first, second),
            ("call", [name, values @ ..]) => {
                let outer = self.automatic.clone();
                for (at, value) in values.iter().enumerate() {
                    self.automatic
                        .insert((at + 1).to_string(), (*value).to_owned());
                }
                let value = self.variable(name.trim())?;
                self.automatic = outer;
                value
            }
            _ => NOT_KNOWN.to_owned(),
        })
    }

    /// A condition may rest on the environment, so each outcome has its turn.
    fn either(&mut self, first: &str, second: &str) -> String {
        self.choices = self.choices.max(2);
        if self.choice == 0 { first } else { second }.to_owned()
    }

    fn shell(&mut self, text: &str) -> Found<String> {
        let command = self.expand(text)?;
        let output = match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["pwd"] => self.folder.to_string_lossy().into_owned(),
            ["which", program] | ["command", "-v", program] => program.to_owned(),
            _ => FILE_NAMES.to_owned(),
        };
        self.commands.push(command.replace(FILE_NAMES, NOT_KNOWN));
        Ok(output)
    }
}
