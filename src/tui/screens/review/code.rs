//! A file's diff: which of its lines are shown, and each as rows on the screen.

use super::item::{DiffLayout, Item};
use crate::base::{syntax, text};
use crate::review::proof::{Mark, Proof};
use crate::review::{Sheet, Side, TextDiff};
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Look, Source};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use std::collections::BTreeMap;
use std::ops::Range;

/// Minified code is cut to this, so that one line cannot fill the screen.
const LINE_LIMIT: usize = 1000;
/// Of a line that is cut, what is kept before the first difference.
const LEAD: usize = 80;

pub struct Code {
    pub diff: TextDiff,
    old: Source,
    new: Source,
    /// Of the highest line number.
    pub digits: usize,
    /// For each line of the diff.
    pub shown: Vec<bool>,
    /// The glyph of each new line that the checks have marked.
    glyphs: BTreeMap<usize, &'static str>,
}

/// The theme's keys for the sign and the background of a changed line.
fn change_colours(side: Side) -> Option<(&'static str, &'static str)> {
    match side {
        Side::Old => Some(("toolDiffRemoved", "toolErrorBg")),
        Side::New => Some(("toolDiffAdded", "toolSuccessBg")),
        Side::Both => None,
    }
}

impl Code {
    pub fn new(file_name: &str, diff: TextDiff) -> Self {
        let highest = diff
            .lines
            .iter()
            .filter_map(|line| line.old.max(line.new))
            .max();
        Self {
            old: Source::new(file_name, diff.old.clone()),
            new: Source::new(file_name, diff.new.clone()),
            digits: highest.unwrap_or(1).to_string().len(),
            shown: diff.near_changes(),
            glyphs: BTreeMap::new(),
            diff,
        }
    }

    /// A file that was added or deleted has only one side.
    pub fn is_split(&self, layout: DiffLayout) -> bool {
        layout == DiffLayout::SideBySide && !self.diff.old.is_empty() && !self.diff.new.is_empty()
    }

    /// The range may reach past the last line.
    pub fn reveal(&mut self, lines: Range<usize>) {
        for shown in self.shown.iter_mut().take(lines.end).skip(lines.start) {
            *shown = true;
        }
    }

    /// Gives what is to be said under the marked lines.
    fn mark(&mut self, proof: &Proof, file: &str) -> BTreeMap<usize, Vec<Item>> {
        let marked: BTreeMap<usize, &[Mark]> = proof.in_file(file).collect();
        self.glyphs.clear();
        let mut under = BTreeMap::new();
        for (at, line) in self.diff.lines.iter().enumerate() {
            if let Some((number, marks @ [gravest, ..])) =
                line.new.and_then(|new| marked.get_key_value(&new))
            {
                self.shown[at] = true;
                self.glyphs.insert(*number, gravest.glyph());
                under.insert(
                    at,
                    marks
                        .iter()
                        .filter_map(Mark::remark)
                        .map(Item::Doubt)
                        .collect(),
                );
            }
        }
        under
    }

    /// Each of `notes` that is at a line is taken out and put under it, even where nothing has
    /// changed.
    pub fn items(
        &mut self,
        sheet: &Sheet,
        file: &str,
        notes: &mut Vec<usize>,
        layout: DiffLayout,
    ) -> Vec<Item> {
        let mut under = self.mark(&sheet.proof, file);
        for at in std::mem::take(notes) {
            let note = &sheet.notes[at];
            let Some(end) = self.diff.lines.iter().position(|line| note.ends_at(line)) else {
                notes.push(at);
                continue;
            };
            let length = note.lines().map_or(0, |(first, last)| last - first);
            self.reveal(end.saturating_sub(length + 1)..end + 2);
            under.entry(end).or_default().push(Item::Note(at));
        }
        let is_split = self.is_split(layout);
        let mut items = Vec::new();
        for (at, line) in self.diff.lines.iter().enumerate() {
            if !self.shown[at] {
                match items.last_mut() {
                    Some(Item::Gap(gap)) => gap.end = at + 1,
                    _ => items.push(Item::Gap(at..at + 1)),
                }
                continue;
            }
            let (left, right) = match line.side {
                Side::Old if is_split => (Some(at), line.partner),
                Side::New if is_split && line.partner.is_some() => continue,
                Side::New if is_split => (None, Some(at)),
                _ => (Some(at), Some(at)),
            };
            items.push(Item::Row(left, right));
            for line in [left, right].into_iter().flatten() {
                items.extend(under.remove(&line).unwrap_or_default());
            }
        }
        items
    }

