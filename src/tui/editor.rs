//! A text field that wraps and grows. The one home of tui-textarea.

use super::look::Look;
use crate::{t, text};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use tui_textarea::{CursorRenderMode, TextArea, WrapMode};

const PROMPT: &str = "› ";
const PROMPT_WIDTH: u16 = 2;

/// Wrapping more than this at every key is slow, so a short marker stands for it.
const SHOWN_LIMIT: usize = 64 * 1024;

pub struct Editor {
    area: TextArea<'static>,
    /// Each marker, with the text that it stands for.
    pastes: Vec<(String, String)>,
}

impl Editor {
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::Word);
        area.set_cursor_line_style(Style::new());
        // The terminal's own cursor is where an input method opens its window.
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        let mut editor = Self {
            area,
            pastes: Vec::new(),
        };
        editor.insert(text);
        // Undo does not go back past the text that it began with.
        editor.area.set_max_histories(editor.area.max_histories());
        editor
    }

    pub fn masked(mut self, masked: bool) -> Self {
        if masked {
            self.area.set_mask_char('•');
        }
        self
    }

    pub fn text(&self) -> String {
        self.pastes
            .iter()
            .fold(self.area.lines().join("\n"), |text, (marker, pasted)| {
                text.replacen(marker, pasted, 1)
            })
    }

    fn before_cursor(&self) -> &str {
        let (row, column) = self.area.cursor();
        let line = self.area.lines().get(row).map_or("", String::as_str);
        &line[..line
            .char_indices()
            .nth(column)
            .map_or(line.len(), |(at, _)| at)]
    }

    /// What has been typed of the word at the cursor. Chinese has no spaces, so a word also begins at an `@` after it.
    pub fn word(&self) -> &str {
        let word = self
            .before_cursor()
            .rsplit(|c: char| c.is_whitespace() || ",，、：".contains(c))
            .next()
            .unwrap_or_default();
        word.find('@')
            .filter(|at| !word[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()))
            .map_or(word, |at| &word[at..])
    }

    pub fn replace_word(&mut self, text: &str) {
        self.erase(self.word().chars().count());
        self.insert(text);
    }

    fn erase(&mut self, characters: usize) {
        (0..characters).for_each(|_| self.area.move_cursor(tui_textarea::CursorMove::Back));
        self.area.delete_str(characters);
    }

    pub fn replace(&mut self, text: &str) {
        self.clear();
        self.insert(text);
    }

    /// The text, if it is a single line.
    pub fn line(&self) -> Option<&str> {
        match self.area.lines() {
            [line] => Some(line),
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// Ctrl+_ brings the text back.
    pub fn clear(&mut self) {
        self.area.clear();
    }

    pub fn insert(&mut self, text: &str) {
        let text = text::clean(&text.replace("\r\n", "\n").replace('\r', "\n")).into_owned();
        if text.len() <= SHOWN_LIMIT {
            self.keeping_markers(|area| area.insert_str(text));
        } else {
            let marker = t!(
                "composer.pasted",
                number = self.pastes.len() + 1,
                size = text.len() / 1024
            );
            self.area.insert_str(&marker);
            self.pastes.push((marker, text));
        }
    }

    pub fn key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Backspace, false)
                if let Some((marker, _)) = self
                    .pastes
                    .iter()
                    .find(|(marker, _)| self.before_cursor().ends_with(marker)) =>
            {
                self.erase(marker.chars().count())
            }
            // As in a shell. The library's own Ctrl+U is undo.
            (KeyCode::Char('u'), true) => self.keeping_markers(|area| area.delete_line_by_head()),
            (KeyCode::Char('_' | '7' | '/'), true) => drop(self.area.undo()),
            _ => self.keeping_markers(|area| area.input(key)),
        }
    }

    /// A marker goes whole or not at all: a part of one would be sent in place of its paste.
    fn keeping_markers(&mut self, change: impl FnOnce(&mut TextArea<'static>) -> bool) {
        if self.pastes.is_empty() {
            change(&mut self.area);
            return;
        }
        let before = self.area.lines().join("\n");
        change(&mut self.area);
        let after = self.area.lines().join("\n");
        let is_broken = |marker: &String| {
            before.contains(marker)
                && !after.contains(marker)
                && before.len() < after.len() + marker.len()
        };
        if self.pastes.iter().any(|(marker, _)| is_broken(marker)) {
            self.area.undo();
        }
    }

    pub fn height(&mut self, columns: u16) -> u16 {
        self.area
            .measure(columns.saturating_sub(PROMPT_WIDTH + 1).max(1))
            .content_rows
            .max(1)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str, look: &Look) {
        // The last column stays free, so that the cursor has a cell after a full row.
        let [prompt, field, _] = Layout::horizontal([
            Constraint::Length(PROMPT_WIDTH),
            Constraint::Fill(1),
            Constraint::Length(1),
        ])
        .areas(area);
        if field.is_empty() {
            return;
        }
        frame.render_widget(look.span("accent", PROMPT), prompt);
        if self.is_empty() {
            frame.render_widget(look.span("dim", text::one_line(placeholder)), field);
            return frame.set_cursor_position(field.as_position());
        }
        frame.render_widget(&self.area, field);
        self.area
            .rendered_cursor_position()
            .into_iter()
            .for_each(|position| frame.set_cursor_position(position));
    }
}
