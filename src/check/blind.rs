//! The `blind_tests` gate: the tests of an agent that has not seen the work, run on it in the
//! scratch copy.

use super::known::Known;
use super::memory::Memory;
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use super::test_run::TestRun;
use crate::base::{msg, t, text};
use crate::evidence::results::TestStatus;
use crate::git::{Change, Tree};
use crate::workflow::blind::{Failure, Results};
use crate::workflow::{Gate, Measure};

/// No more are put to a reviewer.
const FAILURES_LIMIT: usize = 100;

pub(super) async fn judge(
    site: &mut Site,
    known: &Known,
    memory: &mut Memory,
) -> Result<CheckResult, Interruption> {
    let (Some(code), Some(now)) = (memory.new_code(site, known).await?, site.tree.clone()) else {
        return Ok(CheckResult::unknown(msg!("gate.no_git")));
    };
    let Some(command) = &known.test_command else {
        return Ok(CheckResult::unknown(msg!("gate.no_command", name = "test")));
    };
    if known.has_failed_earlier() {
        return Ok(CheckResult::unknown(msg!("proof.tests_fail")));
    }
    let results = match (&known.blind.written, &memory.blind) {
        (_, Some((digest, results))) if *digest == code.digest => results.clone(),
        (Some(written), _) if !written.files.is_empty() => {
            let report = site.reports.of(known.tested())?;
            let scratch = Scratch::new(command, known, report.as_ref(), memory);
            run(site, &scratch, now, &written.files).await?
        }
        _ => Results::default(),
    };
    memory.blind = Some((code.digest.clone(), results.clone()));

    let failing = results.failures.iter().map(|failure| failure.test.clone());
    let (mistaken, open): (Vec<_>, Vec<_>) =
        failing.partition(|test| known.blind.is_mistaken(test));
    let unproven = |why| known.unless_accepted(Gate::BLIND_TESTS, &code.digest, why);
    let result = match (results.passed, mistaken.len()) {
        _ if !open.is_empty() => unproven(msg!(
            "tests.failing",
            count = open.len(),
            tests = text::listed(&open)
        )),
        (0, 0) => unproven(msg!("blind.none_ran")),
        (0, _) => unproven(msg!("blind.none_passed")),
        (passed, 0) => CheckResult::passed_because(msg!("blind.passed", passed = passed)),
        (passed, mistaken) => CheckResult::passed_because(msg!(
            "blind.passed_but",
            passed = passed,
            mistaken = mistaken
        )),
    };
    let measure = Measure {
        digest: code.digest.clone(),
        blind: Some(results),
        ..Measure::default()
    };
    Ok(CheckResult {
        measure: Some(Box::new(measure)),
        ..result
    })
}

/// Where the worker has a file of the same name, the tester's takes its place.
async fn run(
    site: &mut Site,
    scratch: &Scratch<'_>,
    now: Tree,
    files: &[Change],
) -> Result<Results, Interruption> {
    let tests = files.to_vec();
    let tree = site.git(move |repo| {
        let edits: Vec<_> = tests
            .iter()
            .map(|file| (file.path.as_str(), file.new.clone()))
            .collect();
        repo.edited(&now, &edits)
    });
    let tree = tree.await?;
    let run = scratch.run(site, tree, &t!("blind.running"), &[]).await?;
    let mut results = by_names(&run, scratch, files);
    if results.failures.is_empty() && !scratch.is_as_good_as_now(&run) {
        results.failures.push(Failure {
            test: scratch.command.to_owned(),
            output: format!("{}\n{}", run.result.output, run.result.detail.in_english()),
        });
    } else if run.report().is_none() {
        // An exit code counts as one test, and only if the command surely has some of them in it.
        let is_run = |file: &Change| file.old.is_some() || scratch.command.contains(&file.path);
        results.passed = usize::from(files.iter().any(is_run));
    }
    if !run.found.strays.is_empty() {
        return Ok(Results::default());
    }
    Ok(results)
}

fn by_names(run: &TestRun, scratch: &Scratch, files: &[Change]) -> Results {
    let Some(report) = run.report() else {
        return Results::default();
    };
    let is_new_file = |path: &String| {
        files
            .iter()
            .any(|file| file.path == *path && file.old.is_none())
    };
    let passed = report.tests.iter().filter(|(id, test)| {
        let is_blind =
            is_new_file(&test.file) || scratch.report.is_none_or(|own| own.status_of(id).is_none());
        is_blind && test.status == TestStatus::Passed
    });
    let failure = |test: String| Failure {
        output: report.tests[&test].output.clone(),
        test,
    };
    Results {
        passed: passed.count(),
        failures: scratch
            .newly_red(run)
            .into_iter()
            .take(FAILURES_LIMIT)
            .map(failure)
            .collect(),
    }
}
