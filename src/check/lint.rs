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
    let launch = place.launching(&going_on(command));
    let (result, printed) = command::run_keeping_output(site, launch).await?;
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

/// `a && b` as a script that runs `b` though `a` has warned, or `a`'s old warnings would hide `b`'s
/// new ones. It exits as the first that failed. Anything but a plain list is left as it is.
fn going_on(command: &str) -> String {
    /// What follows one of these needs it to have worked.
    const PREPARING: [&str; 6] = ["cd", "pushd", ".", "source", "test", "["];
    let parts: Vec<&str> = command.split("&&").map(str::trim).collect();
    let is_plain = |part: &&str| {
        let is_closed = |quote| part.matches(quote).count().is_multiple_of(2);
        let has_both = part.contains('"') && part.contains('\'');
        !part.is_empty()
            && !part.contains(['(', '{', '`', ';', '#', '\\', '\n'])
            && !part.contains("||")
            && is_closed('"')
            && is_closed('\'')
            && !has_both
    };
    if parts.len() < 2 || !parts.iter().all(is_plain) {
        return command.to_owned();
    }
    let mut script = String::from("devdeck_exit=\n");
    for part in parts {
        let program = part.split_whitespace().next().unwrap_or_default();
        let otherwise = if PREPARING.contains(&program) {
            "exit ${devdeck_exit:-$?}"
        } else {
            "devdeck_exit=${devdeck_exit:-$?}"
        };
        script += &format!("{part} || {otherwise}\n");
    }
    script + "exit ${devdeck_exit:-0}"
}
