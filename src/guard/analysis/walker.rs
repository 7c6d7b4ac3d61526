//! Following a command line, and noting what it would do.
//!
//! The state of the walk stands here. From the outside in, `statements` and `redirections` follow
//! the syntax, `words` expands each word, and `commands` finds the program. `known` judges a
//! program by `commands.toml`, `operands` the paths that it is given, and `wrappers` those programs
//! that run others. `runners` and `package_managers` find what a project's script stands for,
//! `bodies` enters it, and `script_syntax` follows what only scripts may use, or `lines` where the
//! parser fails. `losses` weighs the files that would go. `values` keeps a script's variables,
//! `conditions` decides its tests, and `branches` follows the way that they choose. In everyday
//! work, `signs` says what is worth a question, and `chores` and `secrets` what is not.
//! `launchers`, `environments` and `containers` find a program behind another, `by_name` judges
//! what cannot be read, `unlisted` what `commands.toml` lacks, and `settings` the variables that a
//! command sets. `own_code` finds the project's code in other languages, and `searches` looks
//! through it.

mod bodies;
mod branches;
mod by_name;
mod chores;
mod commands;
mod conditions;
mod containers;
mod environments;
mod finds;
mod flow;
mod known;
mod launchers;
mod lines;
mod losses;
mod operands;
mod own_code;
mod package_managers;
mod redirections;
mod runners;
mod script_syntax;
mod searches;
mod secrets;
mod settings;
mod signs;
mod statements;
mod unlisted;
mod values;
mod words;
mod wrappers;

use super::definitions::Variables;
use super::effect::{Effect, Risk};
use super::holding::Holdings;
use super::knowledge::{Knowledge, words_of};
use super::places::{self, Places, Use};
use super::word::Word;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use tree_sitter::Node;

/// Of nesting, and of the commands and paths that are looked at in all.
const DEPTH_LIMIT: usize = 64;
const WORK_LIMIT: usize = 40_000;
/// Past this many, only a worse effect is noted.
const EFFECTS_LIMIT: usize = 200;
/// A task whose name begins with one of these builds, though it does not say so.
const BROAD_TASKS: [&str; 6] = ["all", "default", "help", "dist", "site", "image"];

/// What a command is judged against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub places: &'a Places,
    pub knowledge: &'a Knowledge,
    /// The project's own `[commands]`.
    pub configured: &'a [String],
    pub holdings: Holdings<'a>,
}

#[derive(Default)]
pub struct Findings {
    pub effects: Vec<Effect>,
    /// The real paths that it gives new content.
    pub written: Vec<PathBuf>,
}

pub struct Analysis<'a> {
    places: &'a Places,
    knowledge: &'a Knowledge,
    configured: &'a [String],
    holdings: Holdings<'a>,
    /// The whole command line.
    whole: &'a str,
    effects: Vec<Effect>,
    /// The rule for the command that is being looked at.
    rule: String,
    /// The values of the variables of the `for` loops that it is in.
    bound: Vec<(String, String)>,
    variables: Variables,
    /// What the values that are not known were made from.
    sources: BTreeMap<String, Vec<String>>,
    /// The variables that the next program surely gets.
    exported: BTreeMap<String, String>,
    /// What is sure now may not be when this runs, so no condition is decided.
    is_undecided: bool,
    /// Code that cannot be read may have come from the network.
    has_downloaded: bool,
    /// The scripts that it is in, the innermost last.
    frames: Vec<Frame>,
    /// Digests of what has been read of the outermost script and of those that it calls.
    followed: BTreeSet<Vec<u8>>,
    written: Vec<PathBuf>,
    /// The folders that a script has made.
    made: Vec<PathBuf>,
    /// After a `mv`, these may hold more than they do now.
    moved_to: Vec<PathBuf>,
    /// So may any folder.
    has_moved_files: bool,
    /// The folder that the last command prints, if that is all it does.
    printed: Option<String>,
    /// The substitutions that give only names of the project's files or packages.
    listings: BTreeSet<String>,
    /// A script has gone to a folder that it works out, so no path can be judged.
    is_lost: bool,
    /// How many scripts it was in when it entered a container.
    container_depth: Option<usize>,
    /// The command that the container was given.
    contained: String,
    /// The names of the folders where a container has a volume in place of the project's own.
    covered: Vec<String>,
    /// Only harm counts: it is in one of `[commands]`, or in a command that a search has found.
    is_vouched_for: bool,
    /// It is the latter, so the command may be misread.
    is_guessing: bool,
    depth: usize,
    work: usize,
}

