//! The Grill being answered: where it stands, and what each key does to it.

use crate::base::form::{Answer, Field, Form, Response};
use crate::tui::keys::{self, Action, KeyPress, Move};
use crate::tui::overlays::dialog::effect::{self, Effect};
use crate::tui::overlays::dialog::options;
use crate::tui::widgets::{Editor, Scroll};
use crate::wizard::decision::{self, Decision, Meaning};
use crossterm::event::KeyCode;
use std::collections::BTreeSet;

/// What the text is that is being typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    /// The user's own, unless it names options or asks back.
    Answer,
    Note,
    Question,
}

pub struct GrillState {
    pub form: Form,
    /// The question that is shown. After the last comes the overview.
    pub at: usize,
    /// At a question, the row after its options is the user's own answer. In the overview, the
    /// questions follow the ways on.
    pub selected: usize,
    pub typing: Option<(Typing, Editor)>,
    /// Of why it matters, and of what was asked back.
    pub scroll: Scroll,
    /// That has the whole pane, and the options wait.
    pub is_reading: bool,
    /// The question was picked in the overview, so its answer leads back there.
    is_revisit: bool,
    /// The question that the last key answered, if that was a digit.
    chosen_by_digit: Option<usize>,
}

pub fn decision_of(field: &Field) -> Option<Decision<'_>> {
    let options: Vec<&str> = field
        .options
        .iter()
        .map(|option| option.label.as_str())
        .collect();
    Decision::of(&options, &field.answer)
}

impl GrillState {
    pub fn new(mut form: Form) -> Self {
        if form.fields.is_empty() {
            form.fields.push(Field::default());
        }
        let first = form.first;
        let mut state = Self {
            form,
            at: 0,
            selected: 0,
            typing: None,
            scroll: Scroll::default(),
            is_reading: false,
            is_revisit: false,
            chosen_by_digit: None,
        };
        state.open(first);
        state
    }

    pub fn questions(&self) -> &[Field] {
        &self.form.fields[..self.form.fields.len() - 1]
    }

    pub fn is_overview(&self) -> bool {
        self.at == self.questions().len()
    }

    pub fn field(&self) -> &Field {
        &self.form.fields[self.at]
    }

    fn answer(&mut self) -> &mut Answer {
        &mut self.form.fields[self.at].answer
    }

    fn own_row(&self) -> usize {
        self.field().options.len()
    }

    fn row_count(&self) -> usize {
        let more = if self.is_overview() {
            self.questions().len()
        } else {
            1
        };
        self.field().options.len() + more
    }

    /// The agent has yet to reply to something that was asked back here.
    pub fn awaits_reply(&self) -> bool {
        self.field().answer.asked.len() > self.field().replies.len()
    }

    pub fn open(&mut self, at: usize) {
        self.at = at.min(self.questions().len());
        self.is_revisit = false;
        self.is_reading = false;
        self.typing = None;
        self.scroll = Scroll::default();
        self.show_last_exchange();
        let answer = &self.field().answer;
        let half_typed = (!answer.text.is_empty()).then_some(self.own_row());
        self.selected = answer
            .choice
            .or(half_typed)
            .unwrap_or(0)
            .min(self.own_row());
        if self.field().options.is_empty() && !self.is_overview() {
            self.start_typing(Typing::Answer);
        }
    }

    fn show_last_exchange(&mut self) {
        let count = self.field().answer.asked.len();
        self.scroll.show(count, 0);
    }

    pub fn revise(&mut self, revised: Form) {
        let replies = self.field().replies.len();
        effect::revise(&mut self.form, revised);
        if self.field().replies.len() > replies {
            self.show_last_exchange();
        }
    }

    fn text_of(&mut self, typing: Typing) -> &mut String {
        let answer = self.answer();
        match typing {
            Typing::Answer => &mut answer.text,
            Typing::Note => &mut answer.note,
            Typing::Question => &mut answer.asking,
        }
    }

    fn start_typing(&mut self, typing: Typing) {
        let editor = Editor::new(self.text_of(typing));
        self.typing = Some((typing, editor));
    }

