//! Drawing a dialog. Its question and options are wrapped, never cut.

use super::dialog::Dialog;
use super::keymap::{self, Context};
use super::look::{Click, Look};
use super::scroll::Lines;
use super::{markdown, wrap};
use crate::form::Choice;
use crate::{t, text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Clear;

/// Borders and padding.
const CHROME: (u16, u16) = (4, 2);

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
    fn answer_rows(&self) -> usize {
        self.editor_rows + self.options.iter().map(Vec::len).sum::<usize>()
    }
}

impl Dialog {
    fn parts(&mut self, width: u16, look: &Look) -> Parts {
        let columns = usize::from(width.saturating_sub(CHROME.0));
        let editor_rows = self.editor.as_mut().map_or(0, |editor| {
            editor.height(width.saturating_sub(CHROME.0)).into()
        });
        let field = &self.form.fields[self.at];
        let typing_for = field
            .options
            .get(self.selected)
            .filter(|_| self.editor.is_some());
        let mut heading =
            wrap::paragraph(&field.label, Style::new().bold(), columns, Span::raw(""));
        heading.extend(
            typing_for.map(|option| Line::from(look.span("muted", text::one_line(&option.label)))),
        );
        // Text that is being edited is not shown twice.
        let shows_body =
            !field.body.is_empty() && typing_for.is_none_or(|_| self.input().initial.is_empty());
        let body = if shows_body {
            self.body
                .get((self.at, columns, look.highlighter.generation()), || {
                    markdown::render(&field.body, columns, look, true)
                })
        } else {
            std::mem::take(&mut heading).into()
        };
        let back = self.has_back_row().then(|| Choice::new(t!("dialog.back")));
        let rows = field
            .options
            .iter()
            .chain(&back)
            .enumerate()
            .filter(|_| self.editor.is_none());
        Parts {
            heading,
            body,
            options: rows
                .map(|(row, option)| self.option(row, option, columns, look))
                .collect(),
            editor_rows,
        }
    }

