//! make's variables and functions.
//!
//! Conditions may give a variable several values. A Makefile is read once for each: the first
//! time every variable has its first value, then its second, and so on.

use super::super::files::{Found, Missed, NOT_KNOWN, Variables, needed};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Stands for what `$(shell …)` gives.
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
    /// What `$(eval …)` has given, for the parser to read.
    pub evaluated: Vec<String>,
    /// `$(MAKEFILE_LIST)`.
    files_read: Vec<String>,
    given: &'a Variables,
    /// Not yet expanded.
    values: BTreeMap<String, Vec<String>>,
    /// `$@`, `$1` and their like.
    automatic: BTreeMap<String, String>,
    /// The variables that may have another value than the one that is expanded.
    open: BTreeSet<String>,
    /// Whether such a variable has been expanded.
    is_open: bool,
    /// The functions that `$(call …)` is in.
    called: Vec<String>,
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

fn part_of_names(function: &str, text: &str) -> Found<String> {
    let mut words = text.split_whitespace();
    match function {
        "firstword" => Ok(words.next().unwrap_or("").to_owned()),
        "lastword" => Ok(words.last().unwrap_or("").to_owned()),
        _ => each_word(text, |word| {
            let (folder, file) = word.split_at(word.rfind('/').map_or(0, |at| at + 1));
            match function {
                "dir" if folder.is_empty() => "./".to_owned(),
                "dir" => folder.to_owned(),
                "notdir" => file.to_owned(),
                _ => folder.to_owned() + file.rsplit_once('.').map_or(file, |(stem, _)| stem),
            }
        }),
    }
}

/// `find -name '*.go'` gives only names that end so, which keeps other files' rules out of it.
fn found_files(command: &str) -> String {
    let words: Vec<&str> = command
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']))
        .collect();
    let mut names = Vec::new();
    if words.first() == Some(&"find") && !command.contains(['|', ';']) && !command.contains("-exec")
    {
        for three in words.windows(3) {
            if let [before, "-name", pattern] = three
                && !["!", "-not"].contains(before)
            {
                names.push(format!(
                    "{FILE_NAMES}{}",
                    pattern.rsplit(['*', ']']).next().unwrap_or("")
                ));
            }
        }
    }
    if names.is_empty() {
        FILE_NAMES.to_owned()
    } else {
        names.join(" ")
    }
}

/// Each thing that a command may print, if all it does is choose, as in `which uv || echo pip`.
fn possible_outputs(command: &str) -> Option<Vec<String>> {
    let command = command
        .replace("2>/dev/null", "")
        .replace("2> /dev/null", "");
    // One that prints twice gives both, not either.
    let prints_on = |part: &str| {
        let (first, _) = part.split_once("&&").unwrap_or(("", ""));
        first.contains("echo") || (first.contains("which") && !first.contains('>'))
    };
    if command.split("||").any(prints_on)
        || (command.contains(';') && !command.trim().starts_with("if "))
    {
        return None;
    }
    let command = command.replace("&&", ";").replace("||", ";");
    let mut outputs = Vec::new();
    for part in command.split(';') {
        let words: Vec<&str> = part.split_whitespace().collect();
        let is_keyword = |word: &&str| ["if", "then", "elif", "else", "fi"].contains(word);
        let words = &words[words.iter().take_while(|word| is_keyword(word)).count()..];
        let output = match words {
            [] | ["[" | "test" | "true", ..] => continue,
            _ if part.replace("> ", ">").contains(" >/dev/null") => continue,
            ["which", program] | ["command", "-v", program] | ["type", "-p" | "-P", program] => {
                (*program).to_owned()
            }
            ["echo", words @ ..] => words.join(" ").replace(['"', '\''], ""),
            _ => return None,
        };
        if output
            .replace("${HOME}", "")
            .contains(['$', '`', '|', '>', '(', '\\', '*'])
        {
            return None;
        }
        outputs.push(output);
    }
    Some(outputs).filter(|outputs| !outputs.is_empty())
}

