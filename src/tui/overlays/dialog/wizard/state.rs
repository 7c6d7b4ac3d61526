//! A wizard's page being filled in: which row has the keys, and what each key does to it.

use crate::base::form::{Field, Form, Response};
use crate::tui::keys::{self, Action, KeyPress, Move};
use crate::tui::overlays::dialog::effect::{self, Effect};
use crate::tui::overlays::dialog::options;
use crate::tui::widgets::{Editor, Scroll};
use crossterm::event::KeyCode;

/// The options of the prompt's field.
const ASSEMBLED: usize = 0;
const EDITED: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Row(usize),
    Prompt,
}

pub struct PageState {
    pub form: Form,
    pub focus: Focus,
    /// Open while the focus is on text.
    pub editor: Option<Editor>,
    /// The text has changed since it got the focus.
    pub is_being_typed: bool,
    pub lacks_answer: bool,
    /// Of the prompt.
    pub scroll: Scroll,
    /// The row to come back to from the prompt.
    last_row: usize,
}

impl PageState {
    pub fn new(mut form: Form) -> Self {
        if form.fields.is_empty() {
            form.fields.push(Field::default());
        }
        let first = form.first;
        let mut state = Self {
            form,
            focus: Focus::Prompt,
            editor: None,
            is_being_typed: false,
            lacks_answer: false,
            scroll: Scroll::default(),
            last_row: 0,
        };
        let is_shown = state.rows().contains(&first);
        state.focus_on(Focus::Row(if is_shown { first } else { 0 }));
        state
    }

    fn prompt_field(&mut self) -> &mut Field {
        let last = self.form.fields.len() - 1;
        &mut self.form.fields[last]
    }

    pub fn prompt(&self) -> &str {
        let field = &self.form.fields[self.form.fields.len() - 1];
        if field.answer.choice == Some(EDITED) && !field.answer.text.trim().is_empty() {
            &field.answer.text
        } else {
            &field.body
        }
    }

    /// The fields that are shown. The prompt's has a row once there are two versions to choose from.
    pub fn rows(&self) -> Vec<usize> {
        let fields = &self.form.fields;
        let is_shown = |at: &usize| {
            let has_one_version =
                at + 1 == fields.len() && fields[*at].answer.text.trim().is_empty();
            !fields[*at].is_hidden && !has_one_version
        };
        (0..fields.len()).filter(is_shown).collect()
    }

    pub fn focused(&self) -> Option<&Field> {
        match self.focus {
            Focus::Row(at) => self.form.fields.get(at),
            Focus::Prompt => None,
        }
    }

    pub fn focus_on(&mut self, focus: Focus) {
        self.focus = focus;
        self.is_being_typed = false;
        self.lacks_answer = false;
        if let Focus::Row(at) = focus {
            self.last_row = at;
        }
        self.editor = match self.focused() {
            Some(field) => field
                .options
                .is_empty()
                .then(|| Editor::new(&field.answer.text)),
            None => Some(Editor::new(self.prompt())),
        };
    }

    pub fn revise(&mut self, revised: Form) {
        effect::revise(&mut self.form, revised);
        // The focus may have come to the prompt before the last keys had.
        if self.focus == Focus::Prompt && !self.is_being_typed {
            self.focus_on(Focus::Prompt);
        }
    }

    fn move_focus(&mut self, by: isize) {
        let mut stops: Vec<Focus> = self.rows().into_iter().map(Focus::Row).collect();
        stops.push(Focus::Prompt);
        let at = stops
            .iter()
            .position(|stop| *stop == self.focus)
            .unwrap_or(0);
        self.focus_on(stops[options::step(at, by, stops.len())]);
    }

    /// The arrows go through the rows of a text before they leave it, and never lead into the prompt.
    fn arrow(&mut self, by: isize) {
        let has_moved = self
            .editor
            .as_mut()
            .is_some_and(|editor| editor.move_row(by));
        if has_moved || self.focus == Focus::Prompt {
            return;
        }
        let rows = self.rows();
        let at = rows
            .iter()
            .position(|row| *row == self.last_row)
            .unwrap_or(0);
        if let Some(row) = rows.get(options::step(at, by, rows.len())) {
            self.focus_on(Focus::Row(*row));
        }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Effect {
        let Some(editor) = &mut self.editor else {
            return Effect::None;
        };
        let before = editor.text();
        change(editor);
        let text = editor.text();
        if text == before {
            return Effect::None;
        }
        self.is_being_typed = true;
        self.lacks_answer = false;
        // An edited prompt stands for as long as the fields that it was made from.
        if let Focus::Row(at) = self.focus {
            self.form.fields[at].answer.text = text;
            self.prompt_field().answer.choice = Some(ASSEMBLED);
        } else {
            let answer = &mut self.prompt_field().answer;
            answer.text = text;
            answer.choice = Some(EDITED);
        }
        Effect::Edited
    }

    pub fn key(&mut self, key: KeyPress) -> Effect {
        let is_on_prompt = self.focus == Focus::Prompt;
        match key.action {
            Some(Action::Escape | Action::Unfold) if is_on_prompt => {
                self.focus_on(Focus::Row(self.last_row));
            }
            Some(Action::Unfold) => self.focus_on(Focus::Prompt),
            Some(Action::Escape) => return Effect::Ended(Response::Dismissed),
            Some(Action::Accept | Action::Finish) => return self.start(),
            Some(Action::Screen(by)) => self.move_focus(by),
            Some(Action::Skip) => self.move_focus(1),
            Some(Action::Back) => self.move_focus(-1),
            Some(Action::Select(by)) => self.arrow(by),
            Some(Action::Scroll(movement @ Move::Pages(_))) if !is_on_prompt => {
                self.scroll.go(movement);
            }
            Some(Action::Newline) => return self.edit(|editor| editor.insert("\n")),
            _ if self.editor.is_some() => return self.edit(|editor| editor.key(key.event)),
            _ if key.event.code == KeyCode::Left => return self.change(-1),
            _ if key.event.code == KeyCode::Right => return self.change(1),
            _ if let Some(typed) = keys::typed(key.event) => return self.type_at_options(typed),
            _ => {}
        }
        Effect::None
    }

    fn type_at_options(&mut self, typed: char) -> Effect {
        let count = self.focused().map_or(0, |field| field.options.len());
        match options::by_digit(typed, count) {
            Some(option) => self.choose(option),
            None if typed == ' ' => self.change(1),
            None => Effect::None,
        }
    }

    /// To the focused row's next or previous option.
    pub fn change(&mut self, by: isize) -> Effect {
        match self.focused() {
            Some(field) if !field.options.is_empty() => self.choose(options::step(
                field.answer.choice.unwrap_or(0),
                by,
                field.options.len(),
            )),
            _ => Effect::None,
        }
    }

    fn choose(&mut self, option: usize) -> Effect {
        let field = &mut self.form.fields[self.last_row];
        if field.opens {
            return Effect::Ended(Response::Open(self.last_row));
        }
        field.answer.choice = Some(option);
        Effect::Edited
    }

    /// Unless a field still needs its answer, which then gets the focus.
    fn start(&mut self) -> Effect {
        let is_lacking =
            |field: &Field| field.input.required && field.answer.text.trim().is_empty();
        let Some(at) = self.form.fields.iter().position(is_lacking) else {
            return Effect::Ended(Response::Done(effect::answers(&self.form)));
        };
        self.focus_on(Focus::Row(at));
        self.lacks_answer = true;
        Effect::None
    }
}
