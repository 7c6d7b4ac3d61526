//! Scrolling through items of unknown height, laying out only those near the viewport.

use ratatui::text::Line;
use std::rc::Rc;

pub type Lines = Rc<[Line<'static>]>;

/// An item, and a row of it.
type Spot = (usize, usize);

#[derive(Debug, Default)]
pub struct Scroll {
    top: Spot,
    /// Stays at the end as items are added.
    following: bool,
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

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Move {
    Rows(isize),
    Pages(isize),
    Start,
    End,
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
                self.pending += pages * self.page.saturating_sub(1).max(1).cast_signed()
            }
            Move::Start => self.show(0, 0),
            Move::End => (self.following, self.pending) = (true, 0),
        }
    }

    /// Brings an item to the top, with `context` rows above it.
    pub fn show(&mut self, item: usize, context: isize) {
        (self.top, self.pending, self.following, self.jumped) = ((item, 0), -context, false, true);
        self.wanted = None;
    }

    pub fn reveal(&mut self, item: usize) {
        self.wanted = Some(item);
    }

    /// The first `count` items are gone.
    pub fn forget(&mut self, count: usize) {
        self.top = self
            .top
            .0
            .checked_sub(count)
            .map_or((0, 0), |item| (item, self.top.1));
    }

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

/// Lines that are laid out again only when what they depend on changes.
#[derive(Debug)]
pub struct Cached<K>(Option<(K, Lines)>);

impl<K> Default for Cached<K> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq> Cached<K> {
    pub fn get(&mut self, key: K, lay_out: impl FnOnce() -> Vec<Line<'static>>) -> Lines {
        self.0.take_if(|(known, _)| *known != key);
        self.0
            .get_or_insert_with(|| (key, lay_out().into()))
            .1
            .clone()
    }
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
        let (mut scroll, mut touched) = (Scroll::following(), std::collections::BTreeSet::new());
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
