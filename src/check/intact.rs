//! The `tests_intact` gate: the work has not weakened the tests that were there.

use super::known::Known;
use super::mixed_tree::{self, Trial, Trials};
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::{Message, msg, t};
use crate::evidence::{Examined, Weakening};
use crate::git::Tree;
use crate::protocol::TranscriptItem;
use crate::workflow::GateStatus;
use std::sync::Arc;

/// Of the weakened tests, in what an agent is told.
const LISTED: usize = 100;

pub(super) async fn judge(
    site: &mut Site,
    known: &Known,
    trials: &mut Trials,
) -> Result<CheckResult, Interruption> {
    let Some(now) = site.tree.clone() else {
        return Ok(CheckResult::unknown(msg!("gate.no_git")));
    };
    let examined = mixed_tree::examine(site, known, &now).await?;
    // What no agent changed may be the user's, and no agent is told to take it back.
    let (by_agents, by_others): (Vec<_>, Vec<_>) = known
        .unaccepted(&examined.weakened)
        .into_iter()
        .partition(|found| known.work.paths.contains(&found.file));
    let result = if by_agents.is_empty() {
        let old = run_old_tests(site, known, trials, examined, &now).await?;
        if old.weakened.is_empty() && by_others.is_empty() {
            return Ok(old);
        }
        with_findings(
            GateStatus::Skipped,
            [old.weakened, by_others].concat(),
            &old.output,
        )
    } else {
        with_findings(GateStatus::Failed, by_agents, "")
    };
    site.log
        .record(TranscriptItem::Output(listing(&result.weakened) + "\n"))
        .await;
    Ok(result)
}

fn listing(weakened: &[Weakening]) -> String {
    let lines: Vec<Message> = weakened
        .iter()
        .take(LISTED)
        .map(Weakening::describe)
        .collect();
    Message::Lines(lines).to_string()
}

fn with_findings(status: GateStatus, weakened: Vec<Weakening>, evidence: &str) -> CheckResult {
    let detail = match weakened.as_slice() {
        [] => Message::default(),
        [only] => only.describe(),
        [first, rest @ ..] => msg!(
            "intact.and_more",
            first = first.describe(),
            more = rest.len()
        ),
    };
    let output = format!(
        "{evidence}\n\n{}\n\n{}",
        listing(&weakened),
        t!("intact.restore")
    );
    CheckResult {
        output: output.trim().to_owned(),
        weakened,
        ..CheckResult::new(status, detail)
    }
}

/// The half of the gate that runs the tests as they were, on the code as it is.
async fn run_old_tests(
    site: &mut Site,
    known: &Known,
    trials: &mut Trials,
    examined: Arc<Examined>,
    now: &Tree,
) -> Result<CheckResult, Interruption> {
    let rewritten = known.unaccepted(&examined.rewritten);
    let is_added_only = rewritten.is_empty();
    let has_accepted = !known.accepted.is_empty();
    // Once a change is accepted the old tests fail anyway, which says nothing of a new file.
    let suspects = if is_added_only && !has_accepted {
        known.unaccepted(&examined.added)
    } else {
        rewritten
    };
    let held = if has_accepted {
        CheckResult::passed_because(msg!("intact.accepted"))
    } else {
        CheckResult::passed()
    };
    let Some(command) = &known.test_command else {
        return Ok(held);
    };
    if suspects.is_empty() {
        return Ok(held);
    }
    if known
        .status_of(command)
        .is_some_and(|status| status != GateStatus::Passed)
    {
        return Ok(if is_added_only {
            held
        } else {
            CheckResult::unknown(msg!("proof.tests_fail"))
        });
    }
    let mixed = site.git(move |repo| examined.with_old_tests(repo)).await?;
    if mixed == *now {
        return Ok(held);
    }
    Ok(
        match trials
            .run(site, mixed, now, command, &t!("proof.old_tests"))
            .await?
        {
            Trial::Passes => held,
            Trial::NeverRan(_) | Trial::Unusable(_) if is_added_only => held,
            Trial::Fails(output) => CheckResult {
                output,
                weakened: suspects,
                ..held
            },
            Trial::NeverRan(why) => CheckResult {
                output: why.to_string(),
                weakened: suspects,
                ..held
            },
            Trial::Unusable(why) => CheckResult {
                output: t!("proof.unusable", why = why),
                weakened: suspects.into_iter().map(Weakening::untried).collect(),
                ..held
            },
        },
    )
}
