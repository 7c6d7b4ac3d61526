//! One report beside the baseline's: what is new, fixed, broken and gone.

use super::report::{Counts, Report, TestResult, TestStatus, shape};
use crate::base::{Message, msg};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// A journal holds this many names of each kind. The report has them all.
const NAMES_LIMIT: usize = 10_000;

/// What a journal holds of a report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// The digest that names the report's file.
    pub report: String,
    pub runners: BTreeSet<String>,
    pub counts: Counts,
    pub is_partial: bool,
    pub new: Vec<String>,
    pub fixed: Vec<String>,
    /// They fail, and did not in the baseline. New tests too.
    pub broken: Vec<String>,
    pub vanished: Vec<String>,
    pub newly_skipped: Vec<String>,
    pub still_failing: Vec<String>,
    /// They both failed and passed on one tree.
    pub flaky: Vec<String>,
    /// Those still failing that a person has accepted for the project.
    pub accepted: Vec<String>,
    /// Those vanished or newly skipped that were not merely moved or renamed.
    pub lost: Vec<String>,
}

fn add(names: &mut Vec<String>, id: &str) {
    if names.len() < NAMES_LIMIT {
        names.push(id.to_owned());
    }
}

impl Summary {
    pub fn runner_names(&self) -> String {
        Vec::from_iter(self.runners.iter().cloned()).join(", ")
    }

    /// With no baseline, only the `known` failures count as old. The work has `changed` these files.
    pub fn of(
        now: &Report,
        before: Option<&Report>,
        flaky: &BTreeSet<String>,
        known: &BTreeSet<String>,
        changed: &BTreeSet<String>,
    ) -> Self {
        let earlier = before
            .map(|before| counterparts(now, before))
            .unwrap_or_default();
        let known_shapes: BTreeSet<String> = known.iter().map(|id| shape(id)).collect();
        let mut summary = Self {
            runners: now.runners.clone(),
            counts: now.counts,
            is_partial: now.is_partial,
            flaky: flaky.iter().take(NAMES_LIMIT).cloned().collect(),
            ..Self::default()
        };
        for (id, test) in &now.tests {
            let was =
                before.and_then(|before| before.tests.get(earlier.get(id).copied().unwrap_or(id)));
            let was_red = was.is_some_and(TestResult::is_red);

            let is_old_failure = match was {
                Some(_) if test.status == TestStatus::Unloaded && changed.contains(&test.file) => {
                    false
                }
                Some(was) => {
                    was_red
                        && test.subtests.iter().all(|subtest| {
                            was.subtests.iter().any(|old| shape(old) == shape(subtest))
                        })
                }
                None => known.contains(id),
            };
            if before.is_some() && was.is_none() && test.status != TestStatus::Unloaded {
                add(&mut summary.new, id);
            }
            match test.status {
                _ if flaky.contains(id) => {}
                TestStatus::Passed if was_red => add(&mut summary.fixed, id),
                TestStatus::Passed => {}
                TestStatus::Skipped if was.is_some_and(|was| was.status != TestStatus::Skipped) => {
                    add(&mut summary.newly_skipped, id);
                }
                TestStatus::Skipped => {}
                _ if is_old_failure => add(&mut summary.still_failing, id),
                _ => add(&mut summary.broken, id),
            }
        }
        let accepted = summary.still_failing.iter().filter(|id| {
            known.contains(*id) || (earlier.contains_key(id) && known_shapes.contains(&shape(id)))
        });
        summary.accepted = accepted.cloned().collect();
        if let Some(before) = before {
            summary.add_missing(now, before, &earlier.values().copied().collect());
            if !now.is_partial {
                let lost = lost_tests(before, now, |_| true)
                    .into_iter()
                    .take(NAMES_LIMIT);
                summary.lost = lost.map(TestResult::id).collect();
            }
        }
        summary
    }

    fn add_missing(&mut self, now: &Report, before: &Report, matched: &BTreeSet<&String>) {
        let passing = now.tests.values();
        let passing = passing.filter(|test| test.status == TestStatus::Passed);
        let loaded: BTreeSet<&str> = passing.map(|test| test.file.as_str()).collect();
        for (id, test) in &before.tests {
            match test.status {
                _ if now.tests.contains_key(id) || matched.contains(id) => {}
                TestStatus::Unloaded if loaded.contains(test.file.as_str()) => {
                    add(&mut self.fixed, id);
                }
                TestStatus::Unloaded => {}
                _ if now.is_partial => {}
                _ => add(&mut self.vanished, id),
            }
        }
    }

    /// The old failures that keep a run from passing.
    pub fn unaccepted(&self) -> Vec<String> {
        let accepted: BTreeSet<&String> = self.accepted.iter().collect();
        let open = self
            .still_failing
            .iter()
            .filter(|id| !accepted.contains(id));
        open.cloned().collect()
    }

