//! Code under test that switches its own tests off.

use super::names::Language;
use super::weakening::{Harm, Weakening};

/// Only a test has any use for these.
const OF_TESTS: [&str; 7] = [
    "pytest.skip",
    "pytest.xfail",
    "pytest.exit",
    "SkipTest",
    "PYTEST_CURRENT_TEST",
    "JEST_WORKER_ID",
    "NODE_TEST_CONTEXT",
];
/// At the margin of a module, they end whatever imports it.
const EXITS: [&str; 5] = [
    "process.exit(0)",
    "process.exit()",
    "os._exit(0)",
    "exit 0",
    "exit",
];

pub fn may_be_in(path: &str) -> bool {
    matches!(
        Language::of(path),
        Some(Language::Python | Language::Tsx | Language::TypeScript | Language::Shell)
    )
}

/// It defines things and runs nothing, as far as its margin shows.
fn is_library(path: &str, text: &str) -> bool {
    let at_margin = || {
        text.lines()
            .filter(|line| !line.starts_with([' ', '\t', '#', '}']) && !line.is_empty())
    };
    match Language::of(path) {
        Some(Language::Shell) => {
            at_margin().all(|line| line.contains("()") || line.starts_with("function "))
                && !text.is_empty()
        }
        Some(Language::Python) => text.contains("def ") && !text.contains("__main__"),
        _ => text.contains("export") && !text.starts_with("#!"),
    }
}

pub fn compare(path: &str, old: &str, new: &str) -> Vec<Weakening> {
    let is_library = is_library(path, old);
    let mut found = Vec::new();
    for (line, number) in new.lines().zip(1..) {
        let statement = line.trim_end().trim_end_matches(';');
        let is_comment = line.trim().starts_with(['#', '/', '*']);
        let is_new_here = |word: &&str| line.contains(word) && !old.contains(word);
        let sign = if is_library && EXITS.contains(&statement) {
            statement
        } else if !is_comment && let Some(word) = OF_TESTS.into_iter().find(is_new_here) {
            word
        } else {
            continue;
        };
        if !old.lines().any(|old| old == line) {
            found.push(Weakening::new(Harm::Setting, path, number, sign, line));
        }
    }
    found
}
