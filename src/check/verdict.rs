//! The test command's gate: judged by the names of its tests where a runner gives them.

use super::command::beside_baseline;
use super::junit_files;
use super::known::Known;
use super::memory::Memory;
use super::place::Place;
use super::reruns::{self, Confirmed};
use super::result::{CheckResult, Interruption};
use super::site::Site;
use super::stale_packages;
use super::test_run::{TestRun, Tests};
use crate::base::{Message, msg, t, text};
use crate::evidence::results::{Report, Summary};
use crate::workflow::CommandEnd;
use std::collections::BTreeSet;

/// How pytest and unittest exit when they find no test.
const NO_TESTS: CommandEnd = CommandEnd::Exited(5);

pub(super) async fn judge(
    site: &mut Site,
    place: Place,
    command: &str,
    known: &Known,
    memory: &mut Memory,
) -> Result<CheckResult, Interruption> {
    let before = site.reports.of(known.baseline_of(command))?;
    let mut tests = Tests {
        place,
        command,
        known,
        is_hooked: !memory.needs_no_hooks,
    };
    let first = tests.run(site, &[]).await?;
    if may_be_our_fault(&first, before.as_ref()) {
        site.announce(&t!("tests.unhooked")).await;
        tests.is_hooked = false;
        let plain = tests.run(site, &[]).await?;
        if plain.is_green() {
            memory.needs_no_hooks = true;
            return Ok(plain.result);
        }
        tests.is_hooked = true;
    }
    let is_old = |id: &str| match &before {
        Some(before) if before.status_of(id).is_some() => before.is_red(id),
        _ => known.accepted_failures.contains(id),
    };
    let Confirmed { run, flaky } = reruns::confirm(site, &tests, first, is_old).await?;

    if known.is_baseline
        && !run.result.has_passed()
        && run.report().is_none()
        && let Some(folder) = tests.place.missing_folder(command)
    {
        return Ok(CheckResult {
            detail: msg!(
                "baseline.no_folder",
                folder = folder,
                copy = tests.place.launch.folder.display()
            ),
            end: Some(CommandEnd::NotStarted),
            ..run.result
        });
    }
    let Place { launch, .. } = &tests.place;
    if !known.is_baseline
        && let Some(file) =
            stale_packages::find(tests.place.root(), &launch.folder, &known.work.paths)
    {
        return Ok(CheckResult::unknown(msg!(
            "tests.stale_package",
            file = file.display()
        )));
    }
    let judging = Judging {
        run: &run,
        command,
        known,
        before: before.as_ref(),
    };
    let Some(report) = run.report() else {
        return Ok(judging.stray().unwrap_or_else(|| judging.without_names()));
    };
    let before = if known.is_baseline {
        Some(report)
    } else {
        before.as_ref()
    };
    let no_work = BTreeSet::new();
    let summary = Summary {
        report: site.reports.save(report)?,
        ..Summary::of(
            report,
            before,
            &flaky,
            &known.accepted_failures,
            if known.is_baseline {
                &no_work
            } else {
                &known.work.paths
            },
        )
    };
    let result = judging
        .stray()
        .unwrap_or_else(|| judging.by_names(report, &summary));
    Ok(CheckResult {
        end: result.end.or(run.result.end),
        tests: Some(Box::new(summary)),
        ..result
    })
}

/// It failed with no test to blame, and has never been seen to work with our hooks.
fn may_be_our_fault(run: &TestRun, before: Option<&Report>) -> bool {
    let has_worked =
        before.is_some_and(|before| before.counts.passed > 0 && before.counts.failed == 0);
    let has_failed =
        !run.result.has_passed() && matches!(run.result.end, Some(CommandEnd::Exited(_)));
    run.found.is_hooked && has_failed && !run.has_red_test() && !has_worked
}

struct Judging<'a> {
    run: &'a TestRun,
    command: &'a str,
    known: &'a Known,
    before: Option<&'a Report>,
}

