//! The selected run beside the list: its request, and then its question, its steps or its result.

use crate::base::text;
use crate::tui::render::{Look, markdown, wrap};
use crate::tui::screens::run::summary;
use crate::workflow::{self, Run, Status};
use ratatui::text::Line;

/// Of a longer request, the preview shows the start.
const REQUEST_ROWS: usize = 4;
/// More of a question than fits on any screen.
const QUESTION_BYTES: usize = 8192;

pub fn rows(run: &Run, status: Status, columns: usize, look: &Look) -> Vec<Line<'static>> {
    // A wizard puts the task first, and its own words after it.
    let task = run
        .start
        .request
        .trim()
        .split("\n\n")
        .next()
        .unwrap_or_default();
    let request = text::head(task, REQUEST_ROWS * columns * 4);
    let mut rows = wrap::paragraph(request, look.fg("text").bold(), columns, "".into());
    rows.truncate(REQUEST_ROWS);
    rows.push(Line::default());
    if let Some(asking) = run.host.question_for_person() {
        let lead = look.glyph(Status::Waiting, None);
        rows.extend(wrap::paragraph(
            &asking.label,
            look.fg("warning"),
            columns,
            lead,
        ));
        rows.push(Line::default());
        rows.extend(markdown::render_plain(
            text::head(&asking.body, QUESTION_BYTES),
            columns,
            look,
        ));
    } else if status.is_going() {
        rows.extend(progress(run, columns, look));
    } else {
        rows.extend(summary::lines(run, Vec::new(), columns, look));
    }
    rows
}

fn progress(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let muted = |words: &str| wrap::paragraph(words, look.fg("muted"), columns, "".into());
    let mut rows = Vec::new();
    if let Some(reason) = &run.host.queued {
        rows.extend(muted(&reason.to_string()));
        rows.push(Line::default());
    }
    for step in workflow::summary::steps(run, true) {
        let name = vec![
            look.glyph(step.status, None),
            text::one_line(&step.name).into(),
        ];
        rows.push(wrap::spread(
            name,
            vec![look.span("muted", step.note())],
            columns,
        ));
    }
    rows.push(Line::default());
    for line in workflow::summary::test_lines(run) {
        rows.extend(muted(&line));
    }
    for change in &run.files {
        let (name, counts) = look.change(change);
        rows.push(wrap::spread(name, counts, columns));
    }
    rows
}
