//! The measures that keep the screens alike.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

/// Long lines are hard to read.
pub const TEXT_WIDTH: u16 = 116;
/// Below this width, panes stack.
const SIDE_BY_SIDE: u16 = 100;

pub fn is_wide(area: Rect) -> bool {
    area.width >= SIDE_BY_SIDE
}

pub fn list_width(area: Rect) -> u16 {
    if is_wide(area) {
        (area.width * 3 / 10).clamp(42, 56)
    } else {
        area.width
    }
}

/// A list beside its detail, or on a narrow terminal `stacked_rows` of it above.
pub fn list_and_detail(area: Rect, stacked_rows: u16) -> [Rect; 2] {
    if is_wide(area) {
        Layout::horizontal([Length(list_width(area)), Fill(1)]).areas(area)
    } else {
        Layout::vertical([Length(stacked_rows), Fill(1)]).areas(area)
    }
}

/// The first of `count` rows to show, so that `selected` is near the middle of `height`.
pub fn first_row_around(selected: usize, count: usize, height: usize) -> usize {
    selected
        .saturating_sub(height / 2)
        .min(count.saturating_sub(height))
}
