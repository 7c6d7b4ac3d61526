//! One run on the board: where it ranks, whether a filter lets it through, and how it looks.

use crate::base::{t, text};
use crate::protocol::RunRow;

use crate::tui::render::{Look, wrap};
use crate::tui::widgets::clock;
use crate::workflow::Status;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::cmp::Reverse;

/// A narrower list leaves these to the preview.
const WIDTH_WITH_EVIDENCE: usize = 70;
const WIDTH_WITH_DATE: usize = 110;

/// Who needs the user, what works, what waits its turn, and then the rest. The latest comes first.
pub fn rank(run: &RunRow) -> (u8, Reverse<u64>) {
    let group = match run.status {
        _ if run.has_question => 0,
        Status::Running => 1,
        Status::Queued => 2,
        _ => 3,
    };
    (group, Reverse(run.began_at))
}

fn project_name(run: &RunRow) -> Option<String> {
    Some(text::one_line(
        &run.project.as_ref()?.file_name()?.to_string_lossy(),
    ))
}

/// Every word must be somewhere in what is known of the run. The words are in lower case.
pub fn matches(run: &RunRow, words: &str) -> bool {
    words.split_whitespace().all(|word| {
        let worked_out = [run.status.label(), project_name(run).unwrap_or_default()];
        let mut texts = [&run.title, &run.workflow, &run.id, &run.started]
            .into_iter()
            .chain(&worked_out)
            .chain(&run.files);
        texts.any(|text| text.to_lowercase().contains(word))
    })
}

fn elapsed(run: &RunRow, now: u64) -> u64 {
    match run.status {
        Status::Running => run
            .active_ms
            .saturating_add(now.saturating_sub(run.updated_at)),
        _ => run.active_ms,
    }
}

/// What it does, or what the user should do with it.
fn state(run: &RunRow, look: &Look) -> (String, Style) {
    match run.status {
        Status::Waiting => (t!("board.needs_you"), look.status(run.status).bold()),
        Status::Running if !run.step.is_empty() => (text::one_line(&run.step), look.fg("text")),
        status => (status.label(), look.status(status)),
    }
}

/// Exactly `columns` wide, with a gap before it.
fn cell(words: String, style: Style, columns: usize, is_figure: bool) -> wrap::Spans {
    let mut spans = wrap::cut(vec![Span::styled(words, style)], columns);
    let fill = Span::raw(" ".repeat(columns.saturating_sub(wrap::width(&spans))));
    spans.insert(if is_figure { 0 } else { spans.len() }, fill);
    spans.insert(0, " ".into());
    spans
}

pub fn line(
    run: &RunRow,
    is_selected: bool,
    has_projects: bool,
    columns: usize,
    now: u64,
    look: &Look,
) -> Line<'static> {
    let glyph = if run.has_question {
        Status::Waiting
    } else {
        run.status
    };
    let mut left = vec![
        look.span("accent", if is_selected { "› " } else { "  " }),
        look.glyph(glyph, None),
        look.span(
            "muted",
            format!("{:<6}", text::one_line(&run.workflow) + " "),
        ),
    ];
    if has_projects {
        let name = project_name(run).unwrap_or_else(|| t!("board.here"));
        left.extend(cell(name, look.fg("accent"), 10, false));
        left.push("  ".into());
    }
    left.push(Span::raw(text::one_line(&run.title)));

    let muted = look.fg("muted");
    let (words, style) = state(run, look);
    let mut right = Vec::new();
    if run.has_worktree && matches!(run.status, Status::Passed | Status::Unverified) {
        right.push(look.span("accent", t!("board.to_settle")));
    }
    right.extend(cell(words, style, 12, false));
    if columns >= WIDTH_WITH_EVIDENCE {
        right.extend(cell(run.evidence.clone(), muted, 10, false));
    }
    right.extend(cell(clock(elapsed(run, now)), muted, 6, true));
    let cost = run
        .cost
        .filter(|cost| *cost >= 0.005)
        .map(|cost| format!("${cost:.2}"));
    right.extend(cell(cost.unwrap_or_default(), muted, 6, true));
    if columns >= WIDTH_WITH_DATE {
        right.push(look.span("dim", format!("  {}", run.started)));
    }
    let line = wrap::spread(left, right, columns);
    if is_selected {
        look.selected(line)
    } else {
        line
    }
}
