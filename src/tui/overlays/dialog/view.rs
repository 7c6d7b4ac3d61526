//! Drawing a question, with what there is to read about it and the ways to answer it.

use super::options::{self, Rows};
use super::state::FormState;
use crate::base::form::Choice;
use crate::base::{t, text};
use crate::tui::keys::KeyContext;
use crate::tui::render::inline;
use crate::tui::render::{Look, markdown};
use crate::tui::widgets::layout::TEXT_WIDTH;
use crate::tui::widgets::{Cached, Hints, LayoutKey, Lines};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Clear;

/// What the borders and the padding take.
const BORDER_COLUMNS: u16 = 4;
const BORDER_ROWS: u16 = 2;
/// A text of more lines has the options beside it, where there is room for both.
const LONG_BODY: usize = 20;
const OPTION_COLUMNS: u16 = 50;
const GAP_COLUMNS: u16 = 3;

#[derive(Default)]
pub struct FormView {
    body: Cached<LayoutKey>,
    /// The last frame had no room for all of the body.
    pub hides_rows: bool,
}

struct Parts {
    /// Stays in view.
    heading: Vec<Line<'static>>,
    /// Scrolls.
    body: Lines,
    /// The rows of each option.
    options: Vec<Rows>,
    editor_rows: usize,
    /// The options stand beside the body.
    is_beside: bool,
}

impl Parts {
    /// With a blank row under the heading, and one under the body.
    fn reading_rows(&self) -> usize {
        self.heading.len() + usize::from(!self.heading.is_empty()) + self.body.len() + 1
    }

    fn answer_rows(&self) -> usize {
        self.editor_rows + self.options.iter().map(Vec::len).sum::<usize>()
    }

    /// Those of the heading, the body and the answers.
    fn areas(&self, selected: usize, area: Rect) -> [Rect; 3] {
        if !self.is_beside {
            let rows = self.constraints(selected, area.height.into());
            let [heading, _, body, _, answers] = Layout::vertical(rows).areas(area);
            return [heading, body, answers];
        }
        let [heading, below] = Layout::vertical([
            Constraint::Length(options::cells(self.heading.len())),
            Constraint::Fill(1),
        ])
        .spacing(1)
        .areas(area);
        let [body, answers] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(OPTION_COLUMNS)])
                .spacing(GAP_COLUMNS)
                .areas(below);
        [heading, body, answers]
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
        let answers_gap = if answers == 0 { 0 } else { gap };
        let length = |rows: usize| Constraint::Length(options::cells(rows));
        [
            length(heading),
            length(heading_gap),
            Constraint::Fill(1),
            length(answers_gap),
            length(answers),
        ]
    }
}

impl FormView {
    fn parts(&mut self, state: &mut FormState, width: u16, look: &Look) -> Parts {
        let width = width.saturating_sub(BORDER_COLUMNS);
        let is_beside = width > TEXT_WIDTH + OPTION_COLUMNS / 2
            && state.editor.is_none()
            && !state.is_reading
            && state.field().body.lines().nth(LONG_BODY).is_some();
        let (columns, option_columns) = if is_beside {
            (width - OPTION_COLUMNS - GAP_COLUMNS, OPTION_COLUMNS)
        } else {
            (width, width)
        };
        let columns = usize::from(columns.min(TEXT_WIDTH));
        let mut editor_rows = state
            .editor
            .as_mut()
            .map_or(0, |editor| editor.height(width).into());
        let field = state.field();
        let mut heading = inline::paragraph(&field.label, Style::new().bold(), columns, "", look);
        let mut shows_body = !field.body.is_empty();
        let mut options = Vec::new();
        if state.is_reading {
            heading.clear();
            editor_rows = 0;
        } else if state.editor.is_none() {
            for (row, option) in field.options.iter().enumerate() {
                let mut spans = options::spans(option, look);
                spans.extend(typed_note(state, row, option, look));
                let is_selected = row == state.selected;
                options.push(options::rows(
                    options::number_of(option, row),
                    spans,
                    is_selected,
                    option_columns.into(),
                    look,
                ));
            }
        } else if let Some(option) = state.selected_option() {
            heading.push(look.span("muted", text::one_line(&option.label)).into());
            // Text that is being edited is not shown twice.
            shows_body &= state.input().initial.is_empty();
        }
        let body = if shows_body {
            let key = LayoutKey::new(columns, look);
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
            is_beside,
        }
    }

