//! What the checks on one commit amount to.

use crate::forge::{Check, CheckState};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Green,
    /// Others may still be going.
    Failed(Vec<Check>),
    Pending(Vec<String>),
    /// These were expected and have not passed, or were cancelled. With none, no check has passed at all.
    Missing(Vec<String>),
}

/// The names that are expected of every later commit.
pub fn have_run(checks: &[Check]) -> impl Iterator<Item = String> {
    let ran = checks
        .iter()
        .filter(|check| !check.is_workflow && check.state != CheckState::Skipped);
    ran.map(|check| check.name.clone())
}

/// An expected name may be a pattern.
pub fn of<'a>(checks: &[Check], expected: impl Iterator<Item = &'a String>) -> Verdict {
    let that = |state: CheckState| checks.iter().filter(move |check| check.state == state);
    let names = |state| {
        that(state)
            .map(|check| check.name.clone())
            .collect::<Vec<_>>()
    };
    let mut failed: Vec<Check> = that(CheckState::Failed).cloned().collect();
    // A workflow fails with its jobs, or alone if its file is broken.
    if failed.iter().any(|check| !check.is_workflow) {
        failed.retain(|check| !check.is_workflow);
    }
    if !failed.is_empty() {
        return Verdict::Failed(failed);
    }
    if that(CheckState::Pending).next().is_some() {
        return Verdict::Pending(names(CheckState::Pending));
    }
    let passed = || that(CheckState::Passed).filter(|check| !check.is_workflow);
    let has_passed = |name: &String| {
        let pattern = glob::Pattern::new(name).ok();
        passed().any(|check| {
            check.name == *name
                || pattern
                    .as_ref()
                    .is_some_and(|pattern| pattern.matches(&check.name))
        })
    };
    let mut missing = names(CheckState::Held);
    missing.extend(expected.filter(|name| !has_passed(name)).cloned());
    missing.sort();
    missing.dedup();
    if missing.is_empty() && passed().next().is_some() {
        Verdict::Green
    } else {
        Verdict::Missing(missing)
    }
}
