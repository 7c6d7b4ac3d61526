//! The diff of one edit in a transcript, in the Review screen's colours.

use crate::agent::ToolCall;
use crate::base::{syntax, t, text};
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Look, Source};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// Minified code is cut to this.
const LINE_LIMIT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Added,
    Removed,
    Kept,
    /// Between two hunks.
    Gap,
}

#[derive(Clone, Copy)]
struct DiffLine<'a> {
    sign: Sign,
    number: Option<usize>,
    text: &'a str,
}

impl DiffLine<'_> {
    fn is_change(&self) -> bool {
        matches!(self.sign, Sign::Added | Sign::Removed)
    }
}

fn parse(call: &ToolCall) -> Vec<DiffLine<'_>> {
    let mut starts = call.hunk_lines.iter().copied();
    let mut lines = Vec::new();
    let mut old = None;
    let mut new = None;
    let advance = |number: &mut Option<usize>| {
        std::mem::replace(number, number.map(|number| number.saturating_add(1)))
    };
    for line in call.diff.as_deref().unwrap_or_default().lines() {
        let (sign, number, text) = if line.starts_with("@@") {
            new = starts.next().flatten();
            old = new;
            if lines.is_empty() {
                continue;
            }
            (Sign::Gap, None, "")
        } else if let Some(text) = line.strip_prefix('+') {
            (Sign::Added, advance(&mut new), text)
        } else if let Some(text) = line.strip_prefix('-') {
            (Sign::Removed, advance(&mut old), text)
        } else {
            advance(&mut old);
            (
                Sign::Kept,
                advance(&mut new),
                line.strip_prefix(' ').unwrap_or(line),
            )
        };
        let text = text::head(text, LINE_LIMIT);
        lines.push(DiffLine { sign, number, text });
    }
    lines
}

/// The lines that it adds, and those that it removes.
pub fn counts(call: &ToolCall) -> (u64, u64) {
    let diff = call.diff.as_deref().unwrap_or_default();
    let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count() as u64;
    (count('+'), count('-'))
}

pub fn whole(call: &ToolCall, columns: usize, look: &Look) -> Vec<Line<'static>> {
    draw(call, &parse(call), columns, look, wrap::fold)
}

/// About `height` rows. The lines around the changes give way first, and then removed lines, so
/// that a rewrite shows some of what is new.
pub fn glimpse(call: &ToolCall, height: usize, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let all = parse(call);
    let changes = |lines: &[DiffLine]| lines.iter().filter(|line| line.is_change()).count();
    let mut shown = near_changes(&all, 1);
    if shown.len() > height {
        shown = near_changes(&all, 0);
    }
    // The row that says how many are left out could as well show the last.
    if shown.len() > height + 1 {
        let added = shown.iter().filter(|line| line.sign == Sign::Added).count();
        let mut room = (height / 3).max(height.saturating_sub(added));
        shown.retain(|line| {
            let is_kept = line.sign != Sign::Removed || room > 0;
            room = room.saturating_sub(usize::from(line.sign == Sign::Removed));
            is_kept
        });
        shown.dedup_by(|a, b| a.sign == Sign::Gap && b.sign == Sign::Gap);
        shown.truncate(height);
        shown.pop_if(|line| line.sign == Sign::Gap);
    }
    let mut rows = draw(call, &shown, columns, look, |spans, room| {
        vec![wrap::cut(spans, room)]
    });
    let hidden = changes(&all) - changes(&shown);
    if hidden > 0 {
        let more = format!("  … {}", t!("call.more_lines", count = hidden));
        rows.push(look.span("dim", more).into());
    }
    rows
}

/// The changes with `context` lines on each side, and one gap wherever more is left out.
fn near_changes<'a>(all: &[DiffLine<'a>], context: usize) -> Vec<DiffLine<'a>> {
    let gap = DiffLine {
        sign: Sign::Gap,
        number: None,
        text: "",
    };
    let mut shown: Vec<DiffLine> = Vec::new();
    for (at, line) in all.iter().enumerate() {
        let around = &all[at.saturating_sub(context)..(at + context + 1).min(all.len())];
        if line.sign != Sign::Gap && around.iter().any(DiffLine::is_change) {
            shown.push(*line);
        } else if shown.last().is_some_and(|last| last.sign != Sign::Gap) {
            shown.push(gap);
        }
    }
    shown.pop_if(|line| line.sign == Sign::Gap);
    shown
}

/// `fit` makes one or more rows of a line's code.
fn draw(
    call: &ToolCall,
    lines: &[DiffLine],
    columns: usize,
    look: &Look,
    fit: fn(Spans, usize) -> Vec<Spans>,
) -> Vec<Line<'static>> {
    if lines.is_empty() {
        return Vec::new();
    }
    let path = call.paths.first().map_or("", String::as_str);
    let name = path.rsplit('/').next().unwrap_or_default();
    let code: String = lines.iter().flat_map(|line| [line.text, "\n"]).collect();
    let colours = look.highlighter.colours(&Source::new(name, code.into()));
    let highest = lines.iter().filter_map(|line| line.number).max();
    let digits = highest.map_or(0, |number| number.to_string().len() + 1);
    let room = columns.saturating_sub(digits + 4);
    let mut rows = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let (mark, colour, shade) = match line.sign {
            Sign::Added => ("+ ", "toolDiffAdded", look.bg("toolSuccessBg")),
            Sign::Removed => ("- ", "toolDiffRemoved", look.bg("toolErrorBg")),
            Sign::Kept => ("  ", "dim", Style::new()),
            Sign::Gap => ("⋮ ", "dim", Style::new()),
        };
        let number = line
            .number
            .map_or_else(String::new, |number| format!("{number} "));
        let mut gutter = vec![
            look.span("dim", format!("{number:>digits$}")),
            look.span(colour, mark),
        ];
        let runs = colours.as_ref().and_then(|colours| colours.get(at));
        let parts = syntax::paint(line.text, runs).into_iter();
        let spans =
            parts.map(|(class, part)| look.span(class, text::reveal(part).replace('\t', "    ")));
        for part in fit(spans.collect(), room) {
            let fill = Span::raw(" ".repeat(room.saturating_sub(wrap::width(&part))));
            let blank = vec![Span::raw(" ".repeat(digits + 2))];
            let mut row = [std::mem::replace(&mut gutter, blank), part, vec![fill]].concat();
            for span in &mut row {
                span.style = shade.patch(span.style);
            }
            row.insert(0, Span::raw("  "));
            rows.push(Line::from(row));
        }
    }
    rows
}