impl<'a> Expander<'a> {
    pub fn new(folder: &'a Path, given: &'a Variables, choice: usize) -> Self {
        Self {
            folder,
            commands: Vec::new(),
            evaluated: Vec::new(),
            files_read: Vec::new(),
            given,
            values: BTreeMap::new(),
            automatic: BTreeMap::new(),
            open: BTreeSet::new(),
            is_open: false,
            called: Vec::new(),
            choice,
            choices: 1,
            depth: 0,
            size: 0,
        }
    }

    /// The most values that any variable has had when it was used.
    pub fn choices(&self) -> usize {
        let given = self.given.values().map(Vec::len).max().unwrap_or(0);
        self.choices + given
    }

    pub fn note_file(&mut self, name: &str) {
        self.files_read.push(name.to_owned());
    }

    /// `names`, with each pattern replaced by the files that it matches.
    pub fn matching(&self, names: &str) -> Found<Vec<String>> {
        let mut found = Vec::new();
        for name in names.split_whitespace() {
            if !name.contains('*') || name.contains("**") || name.contains('$') {
                found.push(name.to_owned());
                continue;
            }
            let folder = glob::Pattern::escape(&self.folder.to_string_lossy());
            let paths = needed(glob::glob(&Path::new(&folder).join(name).to_string_lossy()).ok())?;
            found.extend(
                paths
                    .flatten()
                    .take(100)
                    .map(|path| path.to_string_lossy().into_owned()),
            );
        }
        Ok(found)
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
        // `A := $(A) more` only appends, and so gives no further value to choose.
        let own = [format!("$({name}) "), format!("${{{name}}} ")];
        if let Some(more) = own.iter().find_map(|it| value.strip_prefix(it))
            && self.values.contains_key(name)
            && operator == ":="
        {
            let more = self.expand(more)?.replace('$', "$$");
            self.open.insert(name.to_owned());
            return self.assign(name, "+=", &more, certainty);
        }
        self.is_open = false;
        let value = match operator {
            "!=" => self
                .expand(&format!("$(shell {value})"))?
                .replace('$', "$$"),
            ":=" | "::=" => self.expand(value)?.replace('$', "$$"),
            _ => value.to_owned(),
        };
        if self.is_open || certainty == Certainty::Maybe {
            self.open.insert(name.to_owned());
        }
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
        Ok(())
    }

