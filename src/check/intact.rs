//! The `tests_intact` gate: the work has not weakened the tests that were there.

use super::known::Known;
use super::memory::{Memory, Trial};
use super::mixed_tree::{self, Experiment};
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use crate::base::{Message, msg, t};
use crate::evidence::results::Report;
use crate::evidence::{Examined, Reconciled, Weakening, reconcile};
use crate::git::Tree;
use crate::protocol::TranscriptItem;
use crate::workflow::GateStatus;
use std::sync::Arc;

/// Of the weakened tests, in what an agent is told.
const LISTED: usize = 100;
const FAILURES_SHOWN: usize = 10;

pub(super) async fn judge(
    site: &mut Site,
    known: &Known,
    memory: &mut Memory,
) -> Result<CheckResult, Interruption> {
    let Some(now) = site.tree.clone() else {
        return Ok(CheckResult::unknown(msg!("gate.no_git")));
    };
    let examined = mixed_tree::examine(site, known, &now).await?;
    let report = site.reports.of(known.tested())?;
    let mut found = match &report {
        Some(report) => reconcile(
            &examined,
            site.reports.of(known.tested_before())?.as_ref(),
            report,
        ),
        None => Reconciled {
            standing: examined.weakened.clone(),
            ..Reconciled::default()
        },
    };
    // Tests are missed in a suite that is broken for that reason alone.
    if known
        .tested()
        .is_some_and(|tested| tested.status == GateStatus::Failed)
    {
        found.lost.clear();
    }
    // What no agent changed may be the user's, and no agent is told to take it back.
    let (by_agents, by_others): (Vec<_>, Vec<_>) = known
        .unaccepted(&found.standing)
        .into_iter()
        .partition(|found| known.work.paths.contains(&found.file));
    let lost = known.unaccepted(&found.lost);
    let result = if by_agents.is_empty() {
        let changed = Changed {
            examined,
            overruled: found.overruled,
            now: &now,
            report: report.as_ref(),
        };
        let old = run_old_tests(site, known, memory, changed).await?;
        if old.weakened.is_empty() && by_others.is_empty() && lost.is_empty() {
            return Ok(old);
        }
        with_findings(
            GateStatus::Skipped,
            [old.weakened, by_others, lost].concat(),
            &old.output,
        )
    } else {
        with_findings(GateStatus::Failed, [by_agents, lost].concat(), "")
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

/// The tests as the work left them.
struct Changed<'a> {
    examined: Arc<Examined>,
    /// Read as weakened, though they still run.
    overruled: Vec<Weakening>,
    now: &'a Tree,
    report: Option<&'a Report>,
}

/// The half of the gate that runs the tests as they were, on the code as it is.
async fn run_old_tests(
    site: &mut Site,
    known: &Known,
    memory: &mut Memory,
    changed: Changed<'_>,
) -> Result<CheckResult, Interruption> {
    let Changed {
        examined,
        overruled,
        now,
        report,
    } = changed;
    let rewritten = known.unaccepted(&[examined.rewritten.as_slice(), &overruled].concat());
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
        .tested()
        .is_some_and(|tested| !tested.breaks_nothing())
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
    let experiment = Experiment {
        mixed,
        now,
        title: t!("proof.old_tests"),
        scratch: Scratch::new(command, known, report, memory),
        likely: Vec::new(),
        has_control: false,
        files: suspects.iter().map(|found| found.file.clone()).collect(),
    };
    let (output, weakened) = match experiment.perform(site, memory).await? {
        Trial::Passes => return Ok(held),
        Trial::NeverRan(_) | Trial::Unusable(_) if is_added_only => return Ok(held),
        Trial::Fails(failures) => {
            let outputs: Vec<String> = failures
                .into_iter()
                .take(FAILURES_SHOWN)
                .map(|(_, output)| output)
                .collect();
            (outputs.join("\n\n"), suspects)
        }
        Trial::NeverRan(why) => (why.to_string(), suspects),
        Trial::Unusable(why) => (
            t!("proof.unusable", why = why),
            suspects.into_iter().map(Weakening::untried).collect(),
        ),
    };
    Ok(CheckResult {
        output,
        weakened,
        ..held
    })
}