    /// The height that shows everything.
    pub fn height(&mut self, state: &mut FormState, width: u16, look: &Look) -> u16 {
        let parts = self.parts(state, width, look);
        let rows = if parts.is_beside {
            parts.reading_rows().max(parts.answer_rows())
        } else {
            parts.reading_rows() + parts.answer_rows()
        };
        options::cells(rows).saturating_add(BORDER_ROWS)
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

        let inner = look.pane("", area.width).inner(area);
        let [heading, body, answers] = parts.areas(state.selected, inner);

        let shown = state.scroll.view_all(&parts.body, body.height.into());
        self.hides_rows = shown.len() < parts.body.len();
        let note = if state.lacks_answer {
            options::required(look)
        } else if self.hides_rows {
            options::position(&state.scroll, shown.len(), parts.body.len(), look)
        } else {
            Line::default()
        };
        let room = area.width.saturating_sub(note.width() as u16);
        let pane = look
            .pane(title, room)
            .title(note)
            .border_style(look.fg("borderAccent"));
        let columns = area.width.saturating_sub(BORDER_COLUMNS).into();
        frame.render_widget(Clear, area);
        frame.render_widget(
            pane.title_bottom(hints(state, self.hides_rows).footer(columns, look)),
            area,
        );
        frame.render_widget(Text::from(parts.heading), heading);
        frame.render_widget(Text::from(shown), body);

        let placeholder = placeholder(state);
        if let Some(editor) = &mut state.editor {
            editor.draw(frame, answers, &placeholder, look);
        } else {
            let rows = options::visible(&parts.options, state.selected, answers, look);
            frame.render_widget(Text::from(rows), answers);
        }
    }
}

/// Marks the option whose text was typed and not accepted.
fn typed_note(
    state: &FormState,
    row: usize,
    option: &Choice,
    look: &Look,
) -> Option<Span<'static>> {
    let typed = &state.field().answer.text;
    let input = option.input.as_ref()?;
    if state.typed_for != Some(row) || typed.is_empty() {
        return None;
    }
    let mut note = t!("dialog.unaccepted");
    if !input.secret && input.initial.is_empty() {
        note = format!("{note}: {}", text::headline(typed, 80));
    }
    Some(look.span("warning", format!("  {}", text::one_line(&note))))
}

fn placeholder(state: &FormState) -> String {
    let input = state.input();
    if input.required {
        input.placeholder.clone()
    } else {
        format!("({}) {}", t!("dialog.optional"), input.placeholder)
    }
}

fn hints(state: &FormState, hides_rows: bool) -> Hints {
    if state.is_reading {
        return options::reading_hints();
    }
    let is_typing = state.editor.is_some();
    let escape = if is_typing && state.is_list() {
        "key.stop_typing"
    } else if state.form.interrupts && !is_typing {
        "key.later"
    } else {
        "key.close"
    };
    Hints::new(KeyContext::Dialog)
        .key_if(!is_typing, "key.digit")
        .key("key.accept")
        .key_if(hides_rows, "key.read")
        .key_if(is_typing && state.input().is_path, "key.complete")
        .key(escape)
        .key_if(is_typing, "key.newline")
        .key_if(hides_rows, "key.page_dialog")
        .key_if(state.form.has_previous && !is_typing, "key.back")
        .key_if(is_typing && !state.input().secret, "key.editor")
}
