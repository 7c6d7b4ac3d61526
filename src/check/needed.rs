//! Whether any test needs the change. Tests that pass without it too have run it at best.

use super::known::Known;
use super::memory::Memory;
use super::mixed_tree;
use super::result::Interruption;
use super::scratch::Scratch;
use super::site::Site;
use super::test_run;
use crate::base::{msg, t};
use crate::evidence::new_code::{NewCode, Suspect};

/// One try settles it, since it only gives a sign for the reviewer.
pub(super) async fn suspect(
    site: &mut Site,
    code: &NewCode,
    known: &Known,
    memory: &mut Memory,
) -> Result<Option<Suspect>, Interruption> {
    let Some(at) = code.first_line().filter(|_| known.wants_new_behaviour) else {
        return Ok(None);
    };
    let is_needless = match &memory.is_needless {
        Some((digest, is_needless)) if *digest == code.digest => *is_needless,
        _ => passes_without(site, known, memory).await?,
    };
    memory.is_needless = Some((code.digest.clone(), is_needless));
    Ok(is_needless.then(|| Suspect::new(at, msg!("suspect.needless"))))
}

async fn passes_without(
    site: &mut Site,
    known: &Known,
    memory: &Memory,
) -> Result<bool, Interruption> {
    let (Some(command), Some(now), Some(tested)) =
        (&known.test_command, site.tree.clone(), known.tested())
    else {
        return Ok(false);
    };
    let summary = tested.tests.as_deref();
    if summary.is_some_and(|summary| !summary.fixed.is_empty()) {
        return Ok(false);
    }
    let examined = mixed_tree::examine(site, known, &now).await?;
    let without = site
        .git(move |repo| examined.without_the_change(repo))
        .await?;
    // With the tests unchanged, the baseline has run on this very tree.
    if let Some(baseline) = known.tested_before()
        && known.work.base.as_ref() == Some(&without)
    {
        return Ok(summary.is_some() || baseline.breaks_nothing());
    }
    let report = site.reports.of(Some(tested))?;
    let scratch = Scratch::new(command, known, report.as_ref(), memory);
    let title = t!("suspect.trying");
    if let (Some(report), Some(summary)) = (&report, summary) {
        let new = test_run::choose(report, &summary.new);
        if !new.is_empty()
            && scratch
                .run(site, without.clone(), &title, &new)
                .await?
                .has_red_test()
        {
            return Ok(false);
        }
    }
    let run = scratch.run(site, without, &title, &[]).await?;
    Ok(run.found.strays.is_empty() && scratch.is_as_good_as_now(&run))
}