    fn option(
        &self,
        row: usize,
        option: &Choice,
        columns: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let (field, chosen) = (self.field(), row == self.selected);
        let key = match u8::try_from(row) {
            _ if row == field.options.len() => " ←  ".to_owned(),
            Ok(row @ ..26) if self.form.is_grill => format!("({}) ", char::from(b'a' + row)),
            _ => format!("{}. ", row + 1),
        };
        let lead = [
            look.span("accent", if chosen { "› " } else { "  " }),
            look.span(if chosen { "accent" } else { "muted" }, key),
        ];
        let mut spans = vec![Span::raw(text::one_line(&option.label))];
        let earlier = match field.answer.choice == Some(row) {
            true if option.input.is_none() || field.answer.text.is_empty() => t!("dialog.earlier"),
            true => format!(
                "{}: {}",
                t!("dialog.earlier"),
                text::headline(&field.answer.text, 80)
            ),
            false => String::new(),
        };
        let is_pending =
            earlier.is_empty() && self.typed_for == Some(row) && !field.answer.text.is_empty();
        let pending = match option.input.as_ref().filter(|_| is_pending) {
            Some(input) if input.secret || !input.initial.is_empty() => t!("dialog.unaccepted"),
            Some(_) => format!(
                "{}: {}",
                t!("dialog.unaccepted"),
                text::headline(&field.answer.text, 80)
            ),
            None => String::new(),
        };
        let notes = [
            ("muted", &option.note),
            ("success", &earlier),
            ("warning", &pending),
        ]
        .into_iter()
        .filter(|(_, note)| !note.is_empty());
        spans.extend(
            notes.map(|(colour, note)| look.span(colour, format!("  {}", text::one_line(note)))),
        );
        let rows = wrap::wrap(
            spans,
            columns,
            &lead,
            &[Span::raw(" ".repeat(wrap::width(&lead)))],
        );
        let fill = |mut line: Line<'static>| {
            line.push_span(" ".repeat(columns.saturating_sub(line.width())));
            line.style(look.bg("selectedBg"))
        };
        if chosen {
            rows.into_iter().map(fill).collect()
        } else {
            rows
        }
    }

    /// The height that shows everything.
    pub fn height(&mut self, width: u16, look: &Look) -> u16 {
        let parts = self.parts(width, look);
        let gaps = 1 + usize::from(!parts.heading.is_empty());
        u16::try_from(parts.heading.len() + parts.body.len() + gaps + parts.answer_rows())
            .unwrap_or(u16::MAX)
            .saturating_add(CHROME.1)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let parts = self.parts(area.width, look);
        let height = usize::from(area.height.saturating_sub(CHROME.1));
        // When space is short the answers get up to half, and always the whole selected option.
        let selected_rows = parts.options.get(self.selected).map_or(1, Vec::len);
        let reading_rows = parts.heading.len() + parts.body.len() + 2;
        let answer_rows = parts.answer_rows().min(
            height
                .saturating_sub(reading_rows - usize::from(parts.heading.is_empty()))
                .max(height / 2)
                .max(selected_rows),
        );
        let gap = u16::from(height > answer_rows + 3);
        let length = |rows: usize| Constraint::Length(u16::try_from(rows).unwrap_or(u16::MAX));
        let heading_gap = if parts.heading.is_empty() { 0 } else { gap };
        let pane = look
            .pane(&self.title(), area.width)
            .border_style(look.fg("borderAccent"));
        let rows = [
            // What is being approved matters more than the sentence about it.
            length(
                parts
                    .heading
                    .len()
                    .min(height / 3)
                    .min(height.saturating_sub(answer_rows + 1)),
            ),
            length(heading_gap.into()),
            Constraint::Fill(1),
            length(gap.into()),
            length(answer_rows),
        ];
        let [heading, _, body, _, answers] = Layout::vertical(rows).areas(pane.inner(area));

        let shown = self.scroll.view_all(&parts.body, body.height.into());
        let (first, scrolls) = (self.scroll.first_row(), shown.len() < parts.body.len());
        let position = t!(
            "dialog.scroll",
            first = first + 1,
            last = first + shown.len(),
            count = parts.body.len()
        );
        let note = match (self.lacks_answer, scrolls) {
            (true, _) => Some(look.span("error", format!(" {} ", t!("dialog.required")))),
            (_, true) => Some(look.span("warning", format!(" {position} "))),
            _ => None,
        };
        let hints = keymap::hints(
            Context::Dialog,
            &self.hinted(scrolls),
            usize::from(area.width).saturating_sub(4),
            look,
        );
        let pane = pane.title_bottom([vec![" ".into()], hints, vec![" ".into()]].concat());
        frame.render_widget(Clear, area);
        frame.render_widget(
            note.into_iter().fold(pane, |pane, note| {
                pane.title(Line::from(note).right_aligned())
            }),
            area,
        );
        frame.render_widget(Text::from(parts.heading), heading);
        frame.render_widget(Text::from(shown), body);

        let placeholder = self.placeholder();
        match &mut self.editor {
            Some(editor) => editor.draw(frame, answers, &placeholder, look),
            None => frame.render_widget(
                Text::from(window(parts.options, self.selected, answers, look)),
                answers,
            ),
        }
    }

    fn title(&self) -> String {
        if let Some((_, seconds)) = self.deadline {
            return format!(
                "{} · {}",
                self.form.title,
                t!("auto.countdown", seconds = seconds)
            );
        }
        let (title, at, count) = (&self.form.title, self.at + 1, self.form.fields.len());
        match (self.form.is_grill, count) {
            (true, _) => format!(
                "{title} · {}",
                t!("dialog.question", at = at, count = count)
            ),
            (false, 1) => title.clone(),
            (false, _) => format!("{title} · {}", t!("dialog.field", at = at, count = count)),
        }
    }

    fn placeholder(&self) -> String {
        let input = self.input();
        if input.required {
            input.placeholder.clone()
        } else {
            format!("({}) {}", t!("dialog.optional"), input.placeholder)
        }
    }

    fn hinted(&self, scrolls: bool) -> Vec<&'static str> {
        let (typing, is_list) = (self.editor.is_some(), !self.field().options.is_empty());
        let hints = [
            (true, "key.accept"),
            (scrolls && !typing, "key.page_dialog"),
            (!typing && !self.can_finish(), "key.choose"),
            (self.form.is_grill && !typing, "key.skip"),
            (typing && self.input().is_path, "key.complete"),
            (self.can_finish(), "key.finish"),
            (self.form.is_grill && !typing, "key.recommend"),
            (typing, "key.newline"),
            (
                true,
                if self.form.interrupts && !typing {
                    "key.later"
                } else {
                    "key.close"
                },
            ),
            (self.can_go_back() && !(typing && is_list), "key.back"),
            (typing && !self.input().secret, "key.editor"),
        ];
        hints
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, hint)| hint)
            .collect()
    }
}

/// The options around the selected one. A row says how many more there are.
fn window(
    options: Vec<Vec<Line<'static>>>,
    selected: usize,
    area: Rect,
    look: &Look,
) -> Vec<Line<'static>> {
    let height = usize::from(area.height);
    let offer = |range: std::ops::Range<usize>| {
        look.clickable(
            area,
            range.flat_map(|at| options[at].iter().map(move |_| Click::Option(at))),
        )
    };
    let rows = |range: std::ops::Range<usize>| options[range].iter().map(Vec::len).sum::<usize>();
    if rows(0..options.len()) <= height {
        offer(0..options.len());
        return options.concat();
    }
    let (mut first, mut end) = (selected, selected + 1);
    while first > 0 && rows(first - 1..end) < height {
        first -= 1;
    }
    while end < options.len() && rows(first..end + 1) < height {
        end += 1;
    }
    offer(first..end);
    let more = look.span(
        "warning",
        format!(
            "  {}",
            t!("dialog.more", count = options.len() - (end - first))
        ),
    );
    options[first..end]
        .concat()
        .into_iter()
        .chain([more.into()])
        .collect()
}
