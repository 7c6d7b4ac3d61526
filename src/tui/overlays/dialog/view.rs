//! Drawing a form. Its question and options are wrapped, never cut.

use super::state::FormState;
use crate::base::form::Choice;
use crate::base::{t, text};
use crate::tui::keys::KeyContext;
use crate::tui::render::{Click, Look, markdown, wrap};
use crate::tui::widgets::{Cached, Hints, LayoutKey, Lines};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Clear;
use std::ops::Range;

/// What the borders and the padding take.
const BORDER_COLUMNS: u16 = 4;
const BORDER_ROWS: u16 = 2;

#[derive(Default)]
pub struct FormView {
    /// By the field that it is of.
    body: Cached<(usize, LayoutKey)>,
}

struct Parts {
    /// Stays in view.
    heading: Vec<Line<'static>>,
    /// Scrolls.
    body: Lines,
    /// The rows of each option.
    options: Vec<Vec<Line<'static>>>,
    editor_rows: usize,
}

impl Parts {
    /// With a blank row under the heading, and one under the body.
    fn reading_rows(&self) -> usize {
        self.heading.len() + usize::from(!self.heading.is_empty()) + self.body.len() + 1
    }

    fn answer_rows(&self) -> usize {
        self.editor_rows + self.options.iter().map(Vec::len).sum::<usize>()
    }

    /// The rows of the heading, a gap, the body, a gap and the answers.
    fn constraints(&self, selected: usize, height: usize) -> [Constraint; 5] {
        // When space is short the answers get up to half, and always the whole selected option.
        let selected_rows = self.options.get(selected).map_or(1, Vec::len);
        let room = height
            .saturating_sub(self.reading_rows())
            .max(height / 2)
            .max(selected_rows);
        let answers = self.answer_rows().min(room);
        // What is being approved matters more than the sentence about it.
        let heading = self
            .heading
            .len()
            .min(height / 3)
            .min(height.saturating_sub(answers + 1));
        let gap = usize::from(height > answers + 3);
        let heading_gap = if self.heading.is_empty() { 0 } else { gap };
        let length = |rows: usize| Constraint::Length(u16::try_from(rows).unwrap_or(u16::MAX));
        [
            length(heading),
            length(heading_gap),
            Constraint::Fill(1),
            length(gap),
            length(answers),
        ]
    }
}

impl FormView {
    fn parts(&mut self, state: &mut FormState, width: u16, look: &Look) -> Parts {
        let width = width.saturating_sub(BORDER_COLUMNS);
        let columns = usize::from(width);
        let editor_rows = state
            .editor
            .as_mut()
            .map_or(0, |editor| editor.height(width).into());
        let field = state.field();
        let mut heading =
            wrap::paragraph(&field.label, Style::new().bold(), columns, Span::raw(""));
        let mut shows_body = !field.body.is_empty();
        let mut options = Vec::new();
        if state.editor.is_none() {
            let back = state.has_back_row().then(|| Choice::new(t!("dialog.back")));
            for (row, option) in field.options.iter().chain(&back).enumerate() {
                options.push(option_rows(state, row, option, columns, look));
            }
        } else if let Some(option) = state.selected_option() {
            heading.push(look.span("muted", text::one_line(&option.label)).into());
            // Text that is being edited is not shown twice.
            shows_body &= state.input().initial.is_empty();
        }
        let body = if shows_body {
            let key = (state.at, LayoutKey::new(columns, look));
            self.body
                .get(key, || markdown::render(&field.body, columns, look))
        } else {
            std::mem::take(&mut heading).into()
        };
        Parts {
            heading,
            body,
            options,
            editor_rows,
        }
    }

    /// The height that shows everything.
    pub fn height(&mut self, state: &mut FormState, width: u16, look: &Look) -> u16 {
        let parts = self.parts(state, width, look);
        let rows = u16::try_from(parts.reading_rows() + parts.answer_rows()).unwrap_or(u16::MAX);
        rows.saturating_add(BORDER_ROWS)
    }

    pub fn draw(
        &mut self,
        state: &mut FormState,
        title: &str,
        frame: &mut Frame,
        area: Rect,
        look: &Look,
    ) {
        let parts = self.parts(state, area.width, look);
        let mut pane = look
            .pane(title, area.width)
            .border_style(look.fg("borderAccent"));
        let rows = parts.constraints(
            state.selected,
            area.height.saturating_sub(BORDER_ROWS).into(),
        );
        let [heading, _, body, _, answers] = Layout::vertical(rows).areas(pane.inner(area));

        let shown = state.scroll.view_all(&parts.body, body.height.into());
        let hidden_rows = parts.body.len().saturating_sub(shown.len());
        if state.lacks_answer {
            let note = look.span("error", format!(" {} ", t!("dialog.required")));
            pane = pane.title(Line::from(note).right_aligned());
        } else if hidden_rows > 0 {
            let first = state.scroll.first_row();
            let position = t!(
                "dialog.scroll",
                first = first + 1,
                last = first + shown.len(),
                count = parts.body.len()
            );
            let note = look.span("warning", format!(" {position} "));
            pane = pane.title(Line::from(note).right_aligned());
        }
        let columns = area.width.saturating_sub(BORDER_COLUMNS).into();
        frame.render_widget(Clear, area);
        frame.render_widget(
            pane.title_bottom(hints(state, hidden_rows).footer(columns, look)),
            area,
        );
        frame.render_widget(Text::from(parts.heading), heading);
        frame.render_widget(Text::from(shown), body);

        let placeholder = placeholder(state);
        if let Some(editor) = &mut state.editor {
            editor.draw(frame, answers, &placeholder, look);
        } else {
            let rows = visible_options(&parts.options, state.selected, answers, look);
            frame.render_widget(Text::from(rows), answers);
        }
    }
}

