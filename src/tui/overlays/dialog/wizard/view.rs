//! Drawing a wizard's page: a row for each field, and the prompt beside them or below.

use super::state::{Focus, PageState};
use crate::base::form::{Field, Layout as FormLayout};
use crate::base::{t, text};
use crate::tui::keys::KeyContext;
use crate::tui::overlays::dialog::options::{self, Rows, cells};
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::{Hints, layout};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};

/// Of the text that is being typed.
const EDITOR_ROWS: u16 = 6;
/// A long line is laid out in pieces of this many bytes, and only those in view.
const PIECE: usize = 4096;

/// The widths of the two columns.
#[derive(Clone, Copy)]
struct Columns {
    caption: usize,
    /// With the mark of the focus.
    value: usize,
}

/// The fields, laid out.
struct Table {
    /// Each with the field that it is of.
    rows: Vec<(Option<usize>, Line<'static>)>,
    columns: Columns,
    /// The first row of the focused field, and how many it has.
    focused: (usize, usize),
    /// Each row of options has its explanation under it.
    is_tall: bool,
}

/// Gives where the text that is being typed stands.
pub fn draw(state: &mut PageState, frame: &mut Frame, area: Rect, look: &Look) -> Rect {
    let is_wide = layout::is_wide(area);
    let width = if is_wide {
        (area.width / 2).clamp(62, 84)
    } else {
        area.width
    };
    let table = table(
        state,
        width.saturating_sub(4),
        is_wide && area.height >= 32,
        look,
    );
    let [fields, prompt] = if is_wide {
        Layout::horizontal([Length(width), Fill(1)]).areas(area)
    } else {
        // With the borders, and the row that explains the focused field.
        let wanted = cells(table.rows.len() + 3);
        let rows = match state.focus {
            Focus::Prompt => 0,
            Focus::Row(_) if wanted.saturating_add(3) > area.height => area.height,
            Focus::Row(_) => wanted,
        };
        Layout::vertical([Length(rows), Fill(1)]).areas(area)
    };
    let in_fields = draw_fields(state, table, frame, fields, look);
    draw_prompt(state, frame, prompt, look).unwrap_or(in_fields)
}

fn table(state: &mut PageState, width: u16, is_tall: bool, look: &Look) -> Table {
    let shown = state.rows();
    let width = usize::from(width);
    let captions = shown
        .iter()
        .map(|at| Span::raw(&state.form.fields[*at].caption).width());
    let caption = (captions.max().unwrap_or(0) + 1).min(width * 2 / 5);
    let columns = Columns {
        caption,
        value: width - caption,
    };
    let mut table = Table {
        rows: Vec::new(),
        columns,
        focused: (0, 0),
        is_tall,
    };
    let mut was_text = false;
    for at in shown {
        let field = &state.form.fields[at];
        let is_text = field.options.is_empty();
        if was_text && !is_text {
            table.rows.push((None, Line::default()));
        }
        was_text = is_text;
        let is_focused = state.focus == Focus::Row(at);
        let values = match &mut state.editor {
            Some(editor) if is_focused => {
                let rows = editor.height(cells(columns.value)).min(EDITOR_ROWS);
                vec![Line::default(); rows.into()]
            }
            _ if is_text => text_rows(field, columns.value, if is_tall { 3 } else { 1 }, look),
            _ => {
                let mut rows = vec![option_row(field, is_focused, columns.value, look)];
                if is_tall {
                    rows.extend(wrap::paragraph(
                        explanation(field),
                        look.fg("dim"),
                        columns.value,
                        Span::raw("  "),
                    ));
                }
                rows
            }
        };
        if is_focused {
            table.focused = (table.rows.len(), values.len());
        }
        let style = if is_focused {
            look.fg("accent").bold()
        } else {
            look.fg("muted")
        };
        let mut name = vec![Span::styled(text::one_line(&field.caption), style)];
        for value in values {
            let mut row = wrap::cut(std::mem::take(&mut name), caption.saturating_sub(1));
            row.push(" ".repeat(caption.saturating_sub(wrap::width(&row))).into());
            row.extend(value.spans);
            table.rows.push((Some(at), row.into()));
        }
    }
    table
}

/// The start of a text that is not being typed, in at most `most` rows.
fn text_rows(field: &Field, columns: usize, most: usize, look: &Look) -> Rows {
    let typed = field.answer.text.trim();
    let lead = Span::raw("  ");
    if typed.is_empty() {
        return vec![
            wrap::cut(
                vec![lead, look.span("dim", text::one_line(&field.label))],
                columns,
            )
            .into(),
        ];
    }
    let first_line = text::clean(&text::headline(typed, PIECE)).into_owned();
    let remark = match typed.lines().count() - 1 {
        0 if typed == field.input.initial.trim() => t!("wizard.detected"),
        0 => String::new(),
        count => t!("wizard.more_lines", count = count),
    };
    let mut rows = wrap::paragraph(&first_line, Style::new(), columns, lead.clone());
    if !remark.is_empty() || most == 1 {
        let remark = vec![look.span("dim", remark)];
        return vec![wrap::spread(
            vec![lead, text::one_line(&first_line).into()],
            remark,
            columns,
        )];
    }
    if rows.len() > most {
        rows.truncate(most);
        let last = &mut rows[most - 1];
        last.push_span(" ".repeat(columns));
        *last = wrap::cut(std::mem::take(&mut last.spans), columns).into();
    }
    rows
}

/// All its options if they fit, and else the chosen one.
fn option_row(field: &Field, is_focused: bool, columns: usize, look: &Look) -> Line<'static> {
    let lead = look.span("accent", if is_focused { "› " } else { "  " });
    let chosen = field.answer.choice.unwrap_or(0);
    let colour = if is_focused { "accent" } else { "text" };
    let mut all: Spans = vec![lead.clone()];
    let mut only: Spans = vec![lead];
    for (at, option) in field.options.iter().enumerate() {
        let label = text::one_line(&option.label);
        if at > 0 {
            all.push("  ".into());
        }
        if field.opens {
            all.push(look.span(colour, label.clone()));
            only.push(look.span(colour, label));
        } else if at == chosen {
            all.push(look.span(colour, format!("● {label}")));
            only.push(look.span(colour, format!("‹ {label} ›")));
        } else {
            all.push(look.span("dim", format!("○ {label}")));
        }
    }
    wrap::cut(
        if wrap::width(&all) <= columns {
            all
        } else {
            only
        },
        columns,
    )
    .into()
}