/// A script of the project's that is being read.
#[derive(Clone, Default)]
struct Frame {
    /// The command that runs it.
    call: String,
    /// What the project calls it, if anything.
    task: String,
    /// Its text.
    script: Rc<str>,
    /// Its text speaks of data, or of places outside the project.
    reaches_far: bool,
    /// Its text looks up processes that it has not started.
    finds_processes: bool,
    /// The folders that `pushd` has left.
    left: Vec<Vec<PathBuf>>,
    /// `$0`.
    file: Option<String>,
    /// `None` if they are not known.
    arguments: Option<Vec<Word>>,
    /// Names and bodies.
    functions: Vec<(String, String)>,
    /// The names of the functions that were read line by line, whether or not they are called.
    judged_functions: Vec<String>,
    /// The functions that it is in.
    called: Vec<String>,
    flow: flow::Flow,
}

impl Frame {
    fn of(call: &str) -> Self {
        Self {
            call: call.to_owned(),
            ..Self::default()
        }
    }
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

/// What a command gets on its standard input, or prints.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    /// Names of the project's files.
    FileNames,
    /// Names of files whose removal loses nothing.
    SpareNames,
    /// The script with which a toolchain's makers install it.
    Installer,
    Other,
}

impl<'a> Site<'a> {
    fn new(text: &'a str, folders: &'a [PathBuf]) -> Self {
        Self {
            text,
            folders,
            input: Input::Other,
        }
    }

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
    output: Input,
    /// Whether it succeeded, if that is sure.
    truth: Option<bool>,
}

