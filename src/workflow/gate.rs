//! Gates: their syntax, what each asks for, and their results.

use super::blind;
use crate::base::text;
use crate::base::{Message, Problem, Result, msg};
use crate::evidence::Weakening;
use crate::evidence::new_code::{Coverage, Mutation, Suspect};
use crate::evidence::results::Summary;
use crate::evidence::timings::Figure;
use crate::git::Tree;
use crate::git::unheld::UnheldChange;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

const KINDS: [&str; 20] = [
    "benchmark",
    "changed",
    "check",
    "check_if_set",
    "code_changed",
    "covered",
    "mutants",
    "command_success",
    "document",
    "file_contains",
    "file_contains_pattern",
    "file_exists",
    "file_exists_pattern",
    "fresh_approval",
    "fresh_document",
    "lint",
    "reproduces",
    "state_set",
    "tests_intact",
    "user_approved",
];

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
    Covered,
    Mutants,
    /// With the command.
    Benchmark(String),
    BlindTests,
    CodeChanged,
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
    Settled(GateStatus, Message),
}

impl Check {
    /// Whether it may run commands, and only in scratch copies.
    pub fn runs_in_copy(&self) -> bool {
        matches!(
            self,
            Check::TestsIntact
                | Check::Reproduces
                | Check::Covered
                | Check::Mutants
                | Check::Benchmark(_)
                | Check::BlindTests
        )
    }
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

/// How a gate's command ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandEnd {
    Exited(i32),
    TimedOut,
    /// Its program is missing, or the place that it was to run in could not be made.
    NotStarted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredResult")]
pub struct GateResult {
    pub gate: Gate,
    /// The command that ran, or the gate with its variables filled in.
    pub label: String,
    pub status: GateStatus,
    /// One line on why.
    pub detail: Message,
    /// The end of a failed command's output.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// Absent if no command was to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<CommandEnd>,
    /// What `tests_intact` found and nobody has accepted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weakened: Vec<Weakening>,
    /// Absent if it rests on an exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<Summary>>,
    /// The one that stood still under its command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Tree>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measure: Option<Box<Measure>>,
    /// The untracked files, none of them source, that its command wrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wrote: Vec<String>,
    /// The user's files that were deleted or overwritten while its command ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<UnheldChange>,
}

/// What a gate found beyond its verdict.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    /// Of the code that it is about, so that accepting it accepts no later change.
    pub digest: String,
    pub coverage: Option<Coverage>,
    pub mutation: Option<Mutation>,
    /// What running the tests has made suspect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub benchmark: Vec<Figure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blind: Option<blind::Results>,
    /// The digest of what the linter printed in the baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lint_report: Option<String>,
}

impl GateResult {
    /// It holds, or would but for tests that were failing before.
    pub fn breaks_nothing(&self) -> bool {
        let has_old_failures = self
            .tests
            .as_ref()
            .is_some_and(|tests| !tests.still_failing.is_empty());
        self.status == GateStatus::Passed
            || (self.status == GateStatus::Skipped && has_old_failures)
    }
}

/// A [`GateResult`] of either format.
#[derive(Deserialize)]
struct StoredResult {
    gate: Gate,
    label: String,
    status: GateStatus,
    detail: Message,
    #[serde(default)]
    output: String,
    end: Option<CommandEnd>,
    /// Only in format 1.
    #[serde(default)]
    timed_out: bool,
    #[serde(default)]
    weakened: Vec<Weakening>,
    tests: Option<Box<Summary>>,
    tree: Option<Tree>,
    measure: Option<Box<Measure>>,
    #[serde(default)]
    wrote: Vec<String>,
    #[serde(default)]
    lost: Vec<UnheldChange>,
}

impl StoredResult {
    /// Format 1 has a failed command's exit code only at the start of its detail, in any language.
    fn end_in_format_1(&self) -> Option<CommandEnd> {
        if self.timed_out {
            return Some(CommandEnd::TimedOut);
        }
        let Message::Literal(detail) = &self.detail else {
            return None;
        };
        let code = detail
            .strip_prefix("exit ")?
            .split(|c: char| !c.is_ascii_digit())
            .next()?;
        code.parse().ok().map(CommandEnd::Exited)
    }
}

