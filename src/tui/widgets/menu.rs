//! A short list above a text field, narrowed by fuzzy matching.

use crate::base::text;
use crate::tui::render::{Look, wrap};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::text::{Line, Span};
use std::borrow::Cow;
use std::cmp::Reverse;

const ROWS_LIMIT: usize = 100;

#[derive(Clone)]
pub struct Row<T> {
    pub name: String,
    pub note: String,
    pub value: T,
}

pub struct Menu<T> {
    rows: Vec<Row<T>>,
    selected: usize,
    /// The user has moved the selection.
    pub was_moved: bool,
}

impl<T> Default for Menu<T> {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

/// The best matches first. Equal ones keep their order.
pub fn matching<T>(
    query: &str,
    items: impl IntoIterator<Item = T>,
    text: impl Fn(&T) -> Cow<'_, str>,
) -> Vec<T> {
    let pattern = Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let mut matcher = Matcher::new(Config::DEFAULT);
    let mut buffer = Vec::new();
    let mut score = |item: &T| pattern.score(Utf32Str::new(&text(item), &mut buffer), &mut matcher);
    let mut found: Vec<(u32, T)> = items
        .into_iter()
        .filter_map(|item| Some((score(&item)?, item)))
        .collect();
    found.sort_by_key(|(score, _)| Reverse(*score));
    found
        .into_iter()
        .take(ROWS_LIMIT)
        .map(|(_, item)| item)
        .collect()
}

impl<T> Menu<T> {
    pub fn new(rows: Vec<Row<T>>) -> Self {
        Self {
            rows,
            selected: 0,
            was_moved: false,
        }
    }

    pub fn selected(&self) -> Option<&T> {
        self.rows.get(self.selected).map(|row| &row.value)
    }

    pub fn select(&mut self, step: isize) {
        self.selected =
            (self.selected + self.rows.len()).saturating_add_signed(step) % self.rows.len().max(1);
        self.was_moved = true;
    }

    pub fn lines(&self, columns: usize, limit: usize, look: &Look) -> Vec<Line<'static>> {
        let widest = self
            .rows
            .iter()
            .map(|row| Span::raw(&row.name).width())
            .max();
        let name_width = widest.unwrap_or(0).min(24);
        let first = (self.selected + 1).saturating_sub(limit);
        let mut lines = Vec::new();
        for (at, row) in self.rows.iter().enumerate().skip(first).take(limit) {
            let is_selected = at == self.selected;
            let (marker, colour) = if is_selected {
                (" › ", "accent")
            } else {
                ("   ", "text")
            };
            let name = look.span(colour, text::one_line(&row.name));
            let gap = " ".repeat(name_width.saturating_sub(name.width()) + 2);
            let note = look.span("muted", text::one_line(&row.note));
            let line = wrap::spread(
                vec![marker.into(), name, gap.into(), note],
                Vec::new(),
                columns,
            );
            lines.push(if is_selected {
                look.selected(line)
            } else {
                line
            });
        }
        lines
    }
}
