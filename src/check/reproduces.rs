//! The `reproduces` gate: a test fails twice without the fix, and passes with it.

use super::known::Known;
use super::memory::{Memory, Trial};
use super::mixed_tree::{self, Experiment};
use super::new_code;
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use crate::base::{Result, msg, t, text};
use crate::evidence::failure;
use crate::evidence::results::Report;
use crate::workflow::{GateResult, GateStatus};
use std::collections::BTreeSet;

pub(super) async fn judge(
    site: &mut Site,
    known: &Known,
    memory: &mut Memory,
) -> std::result::Result<CheckResult, Interruption> {
    let Some(now) = site.tree.clone() else {
        return Ok(CheckResult::unknown(msg!("gate.no_git")));
    };
    let Some(command) = &known.test_command else {
        return Ok(CheckResult::unknown(msg!("gate.no_command", name = "test")));
    };
    if known.has_failed_earlier() {
        return Ok(CheckResult::unknown(msg!("proof.tests_fail")));
    }

    let examined = mixed_tree::examine(site, known, &now).await?;
    let without = site
        .git(move |repo| examined.without_the_change(repo))
        .await?;
    // With the tests unchanged, the baseline has run on this very tree.
    let baseline = known
        .tested_before()
        .filter(|_| known.work.base.as_ref() == Some(&without));
    let report = site.reports.of(known.tested())?;
    let summary = known.tested().and_then(|tested| tested.tests.as_deref());
    let trial = match (baseline, summary, site.reports.of(baseline)?) {
        (_, Some(summary), Some(before)) if before.counts.passed + before.counts.failed > 0 => {
            in_baseline(&summary.fixed, &before)
        }
        (Some(baseline), ..) if baseline.status == GateStatus::Passed => Trial::Passes,
        _ => {
            let likely = summary.map(|summary| [summary.new.as_slice(), &summary.fixed].concat());
            let has_control =
                known.is_probed && new_code::passes_with_probes(site, known, memory).await?;
            let experiment = Experiment {
                mixed: without,
                has_control,
                now: &now,
                title: t!("proof.without"),
                scratch: Scratch::new(command, known, report.as_ref(), memory),
                likely: likely.unwrap_or_default(),
                files: BTreeSet::new(),
            };
            experiment.perform(site, memory).await?
        }
    };
    let has_mended = known.tested().is_some() && baseline.is_some_and(ran_and_failed);
    Ok(match trial {
        Trial::Fails(failures) => judge_failures(site, known, report.as_ref(), failures).await?,
        Trial::Unusable(_) if has_mended => CheckResult::passed_because(msg!("proof.was_red")),
        Trial::Unusable(why) => CheckResult::unknown(msg!("proof.unusable", why = why)),
        Trial::NeverRan(why) => CheckResult::unknown(msg!("proof.never_ran", why = why)),
        Trial::Passes => either_way(known),
    })
}

/// The baseline runs a failed test twice.
fn in_baseline(fixed: &[String], before: &Report) -> Trial {
    if fixed.is_empty() {
        return Trial::Passes;
    }
    let with_output = |id: &String| (id.clone(), before.failures(std::slice::from_ref(id)));
    Trial::Fails(fixed.iter().map(with_output).collect())
}

fn ran_and_failed(baseline: &GateResult) -> bool {
    baseline.status == GateStatus::Failed
        && mixed_tree::why_never_ran(baseline.end, &baseline.output, &baseline.detail).is_none()
}

fn either_way(known: &Known) -> CheckResult {
    if !known.may_ask_for_test {
        return CheckResult::unknown(msg!("proof.either_way"));
    }
    CheckResult {
        output: t!("proof.write_test"),
        ..CheckResult::failed(msg!("proof.either_way"))
    }
}

async fn judge_failures(
    site: &Site,
    known: &Known,
    now: Option<&Report>,
    mut failures: Vec<(String, String)>,
) -> Result<CheckResult> {
    /// Each may cost a search of the whole tree.
    const LOOKED_AT: usize = 50;
    // One that is skipped now, or gone, shows nothing. A file that could not be loaded has no
    // result of its own once it can.
    let fixed = known
        .tested()
        .and_then(|tested| tested.tests.as_ref())
        .map(|summary| &summary.fixed);
    failures.retain(|(id, _)| {
        now.is_none_or(|now| now.has_passed(id)) || fixed.is_some_and(|fixed| fixed.contains(id))
    });
    let mut proofs = Vec::new();
    let mut new_name = None;
    for (id, output) in failures.into_iter().take(LOOKED_AT) {
        match new_name_in(site, known, &output).await? {
            Some(name) => new_name = Some(name),
            None => proofs.push(id),
        }
    }
    Ok(match (proofs.as_slice(), new_name) {
        ([], None) => either_way(known),
        ([], Some(name)) => CheckResult::unknown(msg!(
            "proof.never_ran",
            why = msg!("proof.new_name", name = name)
        )),
        ([unnamed], _) if unnamed.is_empty() => CheckResult::passed_because(msg!("proof.proven")),
        (named, _) => {
            CheckResult::passed_because(msg!("proof.proven_by", tests = text::listed(named)))
        }
    })
}

/// A test that fails only for want of a name that the fix brings has shown nothing about the fault.
async fn new_name_in(site: &Site, known: &Known, output: &str) -> Result<Option<String>> {
    let (Some(name), Some(base)) = (failure::missing_name(output), known.work.base.clone()) else {
        return Ok(None);
    };
    let name = name.to_owned();
    site.git(move |repo| Ok((!repo.mentions(&base, &name)?).then_some(name)))
        .await
}
