//! Finding text in a transcript, from its end backwards, in any letter case.

use super::cell::{Cell, Kind};
use super::look::Look;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::collections::VecDeque;
use unicode_width::UnicodeWidthStr;

pub struct Search {
    query: String,
    /// A cell, counting dropped ones, and a row of it.
    found: Option<(usize, usize)>,
    /// Movement waits for the next frame, which knows the rows.
    pending: isize,
    missed: bool,
    /// The match shows only while its cell is unfolded.
    pub in_fold: bool,
}

impl Search {
    pub fn new(query: &str) -> Self {
        Self {
            query: query.to_lowercase(),
            found: None,
            pending: -1,
            missed: false,
            in_fold: false,
        }
    }

    pub fn step(&mut self, step: isize) {
        self.pending += step;
    }

    pub fn miss(&self) -> Option<String> {
        self.missed.then(|| {
            crate::t!(if self.found.is_some() {
                "search.last"
            } else {
                "search.none"
            })
        })
    }

    /// The cell and row to show, if the search has moved.
    pub fn advance(
        &mut self,
        cells: &mut VecDeque<Cell>,
        dropped: usize,
        columns: usize,
        look: &Look,
    ) -> Option<(usize, usize)> {
        let steps = std::mem::take(&mut self.pending);
        for _ in 0..steps.abs() {
            let from = self.found.unwrap_or((dropped + cells.len(), 0));
            let spots = |(at, cell): (usize, &mut Cell)| {
                self.rows(cell, columns, look)
                    .into_iter()
                    .map(move |row| (dropped + at, row))
            };
            let (here, numbered) = (from.0.saturating_sub(dropped), cells.iter_mut().enumerate());
            let next = match steps < 0 {
                true => numbered
                    .take(here + 1)
                    .flat_map(spots)
                    .rfind(|spot| *spot < from),
                false => numbered
                    .skip(here)
                    .flat_map(spots)
                    .find(|spot| *spot > from),
            };
            (self.missed, self.found) = (next.is_none(), next.or(self.found));
        }
        let (at, row) = self.found.filter(|_| steps != 0)?;
        let at = at.checked_sub(dropped)?;
        self.in_fold = matches!(
            cells.get(at)?.kind,
            Kind::Prompt | Kind::Thinking | Kind::Tool(_)
        );
        Some((at, row))
    }

    fn rows(&self, cell: &mut Cell, columns: usize, look: &Look) -> Vec<usize> {
        if !cell.holds(&self.query) {
            return Vec::new();
        }
        let lines = cell.lines(columns, true, look);
        cell.forget_layout();
        let rows: Vec<usize> = (0..lines.len())
            .filter(|row| lines[*row].to_string().to_lowercase().contains(&self.query))
            .collect();
        // The match is wrapped over two rows.
        if rows.is_empty() { vec![0] } else { rows }
    }

    pub fn mark(&self, screen: &mut Buffer, area: Rect) {
        mark(&self.query, screen, area);
    }
}

/// `query` is in lower case.
pub fn mark(query: &str, screen: &mut Buffer, area: Rect) {
    for row in area.rows() {
        let (mut text, mut columns, mut x) = (String::new(), Vec::new(), row.x);
        while let Some(cell) = screen.cell((x, row.y)).filter(|_| x < row.right()) {
            text += &cell.symbol().to_lowercase();
            columns.resize(text.len(), x);
            x += cell.symbol().width().max(1) as u16;
        }
        for (start, found) in text.match_indices(query) {
            let (first, last) = (columns[start], columns[start + found.len() - 1]);
            screen.set_style(
                Rect {
                    x: first,
                    width: last + 1 - first,
                    ..row
                },
                Style::new().reversed(),
            );
        }
    }
}
