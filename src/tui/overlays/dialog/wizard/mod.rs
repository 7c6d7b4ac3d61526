//! A wizard's page among the overlays.

mod state;
mod view;

use super::effect::Effect;
use crate::base::form::Form;
use crate::tui::component::{
    Component, Context, Handover, Outcome, Overlay, Placement, Question, Request,
};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::Click;
use crate::tui::widgets::Editor;
use ratatui::Frame;
use ratatui::layout::Rect;
use state::{Focus, PageState};

pub struct WizardPage {
    id: u64,
    state: PageState,
    /// Of the text that is being typed, in the last frame.
    field_area: Rect,
}

impl WizardPage {
    pub fn new(id: u64, form: Form) -> Self {
        Self {
            id,
            state: PageState::new(form),
            field_area: Rect::ZERO,
        }
    }

    fn report(&self, effect: Effect, cx: &mut Context) -> Outcome {
        effect.report(self.id, &self.state.form, cx)
    }
}

impl Component for WizardPage {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        self.field_area = view::draw(&mut self.state, frame, area, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Wizard, KeyContext::Dialog, KeyContext::Composer]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            _ if key.is_for_terminal() => Outcome::Ignored,
            Some(Action::Help | Action::Answer) => Outcome::Ignored,
            Some(Action::Editor) => {
                if self.state.editor.is_none() {
                    self.state.focus_on(Focus::Prompt);
                }
                let text = self.state.editor.as_ref().map(Editor::text);
                cx.request(Request::Handover(Handover::EditText(
                    text.unwrap_or_default(),
                )));
                Outcome::Handled
            }
            _ => {
                let effect = self.state.key(key);
                self.report(effect, cx)
            }
        }
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        self.state.scroll.go(movement);
        Outcome::Handled
    }

    /// A click moves the focus, and a click on the focused row changes it.
    fn click(&mut self, click: Click, cx: &mut Context) -> Outcome {
        let focus = match click {
            Click::Option(at) => Focus::Row(at),
            Click::Item(_) => Focus::Prompt,
            _ => return Outcome::Handled,
        };
        if focus != self.state.focus {
            self.state.focus_on(focus);
            return Outcome::Handled;
        }
        let effect = self.state.change(1);
        self.report(effect, cx)
    }
}

impl Overlay for WizardPage {
    fn placement(&self) -> Placement {
        Placement::Page
    }

    fn field_area(&self) -> Rect {
        self.field_area
    }

    fn revise(&mut self, form: Form) {
        self.state.revise(form);
    }

    /// Text that arrives at a row of options goes to the prompt, where it is seen.
    fn edit(&mut self, change: &dyn Fn(&mut Editor), cx: &mut Context) -> Outcome {
        if self.state.editor.is_none() {
            self.state.focus_on(Focus::Prompt);
        }
        let effect = self.state.edit(change);
        self.report(effect, cx)
    }

    fn path_being_typed(&self) -> Option<&str> {
        // A value that the field opened with is not being typed.
        let editor = self
            .state
            .editor
            .as_ref()
            .filter(|_| self.state.is_being_typed)?;
        if self
            .state
            .focused()
            .is_some_and(|field| field.input.is_path)
        {
            editor.path()
        } else {
            editor.mention()
        }
    }

    fn question(&self) -> Option<Question> {
        Some(Question {
            form: self.id,
            blocks_work: false,
        })
    }
}
