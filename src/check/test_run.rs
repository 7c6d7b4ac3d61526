//! One run of the test command, with the result of each test.

use super::command::{self, Listener};
use super::hooks::{Asked, Hooks};
use super::junit_files::JunitFiles;
use super::known::Known;
use super::place::Place;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::msg;
use crate::evidence::results::{Collected, Collector, Counts, Report, TestResult, TestStatus};
use crate::sys::Secrets;
use crate::workflow::{CommandEnd, GateStatus};
use std::path::Path;

/// With more tests than this to run again, all are.
const CHOSEN_LIMIT: usize = 200;
/// The runners that our hooks can tell which tests to run.
const CHOOSING: [&str; 8] = [
    "pytest",
    "unittest",
    "jest",
    "vitest",
    "mocha",
    "go test",
    "cargo test",
    "nextest",
];

pub(super) struct TestRun {
    /// By the exit code alone, which a runner that was made to go on would have had.
    pub result: CheckResult,
    pub found: Collected,
}

impl TestRun {
    pub fn unnamed(result: CheckResult) -> Self {
        Self {
            result,
            found: Collected::default(),
        }
    }

    pub fn report(&self) -> Option<&Report> {
        self.found.report.as_ref()
    }

    pub fn has_red_test(&self) -> bool {
        self.report().is_some_and(|report| report.counts.failed > 0)
    }

    pub fn is_green(&self) -> bool {
        self.result.has_passed() && !self.has_red_test()
    }

    /// A runner that was made to go on does so too.
    pub fn has_exited_0(&self) -> bool {
        self.result.end == Some(CommandEnd::Exited(0))
    }

    pub fn is_red(&self, id: &str) -> bool {
        self.report().is_some_and(|report| report.is_red(id))
    }
}

/// These tests of `report`, for a run of them alone. Empty if only a run of all will do.
pub(super) fn choose(report: &Report, ids: &[String]) -> Vec<TestResult> {
    let tests: Vec<&TestResult> = ids.iter().filter_map(|id| report.tests.get(id)).collect();
    let has_name = |test: &&TestResult| {
        test.status != TestStatus::Unloaded
            && !test.name.is_empty()
            && !test.name.contains(char::is_control)
    };
    let can_choose = report
        .runners
        .iter()
        .all(|runner| CHOOSING.contains(&runner.as_str()));
    if !can_choose || tests.len() > CHOSEN_LIMIT || !tests.iter().all(has_name) {
        return Vec::new();
    }
    tests.into_iter().cloned().collect()
}

/// The test command in one place.
pub(super) struct Tests<'a> {
    pub place: Place,
    pub command: &'a str,
    pub known: &'a Known,
    /// False for a command that only works without our hooks.
    pub is_hooked: bool,
}

impl Tests<'_> {
    /// With `only` empty, all of them.
    pub async fn run(&self, site: &mut Site, only: &[TestResult]) -> Result<TestRun, Interruption> {
        let mut launch = self.place.launching(self.command);
        if !self.is_hooked {
            return Ok(TestRun::unnamed(command::run_as(site, launch, None).await?));
        }
        let changed = &self.known.work.paths;
        let asked = Asked {
            only,
            maven_goes_on: !self.known.accepted_failures.is_empty(),
            changed,
        };
        let mut gathering = Gathering {
            hooks: Hooks::install(&self.place, &mut launch, asked)?,
            collector: Collector::new(&self.place.root().to_string_lossy()),
            secrets: launch.secrets.clone(),
        };
        let outside = self.place.install_of_other_tree(&launch, changed);
        let mut result = command::run_as(site, launch, Some(&mut gathering)).await?;
        while gathering.read_report() {}
        let files = JunitFiles {
            folder: &self.place.launch.folder,
            command: self.command,
            configured: self.known.junit.as_deref(),
            since: gathering.hooks.made_at,
            is_green: result.has_passed(),
        };
        // A JUnit file that the config names is the only report, or each test would count twice.
        if files.configured.is_some() {
            gathering.collector.forget_tests();
        }
        files.read_into(&mut gathering.collector);
        let mut found = gathering.collector.finish();
        if let Some(report) = &mut found.report {
            for test in report.tests.values_mut() {
                test.output = gathering.secrets.hide(std::mem::take(&mut test.output));
                let is_elsewhere = |tree| Path::new(&test.file).starts_with(tree);
                if self.place.originals().iter().any(is_elsewhere) {
                    found.strays.insert(test.file.clone());
                }
            }
        }
        let link = self.place.link_to_other_tree(changed.iter());
        found
            .strays
            .extend(link.map(|target| target.display().to_string()));
        if !found.is_redirected {
            found
                .strays
                .extend(outside.map(|file| file.display().to_string()));
        }
        if found.is_forgiven && result.has_passed() {
            result.status = GateStatus::Failed;
            result.detail = msg!("tests.runner_failed");
        }
        Ok(TestRun { result, found })
    }
}

struct Gathering {
    hooks: Hooks,
    collector: Collector,
    secrets: Secrets,
}

impl Gathering {
    /// False once there is no more.
    fn read_report(&mut self) -> bool {
        match self.hooks.new_lines() {
            Ok(None) => false,
            Ok(Some(lines)) => {
                for line in self.secrets.hide(lines).lines() {
                    self.collector.hook_line(line);
                }
                true
            }
            Err(error) => {
                tracing::warn!(%error, "cannot read the tests' report");
                self.collector.note_partial();
                false
            }
        }
    }
}

impl Listener for Gathering {
    fn printed(&mut self, output: &str) -> String {
        self.collector.printed(output)
    }

    fn ended(&mut self) -> String {
        self.collector.end_line()
    }

    fn counts(&mut self) -> Counts {
        self.read_report();
        self.collector.counts()
    }
}
