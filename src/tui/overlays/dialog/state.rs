//! A question being answered: where it stands, and what each key does to it.

use super::effect::Effect;
use super::options;
use crate::base::form::{Answer, Choice, Field, Form, Response, TextInput};
use crate::tui::keys::{self, Action, KeyPress, Move};
use crate::tui::widgets::{Editor, Scroll};
use crossterm::event::KeyCode;

pub struct FormState {
    pub form: Form,
    pub selected: usize,
    /// Open for a text field, or for an option that asks for text.
    pub editor: Option<Editor>,
    pub lacks_answer: bool,
    pub scroll: Scroll,
    /// The body has the whole dialog, and the options wait.
    pub is_reading: bool,
    /// The option whose text was typed and then left with Esc.
    pub typed_for: Option<usize>,
}

impl FormState {
    pub fn new(mut form: Form) -> Self {
        form.fields.resize_with(1, Field::default);
        let field = &form.fields[0];
        let selected = field.selected.filter(|row| *row < field.options.len());
        let is_typed = field.options.is_empty();
        Self {
            selected: selected.unwrap_or(0),
            editor: is_typed.then(|| Editor::new(&field.answer.text)),
            lacks_answer: false,
            scroll: Scroll::default(),
            is_reading: false,
            typed_for: None,
            form,
        }
    }

    pub fn field(&self) -> &Field {
        &self.form.fields[0]
    }

    pub fn is_list(&self) -> bool {
        !self.field().options.is_empty()
    }

    pub fn selected_option(&self) -> Option<&Choice> {
        self.field().options.get(self.selected)
    }

    /// The text that the selected option asks for.
    pub fn option_input(&self) -> Option<&TextInput> {
        self.selected_option()?.input.as_ref()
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

    /// What the open editor is for.
    pub fn input(&self) -> &TextInput {
        self.option_input().unwrap_or(&self.field().input)
    }

    pub fn is_being_typed(&self) -> bool {
        self.typed_for == Some(self.selected)
    }

    /// For text that arrives at the list: it goes to the selected option, if that takes any.
    pub fn open_editor(&mut self) {
        if self.editor.is_none() && self.option_input().is_some() {
            self.accept();
        }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Effect {
        let Some(editor) = &mut self.editor else {
            return Effect::None;
        };
        change(editor);
        self.form.fields[0].answer.text = editor.text();
        self.lacks_answer = false;
        self.typed_for = Some(self.selected);
        Effect::Edited
    }

    pub fn key(&mut self, key: KeyPress) -> Effect {
        if self.is_reading {
            self.is_reading = options::read_on(key, &mut self.scroll);
            return Effect::None;
        }
        let is_list = self.is_list();
        let is_typing = self.editor.is_some();
        match key.action {
            Some(Action::Escape | Action::Back) if is_list && is_typing => self.editor = None,
            Some(Action::Escape) => return Effect::Ended(Response::Dismissed),
            Some(Action::Back) => return self.back(),
            Some(Action::Accept) => return self.accept(),
            Some(Action::Screen(_) | Action::Skip) if !is_list => return self.accept(),
            Some(Action::Newline) => return self.edit(|editor| editor.insert("\n")),
            Some(Action::Screen(_) | Action::Skip | Action::Finish) => {}
            Some(Action::Scroll(movement @ Move::Pages(_))) => self.scroll.go(movement),
            _ if is_typing => return self.edit(|editor| editor.key(key.event)),
            Some(Action::Scroll(movement)) => self.scroll.go(movement),
            Some(Action::Select(step)) => {
                self.selected = options::step(self.selected, step, self.field().options.len());
            }
            _ if key.event.code == KeyCode::Left => return self.back(),
            _ if let Some(typed) = keys::typed(key.event) => return self.type_at_list(typed),
            _ => {}
        }
        Effect::None
    }

    fn type_at_list(&mut self, typed: char) -> Effect {
        if let Some(row) = options::option_by_digit(typed, &self.field().options) {
            self.selected = row;
            return self.accept();
        }
        self.open_editor();
        self.edit(|editor| editor.insert(&typed.to_string()))
    }

    fn back(&self) -> Effect {
        if self.form.has_previous {
            Effect::Ended(Response::Back)
        } else {
            Effect::None
        }
    }

    pub fn accept(&mut self) -> Effect {
        self.is_reading = false;
        let text = if let Some(editor) = &self.editor {
            editor.text()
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
        } else {
            String::new()
        };
        self.lacks_answer =
            self.editor.is_some() && self.input().required && text.trim().is_empty();
        if self.lacks_answer {
            return Effect::None;
        }
        let answer = Answer {
            choice: self.is_list().then_some(self.selected),
            ..Answer::typed(text)
        };
        Effect::Ended(Response::Done(vec![answer]))
    }
}
