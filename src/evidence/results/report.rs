//! Each test of one run of a test command, by name.

use crate::base::{Message, msg, text};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Past this many tests, a report counts as broken.
const TESTS_LIMIT: usize = 1_000_000;
/// Of what one failed test printed, this much is kept from each end.
const OUTPUT_END: usize = 2 * 1024;
/// Later failures keep only their names.
const FAILURES_WITH_OUTPUT: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    Failed,
    /// An expected failure too.
    Skipped,
    /// A file, package or group of tests that could not be loaded, built or set up.
    Unloaded,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// Its file from the repository's root, or else its package, program or class.
    pub file: String,
    pub name: String,
    pub status: TestStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl TestResult {
    pub fn new(file: &str, name: &str, status: TestStatus) -> Self {
        Self {
            file: file.to_owned(),
            name: name.to_owned(),
            status,
            output: String::new(),
        }
    }

    pub fn is_red(&self) -> bool {
        matches!(self.status, TestStatus::Failed | TestStatus::Unloaded)
    }

    pub(super) fn id(&self) -> String {
        let id = match (self.file.as_str(), self.name.as_str()) {
            (only, "") | ("", only) => only.to_owned(),
            (file, name) => format!("{file}::{name}"),
        };
        text::one_line(&id)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Counts {
    fn of(&mut self, status: TestStatus) -> &mut usize {
        match status {
            TestStatus::Passed => &mut self.passed,
            TestStatus::Failed | TestStatus::Unloaded => &mut self.failed,
            TestStatus::Skipped => &mut self.skipped,
        }
    }

    /// `84 passed, 1 failed`.
    pub fn describe(self) -> Message {
        let mut all = msg!("tests.passed", count = self.passed);
        if self.failed > 0 {
            all = msg!("tests.and_failed", rest = all, count = self.failed);
        }
        if self.skipped > 0 {
            all = msg!("tests.and_skipped", rest = all, count = self.skipped);
        }
        all
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub runners: BTreeSet<String>,
    /// By id, which is the file and the name. One that repeats gets a number.
    pub tests: BTreeMap<String, TestResult>,
    pub counts: Counts,
    /// A runner stopped before its last test, or what it reported cannot be read.
    pub is_partial: bool,
    #[serde(skip)]
    repeats: HashMap<String, usize>,
}

impl Report {
    /// Gives its id.
    pub(super) fn add(&mut self, test: TestResult) -> String {
        let mut id = test.id();
        if self.tests.contains_key(&id) {
            let repeats = self.repeats.entry(id.clone()).or_insert(1);
            *repeats += 1;
            id = format!("{id} #{repeats}");
        }
        self.put(id.clone(), test);
        id
    }

    /// In place of an earlier result with this id.
    pub(super) fn put(&mut self, id: String, mut test: TestResult) {
        if self.tests.len() >= TESTS_LIMIT {
            self.is_partial = true;
            return;
        }
        let output = std::mem::take(&mut test.output);
        *self.counts.of(test.status) += 1;
        if let Some(earlier) = self.tests.insert(id.clone(), test) {
            *self.counts.of(earlier.status) -= 1;
        }
        self.explain(&id, &output);
    }

    /// Keeps what a failed test printed.
    pub(super) fn explain(&mut self, id: &str, output: &str) {
        let Some(test) = self.tests.get_mut(id) else {
            return;
        };
        if !test.is_red() || self.counts.failed > FAILURES_WITH_OUTPUT {
            return;
        }
        let output = text::clean(output.trim());
        test.output = if output.len() <= 2 * OUTPUT_END {
            output.into_owned()
        } else {
            let start = text::head(&output, OUTPUT_END);
            format!("{start}\n…\n{}", text::tail(&output, OUTPUT_END))
        };
    }

    pub fn status_of(&self, id: &str) -> Option<TestStatus> {
        Some(self.tests.get(id)?.status)
    }

    pub fn has_passed(&self, id: &str) -> bool {
        self.status_of(id) == Some(TestStatus::Passed)
    }

    pub fn is_red(&self, id: &str) -> bool {
        self.tests.get(id).is_some_and(TestResult::is_red)
    }

    /// The ids of those that failed or could not be loaded.
    pub fn red(&self) -> impl Iterator<Item = &String> {
        let red = self.tests.iter().filter(|(_, test)| test.is_red());
        red.map(|(id, _)| id)
    }

    /// Each of these tests with what it printed, for an agent. Past the first few, only names.
    pub fn failures(&self, ids: &[String]) -> String {
        const WITH_OUTPUT: usize = 10;
        const NAMED: usize = 100;
        let mut parts = Vec::new();
        for (at, id) in ids.iter().take(NAMED).enumerate() {
            let output = match self.tests.get(id) {
                Some(test) if at < WITH_OUTPUT => test.output.as_str(),
                _ => "",
            };
            parts.push(format!("FAILED {id}\n{output}").trim_end().to_owned());
        }
        if ids.len() > NAMED {
            parts.push(format!("(+{})", ids.len() - NAMED));
        }
        parts.join("\n\n")
    }
}

/// What a test prints before its end is known, within a bound.
pub(super) fn push_bounded(output: &mut String, more: &str) {
    const LIMIT: usize = 64 * 1024;
    if output.len() + more.len() > LIMIT {
        let start = text::head(output, OUTPUT_END);
        *output = format!("{start}\n…\n{}", text::tail(output, OUTPUT_END));
    }
    output.push_str(text::head(more, LIMIT));
}
