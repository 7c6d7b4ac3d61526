//! The `reproduces` gate: a test fails without the fix.

use super::known::Known;
use super::mixed_tree::{self, Trial, Trials};
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::{msg, t};
use crate::evidence::failure;
use crate::workflow::GateStatus;

pub(super) async fn judge(
    site: &mut Site,
    known: &Known,
    trials: &mut Trials,
) -> Result<CheckResult, Interruption> {
    let Some(now) = site.tree.clone() else {
        return Ok(CheckResult::unknown(msg!("gate.no_git")));
    };
    let Some(command) = &known.test_command else {
        return Ok(CheckResult::unknown(msg!("gate.no_command", name = "test")));
    };
    let status_now = known.status_of(command);
    let is_red = status_now.is_some_and(|status| status != GateStatus::Passed);
    if is_red
        || known
            .earlier
            .iter()
            .any(|gate| gate.status == GateStatus::Failed)
    {
        return Ok(CheckResult::unknown(msg!("proof.tests_fail")));
    }

    let examined = mixed_tree::examine(site, known, &now).await?;
    let without = site
        .git(move |repo| examined.without_the_change(repo))
        .await?;
    // With the tests unchanged, the baseline has run on this very tree.
    let baseline = if known.work.base.as_ref() == Some(&without) {
        known.baseline_of(command)
    } else {
        None
    };
    let trial = match baseline {
        Some(baseline) if baseline.status == GateStatus::Passed => Trial::Passes,
        _ => {
            trials
                .run(site, without, &now, command, &t!("proof.without"))
                .await?
        }
    };
    let tests_failed_before = baseline
        .is_some_and(|red| mixed_tree::why_never_ran(red.end, &red.output, &red.detail).is_none());
    Ok(match trial {
        Trial::Fails(output) => match new_name_in(site, known, &output).await? {
            Some(name) => CheckResult::unknown(msg!(
                "proof.never_ran",
                why = msg!("proof.new_name", name = name)
            )),
            None => CheckResult::passed_because(msg!("proof.proven")),
        },
        Trial::Unusable(_) if tests_failed_before && status_now == Some(GateStatus::Passed) => {
            CheckResult::passed_because(msg!("proof.was_red"))
        }
        Trial::Unusable(why) => CheckResult::unknown(msg!("proof.unusable", why = why)),
        Trial::NeverRan(why) => CheckResult::unknown(msg!("proof.never_ran", why = why)),
        Trial::Passes if known.may_ask_for_test => CheckResult {
            output: t!("proof.write_test"),
            ..CheckResult::failed(msg!("proof.either_way"))
        },
        Trial::Passes => CheckResult::unknown(msg!("proof.either_way")),
    })
}

/// A test that fails only for want of a name that the fix brings has shown nothing about the fault.
async fn new_name_in(
    site: &Site,
    known: &Known,
    output: &str,
) -> crate::base::Result<Option<String>> {
    let (Some(name), Some(base)) = (failure::missing_name(output), known.work.base.clone()) else {
        return Ok(None);
    };
    let name = name.to_owned();
    site.git(move |repo| Ok((!repo.mentions(&base, &name)?).then_some(name)))
        .await
}
