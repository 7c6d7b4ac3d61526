//! The page at a run's end: what passed, what did not, and what changed.

use super::look::Look;
use super::verdict::finding_title;
use super::wrap;
use crate::workflow::{Run, Status, summary};
use crate::{t, text};
use ratatui::text::{Line, Span};

pub fn lines(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let status = run.status(false);
    let mut rows = wrap::paragraph(
        &summary::headline(run, false),
        look.status(status).bold(),
        columns,
        look.glyph(status, None),
    );
    for reason in run.ending.iter().flat_map(|ending| &ending.reasons) {
        rows.extend(wrap::paragraph(
            reason,
            look.fg("text"),
            columns,
            Span::raw("  "),
        ));
    }
    let narrow = columns.min(72);
    let mut section = |title: String, body: Vec<Line<'static>>| {
        if !body.is_empty() {
            rows.push(Line::default());
            rows.extend(wrap::paragraph(
                &title,
                look.fg("mdHeading"),
                columns,
                Span::raw(""),
            ));
            rows.extend(body);
        }
    };
    let row = |status, name: &str, note: &str| {
        wrap::spread(
            vec![look.glyph(status, None), text::one_line(name).into()],
            vec![look.span("muted", text::one_line(note))],
            narrow,
        )
    };
    let file = |change| {
        let (mut name, counts) = look.change(change);
        name.extend(
            run.escaped_review(change)
                .then(|| look.span("warning", format!("  {}", t!("summary.not_reviewed")))),
        );
        wrap::spread(name, counts, narrow)
    };
    let nothing = run
        .files
        .is_empty()
        .then(|| look.span("muted", t!("summary.no_files")).into());
    section(
        t!("summary.checks"),
        run.last_checks()
            .iter()
            .map(|gate| row(gate.status.into(), &gate.label, &gate.detail))
            .collect(),
    );
    section(
        t!("summary.files"),
        run.files.iter().map(file).chain(nothing).collect(),
    );
    section(
        t!("summary.findings"),
        run.findings()
            .into_iter()
            .flat_map(|finding| finding_title(finding, columns, &[], look))
            .collect(),
    );
    let edit = |edit: &String| wrap::paragraph(edit, look.fg("warning"), columns, Span::raw("  "));
    section(t!("flow.edits"), run.edits.iter().flat_map(edit).collect());
    section(
        summary::left_out_title(),
        run.left_out
            .iter()
            .map(|path| row(Status::Skipped, path, ""))
            .collect(),
    );
    section(
        t!("summary.steps"),
        summary::steps(run, false)
            .iter()
            .map(|step| row(step.status, &step.name, &step.note()))
            .collect(),
    );
    rows.push(Line::default());
    let next = [
        (!run.is_complete()).then(|| t!("summary.next_continue")),
        run.lacks_command().then(|| t!("summary.next_add_command")),
        (!run.files.is_empty()).then(|| t!("summary.next_review")),
        run.offers_commit().then(|| t!("commit.offer")),
        run.start
            .worktree
            .as_ref()
            .filter(|_| run.fate.is_none())
            .map(|own| t!("worktree.in_app", folder = own.folder.display())),
        run.receipt().map(|file| t!("summary.receipt", file = file)),
    ];
    for line in summary::usage(run)
        .into_iter()
        .chain(next.into_iter().flatten())
    {
        rows.extend(wrap::paragraph(
            &line,
            look.fg("muted"),
            columns,
            Span::raw(""),
        ));
    }
    rows
}