    /// `None` if the environment, a command or an open condition has a part in it.
    pub fn sure_text(&mut self, text: &str) -> Found<Option<String>> {
        self.is_open = false;
        let text = self.expand(text)?;
        Ok(Some(text).filter(|text| !self.is_open && !text.contains('$')))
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
        // What stands for unknown text may be expanded again, after `$(eval …)` or `$(call …)`.
        if ["_files_", "_not_known_"].contains(&inside) {
            return Ok(format!("${{{inside}}}"));
        }
        if let Some((function, arguments)) = inside.split_once([' ', '\t'])
            && function.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        {
            return self.function(function, arguments.trim_start());
        }
        let inside = self.expand(inside)?;
        let Some((name, change)) = inside.split_once(':') else {
            return self.variable(&inside);
        };
        let Some((from, to)) = change.split_once('=') else {
            return Ok(String::new());
        };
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
        self.choices = self.choices.max(values.len());
        for value in self.given.get(name).into_iter().flatten() {
            let not_known = || NOT_KNOWN.replace('$', "$$");
            values.push(value.clone().unwrap_or_else(not_known));
        }
        self.is_open |=
            values.len() != 1 || self.open.contains(name) || self.given.contains_key(name);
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
            "MAKEFILE_LIST" => return Ok(self.files_read.join(" ")),
            _ if name.contains('$') || name.starts_with(['@', '<', '^', '*']) => NOT_KNOWN,
            _ => "",
        };
        Ok(value.to_owned())
    }

    fn function(&mut self, name: &str, text: &str) -> Found<String> {
        // What most functions give is only approached here.
        self.is_open |= name != "strip";
        if name == "shell" {
            return self.shell(text);
        }
        if name == "eval" {
            return self.eval(text);
        }
        if name == "foreach" {
            return self.for_each(text);
        }
        let mut arguments = Vec::new();
        let mut start = 0;
        for end in outside_brackets(text, ',').chain([text.len()]) {
            arguments.push(self.expand(&text[start..end])?);
            start = end + 1;
        }
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        Ok(match (name, &arguments[..]) {
            ("file", [name]) if name.starts_with('<') => NOT_KNOWN.to_owned(),
            ("file" | "guile", _) => return Err(Missed::NotUnderstood),
            ("info" | "warning" | "error", _) => String::new(),
            // The shell, and the search for rules, take a pattern for its files.
            ("wildcard", [patterns]) => patterns.trim().to_owned(),
            ("strip" | "sort" | "filter" | "filter-out", [.., words]) => words.trim().to_owned(),
            ("abspath" | "realpath", [path]) if path.starts_with('$') => (*path).to_owned(),
            ("abspath" | "realpath", [path]) => {
                self.folder.join(path).to_string_lossy().into_owned()
            }
            ("firstword" | "lastword" | "dir" | "notdir" | "basename", [text])
                if !text.contains('$') =>
            {
                part_of_names(name, text)?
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
            // One that calls itself walks through folders.
            ("call", [name, ..]) if self.called.iter().any(|it| it == name) => {
                FILE_NAMES.to_owned()
            }
            ("call", [name, values @ ..]) => {
                let outer = self.automatic.clone();
                self.called.push((*name).to_owned());
                for (at, value) in values.iter().enumerate() {
                    self.automatic
                        .insert((at + 1).to_string(), (*value).to_owned());
                }
                let value = self.variable(name.trim())?;
                self.called.pop();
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

    /// An assignment takes effect at once, since recipes use that. Anything else waits for the parser.
    fn eval(&mut self, text: &str) -> Found<String> {
        let text = self.expand(text)?;
        let assignment = text.split_once('=').filter(|_| !text.contains('\n'));
        if let Some((head, value)) = assignment
            && let name = head.trim_end_matches([':', '?', '+']).trim()
            && !name.contains([':', ' ', '\t'])
        {
            let operator = format!("{}=", head.trim_start().trim_start_matches(name).trim());
            self.assign(name, &operator, value.trim(), Certainty::Maybe)?;
        } else {
            // A target that is not known may be any, so its recipe counts for every goal.
            self.evaluated.push(text.replace(FILE_NAMES, NOT_KNOWN));
        }
        Ok(String::new())
    }

    fn for_each(&mut self, text: &str) -> Found<String> {
        let [first, second, ..] = outside_brackets(text, ',').collect::<Vec<_>>()[..] else {
            return Err(Missed::NotUnderstood);
        };
        let name = self.expand(text[..first].trim())?;
        let words = self.expand(&text[first + 1..second])?;
        let outer = self.automatic.clone();
        let mut parts = Vec::new();
        for word in words.split_whitespace() {
            self.automatic.insert(name.clone(), word.to_owned());
            parts.push(self.expand(&text[second + 1..])?);
        }
        self.automatic = outer;
        Ok(parts.join(" "))
    }

    fn shell(&mut self, text: &str) -> Found<String> {
        let command = self.expand(text)?;
        let output = match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["pwd"] => self.folder.to_string_lossy().into_owned(),
            ["go", "env", "GOPATH"] => "${HOME}/go".to_owned(),
            ["go", "env", "GOBIN"] => "${HOME}/go/bin".to_owned(),
            ["git", "rev-parse", "--show-toplevel"] => {
                let top = self
                    .folder
                    .ancestors()
                    .find(|top| top.join(".git").exists());
                needed(top)?.to_string_lossy().into_owned()
            }
            ["dirname", path] if path.starts_with('/') && !path.contains('$') => {
                needed(Path::new(path).parent())?
                    .to_string_lossy()
                    .into_owned()
            }
            _ => match possible_outputs(&command) {
                Some(outputs) => {
                    self.choices = self.choices.max(outputs.len());
                    outputs[self.choice.min(outputs.len() - 1)].clone()
                }
                None => found_files(&command),
            },
        };
        self.commands.push(command.replace(FILE_NAMES, NOT_KNOWN));
        Ok(output)
    }
}
