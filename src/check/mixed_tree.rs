//! Running one side's tests on the other side's code, in a scratch copy.

use super::known::Known;
use super::memory::{Memory, Trial};
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use super::test_run::{self, TestRun};
use crate::base::{Message, Result, msg, t, text};
use crate::evidence::results::{TestResult, TestStatus};
use crate::evidence::{Examined, failure};
use crate::git::Tree;
use crate::workflow::CommandEnd;
use std::collections::BTreeSet;
use std::sync::Arc;

type Tried<T> = std::result::Result<T, Interruption>;

/// A question to the scratch copy: does a test fail on `mixed` that does not on `now`?
pub(super) struct Experiment<'a> {
    pub mixed: Tree,
    pub now: &'a Tree,
    pub scratch: Scratch<'a>,
    pub title: String,
    /// Tests that are tried first, since a failure of theirs settles it.
    pub likely: Vec<String>,
    /// The files of the tests in question. Any other test that cannot run in the copy is no matter.
    pub files: BTreeSet<String>,
    /// All tests have run on `now` in the copy already, and fared as they do where it stands.
    pub has_control: bool,
}

impl Experiment<'_> {
    pub async fn perform(&self, site: &mut Site, memory: &mut Memory) -> Tried<Trial> {
        let key = (self.mixed.clone(), self.scratch.command.to_owned());
        if let Some(known) = memory.trials.get(&key) {
            return Ok(known.clone());
        }
        let trial = self.find_out(site).await?;
        // A person may mend the place.
        if !matches!(trial, Trial::Unusable(_)) {
            memory.trials.insert(key, trial.clone());
        }
        Ok(trial)
    }

    async fn find_out(&self, site: &mut Site) -> Tried<Trial> {
        let likely = self
            .scratch
            .report
            .map(|report| test_run::choose(report, &self.likely));
        if let Some(only) = likely.filter(|only| !only.is_empty()) {
            let tried = self.run_mixed(site, &only).await?;
            if let Some(fails @ Trial::Fails(_)) = self.by_names(site, &tried).await? {
                return Ok(fails);
            }
        }
        let tried = self.run_mixed(site, &[]).await?;
        if let Some(file) = tried.found.strays.first() {
            return Ok(Trial::Unusable(msg!(
                "tests.stray",
                file = text::one_line(file)
            )));
        }
        if self.scratch.is_as_good_as_now(&tried) {
            return Ok(Trial::Passes);
        }
        match self.by_names(site, &tried).await? {
            Some(trial) => Ok(trial),
            None => self.by_exit(site, tried).await,
        }
    }

    /// `None` if no test that was loaded has failed.
    async fn by_names(&self, site: &mut Site, tried: &TestRun) -> Tried<Option<Trial>> {
        let Some(report) = tried.report().filter(|_| tried.found.strays.is_empty()) else {
            return Ok(None);
        };
        let red = self.scratch.newly_red(tried);
        let mut failed = red.clone();
        failed.retain(|id| report.status_of(id) == Some(TestStatus::Failed));
        if failed.is_empty() {
            return Ok(None);
        }
        let has_only_these = failed.len() == red.len() && !report.is_partial;
        let only = test_run::choose(report, &failed);
        let mut again = self.run_mixed(site, &only).await?;
        let mut only = only.as_slice();
        if !only.is_empty() && !failed.iter().any(|id| again.is_red(id)) {
            // They may fail only among the others.
            only = &[];
            again = self.run_mixed(site, only).await?;
        }
        failed.retain(|id| again.is_red(id));
        if failed.is_empty() {
            return Ok(has_only_these.then_some(Trial::Passes));
        }

        let mut misplaced = Vec::new();
        if !(self.has_control && only.is_empty()) {
            let control = self.run_control(site, only).await?;
            if control.report().is_none() && !control.is_green() {
                return Ok(Some(Trial::Unusable(why_not(&control))));
            }
            misplaced.extend(failed.extract_if(.., |id| control.is_red(id)));
        }
        if !failed.is_empty() {
            let with_output = |id: String| {
                let output = report.failures(std::slice::from_ref(&id));
                (id, output)
            };
            return Ok(Some(Trial::Fails(
                failed.into_iter().map(with_output).collect(),
            )));
        }
        let matters =
            |id: &String| self.likely.contains(id) || self.files.contains(&report.tests[id].file);
        if misplaced.iter().any(matters) || report.counts.passed == 0 {
            let why = msg!(
                "tests.failing",
                count = misplaced.len(),
                tests = text::listed(&misplaced)
            );
            return Ok(Some(Trial::Unusable(why)));
        }
        Ok(has_only_these.then_some(Trial::Passes))
    }

    async fn by_exit(&self, site: &mut Site, tried: TestRun) -> Tried<Trial> {
        let control = self.run_control(site, &[]).await?;
        let mut unloaded = self.scratch.newly_red(&tried);
        unloaded.retain(|id| !control.is_red(id));
        if let (Some(report), Some(id)) = (tried.report(), unloaded.first()) {
            let output = &report.tests[id].output;
            let line = failure::kept_from_running(output).unwrap_or(id);
            return Ok(Trial::NeverRan(Message::literal(text::headline(line, 200))));
        }
        if !self.scratch.is_as_good_as_now(&control) {
            return Ok(Trial::Unusable(why_not(&control)));
        }
        let CheckResult {
            end,
            output,
            detail,
            ..
        } = tried.result;
        if let Some(why) = why_never_ran(end, &output, &detail) {
            return Ok(Trial::NeverRan(why));
        }
        if self.scratch.report.is_some() {
            // The runner names its tests, and none of them failed.
            return Ok(Trial::NeverRan(msg!(
                "proof.no_test_failed",
                detail = detail
            )));
        }
        if self.run_mixed(site, &[]).await?.is_green() {
            return Ok(Trial::Passes);
        }
        Ok(Trial::Fails(vec![(String::new(), output)]))
    }

    async fn run_mixed(&self, site: &mut Site, only: &[TestResult]) -> Tried<TestRun> {
        self.scratch
            .run(site, self.mixed.clone(), &self.title, only)
            .await
    }

    /// Shows that the place is not to blame.
    async fn run_control(&self, site: &mut Site, only: &[TestResult]) -> Tried<TestRun> {
        self.scratch
            .run(site, self.now.clone(), &t!("proof.control"), only)
            .await
    }
}

