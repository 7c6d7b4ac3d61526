//! Scrolling through items of unknown height, laying out only those near the viewport.

use super::cache::Lines;
use crate::base::t;
use crate::tui::keys::Move;
use crate::tui::render::Look;
use ratatui::text::Line;
use ratatui::widgets::Block;

/// An item, and a row of it.
type Spot = (usize, usize);

#[derive(Debug, Default)]
pub struct Scroll {
    top: Spot,
    /// It is at the end, and stays there as items are added.
    following: bool,
    /// It follows again whenever it is scrolled to the end.
    follows: bool,
    /// Movement waits for the next frame, which knows the width.
    pending: isize,
    /// The movement starts from `top`, even if that is past the last page.
    jumped: bool,
    /// An item to bring into view, by the least movement.
    wanted: Option<usize>,
    page: usize,
    /// The item of each row that was last shown.
    pub shown: Vec<usize>,
    pub has_more: bool,
}

impl Scroll {
    pub fn following() -> Self {
        Self {
            following: true,
            follows: true,
            ..Self::default()
        }
    }

    pub fn go(&mut self, movement: Move) {
        match movement {
            Move::Rows(rows) => self.pending += rows,
            Move::Pages(pages) => {
                self.pending += pages * self.page.saturating_sub(1).max(1).cast_signed();
            }
            Move::Start => self.show(0, 0),
            Move::End => {
                self.following = true;
                self.pending = 0;
            }
        }
    }

    /// Brings an item to the top, with `context` rows above it.
    pub fn show(&mut self, item: usize, context: isize) {
        self.top = (item, 0);
        self.pending = -context;
        self.following = false;
        self.jumped = true;
        self.wanted = None;
    }

    pub fn is_following(&self) -> bool {
        self.following
    }

    pub fn reveal(&mut self, item: usize) {
        self.wanted = Some(item);
    }

    /// The first `count` items are gone.
    pub fn forget(&mut self, count: usize) {
        let (item, row) = self.top;
        self.top = item.checked_sub(count).map_or((0, 0), |item| (item, row));
    }

    /// Says at the foot of a pane that its text goes on, if it does.
    pub fn note_more(&self, pane: Block<'static>, look: &Look) -> Block<'static> {
        if !self.has_more {
            return pane;
        }
        let note = look.span("warning", format!(" {} ", t!("transcript.below")));
        pane.title_bottom(Line::from(note).right_aligned())
    }

    /// The `height` rows to show of `count` items, once the pending movement is made.
    pub fn view(
        &mut self,
        count: usize,
        height: usize,
        mut lines: impl FnMut(usize) -> Lines,
    ) -> Vec<Line<'static>> {
        self.page = height;
        let end = back((count, 0), height, &mut lines);
        let last = if std::mem::take(&mut self.jumped) {
            (count, 0)
        } else {
            end
        };
        let from = if self.following {
            end
        } else {
            self.top.min(last)
        };
        let rows = std::mem::take(&mut self.pending);
        let mut top = back(from, rows.min(0).unsigned_abs(), &mut lines);
        top.1 += rows.max(0).unsigned_abs();
        while top.0 < count
            && let Some(beyond) = top.1.checked_sub(lines(top.0).len())
        {
            top = (top.0 + 1, beyond);
        }
        if let Some(item) = self.wanted.take().filter(|item| *item < count) {
            // A little of what lies ahead shows too.
            let margin = 3.min(height / 4);
            top = top
                .max(back((item + 1, 0), height - margin, &mut lines))
                .min(back((item, 0), margin, &mut lines));
        }
        self.top = top.min(end);
        self.shown.clear();
        self.has_more = self.top < end;
        self.following = self.follows && !self.has_more;
        let mut shown = Vec::with_capacity(height);
        for item in self.top.0..count {
            let skipped = if item == self.top.0 { self.top.1 } else { 0 };
            shown.extend(
                lines(item)
                    .iter()
                    .skip(skipped)
                    .take(height - shown.len())
                    .cloned(),
            );
            self.shown.resize(shown.len(), item);
            if shown.len() == height {
                break;
            }
        }
        shown
    }

    /// For text that is laid out already.
    pub fn view_all(&mut self, lines: &Lines, height: usize) -> Vec<Line<'static>> {
        self.view(1, height, |_| lines.clone())
    }

    pub fn first_row(&self) -> usize {
        self.top.1
    }
}

/// The spot that is `rows` above another, or else the start.
fn back(
    (mut item, mut row): Spot,
    mut rows: usize,
    lines: &mut impl FnMut(usize) -> Lines,
) -> Spot {
    while rows > row && item > 0 {
        rows -= row;
        item -= 1;
        row = lines(item).len();
    }
    (item, row.saturating_sub(rows))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_on_the_last_page_stays_in_view_when_it_is_shown_with_context() {
        let mut scroll = Scroll::default();
        scroll.show(99, 4);
        assert_eq!(
            scroll
                .view(100, 10, |item| [item.to_string().into()].into())
                .last()
                .unwrap()
                .to_string(),
            "99"
        );
    }

    #[test]
    fn a_frame_lays_out_the_viewport_and_not_the_history() {
        let mut scroll = Scroll::following();
        let mut touched = std::collections::BTreeSet::new();
        scroll.go(Move::Rows(-7));
        let shown = scroll.view(100_000, 4, |item| {
            touched.insert(item);
            [format!("{item}a").into(), format!("{item}b").into()].into()
        });
        assert_eq!(
            shown.iter().map(Line::to_string).collect::<Vec<_>>(),
            ["99994b", "99995a", "99995b", "99996a"]
        );
        assert_eq!(touched.len(), 6);
    }
}
