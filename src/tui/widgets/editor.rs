//! A text field that wraps and grows. The one home of tui-textarea.

use crate::base::{t, text};
use crate::tui::render::Look;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use tui_textarea::{CursorMove, CursorRenderMode, TextArea, WrapMode};

const PROMPT: &str = "› ";
const PROMPT_WIDTH: u16 = 2;

/// Wrapping more than this at every key is slow, so a short marker stands for it.
const SHOWN_LIMIT: usize = 64 * 1024;

pub struct Editor {
    area: TextArea<'static>,
    /// Each marker, with the text that it stands for.
    pastes: Vec<(String, String)>,
}

impl Default for Editor {
    fn default() -> Self {
        Self::new("")
    }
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

    pub fn masked(mut self) -> Self {
        self.area.set_mask_char('•');
        self
    }

    pub fn text(&self) -> String {
        let mut text = self.area.lines().join("\n");
        for (marker, pasted) in &self.pastes {
            text = text.replacen(marker, pasted, 1);
        }
        text
    }

    fn before_cursor(&self) -> &str {
        let (row, column) = self.area.cursor();
        let line = self.area.lines().get(row).map_or("", String::as_str);
        match line.char_indices().nth(column) {
            Some((at, _)) => &line[..at],
            None => line,
        }
    }

    /// What has been typed of the word at the cursor. Chinese has no spaces, so a word also begins
    /// at an `@` after it.
    fn word(&self) -> &str {
        let before = self.before_cursor();
        let is_break = |c: char| c.is_whitespace() || ",，、：".contains(c);
        let word = before
            .rsplit_once(is_break)
            .map_or(before, |(_, word)| word);
        match word.find('@') {
            Some(at) if !word[..at].ends_with(|c: char| c.is_ascii_alphanumeric()) => &word[at..],
            _ => word,
        }
    }

    /// The word at the cursor, if it may be a path.
    pub fn path(&self) -> Option<&str> {
        let word = self.word();
        (1..200).contains(&word.len()).then_some(word)
    }

    /// The word at the cursor, if it names a file after an `@`.
    pub fn mention(&self) -> Option<&str> {
        self.path().filter(|word| word.starts_with('@'))
    }

    pub fn replace_word(&mut self, text: &str) {
        self.erase(self.word().chars().count());
        self.insert(text);
    }

    fn erase(&mut self, characters: usize) {
        for _ in 0..characters {
            self.area.move_cursor(CursorMove::Back);
        }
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
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Backspace
                if !has_control && let Some(marker) = self.marker_before_cursor() =>
            {
                self.erase(marker.chars().count());
            }
            // As in a shell. The library's own Ctrl+U is undo.
            KeyCode::Char('u') if has_control => {
                self.keeping_markers(TextArea::delete_line_by_head);
            }
            KeyCode::Char('_' | '7' | '/') if has_control => {
                self.area.undo();
            }
            _ => self.keeping_markers(|area| area.input(key)),
        }
    }

    /// Moves the cursor a row up or down. False if it has no such row.
    pub fn move_row(&mut self, step: isize) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(if step < 0 {
            CursorMove::Up
        } else {
            CursorMove::Down
        });
        self.area.cursor() != before
    }

    fn marker_before_cursor(&self) -> Option<&String> {
        let mut markers = self.pastes.iter().map(|(marker, _)| marker);
        markers.find(|marker| self.before_cursor().ends_with(*marker))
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
            frame.set_cursor_position(field.as_position());
            return;
        }
        frame.render_widget(&self.area, field);
        if let Some(position) = self.area.rendered_cursor_position() {
            frame.set_cursor_position(position);
        }
    }
}
