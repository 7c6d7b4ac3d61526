//! A review as one HTML file that loads nothing and runs no script.

use super::proof::{Judged, Line, Mark, Proof};
use super::{DiffBody, FileDiff, Note, Severity, Sheet, State, TextDiff};
use crate::base::syntax::Grammars;
use crate::base::{Problem, Result, msg, syntax, t, text};
use crate::git::Change;
use minijinja::HtmlEscape;
use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Value, json};
use std::cmp::Reverse;

/// Of all files together. Those past it are listed only.
const LINES_LIMIT: usize = 30_000;
const LINE_LIMIT: usize = 2000;

/// The style sheet's name for a kind of note.
fn class(severity: Option<Severity>) -> Value {
    match severity {
        Some(severity) => json!(severity),
        None => json!("comment"),
    }
}

fn note(note: &Note) -> Value {
    json!({
        "id": note.id,
        "class": class(note.severity),
        "kind": note.kind(),
        "state": (note.state != State::Open).then(|| note.state.label()),
        "place": note.spot.as_ref().map(|spot| text::one_line(&spot.label())),
        "title": text::clean(&note.title),
        "detail": text::clean(&note.detail),
    })
}

fn start_of_row(class: &str, [old, new, sign]: [&str; 3]) -> String {
    format!(
        "<tr class=\"{class}\"><td class=\"n\">{old}<td class=\"n\">{new}<td class=\"n\">{sign}"
    )
}

/// The template shares its HTML, and makes no copy of it.
fn row_value(html: String, notes: Vec<Value>) -> minijinja::Value {
    minijinja::Value::from(vec![html.into(), minijinja::Value::from(Serde(notes))])
}

/// Each row's HTML, with those of `notes` that are at its line, which are taken out. A template would
/// need many times the page's size in values for the rows' parts.
fn rows(
    diff: &TextDiff,
    change: &Change,
    notes: &mut Vec<&Note>,
    proof: &Proof,
    grammars: &Grammars,
) -> Vec<minijinja::Value> {
    let (_, name) = change.folder_and_name();
    let old_colours = grammars.highlight(name, &diff.old);
    let new_colours = grammars.highlight(name, &diff.new);
    let near = diff.near_changes();
    let number =
        |number: Option<usize>| number.map(|number| number.to_string()).unwrap_or_default();
    let mut rows = Vec::new();
    let mut is_in_gap = false;
    for (at, line) in diff.lines.iter().enumerate() {
        let here: Vec<Value> = notes
            .extract_if(.., |found| found.ends_at(line))
            .map(note)
            .collect();
        let marks = proof.at(&change.path, line.new);
        if !near[at] && here.is_empty() && marks.is_empty() {
            if !is_in_gap {
                let gap = start_of_row("gap", ["", "⋮", ""]) + "<td class=\"code\"></td>";
                rows.push(row_value(gap, Vec::new()));
            }
            is_in_gap = true;
            continue;
        }
        is_in_gap = false;
        let runs = match line.new {
            Some(number) => new_colours.get(number - 1),
            None => line.old.and_then(|number| old_colours.get(number - 1)),
        };
        let (class, sign) = line.side.class_and_sign();
        let mut row = start_of_row(
            class,
            [&number(line.old), &number(line.new), &sign.to_string()],
        );
        if let Some(mark) = marks.first() {
            row += &format!("<b class=\"mark\">{}</b>", HtmlEscape(mark.glyph()));
        }
        row += &format!("<td class=\"code\">{}</td>", spans(diff, at, runs));
        for remark in marks.iter().filter_map(Mark::remark) {
            row += &format!(
                "<tr><td colspan=\"3\"><td class=\"code mark\">{}</td>",
                HtmlEscape(&remark)
            );
        }
        rows.push(row_value(row, here));
    }
    rows
}