    /// For text that arrives at the list.
    pub fn start_answer(&mut self) {
        if self.typing.is_none() && !self.is_overview() {
            self.start_typing(Typing::Answer);
        }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> Effect {
        let Some((typing, editor)) = &mut self.typing else {
            return Effect::None;
        };
        change(editor);
        self.is_reading = false;
        let typing = *typing;
        let text = editor.text();
        *self.text_of(typing) = text;
        Effect::Edited
    }

    /// What Enter would make of the text that is being typed.
    pub fn meaning(&self) -> Meaning<'_> {
        let field = self.field();
        let answer = &field.answer;
        match self.typing {
            Some((Typing::Answer, _)) => decision::meaning(&answer.text, field.options.len()),
            Some((Typing::Note, _)) => {
                Meaning::Options(self.marked_or_selected(), answer.note.trim())
            }
            Some((Typing::Question, _)) if !answer.asking.trim().is_empty() => Meaning::AsksBack,
            _ => Meaning::Nothing,
        }
    }

    fn marked_or_selected(&self) -> BTreeSet<usize> {
        let marked = &self.field().answer.marked;
        if marked.is_empty() {
            [self.selected].into()
        } else {
            marked.clone()
        }
    }

    pub fn key(&mut self, key: KeyPress) -> Effect {
        if self.is_reading {
            self.is_reading = options::read_on(key, &mut self.scroll);
            return Effect::None;
        }
        let chosen_by_digit = self.chosen_by_digit.take();
        let is_typing = self.typing.is_some();
        let has_options = !self.field().options.is_empty();
        let typed = keys::typed(key.event);
        match key.action {
            // `2, but …` or `2 if …` goes on about the question that its digit has answered.
            None if let (Some(at), Some(',' | '，' | ' ')) = (chosen_by_digit, typed) => {
                self.open(at);
                self.start_typing(Typing::Note);
            }
            Some(Action::Escape) if is_typing && has_options => self.typing = None,
            Some(Action::Escape) => return Effect::Ended(Response::Dismissed),
            Some(Action::Back) => self.open(self.at.saturating_sub(1)),
            Some(Action::Accept) => return self.accept(),
            Some(Action::Screen(_) | Action::Skip) if self.meaning() != Meaning::Nothing => {
                return self.accept();
            }
            Some(Action::Screen(_) | Action::Skip) => self.advance(),
            Some(Action::Unfold) => self.is_reading = !self.is_overview(),
            Some(Action::Finish) => return self.finish(),
            Some(Action::Recommend) => return self.finish_as_recommended(),
            Some(Action::Newline) => return self.edit(|editor| editor.insert("\n")),
            Some(Action::Scroll(movement @ Move::Pages(_))) => self.scroll.go(movement),
            Some(Action::Select(by)) => self.arrow(by),
            _ if is_typing => return self.edit(|editor| editor.key(key.event)),
            _ if key.event.code == KeyCode::Left => self.open(self.at.saturating_sub(1)),
            _ if key.event.code == KeyCode::Right => self.open(self.at + 1),
            _ if let Some(typed) = typed => return self.type_at_list(typed),
            _ => {}
        }
        Effect::None
    }

    /// The arrows go through the rows of a text before they come to the options.
    fn arrow(&mut self, by: isize) {
        let count = self.field().options.len();
        if let Some((typing, editor)) = &mut self.typing {
            if editor.move_row(by) || count == 0 {
                return;
            }
            if *typing == Typing::Note {
                self.selected = options::step(self.selected, by, count);
                return;
            }
            self.typing = None;
        }
        self.selected = options::step(self.selected, by, self.row_count());
    }

    fn type_at_list(&mut self, typed: char) -> Effect {
        let own_row = self.own_row();
        let numbered = own_row + usize::from(!self.is_overview());
        if let Some(row) = options::by_digit(typed, numbered) {
            self.selected = row;
            if row == own_row || self.is_overview() {
                return self.accept();
            }
            self.chosen_by_digit = Some(self.at);
            return self.choose([row].into());
        }
        let is_on_option = self.selected < own_row;
        match typed {
            _ if self.is_overview() => {}
            ' ' if is_on_option => return self.toggle_mark(),
            '+' | '＋' if is_on_option => self.start_typing(Typing::Note),
            '?' | '？' => self.start_typing(Typing::Question),
            _ => {
                self.start_answer();
                return self.edit(|editor| editor.insert(&typed.to_string()));
            }
        }
        Effect::None
    }

