//! A form being filled in: where it stands, and what each key does to it.

use super::editor::Editor;
use super::keymap::{self, Action};
use super::scroll::{Cached, Scroll};
use crate::form::{Answer, Field, Form, Response, TextInput};
use crossterm::event::{KeyCode, KeyEvent};

pub struct Dialog {
    pub id: u64,
    /// When it closes by itself, and the seconds that are left.
    pub deadline: Option<(u64, u64)>,
    pub form: Form,
    pub at: usize,
    pub selected: usize,
    /// Open for a text field, or for an option that asks for text.
    pub editor: Option<Editor>,
    pub lacks_answer: bool,
    pub scroll: Scroll,
    pub body: Cached<(usize, usize, u64)>,
    /// The option whose text was typed and then left with Esc.
    pub typed_for: Option<usize>,
    /// Keys that were taken to name options, and may yet turn out to begin a sentence.
    named: String,
}

pub enum Effect {
    None,
    /// The answers changed.
    Edited,
    Ended(Response),
}

impl Dialog {
    pub fn new(id: u64, mut form: Form) -> Self {
        if form.fields.is_empty() {
            form.fields.push(Field::default());
        }
        let first = form.first.min(form.fields.len() - 1);
        let (scroll, body) = Default::default();
        let mut dialog = Self {
            id,
            deadline: None,
            form,
            at: 0,
            selected: 0,
            editor: None,
            lacks_answer: false,
            scroll,
            body,
            typed_for: None,
            named: String::new(),
        };
        dialog.open(first);
        dialog
    }

    pub fn field(&self) -> &Field {
        &self.form.fields[self.at]
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.form.fields[self.at].answer
    }

    pub fn answers(&self) -> Vec<Answer> {
        self.form
            .fields
            .iter()
            .map(|field| field.answer.clone())
            .collect()
    }

    /// Text typed for an option, where no draft holds it.
    pub fn unsent(&self) -> Option<String> {
        let Field {
            options, answer, ..
        } = self.field();
        let secret = options
            .iter()
            .any(|option| option.input.as_ref().is_some_and(|input| input.secret));
        Some(answer.text.clone()).filter(|text| {
            !self.form.keeps_draft && !secret && !options.is_empty() && !text.is_empty()
        })
    }

    /// What was typed at the list, if `key` shows that it was not meant for this question.
    pub fn stray_text(&mut self, key: KeyEvent) -> Option<String> {
        let typed = keymap::typed(key).filter(|_| self.shortcut(key).is_none())?;
        if self
            .field()
            .options
            .get(self.selected)
            .is_some_and(|option| option.input.is_some())
        {
            return None;
        }
        self.selected = 0;
        Some(format!("{}{typed}", std::mem::take(&mut self.named)))
    }

    /// What the open editor is for.
    pub fn input(&self) -> &TextInput {
        let field = self.field();
        field
            .options
            .get(self.selected)
            .and_then(|option| option.input.as_ref())
            .unwrap_or(&field.input)
    }

    pub fn is_being_typed(&self) -> bool {
        self.typed_for == Some(self.selected)
    }

    pub fn can_go_back(&self) -> bool {
        self.at > 0 || self.form.has_previous
    }

    /// The Grill lists "back" under its options.
    pub fn has_back_row(&self) -> bool {
        self.form.is_grill && self.at > 0
    }

    fn open(&mut self, at: usize) {
        (self.at, self.lacks_answer, self.scroll) = (at, false, Scroll::default());
        let Field {
            options,
            answer,
            selected,
            ..
        } = self.field();
        let half_typed = options
            .iter()
            .position(|option| option.input.is_some())
            .filter(|_| !answer.text.is_empty());
        let selected = answer
            .choice
            .or(half_typed)
            .or(*selected)
            .filter(|choice| *choice < options.len())
            .unwrap_or(0);
        self.editor = options.is_empty().then(|| Editor::new(&answer.text));
        (self.selected, self.typed_for, self.named) = (selected, half_typed, String::new());
    }

    /// For text that arrives at the list: it goes to the selected option, or is the user's own answer in the Grill.
    pub fn open_editor(&mut self) {
        if let Some(row) = self.row_for_text().filter(|_| self.editor.is_none()) {
            self.selected = row;
            self.accept();
        }
    }

    fn row_for_text(&self) -> Option<usize> {
        let takes_text = |row: &usize| {
            self.field()
                .options
                .get(*row)
                .is_some_and(|option| option.input.is_some())
        };
        let own_answer = (0..self.field().options.len())
            .find(takes_text)
            .filter(|_| self.form.is_grill);
        Some(self.selected).filter(takes_text).or(own_answer)
    }