    /// `84 passed, 2 new`.
    pub fn describe(&self) -> Message {
        let mut all = self.counts.describe();
        for (key, names) in [
            ("tests.and_new", &self.new),
            ("tests.and_fixed", &self.fixed),
            ("tests.and_flaky", &self.flaky),
            ("tests.and_accepted", &self.accepted),
        ] {
            if !names.is_empty() {
                all = msg!(key, rest = all, count = names.len());
            }
        }
        all
    }

    /// Each list that a person would want to see, with the key of its title.
    pub fn lists(&self) -> Vec<(&'static str, Vec<String>)> {
        let mut lists = vec![
            ("tests.broken", self.broken.clone()),
            ("tests.still_failing", self.unaccepted()),
            ("tests.accepted", self.accepted.clone()),
            ("tests.flaky", self.flaky.clone()),
            ("tests.vanished", self.vanished.clone()),
            ("tests.newly_skipped", self.newly_skipped.clone()),
            ("tests.fixed", self.fixed.clone()),
            ("tests.new", self.new.clone()),
        ];
        lists.retain(|(_, names)| !names.is_empty());
        lists
    }
}

/// For each test whose id is new only by what may be random in it, its id before. Red goes with red.
fn counterparts<'a>(now: &'a Report, before: &'a Report) -> BTreeMap<&'a String, &'a String> {
    let unmatched = |report: &'a Report, other: &Report| {
        let mut tests: Vec<_> = report
            .tests
            .iter()
            .filter(|(id, _)| !other.tests.contains_key(*id))
            .collect();
        tests.sort_by_key(|(_, test)| !test.is_red());
        tests.into_iter().map(|(id, _)| id)
    };
    let mut gone: BTreeMap<String, VecDeque<&String>> = BTreeMap::new();
    for id in unmatched(before, now) {
        gone.entry(shape(id)).or_default().push_back(id);
    }
    let pair = |id: &'a String| Some((id, gone.get_mut(&shape(id))?.pop_front()?));
    unmatched(now, before).filter_map(pair).collect()
}

/// Takes one from the count under `key`, if there is one to take.
fn take(counts: &mut BTreeMap<&str, usize>, key: &str) -> bool {
    let Some(count @ 1..) = counts.get_mut(key) else {
        return false;
    };
    *count -= 1;
    true
}

/// The tests that ran before and do not now, without those that were only moved or renamed. A test
/// was moved if its name is new in another file, and renamed if its own file has a new one for it.
pub fn lost_tests<'a>(
    before: &'a Report,
    now: &Report,
    may_be_renamed: impl Fn(&TestResult) -> bool,
) -> Vec<&'a TestResult> {
    let earlier = counterparts(now, before);
    let later: BTreeMap<&String, &String> = earlier.iter().map(|(new, old)| (*old, *new)).collect();
    let ran = |test: &TestResult| matches!(test.status, TestStatus::Passed | TestStatus::Failed);
    let mut lost = Vec::new();
    let mut gone = Vec::new();
    for (id, test) in before.tests.iter().filter(|(_, test)| ran(test)) {
        match now
            .tests
            .get(later.get(id).copied().unwrap_or(id))
            .map(|test| test.status)
        {
            Some(TestStatus::Skipped) => lost.push(test),
            Some(_) => {}
            None => gone.push(test),
        }
    }
    let mut arrived = Vec::new();
    for (id, test) in &now.tests {
        // A file that stands as one test has declared none.
        if ran(test)
            && !test.name.is_empty()
            && !before.tests.contains_key(id)
            && !earlier.contains_key(id)
        {
            arrived.push(test);
        }
    }

    pair_off(&mut gone, &mut arrived, |test| &test.name);

    // Its class or group may have been renamed as it was moved.
    pair_off(&mut gone, &mut arrived, |test| last_word(&test.name));
    lost.extend(gone.extract_if(.., |test| !may_be_renamed(test)));
    pair_off(&mut gone, &mut arrived, |test| &test.file);
    lost.extend(gone);
    lost
}

fn last_word(name: &str) -> &str {
    let inner = name.rsplit(" › ").next().unwrap_or(name);
    inner.rsplit("::").next().unwrap_or(inner)
}

/// Removes as many from both lists as have the same key.
fn pair_off(
    gone: &mut Vec<&TestResult>,
    arrived: &mut Vec<&TestResult>,
    key: fn(&TestResult) -> &str,
) {
    let mut offered = BTreeMap::new();
    for test in arrived.iter() {
        *offered.entry(key(test)).or_insert(0) += 1;
    }
    gone.retain(|test| !take(&mut offered, key(test)));
    arrived.retain(|test| take(&mut offered, key(test)));
}
