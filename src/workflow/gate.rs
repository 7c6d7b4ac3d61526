//! Gates: their syntax, and judging those that need no child process.

use crate::problem::{Problem, Result};
use crate::proof::Weakening;
use crate::sys::files::{self, MIB};
use crate::t;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const KINDS: [&str; 15] = [
    "changed",
    "check",
    "check_if_set",
    "command_success",
    "document",
    "file_contains",
    "file_contains_pattern",
    "file_exists",
    "file_exists_pattern",
    "fresh_approval",
    "fresh_document",
    "reproduces",
    "state_set",
    "tests_intact",
    "user_approved",
];

const CONTAINS_LIMIT: usize = 64 * MIB;

/// A gate as it was written, `kind:argument`, with its variables not yet filled in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Gate(String);

/// What a gate asks for, once its variables are known.
#[derive(Debug, Clone, PartialEq)]
pub enum Check {
    Command(String),
    Changed,
    TestsIntact,
    Reproduces,
    Files {
        path: String,
        is_pattern: bool,
        containing: Option<String>,
    },
    /// A fresh one must have changed since the step was entered again.
    Document {
        path: String,
        is_fresh: bool,
    },
    /// A fresh one must have been given during this stay in the step.
    Approved {
        item: String,
        is_fresh: bool,
    },
    /// Judged from the run's variables and commands alone.
    Settled(GateStatus, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Passed,
    Failed,
    /// It could not be judged, so the run cannot pass.
    Skipped,
    /// A person has to approve the item named in `detail`.
    Waiting,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub gate: Gate,
    /// The command that ran, or the gate with its variables filled in.
    pub label: String,
    pub status: GateStatus,
    /// One line on why.
    pub detail: String,
    /// The end of a failed command's output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// What `tests_intact` found and nobody has accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weakened: Vec<Weakening>,
}

impl Gate {
    pub const INTACT: &str = "tests_intact";
    pub const REPRODUCES: &str = "reproduces";

    pub fn parse(text: &str) -> Result<Self> {
        let gate = Self(text.to_owned());
        let (kind, argument) = gate.parts();
        let form = match kind {
            _ if !KINDS.contains(&kind) => {
                return Err(Problem::new(format!("unknown gate `{kind}`")).among(kind, KINDS));
            }
            "changed" | Self::INTACT | Self::REPRODUCES if text != kind => kind.to_owned(),
            "changed" | Self::INTACT | Self::REPRODUCES => return Ok(gate),
            "file_contains" | "file_contains_pattern" if !argument.contains(':') => {
                format!("{kind}:PATH:TEXT")
            }
            _ if argument.trim().is_empty() => format!("{kind}:ARGUMENT"),
            _ => return gate.check_pattern().map(|()| gate),
        };
        Err(Problem::new(format!(
            "the gate `{text}` is not complete or has too many parts"
        ))
        .hint(format!("write it as `{form}`")))
    }

    fn parts(&self) -> (&str, &str) {
        self.0.split_once(':').unwrap_or((&self.0, ""))
    }

