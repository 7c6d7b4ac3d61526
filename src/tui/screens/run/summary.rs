//! The page at a run's end: what passed, what did not, and what changed.

use super::children;
use crate::base::usage::Usage;
use crate::base::{t, text};
use crate::tui::render::verdict::finding_title;
use crate::tui::render::{Look, markdown, wrap};
use crate::tui::runs::has_measured_nothing;
use crate::workflow::GateResult;
use crate::workflow::{GateStatus, Run, Status, summary};
use crate::workflow::{Task, family};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// Names and their notes stand no further apart than this.
const TABLE_WIDTH: usize = 96;
const REASONS_ON_TOP: usize = 3;

/// `keys` are rows that say what to do next. They come before all that can be long.
pub fn lines(
    run: &Run,
    keys: Vec<Line<'static>>,
    columns: usize,
    look: &Look,
) -> Vec<Line<'static>> {
    let paragraph =
        |text: &str, colour, lead| wrap::paragraph(text, look.fg(colour), columns, Span::raw(lead));
    let mut rows = outcome(run, columns, look);
    if !keys.is_empty() {
        rows.push(Line::default());
        rows.extend(keys);
    }

    let narrow = columns.min(TABLE_WIDTH);
    let row = |status, name: &str, note: &str| {
        let name = vec![look.glyph(status, None), text::one_line(name).into()];
        wrap::spread(name, vec![look.span("muted", text::one_line(note))], narrow)
    };
    let checks = run.last_checks();
    let checks = checks.iter().map(|gate| {
        let status = if is_evidence(gate) {
            gate.status.into()
        } else {
            Status::Skipped
        };
        row(status, &gate.label, &finding_of(gate))
    });
    let findings = run
        .findings()
        .into_iter()
        .flat_map(|finding| finding_title(finding, columns, &[], look));
    let edits = run
        .edits
        .iter()
        .flat_map(|edit| paragraph(&edit.to_string(), "warning", "  "));
    let left_out = run
        .left_out
        .iter()
        .map(|path| row(Status::Skipped, path, ""));
    let unheld = summary::unheld_lines(run);
    let unheld = unheld
        .iter()
        .flat_map(|line| paragraph(line, "warning", "  "));
    let lost = summary::lost_lines(run);
    let lost = lost
        .iter()
        .flat_map(|line| paragraph(line, "warning", "  "));
    let dropped = summary::dropped_lines(run);
    let dropped = dropped
        .iter()
        .flat_map(|line| paragraph(line, "warning", "  "));
    let steps = summary::steps(run, false);
    let steps = steps
        .iter()
        .map(|step| row(step.status, &step.name, &step.note()));

    let reasons = run.reasons().iter().skip(REASONS_ON_TOP);
    let reasons = reasons.flat_map(|reason| paragraph(&reason.to_string(), "text", "  "));
    let (benchmark, figures) = summary::benchmark(run).unwrap_or_default();
    let figures = figures
        .iter()
        .flat_map(|figure| paragraph(&figure.to_string(), "text", "  "));
    let mut children = children::rows(run, false, None, None, narrow, look);
    children.extend(
        family::race_lines(run)
            .iter()
            .flat_map(|line| paragraph(line, "text", "  ")),
    );
    let sections: [(String, Vec<Line>); 15] = [
        (t!("run.more_reasons"), reasons.collect()),
        (family::children_title(run), children),
        (t!("criteria.title"), criteria(run, columns, look)),
        (benchmark.to_string(), figures.collect()),
        (t!("summary.checks"), checks.collect()),
        (t!("tests.title"), tests(run, columns, look)),
        (t!("summary.findings"), findings.collect()),
        (t!("summary.files"), files(run, narrow, look)),
        (t!("summary.unheld"), unheld.collect()),
        (t!("summary.lost"), lost.collect()),
        (t!("summary.dropped"), dropped.collect()),
        (t!("closing.title"), last_words(run, columns, look)),
        (t!("flow.edits"), edits.collect()),
        (summary::left_out_title(), left_out.collect()),
        (t!("summary.steps"), steps.collect()),
    ];
    for (title, body) in sections {
        if !body.is_empty() {
            rows.push(Line::default());
            rows.extend(paragraph(&title, "mdHeading", ""));
            rows.extend(body);
        }
    }

    rows.push(Line::default());
    for line in closing_lines(run) {
        rows.extend(paragraph(&line, "muted", ""));
    }
    rows
}

fn is_evidence(gate: &GateResult) -> bool {
    gate.status != GateStatus::Passed || !has_measured_nothing(&gate.detail)
}

/// Of tests that did not have to run again, their counts say more than that they did not.
fn finding_of(gate: &GateResult) -> String {
    match &gate.tests {
        Some(tests) if gate.detail.find("gate.already_passed").is_some() => {
            tests.counts.describe().to_string()
        }
        _ => gate.detail.to_string(),
    }
}

