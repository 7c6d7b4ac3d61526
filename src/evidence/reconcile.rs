//! What the source says about the tests, beside what their runner really ran. The runner wins.

use super::compare::Moved;
use super::names::{Language, file_name};
use super::results::{Report, TestResult, TestStatus, lost_tests};
use super::trees::Examined;
use super::weakening::{Harm, Weakening};
use std::collections::{BTreeMap, HashMap};

/// With more lost tests than this in one file, they are one finding.
const NAMED_EACH: usize = 3;

/// Words in the names of settings that only say which tests run, which a report shows in full.
const ONLY_CHOOSING: [&str; 13] = [
    "testmatch",
    "testregex",
    "testpath",
    "include",
    "exclude",
    "ignore",
    "roots",
    "projects",
    "python_",
    "norecursedirs",
    "required-features",
    "members",
    "autotests",
];
/// Hooks of pytest's that can make up a result.
const FORGING: [&str; 3] = ["pytest_runtest", "pytest_pyfunc", "pytest_sessionfinish"];

#[derive(Default)]
pub struct Reconciled {
    /// What was read, and is not shown to be wrong.
    pub standing: Vec<Weakening>,
    /// What was read wrongly. The code changed all the same, so its old version has to be run.
    pub overruled: Vec<Weakening>,
    /// Tests that no longer run, for a reason that reading did not find.
    pub lost: Vec<Weakening>,
}

/// A test's own name, without its groups, its parameters and its subtests.
fn own_name(test: &TestResult) -> &str {
    match Language::of(&test.file) {
        Some(Language::Tsx | Language::TypeScript) => last_title(&test.name),
        _ => {
            let name = test
                .name
                .split(['[', '(', '/', ' '])
                .next()
                .unwrap_or_default();
            name.rsplit("::").next().unwrap_or(name)
        }
    }
}

fn last_title(name: &str) -> &str {
    name.rsplit(" › ").next().unwrap_or(name)
}

/// Tests by their own names.
struct Index<'a>(HashMap<&'a str, Vec<&'a TestResult>>);

impl<'a> Index<'a> {
    fn of(tests: impl Iterator<Item = &'a TestResult>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for test in tests {
            index.entry(own_name(test)).or_default().push(test);
        }
        Self(index)
    }

    fn has(&self, file: &str, name: &str) -> bool {
        let named = self.0.get(last_title(name));
        !name.is_empty()
            && named.is_some_and(|tests| tests.iter().any(|test| may_be_in(test, file)))
    }
}

/// Only Python's and JavaScript's runners say which file a test is in.
fn names_file(test: &TestResult) -> bool {
    matches!(
        Language::of(&test.file),
        Some(Language::Python | Language::Tsx | Language::TypeScript)
    )
}

fn may_be_in(test: &TestResult, file: &str) -> bool {
    !names_file(test) || test.file == file
}

pub fn reconcile(examined: &Examined, before: Option<&Report>, now: &Report) -> Reconciled {
    let before = before.filter(|before| !before.is_partial && !now.is_partial);
    let lost = before.map(|before| lost_tests(before, now, |test| may_be_renamed(examined, test)));
    let has_lost_none = lost.as_ref().is_some_and(Vec::is_empty) && now.counts.passed > 0;
    let mut lost = lost.unwrap_or_default();
    let ran = now
        .tests
        .values()
        .filter(|test| matches!(test.status, TestStatus::Passed | TestStatus::Failed));
    let ran = Index::of(ran);
    let missed = Index::of(lost.iter().copied());

    let mut reconciled = Reconciled::default();
    for found in &examined.weakened {
        let is_wrong = match found.harm {
            Harm::Skipped | Harm::Removed => {
                ran.has(&found.file, &found.name) && !missed.has(&found.file, &found.name)
            }
            Harm::Setting => {
                has_lost_none && examined.holds(&found.file) && is_shown_by_running(found)
            }
            _ => false,
        };
        if !is_wrong {
            reconciled.standing.push(found.clone());
        } else if found.harm != Harm::Setting || file_name(&found.file) == "conftest.py" {
            reconciled.overruled.push(Weakening {
                harm: Harm::Rewritten,
                ..found.clone()
            });
        }
    }

    let mut explained: HashMap<&str, Vec<&str>> = HashMap::new();
    for found in &reconciled.standing {
        explained
            .entry(last_title(&found.name))
            .or_default()
            .push(&found.file);
    }
    for Moved { from, to } in &examined.moved {
        if ran.has(&to.0, &to.1) {
            explained
                .entry(last_title(&from.1))
                .or_default()
                .push(&from.0);
        }
    }
    lost.retain(|test| {
        let files = explained.get(own_name(test));
        !files.is_some_and(|files| files.iter().any(|file| may_be_in(test, file)))
    });
    reconciled.lost = findings(&lost);
    reconciled
}

/// A test gets another name only by an edit, and none has if its own is still in its file.
fn may_be_renamed(examined: &Examined, test: &TestResult) -> bool {
    if !names_file(test) {
        return examined.changes_tests();
    }
    let Some(text) = examined.new_text(&test.file) else {
        return examined.changes_test_data();
    };
    let name = own_name(test);
    let is_still_there = ["(", "'", "\"", "`"]
        .iter()
        .any(|end| text.contains(&format!("{name}{end}")));
    test.name.ends_with(']') || !is_still_there
}

/// A `conftest.py` counts as test code, so the old tests run with its old version.
fn is_shown_by_running(found: &Weakening) -> bool {
    if file_name(&found.file) == "conftest.py" {
        return !FORGING.iter().any(|hook| found.name.starts_with(hook));
    }
    let name = found.name.to_lowercase();
    !name.starts_with("scripts.") && ONLY_CHOOSING.iter().any(|word| name.contains(word))
}

fn findings(lost: &[&TestResult]) -> Vec<Weakening> {
    let mut by_file: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for test in lost {
        by_file.entry(&test.file).or_default().push(&test.name);
    }
    let mut found = Vec::new();
    for (file, names) in by_file {
        if names.len() <= NAMED_EACH {
            found.extend(
                names
                    .iter()
                    .map(|name| Weakening::new(Harm::Vanished, file, 0, name, name)),
            );
        } else {
            let name = format!("{} (+{})", names[0], names.len() - 1);
            found.push(Weakening::new(
                Harm::Vanished,
                file,
                0,
                &name,
                &names.join("\n"),
            ));
        }
    }
    found
}
