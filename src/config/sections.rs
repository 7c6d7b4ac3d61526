//! The smaller parts of the settings, as plain data.

use crate::base::{Problem, Result, msg};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Shell commands by name: `test`, `lint` and any other.
pub type Commands = BTreeMap<String, String>;

/// A name from a config file, with the place to blame if nothing has that name.
#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    pub(super) place: Option<String>,
}

impl Named {
    pub fn blame(&self, problem: Problem) -> Problem {
        Problem {
            place: problem.place.clone().or_else(|| self.place.clone()),
            ..problem
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct RoleSettings {
    pub agent: Option<Named>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub thinking: Option<String>,
    pub timeout: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub thinking: Option<String>,
    pub theme: Option<String>,
    pub mouse: Option<bool>,
}

#[derive(Debug, Clone, Default)]
pub struct TerminalSettings {
    pub mouse: bool,
    pub notify: bool,
    /// Absent if the locale decides.
    pub ascii: Option<bool>,
    /// Each action's name, and the keys that replace its own.
    pub keys: Vec<(Named, Vec<String>)>,
}

/// How runs get on with each other, and tell of themselves.
#[derive(Debug, Clone, Default)]
pub struct RunSettings {
    /// A program and its arguments. Empty for none.
    pub notify_command: Vec<String>,
    /// How many of the user's runs may work at once. 0 for any number.
    pub at_once: u16,
    /// The project's runs take turns with the commands of their gates.
    pub serial_checks: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct WorktreeSettings {
    /// Patterns of the ignored files that a new worktree gets. Without them, they are inferred.
    pub copy: Option<Vec<String>>,
    pub setup: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct GuardSettings {
    pub model: Option<String>,
    pub instructions: Option<String>,
    pub max_calls: Option<u32>,
    pub raw_commits: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct BrowserSettings {
    pub cdp_port: Option<u16>,
    pub allow_hosts: Option<Vec<String>>,
    pub program: Option<String>,
}

/// The built-in agent's shell.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "PowerShell is its name")]
pub enum Shell {
    Bash,
    PowerShell,
    Cmd,
}

impl Shell {
    const ALL: [Shell; 3] = [Shell::Bash, Shell::PowerShell, Shell::Cmd];

    pub fn name(self) -> &'static str {
        match self {
            Shell::Bash => "bash",
            Shell::PowerShell => "powershell",
            Shell::Cmd => "cmd",
        }
    }

    pub(super) fn parse(name: &str) -> Result<Self> {
        let unknown = || {
            Problem::new(msg!("error.unknown_value", noun = "shell", typed = name))
                .among(name, Self::ALL.map(Self::name))
        };
        Self::ALL
            .into_iter()
            .find(|shell| shell.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(unknown)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ProofSettings {
    /// The pattern of the JUnit files that the test command writes.
    pub junit: Option<String>,
    pub strict: Option<bool>,
}

impl ProofSettings {
    pub(super) fn overlay(&mut self, upper: Self) {
        self.junit = upper.junit.or(self.junit.take());
        self.strict = upper.strict.or(self.strict);
    }
}

impl WorktreeSettings {
    pub(super) fn overlay(&mut self, upper: Self) {
        self.copy = upper.copy.or(self.copy.take());
        self.setup = upper.setup.or(self.setup.take());
    }
}

impl GuardSettings {
    pub(super) fn overlay(&mut self, upper: Self) {
        self.model = upper.model.or(self.model.take());
        self.instructions = upper.instructions.or(self.instructions.take());
        self.max_calls = upper.max_calls.or(self.max_calls);
        self.raw_commits = upper.raw_commits.or(self.raw_commits);
    }
}

impl BrowserSettings {
    pub(super) fn overlay(&mut self, upper: Self) {
        self.cdp_port = upper.cdp_port.or(self.cdp_port);
        self.allow_hosts = upper.allow_hosts.or(self.allow_hosts.take());
        self.program = upper.program.or(self.program.take());
    }
}
