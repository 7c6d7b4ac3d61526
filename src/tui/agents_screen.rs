//! The Agents screen: each sub-agent, beside the transcript of the selected one.

use super::look::{Click, Look};
use super::run_screen::SIDE_BY_SIDE;
use super::transcript::Transcript;
use super::wrap;
use crate::messages::{ChildRow, Piece};
use crate::{t, text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};

/// Past this many, the oldest that has ended leaves the screen.
const KEPT: usize = 24;
const MILESTONES_SHOWN: usize = 3;

#[derive(Default)]
pub struct AgentsScreen {
    children: Vec<(ChildRow, Transcript)>,
    pub at: usize,
}

impl AgentsScreen {
    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    pub fn at_work(&self) -> usize {
        self.children
            .iter()
            .filter(|(row, _)| row.ended_at.is_none())
            .count()
    }

    pub fn update(&mut self, row: ChildRow) {
        if let Some((known, _)) = self
            .children
            .iter_mut()
            .find(|(known, _)| known.number == row.number)
        {
            return *known = row;
        }
        if self.at_work() == 0 {
            self.at = self.children.len();
        }
        self.children.push((row, Transcript::default()));
        if let Some(oldest) = self
            .children
            .iter()
            .position(|(row, _)| row.ended_at.is_some() && self.children.len() > KEPT)
        {
            self.children.remove(oldest);
            self.at -= usize::from(self.at > oldest);
        }
    }

    pub fn say(&mut self, number: usize, piece: Piece) {
        if let Some((_, transcript)) = self
            .children
            .iter_mut()
            .find(|(row, _)| row.number == number)
        {
            transcript.push(piece);
        }
    }

    pub fn select(&mut self, step: isize) {
        self.at = self
            .at
            .saturating_add_signed(step)
            .min(self.children.len().saturating_sub(1));
    }

    /// The selected one, unless it has ended.
    pub fn working(&self) -> Option<&ChildRow> {
        self.children
            .get(self.at)
            .map(|(row, _)| row)
            .filter(|row| row.ended_at.is_none())
    }

    pub fn transcript(&mut self) -> Option<&mut Transcript> {
        self.children
            .get_mut(self.at)
            .map(|(_, transcript)| transcript)
    }

    fn rows(&self, at: usize, now: u64, columns: usize, look: &Look) -> Vec<Line<'static>> {
        let (row, is_selected) = (&self.children[at].0, at == self.at);
        let (label, status) = row.state.look();
        let time = row
            .began_at
            .map(|began| text::duration(row.ended_at.unwrap_or(now).saturating_sub(began)));
        let progress = row
            .progress
            .filter(|_| row.ended_at.is_none())
            .map(|percent| format!("{percent}%"));
        let cost = row.usage.cost.and(row.usage.cost_field());
        let facts: Vec<String> = [Some(progress.unwrap_or_else(|| t!(label))), time, cost]
            .into_iter()
            .flatten()
            .collect();
        let name = vec![
            look.glyph(status, Some(now)),
            Span::raw(text::one_line(&row.id)),
        ];
        let head = wrap::spread(name, vec![look.span("muted", facts.join(" "))], columns);
        let under = |text: String| {
            Line::from(wrap::cut(
                vec![look.span("dim", format!("  {}", text::one_line(&text)))],
                columns,
            ))
        };
        let latest = row.milestones.iter().rev().take(if is_selected {
            MILESTONES_SHOWN
        } else {
            usize::from(row.ended_at.is_none())
        });
        let about = is_selected
            .then(|| under([row.model.clone(), row.usage.token_fields().join(" ")].join(" ")));
        let head = if is_selected {
            head.style(look.bg("selectedBg"))
                .patch_style(look.fg("text").bold())
        } else {
            head
        };
        [head]
            .into_iter()
            .chain(about)
            .chain(latest.rev().map(|step| under(format!("· {step}"))))
            .collect()
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, now: u64, unfolded: bool, look: &Look) {
        let is_wide = area.width >= SIDE_BY_SIDE;
        let width = if is_wide {
            (area.width * 3 / 10).clamp(42, 56)
        } else {
            area.width
        };
        let each = |at| {
            self.rows(at, now, width.saturating_sub(4).into(), look)
                .into_iter()
                .map(move |line| (at, line))
        };
        let rows: Vec<(usize, Line)> = (0..self.children.len()).flat_map(each).collect();
        let [list, detail] = match is_wide {
            true => {
                Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area)
            }
            false => Layout::vertical([
                Constraint::Length((rows.len() as u16 + 2).min(area.height / 2)),
                Constraint::Fill(1),
            ])
            .areas(area),
        };
        let pane = look.pane(
            &t!(
                "child.title",
                count = self.at_work(),
                all = self.children.len()
            ),
            list.width,
        );
        let (inner, chosen) = (
            pane.inner(list),
            rows.iter().position(|(at, _)| *at == self.at).unwrap_or(0),
        );
        let first = chosen
            .saturating_sub(usize::from(inner.height / 4))
            .min(rows.len().saturating_sub(inner.height.into()));
        look.clickable(inner, rows[first..].iter().map(|(at, _)| Click::Child(*at)));
        frame.render_widget(
            Text::from_iter(rows.into_iter().skip(first).map(|(_, line)| line)),
            inner,
        );
        frame.render_widget(pane, list);
        if let Some((row, transcript)) = self.children.get_mut(self.at) {
            let pane = look.pane(&format!("{} · {}", row.id, row.task), detail.width);
            transcript.draw(frame, pane.inner(detail), unfolded, look);
            frame.render_widget(look.with_more(pane, transcript.scroll.has_more), detail);
        }
    }
}