    pub fn paste(&mut self, text: &str) -> Effect {
        self.edit(|editor| editor.insert(text))
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Effect {
        let Some(editor) = &mut self.editor else {
            return Effect::None;
        };
        change(editor);
        self.answer().text = editor_text(&self.editor);
        (self.lacks_answer, self.typed_for) = (false, Some(self.selected));
        Effect::Edited
    }

    pub fn key(&mut self, key: KeyEvent, action: Option<Action>) -> Effect {
        let (is_list, typing) = (!self.field().options.is_empty(), self.editor.is_some());
        match action {
            Some(Action::Escape | Action::Back) if is_list && typing => {
                (self.editor, self.named) = (None, String::new())
            }
            Some(Action::Escape) => return Effect::Ended(Response::Dismissed),
            Some(Action::Back) => return self.back(),
            Some(Action::Accept) => return self.accept(),
            Some(Action::Screen(_) | Action::Skip)
                if !is_list || (typing && self.form.is_grill) =>
            {
                return self.accept();
            }
            Some(Action::Screen(_) | Action::Skip) if self.form.is_grill => return self.advance(),
            Some(Action::Finish) if self.can_finish() => return self.finish(false),
            Some(Action::Recommend) if self.form.is_grill => return self.finish(true),
            Some(Action::Newline) => return self.paste("\n"),
            Some(Action::Screen(_) | Action::Skip | Action::Finish) => {}
            _ if typing => return self.edit(|editor| editor.key(key)),
            Some(Action::Scroll(movement)) => self.scroll.go(movement),
            Some(Action::Select(step)) => {
                self.named.clear();
                let rows = self.field().options.len() + usize::from(self.has_back_row());
                self.selected = (self.selected + rows).saturating_add_signed(step) % rows;
            }
            _ if key.code == KeyCode::Left => return self.back(),
            _ => {
                return keymap::typed(key).map_or(Effect::None, |typed| {
                    self.type_at_list(typed, self.shortcut(key))
                });
            }
        }
        Effect::None
    }

    fn type_at_list(&mut self, typed: char, row: Option<usize>) -> Effect {
        if let Some(row) = row {
            // A letter may begin a sentence, and a question from the background may have just appeared.
            let is_sure = typed.is_ascii_digit() && self.named.is_empty() && !self.form.interrupts;
            self.selected = row;
            self.named.push(typed);
            return if is_sure { self.accept() } else { Effect::None };
        }
        let Some(row) = self.row_for_text() else {
            return Effect::None;
        };
        let named = std::mem::take(&mut self.named);
        let only_named_it = row == self.selected && !self.form.is_grill;
        self.open_editor();
        self.paste(&format!(
            "{}{typed}",
            if only_named_it { "" } else { &named }
        ))
    }

    /// The option that a letter or a digit names.
    fn shortcut(&self, key: KeyEvent) -> Option<usize> {
        let row = match keymap::typed(key)?.to_ascii_lowercase() {
            digit @ '1'..='9' if !self.form.is_grill => digit as usize - '1' as usize,
            // A second letter makes a word.
            letter @ 'a'..='z' if self.form.is_grill && self.named.is_empty() => {
                letter as usize - 'a' as usize
            }
            _ => return None,
        };
        (row < self.field().options.len()).then_some(row)
    }

    fn back(&mut self) -> Effect {
        match self.at.checked_sub(1) {
            Some(previous) => self.open(previous),
            None if self.form.has_previous => return Effect::Ended(Response::Back),
            None => {}
        }
        Effect::None
    }

    pub fn accept(&mut self) -> Effect {
        let is_list = !self.field().options.is_empty();
        if self.editor.is_none() {
            let Some(option) = self.field().options.get(self.selected) else {
                return self.back();
            };
            if let Some(input) = &option.input {
                let text = if self.typed_for == Some(self.selected) {
                    &self.field().answer.text
                } else {
                    &input.initial
                };
                self.editor = Some(Editor::new(text).masked(input.secret));
                return Effect::None;
            }
        }
        let text = editor_text(&self.editor);
        self.lacks_answer =
            self.editor.is_some() && self.input().required && text.trim().is_empty();
        if self.lacks_answer {
            return Effect::None;
        }
        // An answer of the user's own is kept when they pick an option instead.
        let text = if self.editor.is_none() && self.form.is_grill {
            self.field().answer.text.clone()
        } else {
            text
        };
        *self.answer() = Answer {
            choice: is_list.then_some(self.selected),
            text,
        };
        self.advance()
    }

    pub fn can_finish(&self) -> bool {
        self.form.is_grill
            || (self.form.fields.len() > 1
                && self
                    .form
                    .fields
                    .iter()
                    .all(|field| field.options.is_empty()))
    }

    /// Ends the form early. If `recommended`, each open question from here on takes its first option.
    fn finish(&mut self, recommended: bool) -> Effect {
        let is_option = self
            .field()
            .options
            .get(self.selected)
            .is_some_and(|option| option.input.is_none());
        let is_own = !self.field().options.is_empty()
            && self.is_being_typed()
            && !self.field().answer.text.trim().is_empty();
        if is_own || (is_option && (recommended || self.selected > 0 || !self.named.is_empty())) {
            self.answer().choice = Some(self.selected);
        }
        for field in self.form.fields[self.at..]
            .iter_mut()
            .filter(|field| recommended && !field.options.is_empty())
        {
            field.answer.choice.get_or_insert(0);
        }
        let lacking = self
            .form
            .fields
            .iter()
            .position(|field| field.input.required && field.answer.text.trim().is_empty());
        let Some(at) = lacking else {
            return Effect::Ended(Response::Done(self.answers()));
        };
        self.open(at);
        self.lacks_answer = true;
        Effect::None
    }

    fn advance(&mut self) -> Effect {
        if self.form.asks_one || self.at + 1 == self.form.fields.len() {
            return Effect::Ended(Response::Done(self.answers()));
        }
        self.open(self.at + 1);
        Effect::Edited
    }
}

fn editor_text(editor: &Option<Editor>) -> String {
    editor.as_ref().map(Editor::text).unwrap_or_default()
}