impl From<StoredResult> for GateResult {
    fn from(stored: StoredResult) -> Self {
        let end = stored.end.or_else(|| stored.end_in_format_1());
        let StoredResult {
            gate,
            label,
            status,
            detail,
            output,
            weakened,
            tests,
            tree,
            measure,
            wrote,
            lost,
            ..
        } = stored;
        Self {
            gate,
            label,
            status,
            detail,
            output,
            end,
            weakened,
            tests,
            tree,
            measure,
            wrote,
            lost,
        }
    }
}

impl Gate {
    pub const INTACT: &str = "tests_intact";
    pub const REPRODUCES: &str = "reproduces";
    pub const COVERED: &str = "covered";
    pub const MUTANTS: &str = "mutants";
    pub const CODE_CHANGED: &str = "code_changed";
    pub const BENCHMARK: &str = "benchmark";
    /// No workflow names it: a run that asks for blind tests has it.
    pub const BLIND_TESTS: &str = "blind_tests";
    pub const LINT: &str = "lint";
    /// Unlike plain `lint`, it also runs a command that was only detected.
    const ANY_LINT: &str = "lint:detected";
    /// They measure the work's code, and a person can accept what they find.
    pub const MEASURING: [&str; 4] = [
        Self::COVERED,
        Self::MUTANTS,
        Self::BENCHMARK,
        Self::BLIND_TESTS,
    ];
    /// They take no argument, and any later change can break them.
    const OF_THE_WORK: [&str; 7] = [
        Self::BLIND_TESTS,
        Self::BENCHMARK,
        Self::INTACT,
        Self::REPRODUCES,
        Self::COVERED,
        Self::MUTANTS,
        Self::CODE_CHANGED,
    ];
    /// No gate, but what a person approves to let old failures stand.
    pub const KNOWN_FAILURES: &str = "known_failures";