    /// With the line numbers of `numbered`, which may be both sides.
    pub fn rows(
        &self,
        at: usize,
        numbered: Side,
        columns: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let gutter = self.gutter(at, numbered, look);
        let margin = wrap::width(&gutter);
        let shade = match change_colours(self.diff.lines[at].side) {
            Some((_, background)) => look.bg(background),
            None => Style::new(),
        };
        let mut rows = Vec::new();
        for part in wrap::fold(self.spans(at, look), columns.saturating_sub(margin)) {
            let mut spans = if rows.is_empty() {
                gutter.clone()
            } else {
                vec![look.span("dim", format!("{:>margin$}", "↪ "))]
            };
            spans.extend(part);
            spans.push(Span::raw(
                " ".repeat(columns.saturating_sub(wrap::width(&spans))),
            ));
            for span in &mut spans {
                span.style = shade.patch(span.style);
            }
            rows.push(Line::from(spans));
        }
        rows
    }

    fn gutter(&self, at: usize, numbered: Side, look: &Look) -> Spans {
        let line = &self.diff.lines[at];
        let cell = |number: Option<usize>| match number {
            Some(number) => format!("{number:>0$} ", self.digits),
            None => " ".repeat(self.digits + 1),
        };
        let numbers = match numbered {
            Side::Old => cell(line.old),
            Side::New => cell(line.new),
            Side::Both => cell(line.old) + &cell(line.new),
        };
        let colour = change_colours(line.side).map_or("dim", |(sign, _)| sign);
        let (_, sign) = line.side.class_and_sign();
        let glyph = line
            .new
            .and_then(|new| self.glyphs.get(&new))
            .filter(|_| numbered != Side::Old);
        vec![
            look.span("dim", numbers),
            look.span(colour, sign.to_string()),
            look.span("warning", *glyph.unwrap_or(&" ")).bold(),
        ]
    }

    /// The byte from which a line is shown: a long one begins near its first difference.
    fn start_of(&self, at: usize) -> usize {
        let whole = self.diff.text(at);
        match self.diff.lines[at].partner {
            Some(partner) if whole.len() > LINE_LIMIT => {
                let pairs = whole.bytes().zip(self.diff.text(partner).bytes());
                let alike = pairs.take_while(|(a, b)| a == b).count();
                whole.floor_char_boundary(alike.saturating_sub(LEAD))
            }
            _ => 0,
        }
    }

    /// A line's text in its syntax colours, with the changed words marked.
    fn spans(&self, at: usize, look: &Look) -> Spans {
        let line = &self.diff.lines[at];
        let whole = self.diff.text(at);
        let start = self.start_of(at);
        let shown = text::head(&whole[start..], LINE_LIMIT);
        let (source, number) = match line.new {
            Some(number) => (&self.new, number),
            None => (&self.old, line.old.unwrap_or(1)),
        };
        let colours = look.highlighter.colours(source);
        let line_colours = match &colours {
            Some(colours) if start == 0 => colours.get(number - 1),
            _ => None,
        };
        let strong = match change_colours(line.side) {
            Some((sign, background)) => look.strong(background, sign),
            None => Style::new(),
        };
        let mut spans = Vec::new();
        if start > 0 {
            spans.push(look.span("warning", "…"));
        }
        let parts = syntax::paint(shown, line_colours);
        for (class, part, is_changed) in syntax::emphasise(parts, &self.diff.changed_words(at)) {
            let span = look.span(class, text::reveal(part));
            spans.push(if is_changed {
                span.patch_style(strong)
            } else {
                span
            });
        }
        if start + shown.len() < whole.len() {
            spans.push(look.span("warning", "…"));
        }
        if let Some(ending) = self.diff.ending(at) {
            spans.push(look.span("dim", ending));
        }
        spans
    }

    pub fn side_by_side(
        &self,
        left: Option<usize>,
        right: Option<usize>,
        columns: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let half = columns.saturating_sub(1) / 2;
        let rows_of = |line: Option<usize>, side| {
            line.map_or_else(Vec::new, |at| self.rows(at, side, half, look))
        };
        let left = rows_of(left, Side::Old);
        let right = rows_of(right, Side::New);
        let part = |rows: &[Line<'static>], at: usize| match rows.get(at) {
            Some(row) => row.spans.clone(),
            None => vec![Span::raw(" ".repeat(half))],
        };
        let row = |at| {
            [
                part(&left, at),
                vec![look.span("borderMuted", "│")],
                part(&right, at),
            ]
            .concat()
            .into()
        };
        (0..left.len().max(right.len())).map(row).collect()
    }
}