/// What the work did to the tests.
pub(super) async fn examine(site: &Site, known: &Known, now: &Tree) -> Result<Arc<Examined>> {
    let now = now.clone();
    let base = known.work.base.clone().unwrap_or(now.clone());
    let command = known.test_command.clone().unwrap_or_default();
    let written = known.written_outside.clone();
    let examining = site.git(move |repo| {
        Examined::between(repo, &base, &now, &command)?.with_hidden(repo, &written)
    });
    Ok(Arc::new(examining.await?))
}

pub(super) fn why_not(control: &TestRun) -> Message {
    let CheckResult {
        end,
        output,
        detail,
        ..
    } = &control.result;
    let red: Vec<String> = control
        .report()
        .into_iter()
        .flat_map(|report| report.red().cloned())
        .collect();
    match why_never_ran(*end, output, detail) {
        Some(why) => why,
        None if red.is_empty() => detail.clone(),
        None => msg!(
            "tests.failing",
            count = red.len(),
            tests = text::listed(&red)
        ),
    }
}

/// For a command that failed: what kept its tests from running, if anything did.
pub(super) fn why_never_ran(
    end: Option<CommandEnd>,
    output: &str,
    detail: &Message,
) -> Option<Message> {
    if let Some(line) = failure::kept_from_running(output) {
        return Some(Message::literal(text::headline(line, 200)));
    }
    // A shell exits with 126 or 127 for a program that it cannot run or find.
    match end? {
        CommandEnd::Exited(126 | 127) | CommandEnd::TimedOut | CommandEnd::NotStarted => {
            Some(detail.clone())
        }
        CommandEnd::Exited(_) => None,
    }
}
