//! Two entrants' diffs side by side, with each file on the same row in both.

use crate::base::{t, text};
use crate::tui::render::Look;
use crate::tui::render::wrap::{self, Spans};
use ratatui::text::{Line, Span};
use std::collections::{BTreeMap, BTreeSet};

/// Of each side. Review shows all of one.
const LINES_SHOWN: usize = 3000;
const LINE_BYTES: usize = 400;

/// The lines of each file's hunks, by the file's name.
fn by_file(patch: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut files: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in patch.lines().take(LINES_SHOWN) {
        if let Some(names) = line.strip_prefix("diff --git ") {
            files.push((names.rsplit(" b/").next().unwrap_or(names), Vec::new()));
        } else if let Some((_, lines)) = files.last_mut()
            && (!lines.is_empty() || line.starts_with("@@") || line.starts_with("Binary"))
        {
            lines.push(line);
        }
    }
    files.into_iter().collect()
}

fn rows(lines: Option<&Vec<&str>>, columns: usize, look: &Look) -> Vec<Spans> {
    let Some(lines) = lines else {
        return vec![vec![look.span("dim", t!("race.unchanged"))]];
    };
    let mut rows = Vec::new();
    for line in lines {
        let colour = match line.chars().next() {
            Some('+') => "toolDiffAdded",
            Some('-') => "toolDiffRemoved",
            Some(' ') => "muted",
            _ => "dim",
        };
        rows.extend(wrap::fold(
            vec![look.span(colour, text::reveal(text::head(line, LINE_BYTES)))],
            columns,
        ));
    }
    rows
}

pub fn lines(sides: &[(String, String); 2], columns: usize, look: &Look) -> Vec<Line<'static>> {
    let half = columns.saturating_sub(3) / 2;
    let beside = |left: Spans, right: Spans| {
        let left = wrap::cut(left, half);
        let gap = Span::raw(" ".repeat(half.saturating_sub(wrap::width(&left))));
        Line::from(
            [
                left,
                vec![gap, look.span("borderMuted", " │ ")],
                wrap::cut(right, half),
            ]
            .concat(),
        )
    };
    let [left_name, right_name] = sides
        .each_ref()
        .map(|(name, _)| vec![Span::styled(text::one_line(name), look.fg("accent").bold())]);
    let mut lines = vec![beside(left_name, right_name)];
    let files = sides.each_ref().map(|(_, patch)| by_file(patch));
    for name in files
        .iter()
        .flat_map(BTreeMap::keys)
        .collect::<BTreeSet<_>>()
    {
        lines.push(Line::default());
        lines.push(Line::styled(
            text::one_line(name),
            look.fg("mdHeading").bold(),
        ));
        let [left, right] = files
            .each_ref()
            .map(|files| rows(files.get(name), half, look));
        for at in 0..left.len().max(right.len()) {
            lines.push(beside(
                left.get(at).cloned().unwrap_or_default(),
                right.get(at).cloned().unwrap_or_default(),
            ));
        }
    }
    if sides
        .iter()
        .any(|(_, patch)| patch.lines().nth(LINES_SHOWN).is_some())
    {
        lines.push(look.span("warning", t!("race.diff_cut")).into());
    }
    lines
}
