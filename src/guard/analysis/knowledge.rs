//! What each known command does, as `commands.toml` says it.

use super::effect::Risk;
use super::places::Use;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    /// Variables that may be set for a command.
    pub variables: Vec<String>,
    /// Words in the names of the scripts and targets that are ordinary work, and of those that
    /// never are.
    pub ordinary: Vec<String>,
    pub risky: Vec<String>,
    /// The user's other names for `git commit`.
    #[serde(skip)]
    pub commit_aliases: Vec<String>,
    command: Vec<Known>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Known {
    /// A program, or a program and its subcommands.
    names: Vec<String>,
    pub does: Risk,
    /// What it does when it has any operand.
    pub with_operands: Option<Risk>,
    pub operands: Use,
    pub last: Option<Use>,
    /// The first operand is a pattern or a program, unless one of these flags gives it.
    pub pattern: Option<Vec<String>>,
    /// Its operands name scripts or targets of the project.
    pub targets: bool,
    /// It runs the command that follows its flags and so many operands.
    pub wraps: Option<usize>,
    /// Flags that change what it does.
    pub flags: BTreeMap<Risk, Vec<String>>,
    /// Flags that take a value, by what is done with the value.
    pub text: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// A flag after which its operands are written.
    pub in_place: Vec<String>,
    /// A flag after which it only looks, whatever its operands.
    pub lists: Vec<String>,
    /// `-name` is one flag, not four.
    pub whole_flags: bool,
}

impl Known {
    /// Like `echo`: no argument is a path or changes what it does.
    pub fn takes_any_text(&self) -> bool {
        self.operands == Use::Text && self.flags.is_empty() && self.with_operands.is_none()
    }
}

impl Knowledge {
    /// A later entry beats an earlier one of the same name.
    pub fn extend(&mut self, more: Knowledge) {
        self.variables.extend(more.variables);
        self.ordinary.extend(more.ordinary);
        self.risky.extend(more.risky);
        self.command.extend(more.command);
    }

    pub(super) fn knows(&self, program: &str) -> bool {
        let is_tool = |known: &&Known| known.does <= Risk::Run;
        self.command
            .iter()
            .filter(is_tool)
            .flat_map(|known| &known.names)
            .any(|name| name.split(' ').next() == Some(program))
    }

    /// The entry that names the most of `words`, and how many.
    pub(super) fn find(&self, words: &[&str]) -> Option<(&Known, usize)> {
        let length = |name: &String| {
            let parts: Vec<&str> = name.split(' ').collect();
            words.starts_with(&parts).then_some(parts.len())
        };
        self.command
            .iter()
            .filter_map(|known| Some((known, known.names.iter().filter_map(length).max()?)))
            .max_by_key(|(_, length)| *length)
    }

    /// Whether a script or target, by its name, is ordinary work.
    pub(super) fn is_ordinary(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        // A short word must be whole: `ci` is ordinary, and `circle` is not.
        let is_listed = |word: &str| {
            self.ordinary
                .iter()
                .any(|listed| word == listed || (listed.len() > 3 && word.starts_with(listed)))
        };
        name.split(|c: char| !c.is_alphanumeric()).any(is_listed) && !self.is_risky(&name)
    }

    pub(super) fn is_risky(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.risky.iter().any(|word| text.contains(word))
    }
}
