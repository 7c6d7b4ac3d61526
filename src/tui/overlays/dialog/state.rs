//! A form being filled in: where it stands, and what each key does to it.

use crate::base::form::{Answer, Choice, Field, Form, Response, TextInput};
use crate::tui::keys::{self, Action, KeyPress};
use crate::tui::widgets::{Editor, Scroll};
use crossterm::event::{KeyCode, KeyEvent};

pub struct FormState {
    pub form: Form,
    /// The field that is shown.
    pub at: usize,
    pub selected: usize,
    /// Open for a text field, or for an option that asks for text.
    pub editor: Option<Editor>,
    pub lacks_answer: bool,
    pub scroll: Scroll,
    /// The option whose text was typed and then left with Esc.
    pub typed_for: Option<usize>,
    /// Keys that were taken to name options, and may yet turn out to begin a sentence.
    shortcuts: String,
}

pub enum Effect {
    None,
    /// The answers changed.
    Edited,
    Ended(Response),
}

impl FormState {
    pub fn new(mut form: Form) -> Self {
        if form.fields.is_empty() {
            form.fields.push(Field::default());
        }
        let first = form.first.min(form.fields.len() - 1);
        let mut state = Self {
            form,
            at: 0,
            selected: 0,
            editor: None,
            lacks_answer: false,
            scroll: Scroll::default(),
            typed_for: None,
            shortcuts: String::new(),
        };
        state.open(first);
        state
    }

    pub fn is_list(&self) -> bool {
        !self.field().options.is_empty()
    }

    pub fn selected_option(&self) -> Option<&Choice> {
        self.field().options.get(self.selected)
    }

    /// The text that the selected option asks for.
    fn option_input(&self) -> Option<&TextInput> {
        self.selected_option()?.input.as_ref()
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
        let field = self.field();
        let mut inputs = field
            .options
            .iter()
            .filter_map(|option| option.input.as_ref());
        let is_secret = inputs.any(|input| input.secret);
        if self.form.keeps_draft || is_secret || !self.is_list() || field.answer.text.is_empty() {
            return None;
        }
        Some(field.answer.text.clone())
    }

    /// What was typed at the list, if `key` shows that it was not meant for this question.
    pub fn take_stray_text(&mut self, key: KeyEvent) -> Option<String> {
        let typed = keys::typed(key)?;
        if self.shortcut(typed).is_some() || self.option_input().is_some() {
            return None;
        }
        self.selected = 0;
        Some(format!("{}{typed}", std::mem::take(&mut self.shortcuts)))
    }

    /// What the open editor is for.
    pub fn input(&self) -> &TextInput {
        self.option_input().unwrap_or(&self.field().input)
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
        let field = &self.form.fields[at];
        self.at = at;
        self.lacks_answer = false;
        self.scroll = Scroll::default();
        self.shortcuts.clear();
        self.typed_for = if field.answer.text.is_empty() {
            None
        } else {
            first_text_option(field)
        };
        let wanted = field.answer.choice.or(self.typed_for).or(field.selected);
        self.selected = wanted.filter(|row| *row < field.options.len()).unwrap_or(0);
        self.editor = field
            .options
            .is_empty()
            .then(|| Editor::new(&field.answer.text));
    }

    /// For text that arrives at the list: it goes to the selected option, or is the user's own
    /// answer in the Grill.
    pub fn open_editor(&mut self) {
        if self.editor.is_none()
            && let Some(row) = self.row_for_text()
        {
            self.selected = row;
            self.accept();
        }
    }

    fn row_for_text(&self) -> Option<usize> {
        if self.option_input().is_some() {
            Some(self.selected)
        } else if self.form.is_grill {
            first_text_option(self.field())
        } else {
            None
        }
    }

