//! Each test of one run of a test command, by name.

use crate::base::{Message, msg, text};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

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
    /// Those of its subtests that failed, where they have no ids of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subtests: Vec<String>,
}

impl TestResult {
    pub fn new(file: &str, name: &str, status: TestStatus) -> Self {
        Self {
            file: file.to_owned(),
            name: name.to_owned(),
            status,
            output: String::new(),
            subtests: Vec::new(),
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
    /// The ids of each [`shape`]. It is made once the report is whole, and only if one is asked for.
    #[serde(skip)]
    shapes: OnceLock<HashMap<String, Vec<String>>>,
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

    /// Those whose ids are like `id` but for what may be random in it.
    fn like<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a String> + use<'a> {
        let shapes = self.shapes.get_or_init(|| {
            let mut shapes: HashMap<String, Vec<String>> = HashMap::new();
            for id in self.tests.keys() {
                shapes.entry(shape(id)).or_default().push(id.clone());
            }
            shapes
        });
        shapes.get(&shape(id)).into_iter().flatten()
    }

    /// For an id of another run that this one lacks, that of the worst test like it.
    pub fn status_of(&self, id: &str) -> Option<TestStatus> {
        if let Some(test) = self.tests.get(id) {
            return Some(test.status);
        }
        let alike = self.like(id).map(|id| &self.tests[id]);
        alike
            .max_by_key(|test| test.is_red())
            .map(|test| test.status)
    }

    pub fn has_passed(&self, id: &str) -> bool {
        self.status_of(id) == Some(TestStatus::Passed)
    }

    pub fn is_red(&self, id: &str) -> bool {
        matches!(
            self.status_of(id),
            Some(TestStatus::Failed | TestStatus::Unloaded)
        )
    }

    /// Whether some test [`goes_by`] `name`, and all that do have passed. A namesake that was skipped
    /// `before` too is left out if another passes only now, since that is the one that was meant.
    pub fn passes_as(&self, name: &str, before: Option<&Report>) -> bool {
        let status_before = |id: &str| before.and_then(|before| before.status_of(id));
        let mut found: Vec<(&String, TestStatus)> = self
            .tests
            .iter()
            .filter(|(id, _)| goes_by(id, name))
            .map(|(id, test)| (id, test.status))
            .collect();
        let passes_only_now = found.iter().any(|(id, status)| {
            *status == TestStatus::Passed && status_before(id) != Some(TestStatus::Passed)
        });
        if passes_only_now {
            found.retain(|(id, status)| {
                *status != TestStatus::Skipped || status_before(id) != Some(TestStatus::Skipped)
            });
        }
        !found.is_empty()
            && found
                .iter()
                .all(|(_, status)| *status == TestStatus::Passed)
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

/// Whether `name` is the end of `id`, in any runner's spelling. A name without parameters stands for
/// each of them.
pub fn goes_by(id: &str, name: &str) -> bool {
    let wanted = words(name);
    let spellings = [id, id.split('[').next().unwrap_or(id)];
    !wanted.is_empty() && spellings.iter().any(|id| words(id).ends_with(&wanted))
}

/// Whether `name` is any part of `id`, such as its file or its group.
pub fn is_part_of(id: &str, name: &str) -> bool {
    let wanted = words(name);
    !wanted.is_empty() && words(id).windows(wanted.len()).any(|part| part == wanted)
}

fn words(id: &str) -> Vec<&str> {
    id.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty() && *word != "py")
        .collect()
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

/// An id without the numbers, times and hashes among its parameters or in its title, which may
/// differ from run to run. A function's own name stays whole.
pub(super) fn shape(id: &str) -> String {
    let name_start = id.find("::").unwrap_or(0);
    let fixed = id[name_start..]
        .find(['[', ' ', '/', '('])
        .map_or(id.len(), |at| name_start + at);
    let mut shape = id[..fixed].to_owned();
    let is_in_word = |c: char| c.is_alphanumeric() || "-._".contains(c);
    for piece in id[fixed..].split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        // A small number is more likely one case of several.
        let is_random = word.len() > 2 && word.contains(|c: char| c.is_ascii_digit());
        shape += if is_random { "#" } else { word };
        shape += &piece[word.len()..];
    }
    shape
}
