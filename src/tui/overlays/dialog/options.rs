//! A numbered list of options. They are wrapped, never cut.

use crate::base::form::Choice;
use crate::base::{t, text};
use crate::tui::keys::{self, Action, KeyContext, KeyPress, Move};
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::{Hints, Scroll};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use std::ops::Range;

/// The rows of one option.
pub type Rows = Vec<Line<'static>>;

/// The row that a digit names, among `count`.
pub fn by_digit(typed: char, count: usize) -> Option<usize> {
    let row = (typed.to_digit(10)? as usize).checked_sub(1)?;
    (row < count).then_some(row)
}

/// The option that a digit names.
pub fn option_by_digit(typed: char, options: &[Choice]) -> Option<usize> {
    if typed == '0' {
        return options.iter().position(|option| option.cancels);
    }
    by_digit(typed, options.len()).filter(|row| !options[*row].cancels)
}

pub fn number_of(option: &Choice, row: usize) -> String {
    if option.cancels {
        "0. ".to_owned()
    } else {
        number(row)
    }
}

/// Past either end it comes round.
pub fn step(selected: usize, by: isize, count: usize) -> usize {
    (selected + count).saturating_add_signed(by) % count.max(1)
}

/// Moves in a text that is read whole. False for any other key, which brings the options back.
pub fn read_on(key: KeyPress, scroll: &mut Scroll) -> bool {
    let Some(movement) = reading_move(key) else {
        return false;
    };
    scroll.go(movement);
    true
}

fn reading_move(key: KeyPress) -> Option<Move> {
    match (key.action, keys::typed(key.event)) {
        (Some(Action::Scroll(movement)), _) => Some(movement),
        (Some(Action::Select(step)), _) => Some(Move::Rows(step)),
        (_, Some(' ')) => Some(Move::Pages(1)),
        (_, Some('b')) => Some(Move::Pages(-1)),
        (_, Some('j')) => Some(Move::Rows(1)),
        (_, Some('k')) => Some(Move::Rows(-1)),
        _ => None,
    }
}

pub fn reading_hints() -> Hints {
    Hints::new(KeyContext::Dialog)
        .key("key.page_dialog")
        .key("key.stop_typing")
}

pub fn number(row: usize) -> String {
    format!("{}. ", row + 1)
}

pub fn spans(option: &Choice, look: &Look) -> Spans {
    let mut spans = vec![Span::raw(text::one_line(&option.label))];
    if !option.note.is_empty() {
        spans.push(look.span("muted", format!("  {}", text::one_line(&option.note))));
    }
    spans
}

/// `key` stands before the first row, as its number does.
pub fn rows(key: String, spans: Spans, is_selected: bool, columns: usize, look: &Look) -> Rows {
    rows_of_lines(key, vec![spans], is_selected, columns, look)
}

pub fn rows_of_lines(
    key: String,
    lines: Vec<Spans>,
    is_selected: bool,
    columns: usize,
    look: &Look,
) -> Rows {
    let lead = if is_selected {
        [look.span("accent", "› "), look.span("accent", key)]
    } else {
        [look.span("accent", "  "), look.span("muted", key)]
    };
    let indent = [Span::raw(" ".repeat(wrap::width(&lead)))];
    let mut rows = Rows::new();
    for line in lines {
        let first = if rows.is_empty() { &lead[..] } else { &indent };
        rows.extend(wrap::wrap(line, columns, first, &indent));
    }
    if is_selected {
        for line in &mut rows {
            line.push_span(" ".repeat(columns.saturating_sub(line.width())));
            *line = look.selected(std::mem::take(line));
        }
    }
    rows
}

/// The options around the selected one, made clickable. A row says how many more there are.
pub fn visible(options: &[Rows], selected: usize, area: Rect, look: &Look) -> Rows {
    let height = usize::from(area.height);
    let rows_of = |range: Range<usize>| options[range].iter().map(Vec::len).sum::<usize>();
    let mut shown = 0..options.len();
    let overflows = rows_of(shown.clone()) > height;
    if overflows {
        let selected = selected.min(options.len() - 1);
        shown = selected..selected + 1;
        while shown.start > 0 && rows_of(shown.start - 1..shown.end) < height {
            shown.start -= 1;
        }
        while shown.end < options.len() && rows_of(shown.start..shown.end + 1) < height {
            shown.end += 1;
        }
    }
    let clicks = shown
        .clone()
        .flat_map(|at| std::iter::repeat_n(Click::Option(at), options[at].len()));
    look.clickable(area, clicks);
    let mut rows = options[shown.clone()].concat();
    if overflows {
        let more = t!("dialog.more", count = options.len() - shown.len());
        rows.push(look.span("warning", format!("  {more}")).into());
    }
    rows
}

/// For a pane's upper border: which of `count` rows are in view.
pub fn position(scroll: &Scroll, shown: usize, count: usize, look: &Look) -> Line<'static> {
    let first = scroll.first_row();
    let position = t!(
        "dialog.scroll",
        first = first + 1,
        last = first + shown,
        count = count
    );
    Line::from(look.span("warning", format!(" {position} "))).right_aligned()
}

/// For a pane's upper border.
pub fn required(look: &Look) -> Line<'static> {
    Line::from(look.span("error", format!(" {} ", t!("dialog.required")))).right_aligned()
}

pub fn cells(rows: usize) -> u16 {
    u16::try_from(rows).unwrap_or(u16::MAX)
}
