//! Running the tests on mutants, until they have shown enough.

use super::memory::Probed;
use super::mixed_tree;
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use super::test_run::{self, TestRun};
use crate::base::t;
use crate::evidence::failure;
use crate::evidence::new_code::{Fate, Mutant, NewCode, Tally};
use crate::evidence::results::{TestResult, TestStatus};
use crate::workflow::CommandEnd;
use std::sync::Arc;
use std::time::Duration;

/// So many mutants are tried that build, out of at most twice as many.
const MUTANTS: usize = 4;
const MUTANTS_IF_STRICT: usize = 20;
/// Beyond three times what the suite takes, before a mutant counts as hung.
const GRACE: Duration = Duration::from_secs(10);

/// The tests that the change has brought or mended.
struct Own {
    ids: Vec<String>,
    /// Empty if the runner cannot run them alone.
    chosen: Vec<TestResult>,
}

pub(super) async fn try_some(
    site: &mut Site,
    scratch: &Scratch<'_>,
    code: &Arc<NewCode>,
    probed: &Probed,
) -> Result<Tally, Interruption> {
    let known = scratch.known;
    let wanted = if known.is_strict {
        MUTANTS_IF_STRICT
    } else {
        MUTANTS
    };
    // Where another gate has shown what the change does, less is left to prove.
    let lead = if known.wants_new_behaviour { 2 } else { 1 };
    let tested = known.tested().and_then(|tested| tested.tests.as_deref());
    let ids = tested.map_or(Vec::new(), |tested| {
        [tested.new.as_slice(), &tested.fixed].concat()
    });
    let chosen = scratch.report.map(|report| test_run::choose(report, &ids));
    let own = Own {
        chosen: chosen.unwrap_or_default(),
        ids,
    };
    let usual_limit = site.time_limit_ms;
    let limit = u64::try_from((probed.took * 3 + GRACE).as_millis()).unwrap_or(usual_limit);
    site.time_limit_ms = limit.min(usual_limit);
    let mut tally = Tally::default();
    for mutant in code
        .mutants(&probed.ran, wanted)
        .into_iter()
        .take(2 * wanted)
    {
        // One new function that is well tested says nothing of the next.
        let is_due = known.is_strict || (known.wants_new_behaviour && mutant.is_wrong_result);
        if tally.tried() == wanted || (!is_due && tally.leads_by(lead)) {
            break;
        }
        if let Some(fate) = fate_of(site, scratch, code, &mutant, &own).await? {
            tally.add(mutant, fate);
        }
    }
    site.time_limit_ms = usual_limit;
    Ok(tally)
}

/// `None` if it only broke the build or a linter, which says nothing of the tests.
async fn fate_of(
    site: &mut Site,
    scratch: &Scratch<'_>,
    code: &Arc<NewCode>,
    mutant: &Mutant,
    own: &Own,
) -> Result<Option<Fate>, Interruption> {
    // An old test that was extended is the change's too, and its id does not tell.
    let counts_any = own.ids.is_empty() || code.alters_old_tests();
    let code = code.clone();
    let fault = mutant.clone();
    let tree = site.git(move |repo| code.mutated(repo, &fault)).await?;
    let title = t!("new_code.mutant", fault = mutant.survivor.describe());
    let noticed =
        |run: &TestRun| how_noticed(scratch, run, |id| counts_any || own.ids.contains(id));
    if !own.chosen.is_empty() {
        let run = scratch.run(site, tree.clone(), &title, &own.chosen).await?;
        if let Some(fate) = noticed(&run) {
            return Ok(Some(fate));
        }
        if !run.is_green() && run.report().is_none_or(|report| report.counts.passed == 0) {
            return Ok(None);
        }
    }
    let run = scratch.run(site, tree, &title, &[]).await?;
    if let Some(fate) = noticed(&run) {
        return Ok(Some(fate));
    }
    if scratch.is_as_good_as_now(&run) {
        return Ok(Some(Fate::Survived));
    }
    let CheckResult {
        end,
        output,
        detail,
        ..
    } = &run.result;
    let has_run =
        scratch.report.is_none() && mixed_tree::why_never_ran(*end, output, detail).is_none();
    Ok(has_run.then(|| by_output(output)))
}

fn how_noticed(scratch: &Scratch, run: &TestRun, is_own: impl Fn(&String) -> bool) -> Option<Fate> {
    if run.result.end == Some(CommandEnd::TimedOut) {
        return Some(Fate::Crashed);
    }
    let report = run.report()?;
    let mut failed = scratch.newly_red(run);
    failed.retain(|id| report.status_of(id) == Some(TestStatus::Failed));
    let own = failed.iter().filter(|id| is_own(id));
    let fates: Vec<Fate> = own
        .filter_map(|id| Some(by_output(&report.tests.get(id)?.output)))
        .collect();
    match fates.first() {
        _ if fates.contains(&Fate::Caught) => Some(Fate::Caught),
        Some(fate) => Some(*fate),
        // A runner that stopped early may not have come to the change's own.
        None if report.is_partial => failed.first().map(|_| Fate::Crashed),
        None => failed.first().map(|_| Fate::CaughtByOldTest),
    }
}

fn by_output(output: &str) -> Fate {
    if failure::is_crash(output) {
        Fate::Crashed
    } else {
        Fate::Caught
    }
}