impl Judging<'_> {
    /// Red or green, a result about other code says nothing.
    fn stray(&self) -> Option<CheckResult> {
        let file = self.run.found.strays.first()?;
        Some(CheckResult::unknown(msg!(
            "tests.stray",
            file = text::one_line(file)
        )))
    }

    /// It failed, and no test says why.
    fn by_exit(&self) -> CheckResult {
        let result = self.run.result.clone();
        if self.before.is_some_and(|before| before.counts.failed > 0) {
            // What was wrong then had a name, so this is something else.
            return result;
        }
        beside_baseline(result, self.command, self.known)
    }

    fn without_names(&self) -> CheckResult {
        if !self.run.is_green() {
            return self.by_exit();
        }
        match &self.known.junit {
            Some(pattern) => CheckResult::unknown(msg!("tests.no_junit", file = pattern)),
            None if self.before.is_some_and(|before| !before.tests.is_empty()) => {
                CheckResult::unknown(msg!("tests.no_report"))
            }
            None => CheckResult {
                output: String::new(),
                ..self.run.result.clone()
            },
        }
    }

    fn by_names(&self, report: &Report, summary: &Summary) -> CheckResult {
        let naming = |why: Message, ids: &[String]| CheckResult {
            output: report.failures(ids),
            ..CheckResult::failed(why)
        };
        if self.run.result.end == Some(CommandEnd::TimedOut) {
            return self.by_exit();
        }
        if !summary.broken.is_empty() {
            let key = if self.before.is_some() {
                "tests.broken_by_run"
            } else {
                "tests.failing"
            };
            let why = msg!(
                key,
                count = summary.broken.len(),
                tests = text::listed(&summary.broken)
            );
            return naming(why, &summary.broken);
        }
        let mut unsteady = summary.flaky.clone();
        unsteady.retain(|id| summary.new.binary_search(id).is_ok());
        if !unsteady.is_empty() {
            return CheckResult::failed(msg!(
                "tests.new_and_flaky",
                tests = text::listed(&unsteady)
            ));
        }
        if report.counts.failed == 0 {
            return self.with_no_red_test(summary);
        }
        let is_cut_short =
            report.is_partial && self.before.is_some_and(|before| !before.is_partial);
        // Then it was only the tests that failed, and now it is more.
        let exited_0_before = self
            .known
            .tested_before()
            .is_some_and(|before| before.end == Some(CommandEnd::Exited(0)));
        let has_old_failures_only = summary.counts.failed == summary.still_failing.len();
        if is_cut_short && self.run.result.has_passed() {
            return CheckResult::unknown(msg!("tests.partial"));
        }
        if is_cut_short || (exited_0_before && has_old_failures_only && !self.run.has_exited_0()) {
            return self.by_exit();
        }
        let old = summary.unaccepted();
        if old.is_empty() {
            return self.with_excusable_failures(summary);
        }
        if self.known.is_baseline {
            return naming(
                msg!(
                    "tests.failing",
                    count = old.len(),
                    tests = text::listed(&old)
                ),
                &old,
            );
        }
        let why = msg!(
            "tests.already_failing",
            count = old.len(),
            tests = text::listed(&old)
        );
        if self.known.must_mend {
            naming(why, &old)
        } else {
            CheckResult::unknown(why)
        }
    }

    fn with_no_red_test(&self, summary: &Summary) -> CheckResult {
        let found_none = summary.counts.passed == 0;
        let says_so = found_none && self.run.result.end == Some(NO_TESTS);
        if !self.run.is_green() && !says_so {
            self.by_exit()
        } else if summary.is_partial {
            CheckResult::unknown(msg!("tests.partial"))
        } else if found_none {
            CheckResult::unknown(msg!("tests.none_ran"))
        } else {
            CheckResult::passed_because(summary.describe())
        }
    }

    /// Each test that failed is flaky, or accepted by a person.
    fn with_excusable_failures(&self, summary: &Summary) -> CheckResult {
        let has_exited_0 = self.run.has_exited_0();
        // These cannot be made to go on, so their own exit is the command's.
        let is_last = |runner: &String| {
            [junit_files::CONFIGURED, junit_files::GRADLE].contains(&runner.as_str())
        };
        if self.run.found.is_forgiven && !has_exited_0 {
            self.by_exit()
        } else if summary.counts.failed > summary.accepted.len() {
            CheckResult::unknown(msg!(
                "tests.kept_flaking",
                tests = text::listed(&summary.flaky)
            ))
        } else if summary.is_partial {
            CheckResult::unknown(msg!("tests.stops_at_old"))
        } else if !has_exited_0 && !summary.runners.iter().all(is_last) {
            CheckResult::unknown(msg!("tests.more_than_old", detail = self.run.result.detail))
        } else if summary.counts.passed == 0 {
            CheckResult::unknown(msg!("tests.none_passed"))
        } else {
            CheckResult::passed_because(summary.describe())
        }
    }
}