/// A line in its colours, with its changed words marked.
fn spans(diff: &TextDiff, at: usize, runs: Option<&Vec<(&'static str, usize)>>) -> String {
    let span = |class: &str, words: &str, is_changed: bool| match (class, is_changed) {
        ("text", false) => HtmlEscape(words).to_string(),
        _ => format!(
            "<span class=\"{class}{}\">{}</span>",
            if is_changed { " w" } else { "" },
            HtmlEscape(words)
        ),
    };
    let whole = diff.text(at);
    let painted = syntax::paint(text::head(whole, LINE_LIMIT), runs);
    let mut html = String::new();
    for (class, part, is_changed) in syntax::emphasise(painted, &diff.changed_words(at)) {
        html += &span(class, &text::reveal(part), is_changed);
    }
    if whole.len() > LINE_LIMIT {
        html += &span("syntaxComment", "…", false);
    } else if let Some(ending) = diff.ending(at) {
        html += &span("syntaxComment", &ending, false);
    }
    html
}

/// Each file's section. The notes that they show are taken out of `unplaced`.
fn files(diffs: &[FileDiff], unplaced: &mut Vec<&Note>, proof: &Proof) -> Vec<minijinja::Value> {
    let grammars = Grammars::load();
    let mut room = LINES_LIMIT;
    let mut files = Vec::new();
    for (at, diff) in diffs.iter().enumerate() {
        let change = &diff.change;
        let is_here = |note: &mut &Note| {
            note.spot
                .as_ref()
                .is_some_and(|spot| spot.file == change.path)
        };
        let mut notes: Vec<&Note> = unplaced.extract_if(.., is_here).collect();
        let count = notes.len();
        let is_folded = diff.is_generated && count == 0;
        let mut remarks = diff.remarks();
        remarks.extend(proof.legend(&change.path));
        let mut shown = Vec::new();
        if let DiffBody::Text(text) = &diff.body {
            if is_folded {
                remarks.push(t!("review.out_generated"));
            } else if room == 0 && count == 0 {
                remarks.push(t!("report.too_long"));
            } else {
                shown = rows(text, change, &mut notes, proof, &grammars);
            }
        }
        room = room.saturating_sub(shown.len());
        let (added, removed) = change.counts();
        let file = json!({ "kind": change.kind.letter(),
            "name": change.label(),
            "added": added,
            "removed": removed,
            "count": count,
            "open": count > 0 || (at < 10 && !is_folded),
            "remarks": remarks,
            "notes": notes.into_iter().map(note).collect::<Value>(),
        });
        files.push(context! { rows => shown, ..Serde(file) });
    }
    files
}

/// One for each kind of note that there is, the worst first and comments last.
fn filters(notes: &[Note]) -> Vec<Value> {
    let mut filters = Vec::new();
    for severity in Severity::WORST_FIRST.map(Some).into_iter().chain([None]) {
        let of_kind: Vec<&Note> = notes
            .iter()
            .filter(|note| note.severity == severity)
            .collect();
        if let Some(first) = of_kind.first() {
            let count = of_kind.len();
            filters.push(json!({"class": class(severity), "label": first.kind(), "count": count}));
        }
    }
    filters
}

fn outcome(judged: &Judged) -> Value {
    let line = |line: &Line| {
        let class = if line.has_passed { "plus" } else { "minus" };
        json!({"class": class, "glyph": line.glyph, "text": line.text})
    };
    json!({
        "headline": line(&judged.headline),
        "reasons": judged.reasons.iter().map(|reason| text::reveal(reason)).collect::<Value>(),
        "checks": judged.checks.iter().map(line).collect::<Value>(),
    })
}

/// `left_out` has a line for each thing that the reviewer did not read.
pub fn html(
    sheet: &Sheet,
    judged: Option<&Judged>,
    diffs: &[FileDiff],
    left_out: &[String],
) -> Result<String> {
    let mut others: Vec<&Note> = sheet.notes.iter().collect();
    let files = files(diffs, &mut others, &sheet.proof);
    let mut worst_first: Vec<&Note> = sheet.notes.iter().collect();
    worst_first.sort_by_key(|note| (note.state, Reverse(note.severity)));
    let values = json!({
    "title": text::one_line(&sheet.title),
    "language": t!("report.language"),
    "heading": t!("report.heading"),
    "file_count": t!("review.files", count = diffs.len()),
    "outcome": judged.map(outcome),
    "summary": text::reveal(&sheet.summary),
    "none": sheet.notes.is_empty().then(|| t!("review.no_findings")),
    "filters": filters(&sheet.notes),
    "index": worst_first.into_iter().map(note).collect::<Value>(),
    "others": others.into_iter().map(note).collect::<Value>(),
    "left_out_title": t!("review.left_out"),
    "left_out": left_out,
    });

    let page = minijinja::Environment::new().render_named_str(
        "report.html",
        include_str!("../../assets/report.html"),
        context! { files, ..Serde(values) },
    );
    page.map_err(|error| Problem::new(msg!("error.template_failed", error = error)))
}

/// Whether `page` is an earlier report.
pub fn is_report(page: &str) -> bool {
    text::head(page, 500).contains(r#"<meta name="generator" content="devdeck">"#)
}

/// As the page has it.
pub fn escaped(text: &str) -> String {
    minijinja::HtmlEscape(text).to_string()
}