fn option_rows(
    state: &FormState,
    row: usize,
    option: &Choice,
    columns: usize,
    look: &Look,
) -> Vec<Line<'static>> {
    let is_selected = row == state.selected;
    let key = match u8::try_from(row) {
        _ if row == state.field().options.len() => " ←  ".to_owned(),
        Ok(row @ ..26) if state.form.is_grill => format!("({}) ", char::from(b'a' + row)),
        _ => format!("{}. ", row + 1),
    };
    let lead = if is_selected {
        [look.span("accent", "› "), look.span("accent", key)]
    } else {
        [look.span("accent", "  "), look.span("muted", key)]
    };
    let mut spans = vec![Span::raw(text::one_line(&option.label))];
    if !option.note.is_empty() {
        spans.push(look.span("muted", format!("  {}", text::one_line(&option.note))));
    }
    spans.extend(answer_note(state, row, option, look));
    let mut rows = wrap::wrap(
        spans,
        columns,
        &lead,
        &[Span::raw(" ".repeat(wrap::width(&lead)))],
    );
    if is_selected {
        for line in &mut rows {
            line.push_span(" ".repeat(columns.saturating_sub(line.width())));
            line.style = look.bg("selectedBg");
        }
    }
    rows
}

/// Marks the option that was the answer before, or whose text was typed and not accepted.
fn answer_note(
    state: &FormState,
    row: usize,
    option: &Choice,
    look: &Look,
) -> Option<Span<'static>> {
    let answer = &state.field().answer;
    let with_text = |label: String| format!("{label}: {}", text::headline(&answer.text, 80));
    let note =
        |colour, note: String| Some(look.span(colour, format!("  {}", text::one_line(&note))));
    if answer.choice == Some(row) {
        let label = t!("dialog.earlier");
        let has_text = option.input.is_some() && !answer.text.is_empty();
        return note("success", if has_text { with_text(label) } else { label });
    }
    let input = option.input.as_ref()?;
    if state.typed_for != Some(row) || answer.text.is_empty() {
        return None;
    }
    let label = t!("dialog.unaccepted");
    let hides_text = input.secret || !input.initial.is_empty();
    note("warning", if hides_text { label } else { with_text(label) })
}

fn placeholder(state: &FormState) -> String {
    let input = state.input();
    if input.required {
        input.placeholder.clone()
    } else {
        format!("({}) {}", t!("dialog.optional"), input.placeholder)
    }
}

fn hints(state: &FormState, hidden_rows: usize) -> Hints {
    let is_typing = state.editor.is_some();
    let is_grill = state.form.is_grill;
    let escape = if state.form.interrupts && !is_typing {
        "key.later"
    } else {
        "key.close"
    };
    Hints::new(KeyContext::Dialog)
        .key("key.accept")
        .key_if(hidden_rows > 0 && !is_typing, "key.page_dialog")
        .key_if(!is_typing && !state.can_finish(), "key.choose")
        .key_if(is_grill && !is_typing, "key.skip")
        .key_if(is_typing && state.input().is_path, "key.complete")
        .key_if(state.can_finish(), "key.finish")
        .key_if(is_grill && !is_typing, "key.recommend")
        .key_if(is_typing, "key.newline")
        .key(escape)
        .key_if(
            state.can_go_back() && !(is_typing && state.is_list()),
            "key.back",
        )
        .key_if(is_typing && !state.input().secret, "key.editor")
}

/// The options around the selected one, made clickable. A row says how many more there are.
fn visible_options(
    options: &[Vec<Line<'static>>],
    selected: usize,
    area: Rect,
    look: &Look,
) -> Vec<Line<'static>> {
    let height = usize::from(area.height);
    let rows_of = |range: Range<usize>| options[range].iter().map(Vec::len).sum::<usize>();
    let mut shown = 0..options.len();
    if rows_of(shown.clone()) > height {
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
    if rows_of(0..options.len()) > height {
        let more = t!("dialog.more", count = options.len() - shown.len());
        rows.push(look.span("warning", format!("  {more}")).into());
    }
    rows
}
