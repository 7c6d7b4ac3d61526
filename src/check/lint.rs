//! The `lint` gate: the lint command passes, or warns of nothing that it did not before the work.

use super::command::{self, beside_baseline};
use super::known::Known;
use super::place::Place;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::{Message, msg, t, text};
use crate::evidence::warnings;
use crate::workflow::{CommandEnd, Measure};

/// Of the new warnings, in what an agent is told.
const LISTED: usize = 100;

pub(super) async fn judge(
    site: &mut Site,
    place: Place,
    command: &str,
    known: &Known,
) -> Result<CheckResult, Interruption> {
    let (result, printed) = command::run_keeping_output(site, place.launching(command)).await?;
    let result = beside_baseline(result, command, known);
    // A shell exits with 126 or 127 for a program that it cannot run or find.
    if !matches!(result.end, Some(CommandEnd::Exited(1..=125 | 128..))) {
        return Ok(result);
    }
    // The baseline may be taken in another folder.
    let printed = printed.replace(&format!("{}/", place.root().display()), "");
    if let Some(line) = warnings::refusal_in(&printed).filter(|_| known.is_baseline) {
        return Ok(CheckResult {
            detail: Message::literal(text::headline(line, 200)),
            end: Some(CommandEnd::NotStarted),
            ..result
        });
    }
    if known.is_baseline {
        let measure = Measure {
            lint_report: Some(site.reports.save(&printed)?),
            ..Measure::default()
        };
        return Ok(CheckResult {
            end: result.end,
            measure: Some(Box::new(measure)),
            ..CheckResult::passed_because(msg!("lint.was_red"))
        });
    }
    let baseline = known.baseline_of(command);
    let report = baseline.and_then(|baseline| baseline.measure.as_ref()?.lint_report.as_ref());
    let (Some(report), Some(base), Some(now)) =
        (report, known.work.base.clone(), site.tree.clone())
    else {
        return Ok(result);
    };
    let before: String = site.reports.load(report)?;
    let changes = site.git(move |repo| repo.changes(&base, &now)).await?;
    let mut new = warnings::new_among(&before, &printed, &changes);
    let Some(first) = new.first() else {
        return Ok(CheckResult {
            end: result.end,
            ..CheckResult::passed_because(msg!("lint.only_old"))
        });
    };
    let detail = msg!(
        "lint.new",
        count = new.len(),
        first = text::headline(first, 200)
    );
    new.truncate(LISTED);
    Ok(CheckResult {
        detail,
        output: format!(
            "{}\n\n{}",
            text::head(&new.join("\n"), 16 * 1024),
            t!("lint.mend")
        ),
        ..result
    })
}
