//! Following a command line, and noting what it would do.
//!
//! The state of the walk stands here. From the outside in, `statements` and `redirections` follow
//! the syntax, `words` expands each word, and `commands` finds the program. `known` judges a
//! program by `commands.toml`, and `wrappers` those that run other programs.

mod commands;
mod known;
mod redirections;
mod statements;
mod words;
mod wrappers;

use super::effect::{Effect, Risk};
use super::knowledge::Knowledge;
use super::places::{self, Places, Use};
use std::path::PathBuf;
use tree_sitter::Node;

/// Of nesting, and of the commands and paths that are looked at in all.
const DEPTH_LIMIT: usize = 64;
const WORK_LIMIT: usize = 20_000;
/// Past this many, only a worse effect is noted.
const EFFECTS_LIMIT: usize = 200;

pub struct Analysis<'a> {
    places: &'a Places,
    knowledge: &'a Knowledge,
    /// The project's own `[commands]`.
    configured: &'a [String],
    /// The whole command line.
    whole: &'a str,
    effects: Vec<Effect>,
    /// The rule for the command that is being looked at.
    rule: String,
    /// The values of the variables of the `for` loops that it is in.
    bound: Vec<(String, String)>,
    depth: usize,
    work: usize,
}

/// Where a statement or a command stands.
#[derive(Clone, Copy)]
struct Site<'a> {
    /// The statement or the command, as an effect names it.
    text: &'a str,
    /// The shell may be in any of them.
    folders: &'a [PathBuf],
    input: Input,
}

/// What a command gets on its standard input.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    /// Names of the project's files.
    FileNames,
    Other,
}

impl Site<'_> {
    /// For a command that this one runs.
    fn inner(self) -> Self {
        Self {
            input: Input::Other,
            ..self
        }
    }
}

/// The folders that the shell may be in after a statement, if it succeeded and if it failed.
struct After {
    success: Vec<PathBuf>,
    failure: Vec<PathBuf>,
    /// Its output is names of the project's files.
    lists_files: bool,
}

impl After {
    fn staying(folders: &[PathBuf]) -> Self {
        Self {
            success: folders.to_vec(),
            failure: folders.to_vec(),
            lists_files: false,
        }
    }

    fn either(self) -> Vec<PathBuf> {
        union(self.success, &self.failure)
    }
}

fn union(mut folders: Vec<PathBuf>, more: &[PathBuf]) -> Vec<PathBuf> {
    folders.extend_from_slice(more);
    folders.sort();
    folders.dedup();
    folders
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| child.kind() != "comment")
        .collect()
}

impl<'a> Analysis<'a> {
    pub fn of(
        command: &'a str,
        folder: PathBuf,
        places: &'a Places,
        knowledge: &'a Knowledge,
        configured: &'a [String],
    ) -> Vec<Effect> {
        let mut analysis = Self {
            places,
            knowledge,
            configured,
            whole: command.trim(),
            effects: Vec::new(),
            rule: command.trim().to_owned(),
            bound: Vec::new(),
            depth: 0,
            work: 0,
        };
        analysis.script(command, &[folder]);
        analysis.effects
    }

    fn note(&mut self, risk: Risk, subject: &str) {
        let effect = Effect {
            risk,
            subject: subject.chars().take(300).collect(),
            rule: self.rule.clone(),
        };
        let has_room =
            self.effects.len() < EFFECTS_LIMIT || self.effects.iter().all(|old| old.risk < risk);
        if risk != Risk::Read && self.effects.last() != Some(&effect) && has_room {
            self.effects.push(effect);
        }
    }

    fn note_unknown(&mut self, text: &str) {
        let risk = if places::names_protected(text) {
            Risk::MayBeProtected
        } else {
            Risk::Unknown
        };
        self.note(risk, text);
    }

    /// Only the whole line can be allowed for good, since what this part does depends on the rest.
    fn give_up(&mut self, text: &str) {
        self.rule = self.whole.to_owned();
        self.note_unknown(text);
    }

    /// False once there is too much of it.
    fn may_go_on(&mut self) -> bool {
        self.work += 1;
        let may = self.work <= WORK_LIMIT && self.depth <= DEPTH_LIMIT;
        if !may && self.work <= WORK_LIMIT + 1 {
            self.give_up(self.whole);
        }
        may
    }

    fn touch(&mut self, path: &str, how: Use, folders: &[PathBuf]) {
        for folder in folders {
            if self.may_go_on() {
                self.note(self.places.risk(folder, path, how), path);
            }
        }
    }
}
