//! Running the test command on any tree, in a copy away from the user's files.

use super::known::Known;
use super::memory::Memory;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use super::test_run::{TestRun, Tests};
use crate::evidence::results::{Report, TestResult};
use crate::git::Tree;
use std::collections::BTreeSet;

pub(super) struct Scratch<'a> {
    pub command: &'a str,
    pub known: &'a Known,
    /// Of the tree as it is, where it stands.
    pub report: Option<&'a Report>,
    is_hooked: bool,
}

impl<'a> Scratch<'a> {
    pub fn new(
        command: &'a str,
        known: &'a Known,
        report: Option<&'a Report>,
        memory: &Memory,
    ) -> Self {
        Self {
            command,
            known,
            report,
            is_hooked: !memory.needs_no_hooks,
        }
    }

    /// Those that are red in `run`, and neither red nor flaky where the tree stands.
    pub fn newly_red(&self, run: &TestRun) -> Vec<String> {
        let tested = [self.known.tested(), self.known.tested_before()]
            .into_iter()
            .flatten();
        let flaky: BTreeSet<&String> = tested
            .flat_map(|tested| &tested.tests)
            .flat_map(|tests| &tests.flaky)
            .collect();
        let is_old =
            |id: &String| flaky.contains(id) || self.report.is_some_and(|report| report.is_red(id));
        let red = run.report().into_iter().flat_map(Report::red);
        red.filter(|id| !is_old(id)).cloned().collect()
    }

    pub fn is_as_good_as_now(&self, run: &TestRun) -> bool {
        let is_cut_short = run.report().is_some_and(|report| report.is_partial)
            && !self.report.is_some_and(|report| report.is_partial);
        run.is_green() || (run.has_red_test() && !is_cut_short && self.newly_red(run).is_empty())
    }

    pub async fn run(
        &self,
        site: &mut Site,
        tree: Tree,
        title: &str,
        only: &[TestResult],
    ) -> Result<TestRun, Interruption> {
        let place = match site.scratch_copy(tree).await {
            Ok(place) => place,
            Err(problem) => return Ok(TestRun::unnamed(CheckResult::not_started(problem))),
        };
        site.announce(&format!("{title}\n$ {}", self.command)).await;
        let tests = Tests {
            place,
            command: self.command,
            known: self.known,
            is_hooked: self.is_hooked,
        };
        tests.run(site, only).await
    }
}
