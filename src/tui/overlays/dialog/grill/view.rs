//! Drawing a Grill question: why it matters, what was asked back, its options and what is typed.

use super::decided;
use super::state::{GrillState, Typing};
use crate::base::{t, text};
use crate::tui::keys::KeyContext;
use crate::tui::overlays::dialog::options::{self, Rows, cells};
use crate::tui::render::inline::inline_lines;
use crate::tui::render::{Look, markdown, wrap};
use crate::tui::widgets::{Cached, Hints, LayoutKey, Lines, Scroll, layout};
use crate::wizard::decision::Meaning;
use crate::workflow::Status;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use std::collections::HashMap;

/// Of the text that is being typed.
const EDITOR_ROWS: u16 = 4;
/// Of why an option is recommended, in bytes.
const REASON_LIMIT: usize = 2000;
/// As wide as the lead of an option.
const INDENT: &str = "     ";

#[derive(Default)]
pub struct GrillView {
    /// By its question, and its place in what there is to read about that.
    texts: HashMap<(usize, usize), Cached<LayoutKey>>,
    decided: Scroll,
    /// Of the text that is being typed, in the last frame.
    pub field_area: Rect,
}

struct Parts {
    heading: Rows,
    /// Why it matters, and then each exchange. They scroll.
    reading: Vec<Lines>,
    options: Vec<Rows>,
    /// With the row that says what Enter would do.
    typing_rows: usize,
}

impl Parts {
    fn reading_rows(&self) -> usize {
        self.reading.iter().map(|lines| lines.len()).sum()
    }

    fn option_rows(&self) -> usize {
        self.options.iter().map(Vec::len).sum()
    }

    fn wanted_rows(&self) -> usize {
        self.heading.len() + self.reading_rows() + self.option_rows() + self.typing_rows + 2
    }

    /// The heading, the reading, the options and the typing. The reading gives way first.
    fn areas(&self, area: Rect) -> [Rect; 4] {
        let height = usize::from(area.height);
        let typing = self.typing_rows.min(height);
        let heading = self.heading.len().min((height - typing).div_ceil(2));
        let room = height - typing - heading;
        let gap = usize::from(room > 4);
        let typing_gap = gap * usize::from(typing > 0 && !self.options.is_empty());
        let room = room - gap - typing_gap;
        let options = self
            .option_rows()
            .min(room - self.reading_rows().min(room / 3));
        let reading = self.reading_rows().min(room - options);
        let rows = [heading, reading, gap, options, typing_gap, typing];
        let [heading, reading, _, options, _, typing] =
            Layout::vertical(rows.map(|rows| Length(cells(rows)))).areas(area);
        [heading, reading, options, typing]
    }
}

impl GrillView {
    pub fn draw(
        &mut self,
        state: &mut GrillState,
        frame: &mut Frame,
        area: Rect,
        now: u64,
        look: &Look,
    ) {
        if state.is_overview() {
            return decided::draw_overview(state, frame, area, look);
        }
        let is_wide = layout::is_wide(area);
        let width = if is_wide {
            (area.width / 5 * 3).min(100)
        } else {
            area.width
        };
        let parts = self.parts(state, width.saturating_sub(4), now, look);
        let [question, decided] = if is_wide {
            Layout::horizontal([Length(width), Fill(1)]).areas(area)
        } else {
            let spare = area.height.saturating_sub(cells(parts.wanted_rows() + 2));
            // A long question scrolls, and leaves room for the last decision.
            let least = if state.at > 0 && area.height >= 18 && !state.is_reading {
                4
            } else {
                0
            };
            let rows = spare.max(least).min(cells(state.questions().len() + 2));
            Layout::vertical([Fill(1), Length(if rows < 3 { 0 } else { rows })]).areas(area)
        };
        decided::draw_pane(state, &mut self.decided, frame, decided, look);
        self.draw_question(state, parts, frame, question, look);
    }

