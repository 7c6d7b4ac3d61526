//! A review as one HTML file that loads nothing and runs no script.

use super::{DiffBody, FileDiff, Note, Severity, Sheet, TextDiff};
use crate::problem::{Problem, Result};
use crate::syntax::{self, Grammars};
use crate::{t, text};
use serde_json::{Value, json};

/// Of all files together. Those past it are listed only.
const LINES_LIMIT: usize = 30_000;
const LINE_LIMIT: usize = 2000;

fn note(note: &Note) -> Value {
    json!({
        "id": note.id,
        "class": note.severity.map_or(json!("comment"), |severity| json!(severity)),
        "kind": note.kind(),
        "state": (note.state != super::State::Open).then(|| note.state.label()),
        "place": note.spot.as_ref().map(|spot| text::one_line(&spot.label())),
        "title": text::clean(&note.title),
        "detail": text::clean(&note.detail),
    })
}

/// The rows, with each of `notes` that is at a line taken out and put under it.
fn rows(diff: &TextDiff, name: &str, notes: &mut Vec<&Note>, grammars: &Grammars) -> Vec<Value> {
    let colours = [&diff.old, &diff.new].map(|code| grammars.highlight(name, code));
    let (near, mut rows, mut is_gap) = (diff.near_changes(), Vec::new(), false);
    for (at, line) in diff.lines.iter().enumerate() {
        let here: Vec<Value> = notes
            .extract_if(.., |found| found.ends_at(line))
            .map(note)
            .collect();
        if !near[at] && here.is_empty() {
            rows.extend(
                (!std::mem::replace(&mut is_gap, true))
                    .then(|| json!({"class": "gap", "old": "", "new": "⋮", "sign": "", "spans": [], "notes": []})),
            );
            continue;
        }
        is_gap = false;
        let runs = line.new.map_or_else(
            || colours[0].get(line.old? - 1),
            |number| colours[1].get(number - 1),
        );
        let (shown, (class, sign)) = (
            text::head(diff.text(at), LINE_LIMIT),
            line.side.class_and_sign(),
        );
        let spans =
            syntax::emphasise(syntax::paint(shown, runs), &diff.changed_words(at)).into_iter();
        let spans =
            spans.map(|(class, part, is_changed)| json!([class, text::reveal(part), is_changed]));
        let rest = (shown.len() < diff.text(at).len())
            .then(|| "…".to_owned())
            .or(diff.ending(at));
        let spans: Vec<Value> = spans
            .chain(rest.map(|rest| json!(["syntaxComment", rest, false])))
            .collect();
        let [old, new] = [line.old, line.new]
            .map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        rows.push(json!({"class": class, "old": old, "new": new, "sign": sign, "spans": spans, "notes": here}));
    }
    rows
}

/// `left_out` has a line for each thing that the reviewer did not read.
pub fn html(sheet: &Sheet, diffs: &[FileDiff], left_out: &[String]) -> Result<String> {
    let (grammars, mut room) = (Grammars::load(), LINES_LIMIT);
    let mut others: Vec<&Note> = sheet.notes.iter().collect();
    let mut file = |(at, diff): (usize, &FileDiff)| {
        let path = &diff.change.path;
        let mut notes: Vec<&Note> = others
            .extract_if(.., |note| {
                note.spot.as_ref().is_some_and(|spot| spot.file == *path)
            })
            .collect();
        let (count, mut remarks) = (notes.len(), diff.remarks());
        let is_folded = diff.is_generated && count == 0;
        let rows = match &diff.body {
            DiffBody::Text(text) if !is_folded && (room > 0 || count > 0) => rows(
                text,
                path.rsplit('/').next().unwrap_or(path),
                &mut notes,
                &grammars,
            ),
            DiffBody::Text(_) => {
                remarks.push(t!(if is_folded {
                    "review.out_generated"
                } else {
                    "report.too_long"
                }));
                Vec::new()
            }
            _ => Vec::new(),
        };
        room = room.saturating_sub(rows.len());
        let (added, removed) = diff.change.counts();
        json!({
            "kind": diff.change.kind.letter(), "name": diff.change.label(), "added": added, "removed": removed, "count": count,
            "open": count > 0 || (at < 10 && !is_folded), "remarks": remarks, "rows": rows, "notes": notes.into_iter().map(note).collect::<Value>(),
        })
    };
    let files: Vec<Value> = diffs.iter().enumerate().map(&mut file).collect();
    let filter = |severity: Option<Severity>| {
        let sample = Note {
            severity,
            ..Note::default()
        };
        let count = sheet
            .notes
            .iter()
            .filter(|note| note.severity == severity)
            .count();
        (count > 0).then(
            || json!({"class": note(&sample)["class"], "label": sample.kind(), "count": count}),
        )
    };
    let mut worst_first: Vec<&Note> = sheet.notes.iter().collect();
    worst_first.sort_by_key(|note| (note.state, std::cmp::Reverse(note.severity)));
    let values = json!({
        "title": text::one_line(&sheet.title),
        "language": t!("report.language"),
        "heading": t!("report.heading"),
        "file_count": t!("review.files", count = diffs.len()),
        "summary": text::reveal(&sheet.summary),
        "none": sheet.notes.is_empty().then(|| t!("review.no_findings")),
        "filters": Severity::WORST_FIRST.map(Some).into_iter().chain([None]).filter_map(filter).collect::<Value>(),
        "index": worst_first.into_iter().map(note).collect::<Value>(),
        "others": others.into_iter().map(note).collect::<Value>(),
        "left_out_title": t!("review.left_out"),
        "left_out": left_out,
        "files": files,
    });
    let page = minijinja::Environment::new().render_named_str(
        "report.html",
        include_str!("../../assets/report.html"),
        minijinja::value::Serde(values),
    );
    page.map_err(|error| Problem::new(format!("a prompt template failed: {error}")))
}