    pub fn blind_tests() -> &'static Self {
        static GATE: LazyLock<Gate> = LazyLock::new(|| Gate(Gate::BLIND_TESTS.to_owned()));
        &GATE
    }

    pub fn parse(text: &str) -> Result<Self> {
        let gate = Self(text.to_owned());
        let (kind, argument) = gate.parts();
        let form = match kind {
            _ if !KINDS.contains(&kind) => {
                return Err(
                    Problem::new(msg!("error.unknown_value", noun = "gate", typed = kind))
                        .among(kind, KINDS),
                );
            }
            _ if ["changed", Self::LINT].contains(&kind) || Self::OF_THE_WORK.contains(&kind) => {
                if text == kind || text == Self::ANY_LINT {
                    return Ok(gate);
                }
                kind.to_owned()
            }
            "file_contains" | "file_contains_pattern" if !argument.contains(':') => {
                format!("{kind}:PATH:TEXT")
            }
            _ if argument.trim().is_empty() => format!("{kind}:ARGUMENT"),
            _ => return gate.check_pattern().map(|()| gate),
        };
        Err(Problem::new(msg!("error.gate_form", value = text))
            .hint(msg!("hint.write_as", form = format!("`{form}`"))))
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
        if let Err(error) = glob::Pattern::new(pattern) {
            let problem = Problem::new(msg!(
                "error.bad_pattern",
                pattern = pattern,
                msg = error.msg
            ));
            return Err(problem.hint(msg!("hint.double_star")));
        }
        Ok(())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_of_the_work(name: &str) -> bool {
        Self::OF_THE_WORK.contains(&name)
    }

    pub fn is_lint(&self) -> bool {
        self.parts().0 == Self::LINT
    }

    /// The entry of `[commands]` that a `check:` or `lint` gate runs.
    pub fn command_name(&self) -> Option<&str> {
        if self.is_lint() {
            return Some(Self::LINT);
        }
        self.0.strip_prefix("check:").map(str::trim)
    }

    /// Whether a later step can break it, so that it has to hold at the end too.
    pub fn is_judged_again(&self) -> bool {
        self.command_name().is_some() || Self::OF_THE_WORK.contains(&self.as_str())
    }

    /// The gate is split before its variables are filled in, so a value cannot change its shape.
    pub fn resolve(&self, variable: impl Fn(&str) -> Option<String>) -> Check {
        let (kind, argument) = self.parts();
        let mut filler = Filler {
            variable: &variable,
            is_for_shell: kind == "command_success",
            unresolved: Vec::new(),
            unsafe_values: Vec::new(),
        };
        let mut fill = |text: &str| filler.fill(text);
        let is_pattern = kind.ends_with("_pattern");
        let is_fresh = kind.starts_with("fresh_");
        let check = match kind {
            "changed" => Check::Changed,
            Self::INTACT => Check::TestsIntact,
            Self::REPRODUCES => Check::Reproduces,
            Self::COVERED => Check::Covered,
            Self::MUTANTS => Check::Mutants,
            Self::BLIND_TESTS => Check::BlindTests,
            Self::CODE_CHANGED => Check::CodeChanged,
            Self::LINT => command_named(Self::LINT, &variable, Check::Command, GateStatus::Passed),
            Self::BENCHMARK => {
                command_named("bench", &variable, Check::Benchmark, GateStatus::Passed)
            }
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
                    Some(_) => Check::Settled(GateStatus::Passed, Message::default()),
                    None => Check::Settled(GateStatus::Failed, msg!("gate.not_set", name = name)),
                }
            }
            "check" => command_named(
                &fill(argument.trim()),
                &variable,
                Check::Command,
                GateStatus::Skipped,
            ),
            "check_if_set" => command_named(
                &fill(argument.trim()),
                &variable,
                Check::Command,
                GateStatus::Passed,
            ),
            _ => Check::Settled(GateStatus::Skipped, msg!("gate.unknown")),
        };
        match filler.refusal() {
            Some(why) => Check::Settled(GateStatus::Failed, why),
            None => check,
        }
    }
}

/// The check that runs this entry of `[commands]`. Without the entry, the gate is `otherwise`.
fn command_named(
    name: &str,
    variable: impl Fn(&str) -> Option<String>,
    check: fn(String) -> Check,
    otherwise: GateStatus,
) -> Check {
    match variable(&format!("{name}_command")) {
        Some(command) if !command.trim().is_empty() => check(command),
        _ => Check::Settled(otherwise, msg!("gate.no_command", name = name)),
    }
}

/// Fills a gate's variables in, and notes those that it cannot use.
struct Filler<'a> {
    variable: &'a dyn Fn(&str) -> Option<String>,
    is_for_shell: bool,
    unresolved: Vec<String>,
    unsafe_values: Vec<String>,
}

impl Filler<'_> {
    fn fill(&mut self, template: &str) -> String {
        // As in DevFlow, a value may name other variables, except where it goes to the shell.
        let template = if self.is_for_shell {
            template.to_owned()
        } else {
            text::fill(template, self.variable)
        };
        text::fill(&template, |name| self.value(name))
    }

    fn value(&mut self, name: &str) -> Option<String> {
        let Some(value) = (self.variable)(name) else {
            self.unresolved.push(name.to_owned());
            return None;
        };
        if self.is_for_shell && !name.ends_with("_command") && has_shell_syntax(&value) {
            self.unsafe_values.push(name.to_owned());
        }
        Some(value)
    }

    fn refusal(&self) -> Option<Message> {
        if !self.unresolved.is_empty() {
            Some(msg!("gate.unresolved", names = self.unresolved.join(", ")))
        } else if !self.unsafe_values.is_empty() {
            Some(msg!(
                "gate.shell_syntax",
                names = self.unsafe_values.join(", ")
            ))
        } else {
            None
        }
    }
}

fn has_shell_syntax(value: &str) -> bool {
    value.contains(|c| ";&|<>()$`\\\"'*?[]#~{}\n\r".contains(c))
}
