//! Running a failed test again before it is blamed, to tell a flake from a fault.

use super::result::Interruption;
use super::site::Site;
use super::test_run::{self, TestRun, Tests};
use crate::base::{t, text};
use crate::workflow::CommandEnd;
use std::collections::BTreeSet;

/// Of the whole suite. A second is for a test that first fails in the first.
const RERUNS: usize = 2;

pub(super) struct Confirmed {
    /// The last run of the whole suite.
    pub run: TestRun,
    /// They both failed and passed in such runs.
    pub flaky: BTreeSet<String>,
}

/// `is_old` says which failures need no second look.
pub(super) async fn confirm(
    site: &mut Site,
    tests: &Tests<'_>,
    first: TestRun,
    is_old: impl Fn(&str) -> bool,
) -> Result<Confirmed, Interruption> {
    let mut run = first;
    let mut flaky = BTreeSet::new();
    let mut failed_twice = BTreeSet::new();
    for rerun in 0..RERUNS {
        let Some(report) = run.report() else { break };
        let doubted = report
            .red()
            .filter(|id| !is_old(id) && !failed_twice.contains(*id));
        let doubted: Vec<String> = doubted.cloned().collect();
        if doubted.is_empty() || run.result.end == Some(CommandEnd::TimedOut) {
            break;
        }
        let only = test_run::choose(report, &doubted);
        if rerun == 0 && !only.is_empty() {
            site.announce(&t!("tests.again", tests = text::listed(&doubted)))
                .await;
            let alone = tests.run(site, &only).await?;
            if doubted.iter().all(|id| alone.is_red(id)) {
                break;
            }
        }
        // A test that passes alone may still fail among the others, so only a whole run clears it.
        site.announce(&t!("tests.all_again")).await;
        let again = tests.run(site, &[]).await?;
        let Some(later) = again.report() else { break };
        for id in doubted {
            if later.is_red(&id) {
                failed_twice.insert(id);
            } else if later.has_passed(&id) {
                flaky.insert(id);
            }
        }
        flaky.extend(later.red().filter(|id| report.has_passed(id)).cloned());
        run = again;
    }
    Ok(Confirmed { run, flaky })
}