    fn check_pattern(&self) -> Result<()> {
        let pattern = match self.parts() {
            ("file_exists_pattern", pattern) => pattern,
            ("file_contains_pattern", argument) => argument.split(':').next().unwrap_or(argument),
            _ => return Ok(()),
        };
        glob::Pattern::new(pattern).map(drop).map_err(|error| {
            Problem::new(format!("bad pattern `{pattern}`: {}", error.msg))
                .hint("`**` must be a whole folder name, as in docs/**/*.md")
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The entry of `[commands]` that a `check:` gate runs.
    pub fn command_name(&self) -> Option<&str> {
        self.0.strip_prefix("check:").map(str::trim)
    }

    /// Whether a later step can break it, so that it has to hold at the end too.
    pub fn is_judged_again(&self) -> bool {
        self.command_name().is_some() || [Self::INTACT, Self::REPRODUCES].contains(&self.as_str())
    }

    /// The gate is split before its variables are filled in, so a value cannot change its shape.
    pub fn resolve(&self, variable: impl Fn(&str) -> Option<String>) -> Check {
        let (kind, argument) = self.parts();
        let (mut unresolved, mut unsafe_values) = (Vec::new(), Vec::new());
        let mut fill = |text: &str| {
            // As in DevFlow, a value may name other variables, except where it goes to the shell.
            let nested = (kind != "command_success").then(|| crate::text::fill(text, &variable));
            crate::text::fill(nested.as_deref().unwrap_or(text), |name| {
                let value = variable(name);
                match &value {
                    None => unresolved.push(name.to_owned()),
                    Some(value)
                        if kind == "command_success"
                            && !name.ends_with("_command")
                            && has_shell_syntax(value) =>
                    {
                        unsafe_values.push(name.to_owned());
                    }
                    Some(_) => {}
                }
                value
            })
        };
        let (is_pattern, is_fresh) = (kind.ends_with("_pattern"), kind.starts_with("fresh_"));
        let check = match kind {
            "changed" => Check::Changed,
            Self::INTACT => Check::TestsIntact,
            Self::REPRODUCES => Check::Reproduces,
            "command_success" => Check::Command(fill(argument)),
            "user_approved" | "fresh_approval" => Check::Approved {
                item: fill(argument),
                is_fresh,
            },
            "document" | "fresh_document" => Check::Document {
                path: fill(argument),
                is_fresh,
            },
            "file_exists" | "file_exists_pattern" => Check::Files {
                path: fill(argument),
                is_pattern,
                containing: None,
            },
            "file_contains" | "file_contains_pattern" => {
                let (path, text) = argument.split_once(':').unwrap_or((argument, ""));
                Check::Files {
                    path: fill(path),
                    is_pattern,
                    containing: Some(fill(text)),
                }
            }
            "state_set" => {
                let name = fill(argument);
                match variable(&name).filter(|value| !value.is_empty()) {
                    Some(_) => Check::Settled(GateStatus::Passed, String::new()),
                    None => Check::Settled(GateStatus::Failed, t!("gate.not_set", name = name)),
                }
            }
            "check" | "check_if_set" => {
                let name = fill(argument.trim());
                let status = if kind == "check" {
                    GateStatus::Skipped
                } else {
                    GateStatus::Passed
                };
                let missing = || Check::Settled(status, t!("gate.no_command", name = name));
                variable(&format!("{name}_command"))
                    .filter(|command| !command.trim().is_empty())
                    .map_or_else(missing, Check::Command)
            }
            _ => Check::Settled(GateStatus::Skipped, t!("gate.unknown")),
        };
        match (unresolved.join(", "), unsafe_values.join(", ")) {
            (names, _) if !names.is_empty() => {
                Check::Settled(GateStatus::Failed, t!("gate.unresolved", names = names))
            }
            (_, names) if !names.is_empty() => {
                Check::Settled(GateStatus::Failed, t!("gate.shell_syntax", names = names))
            }
            _ => check,
        }
    }
}

fn has_shell_syntax(value: &str) -> bool {
    value.contains(|c| ";&|<>()$`\\\"'*?[]#~{}\n\r".contains(c))
}

/// Judges a [`Check::Files`], giving the reason if it does not hold.
pub fn inspect(
    root: &Path,
    path: &str,
    is_pattern: bool,
    containing: Option<&str>,
) -> std::result::Result<(), String> {
    let mut found: Box<dyn Iterator<Item = PathBuf>> = if is_pattern {
        let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(path);
        Box::new(
            glob::glob(&pattern.to_string_lossy())
                .map_err(|error| error.msg)?
                .flatten(),
        )
    } else {
        Box::new(
            Some(root.join(path))
                .filter(|full| !path.is_empty() && full.exists())
                .into_iter(),
        )
    };
    let first = found.next().ok_or_else(|| {
        t!(
            if is_pattern {
                "gate.no_match"
            } else {
                "gate.no_file"
            },
            path = path
        )
    })?;
    let Some(text) = containing else {
        return Ok(());
    };
    let holds = |file: &Path| {
        Ok::<_, Problem>(file.is_file() && files::read_text(file, CONTAINS_LIMIT)?.contains(text))
    };
    match holds(&first) {
        Ok(true) => Ok(()),
        _ if found.any(|file| holds(&file) == Ok(true)) => Ok(()),
        Err(problem) if !is_pattern => {
            Err(t!("gate.unreadable", path = path, reason = problem.message))
        }
        _ => Err(t!(
            if is_pattern {
                "gate.none_contains"
            } else {
                "gate.lacks_text"
            },
            path = path,
            text = text
        )),
    }
}