/// How it ended, its evidence in one line, and what stands against it.
fn outcome(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let status = run.status(false);
    let mut rows = wrap::paragraph(
        &summary::headline(run, false),
        look.status(status).bold(),
        columns,
        look.glyph(status, None),
    );
    let mut facts = Vec::new();
    if !run.files.is_empty() {
        let lines = run.files.iter().filter_map(|change| change.lines);
        let (added, removed) = lines.fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
        let counts = Line::from(look.counts(added, removed));
        let files = t!("review.files", count = run.files.len());
        facts.push(format!("{files} {counts}").trim_end().to_owned());
    }

    let checks: Vec<_> = run
        .last_checks()
        .iter()
        .filter(|gate| is_evidence(gate))
        .collect();
    if !checks.is_empty() {
        let held = checks
            .iter()
            .filter(|gate| gate.status == GateStatus::Passed);
        facts.push(t!(
            "run.checks_held",
            held = held.count(),
            all = checks.len()
        ));
    }
    if let Some(tests) = &run.evidence.tests {
        facts.push(t!("run.tests", counts = tests.counts.describe()));
    }
    rows.extend(wrap::paragraph(
        &facts.join(" · "),
        look.fg("muted"),
        columns,
        "  ".into(),
    ));
    for reason in run.reasons().iter().take(REASONS_ON_TOP) {
        rows.extend(wrap::paragraph(
            &reason.to_string(),
            look.fg("text"),
            columns,
            "  ".into(),
        ));
    }
    rows
}

/// The counts, each test that is worth naming on a row of its own, and the gaps.
fn tests(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    const NAMED: usize = 8;
    let paragraph =
        |text: &str, colour, lead| wrap::paragraph(text, look.fg(colour), columns, Span::raw(lead));
    let mut rows = Vec::new();
    if let Some(tests) = &run.evidence.tests {
        rows.extend(paragraph(&summary::test_counts(tests), "text", "  "));
        for (title, names) in tests.lists() {
            rows.extend(paragraph(&format!("{}:", t!(title)), "text", "  "));
            for name in names.iter().take(NAMED) {
                rows.extend(paragraph(&text::one_line(name), "muted", "    "));
            }
            if names.len() > NAMED {
                rows.extend(paragraph(
                    &t!("summary.more", count = names.len() - NAMED),
                    "muted",
                    "    ",
                ));
            }
        }
    }
    for gap in summary::gap_lines(run) {
        rows.extend(paragraph(&gap, "text", "  "));
    }
    rows
}

/// An agent may speak of an edit that it never made, so a step that changed nothing says so.
fn last_words(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for (visit, closing) in run.closings() {
        if closing.words.is_empty() {
            continue;
        }
        let mut title = vec![Span::styled(
            format!("  {}", text::one_line(&visit.name)),
            Style::new().bold(),
        )];
        if run.has_changed_nothing_in(&visit.position) {
            title.push(look.span("muted", format!("  {}", t!("closing.changed_nothing"))));
        }
        rows.extend(wrap::wrap(title, columns, &[], &[]));
        for mut row in markdown::render_plain(&closing.words, columns.saturating_sub(4), look) {
            row.spans.insert(0, Span::raw("    "));
            rows.push(row);
        }
    }
    rows
}

/// Each with the tests that the worker named for it.
fn criteria(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for criterion in &run.evidence.criteria {
        let status = if criterion.shown {
            Status::Passed
        } else {
            Status::Unverified
        };
        let tests = if criterion.tests.is_empty() {
            t!("run.no_test")
        } else {
            criterion.tests.join(", ")
        };
        let tests = text::one_line(&format!("  {tests}"));
        let words = vec![
            text::one_line(&criterion.text).into(),
            look.span("muted", tests),
        ];
        rows.extend(wrap::wrap(
            words,
            columns,
            &[look.glyph(status, None)],
            &["  ".into()],
        ));
    }
    rows
}

fn files(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    if run.files.is_empty() {
        return vec![look.span("muted", t!("summary.no_files")).into()];
    }
    let mut rows = Vec::new();
    for change in &run.files {
        let (mut name, counts) = look.change(change);
        if run.escaped_review(change) {
            name.push(look.span("warning", format!("  {}", t!("summary.not_reviewed"))));
        }
        rows.push(wrap::spread(name, counts, columns));
    }
    rows
}

/// What the run has used, and what is left for the user to settle.
fn closing_lines(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    if run.usage != Usage::UNREPORTED {
        lines.extend(summary::usage(run));
    }
    if run.may_let_old_failures_stand() {
        lines.push(t!("tests.accept_in_app"));
    }
    if run.lacks_command() {
        lines.push(t!("summary.next_add_command"));
    }
    if let Some(worktree) = &run.start.worktree
        && run.worktree_outcome.is_none()
        && run.due != Task::Children
    {
        lines.push(t!("worktree.in_app", folder = worktree.folder.display()));
    }
    if let Some(file) = run.receipt() {
        lines.push(t!("summary.receipt", file = file));
    }
    lines
}
