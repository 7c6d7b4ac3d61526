//! The History screen: every run of this work tree, newest first.

use super::look::{Click, Look};
use super::scroll::Move;
use super::wrap;
use crate::messages::RunRow;
use crate::{t, text};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Span, Text};

#[derive(Default)]
pub struct HistoryScreen {
    runs: Vec<RunRow>,
    pub at: usize,
    page: isize,
}

impl HistoryScreen {
    pub fn fill(&mut self, runs: Vec<RunRow>) {
        self.at = runs
            .iter()
            .position(|run| Some(run.id.as_str()) == self.selected())
            .unwrap_or(0);
        self.runs = runs;
    }

    pub fn selected(&self) -> Option<&str> {
        self.runs.get(self.at).map(|run| run.id.as_str())
    }

    pub fn go(&mut self, movement: Move) {
        let at = match movement {
            Move::Rows(rows) => self.at.saturating_add_signed(rows),
            Move::Pages(pages) => self.at.saturating_add_signed(pages * self.page),
            Move::Start => 0,
            Move::End => usize::MAX,
        };
        self.at = at.min(self.runs.len().saturating_sub(1));
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let pane = look.pane(&t!("history.title", count = self.runs.len()), area.width);
        let (inner, height) = (pane.inner(area), usize::from(pane.inner(area).height));
        let first = self
            .at
            .saturating_sub(height / 2)
            .min(self.runs.len().saturating_sub(height));
        let row = |(at, run): (usize, &RunRow)| {
            let left = vec![
                look.span("accent", if at == self.at { "› " } else { "  " }),
                look.glyph(run.status, None),
                look.span(
                    "muted",
                    format!("{:<9}", text::one_line(&run.workflow) + " "),
                ),
                Span::raw(text::one_line(&run.title)),
            ];
            let right = vec![
                Span::styled(run.status.label(), look.status(run.status)),
                look.span("dim", format!("  {}  {}", run.started, run.id)),
            ];
            let line = wrap::spread(left, right, inner.width.into());
            if at == self.at {
                line.style(look.bg("selectedBg"))
            } else {
                line
            }
        };
        frame.render_widget(
            Text::from_iter(
                self.runs
                    .iter()
                    .enumerate()
                    .skip(first)
                    .take(height)
                    .map(row),
            ),
            inner,
        );
        frame.render_widget(pane, area);
        look.clickable(inner, (first..self.runs.len()).map(Click::Run));
        self.page = height.cast_signed();
    }
}
