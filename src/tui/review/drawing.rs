//! The Review screen's panes, and each item of its page.

use super::ReviewScreen;
use super::page::{Item, Page};
use crate::review::{Note, State};
use crate::tui::look::{Click, Look};
use crate::tui::run_screen::SIDE_BY_SIDE;
use crate::tui::{markdown, search, wrap};
use crate::{t, text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};

/// Long lines of prose are hard to read.
const PROSE_WIDTH: usize = 100;

impl ReviewScreen {
    /// In Markdown, for a sheet with no pages.
    pub fn empty_text(&self) -> String {
        match (self.is_loaded, self.sheet.title.is_empty()) {
            (false, _) => String::new(),
            (true, true) => format!(
                "{}\n\n{}",
                text::one_line(&self.sheet.summary),
                t!("review.empty")
            ),
            (true, false) => format!(
                "{}\n\n{}",
                t!(
                    "review.nothing_in",
                    scope = text::one_line(&self.sheet.title)
                ),
                t!("review.empty")
            ),
        }
    }

    fn note_rows(
        &self,
        note: &Note,
        is_listed: bool,
        columns: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let is_closed = note.state >= State::Fixed;
        let tone = if is_closed {
            look.fg("dim")
        } else {
            note.severity
                .map_or(look.fg("accent"), |severity| look.severity(severity))
        };
        let bar = [Span::styled("┃ ", tone)];
        let is_chosen = match self.is_chosen(note) {
            true => "[x] ",
            false if note.state.is_open() => "[ ] ",
            false => "",
        };
        let state = (note.state != State::Open).then(|| {
            look.span(
                if note.state == State::Fixed {
                    "success"
                } else {
                    "muted"
                },
                format!("({}) ", note.state.label()),
            )
        });
        let title = if note.title.is_empty() && is_closed {
            text::headline(&note.detail, 80)
        } else {
            note.title.clone()
        };
        let is_range = note.lines().is_some_and(|(first, last)| first != last);
        let place = note
            .spot
            .as_ref()
            .filter(|_| is_listed || is_range)
            .map(|spot| look.span("muted", format!("  {}", text::one_line(&spot.label()))));
        let head = [
            look.span("muted", format!("{is_chosen}{} ", note.id)),
            Span::styled(format!("{} ", note.kind()), tone.bold()),
        ];
        let head = head
            .into_iter()
            .chain(state)
            .chain([look.span(
                if is_closed { "dim" } else { "text" },
                text::one_line(&title),
            )])
            .chain(place);
        let mut rows = wrap::wrap(head.collect(), columns, &bar, &bar);
        let detail = if is_closed {
            Vec::new()
        } else {
            markdown::render(
                &note.detail,
                columns.saturating_sub(2).min(PROSE_WIDTH),
                look,
                true,
            )
        };
        rows.extend(
            detail
                .into_iter()
                .map(|row| Line::from_iter(bar.clone().into_iter().chain(row.spans))),
        );
        rows.extend(is_listed.then(Line::default));
        rows
    }

    fn item_rows(&self, page: &Page, at: usize, columns: usize, look: &Look) -> Vec<Line<'static>> {
        let dim = |text: String| vec![Line::from(wrap::cut(vec![look.span("dim", text)], columns))];
        match (&page.items[at], &page.code) {
            (Item::Note(note), _) => {
                let is_placed = page.items[..at]
                    .iter()
                    .rev()
                    .any(|item| matches!(item, Item::Row(..) | Item::Block(..)));
                self.note_rows(&self.sheet.notes[*note], !is_placed, columns, look)
            }
            (Item::Row(left, right), Some(code)) if self.is_split && code.has_two_sides() => {
                code.side_by_side(*left, *right, columns, look)
            }
            (Item::Row(Some(line), _), Some(code)) => code.rows(*line, None, columns, look),
            (Item::Gap(lines), Some(code)) => {
                // As git does, by the last line that begins at the margin with a letter.
                let mut above = (0..lines.end).rev().take(500).map(|at| code.diff.text(at));
                let inside = above
                    .find(|line| line.starts_with(char::is_alphabetic))
                    .filter(|_| lines.end < code.diff.lines.len());
                let count = t!("review.gap", count = lines.len());
                dim(format!(
                    "{:>2$} {count}  {}",
                    "⋮",
                    text::one_line(text::head(inside.unwrap_or_default(), 200)),
                    code.digits
                ))
            }
            (Item::Block(bytes, _), _) => {
                let source = page
                    .document
                    .as_deref()
                    .map_or("", |text| &text[bytes.clone()]);
                let is_tight = matches!(page.items.get(at + 1), Some(Item::Note(_)))
                    || !source.ends_with("\n\n")
                        && source.starts_with(|c: char| c.is_ascii_digit() || "-*+".contains(c));
                markdown::render(source, columns.min(PROSE_WIDTH), look, true)
                    .into_iter()
                    .chain((!is_tight).then(Line::default))
                    .collect()
            }
            (Item::Remark(remark), _) => {
                wrap::paragraph(remark, look.fg("muted"), columns, Span::raw(""))
            }
            _ => dim(t!("review.folded")),
        }
    }

    fn draw_page(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let title = match (self.file(), &self.sheet.document) {
            (Some(file), _) => format!(
                "{} · {}/{}",
                file.label(),
                self.selected + 1,
                self.sheet.files.len()
            ),
            (None, Some(_)) => self.sheet.key.clone(),
            (None, None) => self.last_page_name(),
        };
        let pane = look.pane(&title, area.width);
        let (inner, mut has_more) = (pane.inner(area), false);
        if let Some(mut page) = self.page.take() {
            let mut view = std::mem::take(&mut page.view);
            let rows = view.view(page.items.len(), inner.height.into(), |at| {
                self.item_rows(&page, at, inner.width.into(), look).into()
            });
            if let Some((first, last)) = view
                .shown
                .first()
                .zip(view.shown.last())
                .filter(|_| std::mem::take(&mut page.drags_cursor))
            {
                page.cursor = page.cursor.clamp(*first, *last);
            }
            frame.render_widget(Text::from(rows), inner);
            // The marker stands in the pane's padding.
            for (row, _) in inner
                .rows()
                .zip(&view.shown)
                .filter(|(_, item)| page.selection().contains(item))
            {
                frame.render_widget(
                    look.span("accent", "▌"),
                    Rect {
                        x: row.x.saturating_sub(1),
                        width: 1,
                        ..row
                    },
                );
            }
            look.clickable(inner, view.shown.iter().copied().map(Click::Item));
            (!self.query.is_empty()).then(|| search::mark(&self.query, frame.buffer_mut(), inner));
            (has_more, page.view) = (view.has_more, view);
            self.page = Some(page);
        }
        frame.render_widget(look.with_more(pane, has_more), area);
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let [tree, page] = match (
            self.hides_tree || self.sheet.document.is_some(),
            area.width >= SIDE_BY_SIDE,
        ) {
            (true, _) => [Rect::default(), area],
            (false, true) => Layout::horizontal([
                Constraint::Length((area.width / 4).clamp(30, 48)),
                Constraint::Fill(1),
            ])
            .areas(area),
            (false, false) => {
                let rows = u16::try_from(self.tree_height())
                    .unwrap_or(u16::MAX)
                    .min(area.height / 6);
                Layout::vertical([Constraint::Length(rows + 2), Constraint::Fill(1)]).areas(area)
            }
        };
        self.draw_tree(frame, tree, look);
        self.draw_page(frame, page, look);
    }
}