    fn parts(&mut self, state: &mut GrillState, width: u16, now: u64, look: &Look) -> Parts {
        let columns = usize::from(width);
        let typing_rows = match &mut state.typing {
            Some(_) if state.is_reading => 0,
            Some((_, editor)) => usize::from(editor.height(width).min(EDITOR_ROWS)) + 1,
            None => 0,
        };
        let field = state.field();
        let mut heading = Rows::new();
        for line in inline_lines(&field.label, Style::new().bold(), look) {
            heading.extend(wrap::wrap(line, columns, &[], &[]));
        }
        let mut cached = |part: usize, lay_out: &dyn Fn() -> Rows| {
            let cache = self.texts.entry((state.at, part)).or_default();
            cache.get(LayoutKey::new(columns, look), lay_out)
        };
        let mut reading = vec![cached(0, &|| {
            muted(indented(&field.body, "", columns, look), look)
        })];
        for (at, asked) in field.answer.asked.iter().enumerate() {
            let lay_out = |reply: Rows| {
                let mut rows = vec![Line::default()];
                rows.extend(wrap::paragraph(
                    asked,
                    look.fg("accent"),
                    columns,
                    look.span("accent", "? "),
                ));
                rows.extend(reply);
                rows
            };
            reading.push(match field.replies.get(at) {
                Some(reply) => cached(at + 1, &|| lay_out(indented(reply, "  ", columns, look))),
                None => {
                    let lead = look.glyph(Status::Running, Some(now));
                    lay_out(wrap::paragraph(
                        &t!("grill.looking"),
                        look.fg("muted"),
                        columns,
                        lead,
                    ))
                    .into()
                }
            });
        }
        Parts {
            heading,
            reading,
            options: if state.is_reading {
                Vec::new()
            } else {
                option_list(state, columns, look)
            },
            typing_rows,
        }
    }

    fn draw_question(
        &mut self,
        state: &mut GrillState,
        parts: Parts,
        frame: &mut Frame,
        area: Rect,
        look: &Look,
    ) {
        let progress = t!(
            "dialog.question",
            at = state.at + 1,
            count = state.questions().len()
        );
        let mut pane = look
            .pane(&format!("{} · {progress}", state.form.title), area.width)
            .border_style(look.fg("borderAccent"));
        let inner = pane.inner(area);
        let [heading, reading, list, typing] = parts.areas(inner);
        let shown = state
            .scroll
            .view(parts.reading.len(), reading.height.into(), |at| {
                parts.reading[at].clone()
            });
        if shown.len() < parts.reading_rows() {
            let key = if state.is_reading {
                "key.page_dialog"
            } else {
                "key.read"
            };
            let keys = Hints::new(KeyContext::Dialog).key(key);
            let mut note = keys.footer(usize::from(inner.width) / 2, look);
            note.push(look.span(
                "warning",
                if state.scroll.has_more {
                    "↓ "
                } else {
                    "↑ "
                },
            ));
            pane = pane.title(Line::from(note).right_aligned());
        }
        frame.render_widget(
            pane.title_bottom(hints(state).footer(inner.width.into(), look)),
            area,
        );
        frame.render_widget(Text::from(parts.heading), heading);
        frame.render_widget(Text::from(shown), reading);
        let rows = options::visible(&parts.options, pointed_at(state).unwrap_or(0), list, look);
        frame.render_widget(Text::from(rows), list);

        let note_rows = u16::from(typing.height > 1);
        let [typed, note] = Layout::vertical([Fill(1), Length(note_rows)]).areas(typing);
        frame.render_widget(
            look.span("muted", format!("  {}", what_enter_does(state))),
            note,
        );
        self.field_area = typed;
        if let Some((typing, editor)) = &mut state.typing {
            let placeholder = match typing {
                Typing::Answer => t!("grill.custom_placeholder"),
                Typing::Note => t!("grill.note"),
                Typing::Question => t!("grill.ask"),
            };
            editor.draw(frame, typed, &placeholder, look);
        }
    }
}

fn indented(source: &str, indent: &'static str, columns: usize, look: &Look) -> Rows {
    let mut rows = markdown::render(source, columns.saturating_sub(indent.len()), look);
    for row in &mut rows {
        row.spans.insert(0, indent.into());
    }
    rows
}

fn muted(rows: Rows, look: &Look) -> Rows {
    rows.into_iter()
        .map(|row| row.style(look.fg("muted")))
        .collect()
}

