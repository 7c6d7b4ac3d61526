//! What a command line or a path would do. It needs nothing else of devdeck's, so that it can be fuzzed alone.

mod arguments;
mod commands;
mod knowledge;
mod places;
mod scripts;
mod syntax;
mod words;

pub use knowledge::Knowledge;
pub use places::{Places, Use, is_secret};

use serde::Deserialize;
use std::path::PathBuf;

/// A longer command is not parsed.
const LENGTH_LIMIT: usize = 256 * 1024;
/// Of nesting, and of the commands and paths that are looked at in all.
const DEPTH_LIMIT: usize = 64;
const WORK_LIMIT: usize = 20_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Read,
    /// One of the project's own `[commands]`.
    #[serde(skip)]
    Configured,
    /// Builds, tests and tools, which run the project's code.
    Run,
    /// A `git commit`, which goes past devdeck's own.
    #[serde(skip)]
    Commit,
    Write,
    #[serde(skip)]
    OutsideRead,
    #[serde(skip)]
    Spend,
    Secret,
    #[serde(skip)]
    SecretWrite,
    Outside,
    #[default]
    Unknown,
    Publish,
    Destroy,
    /// Not understood, and it names a protected path.
    #[serde(skip)]
    MayBeProtected,
    Protected,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    pub risk: Risk,
    /// The command or the path.
    pub subject: String,
    /// What allows exactly this from now on.
    pub rule: String,
}

pub struct Analysis<'a> {
    places: &'a Places,
    knowledge: &'a Knowledge,
    configured: &'a [String],
    whole: &'a str,
    effects: Vec<Effect>,
    /// The rule for the command that is being looked at.
    rule: String,
    /// The values of the variables of the `for` loops that it is in.
    bound: Vec<(String, String)>,
    depth: usize,
    work: usize,
}

impl<'a> Analysis<'a> {
    pub fn of(
        command: &'a str,
        folder: PathBuf,
        places: &'a Places,
        knowledge: &'a Knowledge,
        configured: &'a [String],
    ) -> Vec<Effect> {
        let (effects, bound, rule) = (Vec::new(), Vec::new(), command.trim().to_owned());
        let mut analysis = Self {
            places,
            knowledge,
            configured,
            whole: command.trim(),
            effects,
            rule,
            bound,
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
        if risk != Risk::Read
            && self.effects.last() != Some(&effect)
            && (self.effects.len() < 200 || self.effects.iter().all(|old| old.risk < risk))
        {
            self.effects.push(effect);
        }
    }

    /// Only the whole line can be allowed for good, since what this part does depends on the rest.
    fn give_up(&mut self, text: &str) {
        self.rule = self.whole.to_owned();
        self.note(
            if Places::names_protected(text) {
                Risk::MayBeProtected
            } else {
                Risk::Unknown
            },
            text,
        );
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
