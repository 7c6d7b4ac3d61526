//! Finding text in a transcript, from its end backwards, in any letter case.

use super::cell::Cell;
use super::shape::Shape;
use crate::base::t;
use crate::tui::render::Look;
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
}

impl Search {
    pub fn new(query: &str) -> Self {
        Self {
            query: query.to_lowercase(),
            found: None,
            pending: -1,
            missed: false,
        }
    }

    pub fn step(&mut self, step: isize) {
        self.pending += step;
    }

    /// The cell of the match, counting dropped ones.
    pub fn found_cell(&self) -> Option<usize> {
        self.found.map(|(at, _)| at)
    }

    /// What to say if the last step found nothing.
    pub fn miss(&self) -> Option<String> {
        match self.found {
            _ if !self.missed => None,
            Some(_) => Some(t!("search.last")),
            None => Some(t!("search.none")),
        }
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
        if steps == 0 {
            return None;
        }
        for _ in 0..steps.abs() {
            let from = self.found.unwrap_or((dropped + cells.len(), 0));
            let spots = |(at, cell): (usize, &mut Cell)| {
                self.rows(cell, columns, look)
                    .into_iter()
                    .map(move |row| (dropped + at, row))
            };
            let here = from.0.saturating_sub(dropped);
            let numbered = cells.iter_mut().enumerate();
            let next = if steps < 0 {
                numbered
                    .take(here + 1)
                    .flat_map(spots)
                    .rfind(|spot| *spot < from)
            } else {
                numbered
                    .skip(here)
                    .flat_map(spots)
                    .find(|spot| *spot > from)
            };
            self.missed = next.is_none();
            self.found = next.or(self.found);
        }
        let (at, row) = self.found?;
        Some((at.checked_sub(dropped)?, row))
    }

    fn rows(&self, cell: &mut Cell, columns: usize, look: &Look) -> Vec<usize> {
        if !cell.holds(&self.query) {
            return Vec::new();
        }
        let lines = cell.lines(Shape::unfolded(columns), look);
        cell.forget_layout();
        let rows: Vec<usize> = (0..lines.len())
            .filter(|row| lines[*row].to_string().to_lowercase().contains(&self.query))
            .collect();
        // The match is wrapped over two rows.
        if rows.is_empty() { vec![0] } else { rows }
    }

    pub fn mark(&self, screen: &mut Buffer, area: Rect) {
        mark_matches(&self.query, screen, area);
    }
}

/// `query` is in lower case.
pub fn mark_matches(query: &str, screen: &mut Buffer, area: Rect) {
    for row in area.rows() {
        let mut text = String::new();
        let mut columns = Vec::new();
        let mut x = row.x;
        while x < row.right()
            && let Some(cell) = screen.cell((x, row.y))
        {
            text += &cell.symbol().to_lowercase();
            columns.resize(text.len(), x);
            x += cell.symbol().width().max(1) as u16;
        }
        for (start, found) in text.match_indices(query) {
            let first = columns[start];
            let last = columns[start + found.len() - 1];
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
