//! Unfolding one item of a transcript at a time.

use super::{Pointer, Transcript};
use crate::tui::keys::Move;
use crate::tui::widgets::cell::Cell;
use crate::tui::widgets::search::Search;

/// Rows that stay in view above the item that is pointed at.
const CONTEXT_ROWS: isize = 2;

impl Transcript {
    pub fn is_pointed_at(&self) -> bool {
        self.pointer.is_some()
    }

    /// Unfolds the last item in view, or else the nearest. False if nothing folds.
    pub fn point(&mut self) -> bool {
        self.stop_pointing();
        let was_following = self.scroll.is_following();
        let end = match self.scroll.shown.last() {
            Some(last) if !was_following => self.dropped + last + 1,
            _ => usize::MAX,
        };
        let Some(at) = self.item_before(end).or_else(|| self.item_from(end)) else {
            return false;
        };
        self.point_at(at, was_following);
        true
    }

    /// Folds the item again, and unfolds the one before or after it.
    pub fn move_pointer(&mut self, step: isize) {
        let Some(pointer) = self.pointer else { return };
        let next = if step < 0 {
            self.item_before(pointer.at)
        } else {
            self.item_from(pointer.at + 1)
        };
        if let Some(next) = next {
            self.set_unfolded(pointer.at, pointer.was_unfolded);
            self.point_at(next, pointer.was_following);
        }
    }

    /// The item stays open and in view. One that was kept open earlier is folded again.
    pub fn keep_pointed(&mut self) {
        if let Some(pointer) = self.pointer.take() {
            self.set_unfolded(pointer.at, !pointer.was_unfolded);
        }
    }

    /// Leaves everything as it was before.
    pub fn stop_pointing(&mut self) {
        let Some(pointer) = self.pointer.take() else {
            return;
        };
        self.set_unfolded(pointer.at, pointer.was_unfolded);
        if pointer.was_following {
            self.scroll.go(Move::End);
        }
    }

    /// For a click on a cell. Its title stays where it is, or comes into view.
    pub fn toggle(&mut self, at: usize) {
        let at = self.start_of_item(at);
        let Some(cell) = self.cell(at).filter(|cell| cell.folds()) else {
            return;
        };
        let is_unfolded = !cell.is_unfolded;
        self.set_unfolded(at, is_unfolded);
        let at = at - self.dropped;
        let row = self.scroll.shown.iter().position(|shown| *shown == at);
        self.scroll.show(at, row.unwrap_or(0).cast_signed());
    }

    /// What was found in a folded item stays in view.
    pub fn end_search(&mut self) {
        if let Some(at) = self.search.take().as_ref().and_then(Search::found_cell) {
            self.set_unfolded(self.start_of_item(at), true);
        }
    }

    fn point_at(&mut self, at: usize, was_following: bool) {
        let was_unfolded = self.cell(at).is_some_and(|cell| cell.is_unfolded);
        self.pointer = Some(Pointer {
            at,
            was_unfolded,
            was_following,
        });
        self.set_unfolded(at, true);
        self.scroll.show(at - self.dropped, CONTEXT_ROWS);
    }

    fn item_before(&self, end: usize) -> Option<usize> {
        let mut before = self.cells.iter().take(end.saturating_sub(self.dropped));
        Some(self.dropped + before.rposition(Cell::folds)?)
    }

    fn item_from(&self, start: usize) -> Option<usize> {
        let mut cells = self
            .cells
            .iter()
            .enumerate()
            .skip(start.saturating_sub(self.dropped));
        cells
            .find(|(_, cell)| cell.folds())
            .map(|(at, _)| self.dropped + at)
    }

    /// Long thinking is several cells.
    fn start_of_item(&self, at: usize) -> usize {
        let cell = at
            .checked_sub(self.dropped)
            .and_then(|at| self.cells.get(at));
        match cell {
            Some(cell) if cell.continues_thinking() => self.item_before(at).unwrap_or(at),
            _ => at,
        }
    }

    fn set_unfolded(&mut self, at: usize, is_unfolded: bool) {
        let Some(first) = at.checked_sub(self.dropped) else {
            return;
        };
        for (far, cell) in self.cells.iter_mut().skip(first).enumerate() {
            if far > 0 && !cell.continues_thinking() {
                break;
            }
            cell.is_unfolded = is_unfolded;
        }
    }
}