/// The row that Enter would take.
fn pointed_at(state: &GrillState) -> Option<usize> {
    match (&state.typing, state.meaning()) {
        (None | Some((Typing::Note, _)), _) => Some(state.selected),
        (_, Meaning::Options(rows, _)) => rows.first().copied(),
        (Some((Typing::Question, _)), _) | (_, Meaning::AsksBack) => None,
        _ => Some(state.field().options.len()),
    }
}

fn option_list(state: &GrillState, columns: usize, look: &Look) -> Vec<Rows> {
    let field = state.field();
    let answer = &field.answer;
    let pointed_at = pointed_at(state);
    let mut list = Vec::new();
    for (at, option) in field.options.iter().enumerate() {
        let mut key = options::number(at);
        let is_marked = answer.marked.contains(&at);
        if !answer.marked.is_empty() {
            key += if is_marked { "[x] " } else { "[ ] " };
        }
        let mut lines = inline_lines(&option.label, Style::new(), look);
        let mut spans = lines.pop().unwrap_or_default();
        if at == 0 {
            spans.push(look.span("success", format!("  {}", t!("grill.recommended"))));
        }
        if answer.choice == Some(at) && !is_marked {
            spans.push(look.span("accent", format!("  ✓ {}", t!("dialog.earlier"))));
        }
        lines.push(spans);
        let mut rows = options::rows_of_lines(key, lines, pointed_at == Some(at), columns, look);
        let reason = text::head(&option.note, REASON_LIMIT);
        rows.extend(muted(indented(reason, INDENT, columns, look), look));
        // The note goes with whichever option is chosen, so it follows the selection.
        if state.typing.is_none() && pointed_at == Some(at) && !answer.note.trim().is_empty() {
            let lead = look.span("accent", format!("{INDENT}+ "));
            rows.extend(wrap::paragraph(
                &text::headline(&answer.note, 200),
                Style::new(),
                columns,
                lead,
            ));
        }
        list.push(rows);
    }
    if !list.is_empty() {
        let at = list.len();
        let spans = own_answer(state, look);
        list.push(options::rows(
            options::number(at),
            spans,
            pointed_at == Some(at),
            columns,
            look,
        ));
    }
    list
}

fn own_answer(state: &GrillState, look: &Look) -> Vec<Span<'static>> {
    let field = state.field();
    let mut spans = vec![Span::raw(t!("grill.custom"))];
    if state.typing.is_none() && !field.answer.text.is_empty() {
        let typed = text::one_line(&text::headline(&field.answer.text, 80));
        spans.push(if field.answer.choice == Some(field.options.len()) {
            look.span("accent", format!("  ✓ {typed}"))
        } else {
            look.span("warning", format!("  {}: {typed}", t!("dialog.unaccepted")))
        });
    }
    spans
}

fn what_enter_does(state: &GrillState) -> String {
    match state.meaning() {
        Meaning::Nothing => String::new(),
        Meaning::AsksBack => t!("grill.enter_asks"),
        Meaning::Own => t!("grill.enter_answers"),
        Meaning::Options(rows, note) => {
            let numbers: Vec<String> = rows.iter().map(|row| (row + 1).to_string()).collect();
            if note.is_empty() {
                t!("grill.enter_chooses", options = numbers.join(" + "))
            } else {
                t!("grill.enter_notes", options = numbers.join(" + "))
            }
        }
    }
}

fn hints(state: &GrillState) -> Hints {
    if state.is_reading {
        return options::reading_hints();
    }
    let hints = Hints::new(KeyContext::Grill);
    if state.typing.is_none() {
        let has_marks = !state.field().answer.marked.is_empty();
        return hints
            .key(if has_marks { "key.accept" } else { "key.digit" })
            .key("key.add_note")
            .key("key.ask_back")
            .key("key.several")
            .key("key.skip")
            .key("key.close");
    }
    let has_options = !state.field().options.is_empty();
    hints
        .key("key.accept")
        .key(if has_options {
            "key.stop_typing"
        } else {
            "key.skip"
        })
        .key("key.newline")
        .key("key.editor")
}