    /// An earlier choice follows the marks, so the two never disagree.
    fn toggle_mark(&mut self) -> Effect {
        let row = self.selected;
        let own_row = self.own_row();
        let answer = self.answer();
        let earlier = answer.choice.filter(|choice| *choice < own_row);
        if !answer.marked.remove(&row) {
            answer.marked.extend(earlier);
            answer.marked.insert(row);
        }
        if earlier.is_some() {
            answer.choice = answer.marked.first().copied();
        }
        Effect::Edited
    }

    pub fn accept(&mut self) -> Effect {
        if self.is_overview() {
            return self.leave_overview();
        }
        let Some((typing, _)) = self.typing else {
            if self.selected < self.own_row() {
                return self.choose(self.marked_or_selected());
            }
            self.start_typing(Typing::Answer);
            return Effect::None;
        };
        match self.meaning() {
            Meaning::Nothing if self.field().options.is_empty() => self.advance(),
            Meaning::Nothing => self.typing = None,
            Meaning::AsksBack => self.ask_back(typing),
            Meaning::Options(rows, note) => {
                if !note.is_empty() {
                    self.answer().note = note.to_owned();
                }
                if typing == Typing::Answer {
                    self.answer().text.clear();
                }
                return self.choose(rows);
            }
            Meaning::Own => return self.choose([self.own_row()].into()),
        }
        Effect::Edited
    }

    fn ask_back(&mut self, typing: Typing) {
        let asked = std::mem::take(self.text_of(typing));
        let own_row = self.own_row();
        let answer = self.answer();
        answer.asked.push(asked.trim().to_owned());
        if typing == Typing::Answer {
            answer.choice.take_if(|choice| *choice == own_row);
        }
        let is_revisit = self.is_revisit;
        self.open(self.at);
        self.is_revisit = is_revisit;
    }

    fn choose(&mut self, rows: BTreeSet<usize>) -> Effect {
        let answer = self.answer();
        answer.choice = rows.first().copied();
        answer.marked = if rows.len() > 1 {
            rows
        } else {
            BTreeSet::new()
        };
        self.advance();
        Effect::Edited
    }

    fn advance(&mut self) {
        if !self.is_revisit {
            return self.open(self.at + 1);
        }
        let revisited = self.at;
        self.open(self.questions().len());
        self.selected = self.own_row() + revisited;
    }

    fn leave_overview(&mut self) -> Effect {
        if let Some(question) = self.selected.checked_sub(self.own_row()) {
            self.open(question);
            self.is_revisit = true;
            return Effect::None;
        }
        self.answer().choice = Some(self.selected);
        Effect::Ended(Response::Done(effect::answers(&self.form)))
    }

    /// Goes to the overview. The selection counts as an answer only if the user has made it.
    fn finish(&mut self) -> Effect {
        let is_made = match self.meaning() {
            Meaning::Nothing if self.typing.is_some() || self.is_overview() => false,
            Meaning::Nothing => {
                let is_moved = (1..self.own_row()).contains(&self.selected);
                is_moved || !self.field().answer.marked.is_empty()
            }
            _ => true,
        };
        if is_made {
            self.accept();
        }
        self.open(self.questions().len());
        Effect::Edited
    }

    /// Each open question from here on takes its first option. From the overview, all of them do.
    fn finish_as_recommended(&mut self) -> Effect {
        let from = if self.is_overview() { 0 } else { self.at };
        self.finish();
        let count = self.questions().len();
        for field in &mut self.form.fields[from..count] {
            if !field.options.is_empty() {
                let first = field.answer.marked.first().copied();
                field.answer.choice.get_or_insert(first.unwrap_or(0));
            }
        }
        Effect::Edited
    }
}
