//! The pane of the open page, and each item in it.

use super::code::Code;
use super::file_list::last_page_name;
use super::item::Item;
use super::page::Page;
use super::sheet_view::SheetView;
use crate::base::{t, text};
use crate::review::{Note, Side, State};
use crate::tui::render::{Click, Look, markdown, wrap};
use crate::tui::widgets::mark_matches;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};
use std::ops::Range;

/// Long lines of prose are hard to read.
const PROSE_WIDTH: usize = 100;

/// `query` is marked wherever it shows.
pub fn draw_page(view: &mut SheetView, query: &str, frame: &mut Frame, area: Rect, look: &Look) {
    let sheet = &view.sheet;
    let title = match view.file() {
        Some(file) => format!(
            "{} · {}/{}",
            file.label(),
            view.selected + 1,
            sheet.files.len()
        ),
        None if sheet.document.is_some() => sheet.key.clone(),
        None => last_page_name(sheet),
    };
    let pane = look.pane(&title, area.width);
    let inner = pane.inner(area);
    // Both are taken out while the rows are made, which reads the rest.
    let Some(mut page) = view.page.take() else {
        frame.render_widget(pane, area);
        return;
    };
    let mut scroll = std::mem::take(&mut page.view);
    if std::mem::replace(&mut page.size, inner.as_size()) != inner.as_size()
        && scroll.shown.contains(&page.cursor)
    {
        scroll.reveal(page.cursor);
    }
    let rows = scroll.view(page.items.len(), inner.height.into(), |at| {
        item_rows(view, &page, at, inner.width.into(), look).into()
    });
    if page.drags_cursor
        && let (Some(first), Some(last)) = (scroll.shown.first(), scroll.shown.last())
    {
        page.drags_cursor = false;
        page.cursor = page.cursor.clamp(*first, *last);
    }
    frame.render_widget(Text::from(rows), inner);
    for (row, item) in inner.rows().zip(&scroll.shown) {
        if page.selection().contains(item) {
            // The marker stands in the pane's padding.
            let padding = Rect {
                x: row.x.saturating_sub(1),
                width: 1,
                ..row
            };
            frame.render_widget(look.span("accent", "▌"), padding);
        }
    }
    look.clickable(inner, scroll.shown.iter().copied().map(Click::Item));
    if !query.is_empty() {
        mark_matches(query, frame.buffer_mut(), inner);
    }
    frame.render_widget(scroll.note_more(pane, look), area);
    page.view = scroll;
    view.page = Some(page);
}

fn item_rows(
    view: &SheetView,
    page: &Page,
    at: usize,
    columns: usize,
    look: &Look,
) -> Vec<Line<'static>> {
    let dim = |text: String| vec![Line::from(wrap::cut(vec![look.span("dim", text)], columns))];
    match (&page.items[at], &page.code) {
        (Item::Note(note), _) => {
            let is_text = |item: &Item| matches!(item, Item::Row(..) | Item::Block { .. });
            let stands = if page.items[..at].iter().rev().any(is_text) {
                Stands::UnderItsLine
            } else {
                Stands::InList
            };
            note_rows(view, &view.sheet.notes[*note], stands, columns, look)
        }
        (Item::Row(left, right), Some(code)) if code.is_split(view.layout) => {
            code.side_by_side(*left, *right, columns, look)
        }
        (Item::Row(Some(line), _), Some(code)) => code.rows(*line, Side::Both, columns, look),
        (Item::Gap(lines), Some(code)) => dim(gap_text(code, lines)),
        (Item::Block { bytes, .. }, _) => {
            let source = page
                .document
                .as_deref()
                .map_or("", |text| &text[bytes.clone()]);
            let mut rows = markdown::render(source, columns.min(PROSE_WIDTH), look);
            let is_list_item =
                source.starts_with(|c: char| c.is_ascii_digit() || "-*+".contains(c));
            let has_note = matches!(page.items.get(at + 1), Some(Item::Note(_)));
            if !has_note && (!is_list_item || source.ends_with("\n\n")) {
                rows.push(Line::default());
            }
            rows
        }
        (Item::Remark(remark), _) => {
            wrap::paragraph(remark, look.fg("muted"), columns, Span::raw(""))
        }
        (Item::Doubt(doubt), _) => {
            wrap::paragraph(doubt, look.fg("warning"), columns, Span::raw(""))
        }
        _ => dim(t!("review.folded")),
    }
}

/// How many lines are hidden, and what the next hunk is inside.
fn gap_text(code: &Code, lines: &Range<usize>) -> String {
    let mut inside = "";
    if lines.end < code.diff.lines.len() {
        // As git does, by the last line that begins at the margin with a letter.
        let mut above = (0..lines.end).rev().take(500).map(|at| code.diff.text(at));
        inside = above
            .find(|line| line.starts_with(char::is_alphabetic))
            .unwrap_or("");
    }
    let count = t!("review.gap", count = lines.len());
    let inside = text::one_line(text::head(inside, 200));
    format!("{:>digits$} {count}  {inside}", "⋮", digits = code.digits)
}

#[derive(Clone, Copy, PartialEq)]
enum Stands {
    UnderItsLine,
    InList,
}

fn note_rows(
    view: &SheetView,
    note: &Note,
    stands: Stands,
    columns: usize,
    look: &Look,
) -> Vec<Line<'static>> {
    let is_closed = note.state >= State::Fixed;
    let tone = if is_closed {
        look.fg("dim")
    } else {
        look.note(note.severity)
    };
    let checkbox = if view.is_chosen(note) {
        "[x] "
    } else if note.state.is_open() {
        "[ ] "
    } else {
        ""
    };
    let mut head = vec![
        look.span("muted", format!("{checkbox}{} ", note.id)),
        Span::styled(format!("{} ", note.kind()), tone.bold()),
    ];
    if note.state != State::Open {
        let colour = if note.state == State::Fixed {
            "success"
        } else {
            "muted"
        };
        head.push(look.span(colour, format!("({}) ", note.state.label())));
    }
    let title = if note.title.is_empty() && is_closed {
        text::headline(&note.detail, 80)
    } else {
        note.title.clone()
    };
    head.push(look.span(
        if is_closed { "dim" } else { "text" },
        text::one_line(&title),
    ));
    let is_range = note.lines().is_some_and(|(first, last)| first != last);
    if let Some(spot) = &note.spot
        && (stands == Stands::InList || is_range)
    {
        head.push(look.span("muted", format!("  {}", text::one_line(&spot.label()))));
    }

    let bar = [Span::styled("┃ ", tone)];
    let mut rows = wrap::wrap(head, columns, &bar, &bar);
    if !is_closed {
        let width = columns.saturating_sub(2).min(PROSE_WIDTH);
        for row in markdown::render(&note.detail, width, look) {
            rows.push([bar.to_vec(), row.spans].concat().into());
        }
    }
    if stands == Stands::InList {
        rows.push(Line::default());
    }
    rows
}