impl After {
    fn staying(folders: &[PathBuf]) -> Self {
        Self {
            success: folders.to_vec(),
            failure: folders.to_vec(),
            output: Input::Other,
            truth: None,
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
    pub fn of(command: &'a str, folder: PathBuf, context: Context<'a>) -> Findings {
        let mut analysis = Self {
            places: context.places,
            knowledge: context.knowledge,
            configured: context.configured,
            holdings: context.holdings,
            whole: command.trim(),
            effects: Vec::new(),
            rule: command.trim().to_owned(),
            bound: Vec::new(),
            variables: Variables::new(),
            sources: BTreeMap::new(),
            exported: BTreeMap::new(),
            is_undecided: false,
            has_downloaded: false,
            frames: Vec::new(),
            followed: BTreeSet::new(),
            written: Vec::new(),
            made: Vec::new(),
            moved_to: Vec::new(),
            has_moved_files: false,
            printed: None,
            listings: BTreeSet::new(),
            is_lost: false,
            container_depth: None,
            contained: String::new(),
            covered: Vec::new(),
            is_vouched_for: false,
            is_guessing: false,
            depth: 0,
            work: 0,
        };
        analysis.script(command, &[folder]);
        Findings {
            effects: analysis.effects,
            written: analysis.written,
        }
    }

    fn is_in_script(&self) -> bool {
        !self.frames.is_empty()
    }

    /// A script such as `test` or `build` runs it, and none such as `db:reset` does.
    fn is_in_everyday_task(&self) -> bool {
        let is_everyday = |task: &str| {
            let first = task.split(' ').next().unwrap_or(task);
            self.knowledge.has_everyday_word(task)
                || self.knowledge.is_only_a_tool(first)
                || (words_of(first)
                    .first()
                    .is_some_and(|it| BROAD_TASKS.contains(&it.as_str()))
                    && !self.knowledge.has_doubtful_word(first))
        };
        let tasks = || self.frames.iter().map(|frame| frame.task.as_str());
        // `test` may install what it needs, but `install` is no everyday work for building too.
        let begins_with_chore = tasks().find(|task| !task.is_empty()).is_some_and(|task| {
            let goal = task.split(' ').next().unwrap_or(task);
            self.knowledge.is_risky(goal) && !self.knowledge.is_framed_as_everyday(goal)
        });
        tasks().any(is_everyday)
            && !begins_with_chore
            && !tasks().any(|task| self.knowledge.is_grave_task(task))
    }

    /// Neither a folder that is worked out nor a container's own files are seen from here.
    fn is_blind(&self) -> bool {
        self.is_lost || self.container_depth == Some(self.frames.len())
    }

    fn note(&mut self, risk: Risk, subject: &str) {
        // devdeck runs `[commands]` itself, so all that counts is plain harm in a script behind them.
        if self.is_vouched_for && !(self.is_in_script() && risk >= Risk::Publish) {
            return;
        }
        let risk = match risk {
            Risk::Write if self.is_blind() && !self.is_in_everyday_task() => Risk::Unknown,
            _ if !self.is_in_script() => risk,
            // The user may have a reason to run a script that does what no agent may do directly.
            Risk::Protected if subject.contains("node_modules") => Risk::Destroy,
            Risk::Protected => Risk::MayBeProtected,
            Risk::Commit => Risk::Unknown,
            // The command that runs the script stands for its ordinary work.
            _ if risk <= Risk::Write => return,
            _ => risk,
        };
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

    /// A sign of harm, which counts even where the rest may be opaque.
    fn note_harm(&mut self, text: &str) {
        let is_vouched_for = self.is_vouched_for;
        self.is_vouched_for &= !self.is_in_script();
        self.note(Risk::Unknown, text);
        self.is_vouched_for = is_vouched_for;
    }

    /// Behind `[commands]`, only an unlisted program with no risky word may stay opaque.
    fn note_unknown(&mut self, text: &str) {
        let program = text.split(' ').next().unwrap_or(text);
        let program = program.rsplit('/').next().unwrap_or(program);
        if self.is_vouched_for
            && !self.is_guessing
            && (self.knowledge.lists(program) || self.knowledge.is_risky(&self.without_root(text)))
        {
            self.note_harm(text);
        } else {
            self.note_unread(text);
        }
    }

    fn note_unread(&mut self, text: &str) {
        if self.is_vouched_for && self.knowledge.has_harmful_word(&self.without_root(text)) {
            self.note_harm(text);
            return;
        }
        let risk = if places::names_protected(text) && !self.is_in_script() {
            Risk::MayBeProtected
        } else {
            Risk::Unknown
        };
        self.note(risk, text);
    }

    /// The project's own path says nothing about a command.
    fn without_root(&self, text: &str) -> String {
        text.replace(&*self.places.root.to_string_lossy(), "")
    }

    /// Only the whole line can be allowed for good, since what this part does depends on the rest.
    fn give_up(&mut self, text: &str) {
        self.rule = self.whole.to_owned();
        self.note_unread(text);
    }

    /// False once there is too much of it.
    fn may_go_on(&mut self) -> bool {
        self.work += 1;
        // Each call of a script's function takes several levels.
        let depth_limit = DEPTH_LIMIT * (1 + usize::from(self.is_in_script()));
        let may = self.work <= WORK_LIMIT && self.depth <= depth_limit;
        if !may && self.work <= WORK_LIMIT + 1 {
            self.give_up(self.whole);
        }
        may
    }

    fn touch(&mut self, path: &str, how: Use, folders: &[PathBuf]) {
        for folder in folders {
            if !self.may_go_on() {
                return;
            }
            let risk = self.places.risk(folder, path, how);
            if self.may_use_secret(risk, path, folder) {
                self.note(Risk::Run, path);
                continue;
            }
            // Wherever a script has gone, a report there is no loss.
            let is_report = !path.contains('/') && self.knowledge.is_output_file(path.as_ref());
            if (self.is_lost && is_report && risk == Risk::Write)
                || (risk <= Risk::Outside && self.is_common_ground(path, how))
                || (risk == Risk::Protected && how != Use::Destroy && self.is_rebuilt(folder, path))
                || (how == Use::Read && risk != Risk::Read && self.is_absent(&folder.join(path)))
            {
                continue;
            }
            // What it would replace there cannot be looked at.
            let is_data = path.split('/').any(|name| self.knowledge.is_data(name));
            let may_lose = is_data || (how != Use::Write && !path.starts_with('/') && !is_report);
            if risk == Risk::Write && self.is_blind() && may_lose {
                self.note(Risk::Unknown, path);
            }
            self.note(risk, path);
            if risk == Risk::Write
                && let Some(real) = places::resolve(&folder.join(path))
            {
                if how == Use::Replace && self.holds_work(&real) {
                    self.note(Risk::Overwrite, path);
                }
                self.written.push(real);
            }
        }
    }
}