    fn insert(&mut self, text: &str) -> Effect {
        self.edit(|editor| editor.insert(text))
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Effect {
        let Some(editor) = &mut self.editor else {
            return Effect::None;
        };
        change(editor);
        self.answer().text = editor.text();
        self.lacks_answer = false;
        self.typed_for = Some(self.selected);
        Effect::Edited
    }

    pub fn key(&mut self, key: KeyPress) -> Effect {
        let is_list = self.is_list();
        let is_typing = self.editor.is_some();
        let is_grill = self.form.is_grill;
        match key.action {
            Some(Action::Escape | Action::Back) if is_list && is_typing => {
                self.editor = None;
                self.shortcuts.clear();
                Effect::None
            }
            Some(Action::Escape) => Effect::Ended(Response::Dismissed),
            Some(Action::Back) => self.back(),
            Some(Action::Accept) => self.accept(),
            Some(Action::Screen(_) | Action::Skip) if !is_list || (is_typing && is_grill) => {
                self.accept()
            }
            Some(Action::Screen(_) | Action::Skip) if is_grill => self.advance(),
            Some(Action::Finish) if self.can_finish() => self.finish(),
            Some(Action::Recommend) if is_grill => self.finish_as_recommended(),
            Some(Action::Newline) => self.insert("\n"),
            Some(Action::Screen(_) | Action::Skip | Action::Finish) => Effect::None,
            _ if is_typing => self.edit(|editor| editor.key(key.event)),
            Some(Action::Scroll(movement)) => {
                self.scroll.go(movement);
                Effect::None
            }
            Some(Action::Select(step)) => {
                self.shortcuts.clear();
                let rows = self.field().options.len() + usize::from(self.has_back_row());
                self.selected = (self.selected + rows).saturating_add_signed(step) % rows;
                Effect::None
            }
            _ if key.event.code == KeyCode::Left => self.back(),
            _ if let Some(typed) = keys::typed(key.event) => self.type_at_list(typed),
            _ => Effect::None,
        }
    }

    fn type_at_list(&mut self, typed: char) -> Effect {
        if let Some(row) = self.shortcut(typed) {
            // A letter may begin a sentence, and a question from the background may have just
            // appeared.
            let is_sure =
                typed.is_ascii_digit() && self.shortcuts.is_empty() && !self.form.interrupts;
            self.selected = row;
            self.shortcuts.push(typed);
            return if is_sure { self.accept() } else { Effect::None };
        }
        let Some(row) = self.row_for_text() else {
            return Effect::None;
        };
        let mut text = std::mem::take(&mut self.shortcuts);
        if row == self.selected && !self.form.is_grill {
            // Those keys only named this option.
            text.clear();
        }
        text.push(typed);
        self.open_editor();
        self.insert(&text)
    }

    /// The option that a letter or a digit names.
    fn shortcut(&self, typed: char) -> Option<usize> {
        let row = match typed.to_ascii_lowercase() {
            digit @ '1'..='9' if !self.form.is_grill => digit as usize - '1' as usize,
            // A second letter makes a word.
            letter @ 'a'..='z' if self.form.is_grill && self.shortcuts.is_empty() => {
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
        let text = if let Some(editor) = &self.editor {
            editor.text()
        } else if self.selected_option().is_none() {
            // The row after the options.
            return self.back();
        } else if let Some(input) = self.option_input() {
            let text = if self.is_being_typed() {
                &self.field().answer.text
            } else {
                &input.initial
            };
            let editor = Editor::new(text);
            self.editor = Some(if input.secret {
                editor.masked()
            } else {
                editor
            });
            return Effect::None;
        } else if self.form.is_grill {
            // An answer of the user's own is kept when they pick an option instead.
            self.field().answer.text.clone()
        } else {
            String::new()
        };
        self.lacks_answer =
            self.editor.is_some() && self.input().required && text.trim().is_empty();
        if self.lacks_answer {
            return Effect::None;
        }
        *self.answer() = Answer {
            choice: self.is_list().then_some(self.selected),
            text,
        };
        self.advance()
    }

    pub fn can_finish(&self) -> bool {
        let fields = &self.form.fields;
        self.form.is_grill
            || (fields.len() > 1 && fields.iter().all(|field| field.options.is_empty()))
    }

    /// An option that needs no text is selected.
    fn is_on_plain_option(&self) -> bool {
        self.selected_option()
            .is_some_and(|option| option.input.is_none())
    }

    fn has_typed_answer(&self) -> bool {
        self.is_list() && self.is_being_typed() && !self.field().answer.text.trim().is_empty()
    }

    /// Ends the form early. The selection counts as an answer only if the user has made it.
    fn finish(&mut self) -> Effect {
        let was_moved = self.selected > 0 || !self.shortcuts.is_empty();
        if self.has_typed_answer() || (self.is_on_plain_option() && was_moved) {
            self.answer().choice = Some(self.selected);
        }
        self.end_if_complete()
    }

    /// Ends the form early. Each open question from here on takes its first option.
    fn finish_as_recommended(&mut self) -> Effect {
        if self.has_typed_answer() || self.is_on_plain_option() {
            self.answer().choice = Some(self.selected);
        }
        for field in &mut self.form.fields[self.at..] {
            if !field.options.is_empty() {
                field.answer.choice.get_or_insert(0);
            }
        }
        self.end_if_complete()
    }

    /// Goes to the first field that still needs its answer, if there is one.
    fn end_if_complete(&mut self) -> Effect {
        let is_lacking =
            |field: &Field| field.input.required && field.answer.text.trim().is_empty();
        let Some(at) = self.form.fields.iter().position(is_lacking) else {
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

fn first_text_option(field: &Field) -> Option<usize> {
    field
        .options
        .iter()
        .position(|option| option.input.is_some())
}