/// What it asks, or what its chosen option means.
fn explanation(field: &Field) -> &str {
    let chosen = field.answer.choice.and_then(|at| field.options.get(at));
    match chosen.filter(|option| !option.note.is_empty()) {
        Some(option) => &option.note,
        None => &field.label,
    }
}

fn draw_fields(
    state: &mut PageState,
    table: Table,
    frame: &mut Frame,
    area: Rect,
    look: &Look,
) -> Rect {
    let mut pane = look.pane(&state.form.title, area.width);
    let inner = pane.inner(area);
    if let Some(field) = state.focused() {
        let hints = Hints::new(KeyContext::Wizard)
            .key("key.start")
            .key("key.next_field")
            .key_if(field.opens, "key.open_row")
            .key_if(field.options.len() > 1, "key.change")
            .key_if(field.options.is_empty(), "key.newline")
            .key("key.close")
            .key_if(field.options.is_empty(), "key.editor");
        pane = pane
            .border_style(look.fg("borderAccent"))
            .title_bottom(hints.footer(inner.width.into(), look));
    }
    if state.lacks_answer {
        pane = pane.title(options::required(look));
    }
    frame.render_widget(pane, area);

    let unexplained = state
        .focused()
        .filter(|field| field.options.is_empty() || !table.is_tall);
    let explained = unexplained.map_or("", explanation);
    let mut note = wrap::paragraph(
        explained,
        look.fg("muted").italic(),
        inner.width.into(),
        look.span("accent", "↳ "),
    );
    let spare = usize::from(inner.height).saturating_sub(table.rows.len());
    if spare > note.len() {
        note.insert(0, Line::default());
    }
    note.truncate(spare.max(usize::from(inner.height > 3)));
    let height = table.rows.len().min(usize::from(inner.height) - note.len());
    let [body, foot] = Layout::vertical([Length(cells(height)), Fill(1)]).areas(inner);
    frame.render_widget(Text::from(note), foot);

    let (focused, focused_rows) = table.focused;
    let first =
        layout::first_row_around(focused + focused_rows / 2, table.rows.len(), height).min(focused);
    for (row, (field, line)) in body.rows().zip(table.rows.into_iter().skip(first)) {
        look.clickable(row, field.map(Click::Option));
        frame.render_widget(line, row);
    }
    let typed = Rect {
        x: body.x + cells(table.columns.caption),
        y: body.y.saturating_add(cells(focused - first)),
        width: cells(table.columns.value),
        height: cells(focused_rows),
    }
    .intersection(body);
    if let Some(placeholder) = state.focused().map(|field| field.input.placeholder.clone())
        && let Some(editor) = &mut state.editor
    {
        editor.draw(frame, typed, &placeholder, look);
    }
    typed
}

/// Each line, or each piece of a long one.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    for mut line in text.lines() {
        while line.len() > PIECE {
            let (piece, rest) = line.split_at(line.floor_char_boundary(PIECE));
            pieces.push(piece);
            line = rest;
        }
        pieces.push(line);
    }
    pieces
}

/// It is shown as text, and not as Markdown, since the agent gets each character. Gives where it
/// is being typed, if it is.
fn draw_prompt(state: &mut PageState, frame: &mut Frame, area: Rect, look: &Look) -> Option<Rect> {
    let pane = look.pane(&t!("wizard.prompt_title"), area.width);
    let inner = pane.inner(area);
    let columns = usize::from(inner.width);
    look.clickable(area, std::iter::repeat(Click::Item(0)));
    if let (Focus::Prompt, Some(editor)) = (state.focus, &mut state.editor) {
        let hints = Hints::new(KeyContext::Wizard)
            .key("key.start")
            .key("key.to_fields")
            .key("key.newline")
            .key("key.editor");
        let pane = pane.border_style(look.fg("borderAccent"));
        frame.render_widget(pane.title_bottom(hints.footer(columns, look)), area);
        editor.draw(frame, inner, "", look);
        return Some(inner);
    }
    let mut scroll = std::mem::take(&mut state.scroll);
    let mut lines = pieces(state.prompt());
    let own = lines.len();
    if let FormLayout::Wizard { appendix } = &state.form.layout
        && !appendix.is_empty()
    {
        lines.push("");
        lines.extend(pieces(appendix));
    }
    let shown = scroll.view(lines.len(), inner.height.into(), |at| {
        let style = look.fg(if at < own { "text" } else { "muted" });
        let mut rows = wrap::paragraph(lines[at], style, columns, Span::raw(""));
        rows.resize(rows.len().max(1), Line::default());
        rows.into()
    });
    let hints = Hints::new(KeyContext::Wizard)
        .key("key.to_prompt")
        .key_if(scroll.has_more, "key.page_dialog");
    frame.render_widget(pane.title_bottom(hints.footer(columns, look)), area);
    frame.render_widget(Text::from(shown), inner);
    state.scroll = scroll;
    None
}
