//! A short list above a text field, narrowed by fuzzy matching.

use super::look::Look;
use super::wrap;
use crate::text;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::text::{Line, Span};

const ROWS_LIMIT: usize = 100;

pub struct Row<T> {
    pub name: String,
    pub note: String,
    pub value: T,
}

pub struct Menu<T> {
    rows: Vec<Row<T>>,
    selected: usize,
    /// The user has moved the selection.
    pub touched: bool,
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
    text: impl Fn(&T) -> std::borrow::Cow<'_, str>,
) -> Vec<T> {
    let pattern = Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
    let mut score = |item: &T| pattern.score(Utf32Str::new(&text(item), &mut buffer), &mut matcher);
    let mut found: Vec<(u32, T)> = items
        .into_iter()
        .filter_map(|item| Some((score(&item)?, item)))
        .collect();
    found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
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
            touched: false,
        }
    }

    pub fn selected(&self) -> Option<&T> {
        self.rows.get(self.selected).map(|row| &row.value)
    }

    pub fn select(&mut self, step: isize) {
        self.selected =
            (self.selected + self.rows.len()).saturating_add_signed(step) % self.rows.len().max(1);
        self.touched = true;
    }

    pub fn lines(&self, columns: usize, limit: usize, look: &Look) -> Vec<Line<'static>> {
        let name_width = self
            .rows
            .iter()
            .map(|row| Span::raw(&row.name).width())
            .max()
            .unwrap_or(0);
        let line = |(at, row): (usize, &Row<T>)| {
            let chosen = at == self.selected;
            let name = look.span(
                if chosen { "accent" } else { "text" },
                text::one_line(&row.name),
            );
            let gap = Span::raw(" ".repeat(name_width.min(24).saturating_sub(name.width()) + 2));
            let spans = vec![
                Span::raw(if chosen { " › " } else { "   " }),
                name,
                gap,
                look.span("muted", text::one_line(&row.note)),
            ];
            let line = wrap::spread(spans, Vec::new(), columns);
            if chosen {
                line.style(look.bg("selectedBg"))
            } else {
                line
            }
        };
        self.rows
            .iter()
            .enumerate()
            .skip((self.selected + 1).saturating_sub(limit))
            .take(limit)
            .map(line)
            .collect()
    }
}
