//! Blind tests: written by an agent that has the request and the signatures, and not the change.

use crate::base::{Message, Result, msg, text};
use crate::config::Settings;
use crate::config::assets::Assets;
use crate::config::role::Role;
use crate::config::template::{Template, fenced};
use crate::git::{Change, Tree};
use crate::review::{Finding, Ruling, Severity, Verdict, Wrong};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const TESTER: &str = "blind-tester";

/// Fixed when the run begins, so that the worker cannot edit it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tester {
    pub instructions: String,
    pub prompt: Template,
    pub timeout_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Written {
    /// The run's base with the tests in it.
    pub tree: Tree,
    pub files: Vec<Change>,
}

/// What running them gave.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub passed: usize,
    pub failures: Vec<Failure>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// Its id, or the command where the runner names no test.
    pub test: String,
    pub output: String,
}

/// A run's blind tests, from their writing to the user's choice.
#[derive(Debug, Clone, Default)]
pub struct BlindTests {
    pub written: Option<Written>,
    /// By the test. A later review may change one.
    pub rulings: BTreeMap<String, Ruling>,
    /// Absent until the user has chosen.
    pub are_kept: Option<bool>,
}

impl Tester {
    pub fn load(assets: &Assets, settings: &Settings) -> Result<Self> {
        const USUAL_MS: u64 = 15 * 60_000;
        let role = Role::load(assets, TESTER)?;
        let configured = settings.roles.get(TESTER).and_then(|role| role.timeout);
        Ok(Self {
            timeout_ms: configured.or(role.timeout).unwrap_or(USUAL_MS),
            instructions: role.instructions,
            prompt: Template::named(assets, "blind-tests")?,
        })
    }
}

impl BlindTests {
    pub fn is_mistaken(&self, test: &str) -> bool {
        self.rulings
            .get(test)
            .is_some_and(|ruling| ruling.wrong == Wrong::Test)
    }

    pub fn describe(&self, failure: &Failure) -> Message {
        let test = text::one_line(&failure.test);
        match self.rulings.get(&failure.test) {
            Some(Ruling { wrong, why, .. }) => {
                let key = match wrong {
                    Wrong::Test => "blind.test_is_wrong",
                    Wrong::Code => "blind.code_is_wrong",
                };
                msg!(key, test = test, why = text::headline(why, 300))
            }
            None => msg!("blind.no_ruling", test = test),
        }
    }
}

pub fn finding_title(test: &str) -> String {
    msg!("blind.finding", test = text::one_line(test)).in_english()
}

/// Names the test of each ruling, and sends the work back for each that is against the code.
/// `failures` are those that the reviewer was shown.
pub fn take_rulings(verdict: &mut Verdict, failures: &[&Failure]) {
    for mut ruling in std::mem::take(&mut verdict.blind_tests) {
        let Some(failure) = ruling
            .failure
            .checked_sub(1)
            .and_then(|at| failures.get(at))
        else {
            continue;
        };
        ruling.test.clone_from(&failure.test);
        let title = finding_title(&failure.test);
        // The reviewer may have listed the last round's finding again.
        verdict.findings.retain(|finding| finding.title != title);
        if ruling.wrong == Wrong::Code {
            verdict.findings.push(Finding {
                id: String::new(),
                severity: Severity::Critical,
                file: None,
                line: None,
                title,
                detail: format!("{}\n\n{}", ruling.why, fenced(&failure.output, "")),
                seen_on: None,
            });
        }
        verdict.blind_tests.push(ruling);
    }
}
