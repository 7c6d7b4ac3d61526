//! The Grill among the overlays.

mod decided;
mod state;
mod view;

use super::effect::Effect;
use crate::base::form::Form;
use crate::tui::component::{
    Component, Context, Handover, Outcome, Overlay, Placement, Question, Request,
};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, SPINNER_MS};
use crate::tui::widgets::Editor;
use ratatui::Frame;
use ratatui::layout::Rect;
use state::{GrillState, Typing};
use view::GrillView;

pub struct Grill {
    id: u64,
    state: GrillState,
    view: GrillView,
    /// Of the last tick.
    now: u64,
}

impl Grill {
    pub fn new(id: u64, form: Form) -> Self {
        Self {
            id,
            state: GrillState::new(form),
            view: GrillView::default(),
            now: 0,
        }
    }

    fn report(&self, effect: Effect, cx: &mut Context) -> Outcome {
        effect.report(self.id, &self.state.form, cx)
    }
}

impl Component for Grill {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        self.view
            .draw(&mut self.state, frame, area, cx.now, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Grill, KeyContext::Dialog, KeyContext::Composer]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            _ if key.is_for_terminal() => Outcome::Ignored,
            Some(Action::Help | Action::Answer) => Outcome::Ignored,
            Some(Action::Editor) => {
                self.state.start_answer();
                if let Some((_, editor)) = &self.state.typing {
                    cx.request(Request::Handover(Handover::EditText(editor.text())));
                }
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

    /// A click selects an option, and a click on the selected one takes it.
    fn click(&mut self, click: Click, cx: &mut Context) -> Outcome {
        match click {
            Click::Item(question) => self.state.open(question),
            Click::Option(row) => {
                let is_own = row >= self.state.field().options.len();
                let typing = &mut self.state.typing;
                let was_typing = typing
                    .take_if(|(typing, _)| *typing != Typing::Note || is_own)
                    .is_some();
                if row == self.state.selected && !was_typing {
                    let effect = self.state.accept();
                    return self.report(effect, cx);
                }
                self.state.selected = row;
            }
            _ => {}
        }
        Outcome::Handled
    }

    fn tick(&mut self, cx: &mut Context) -> Outcome {
        self.now = cx.now;
        Outcome::Ignored
    }

    fn next_wake(&self) -> Option<u64> {
        self.state
            .awaits_reply()
            .then_some((self.now / SPINNER_MS + 1) * SPINNER_MS)
    }
}

impl Overlay for Grill {
    fn placement(&self) -> Placement {
        Placement::Page
    }

    fn field_area(&self) -> Rect {
        self.view.field_area
    }

    fn revise(&mut self, form: Form) {
        self.state.revise(form);
    }

    fn edit(&mut self, change: &dyn Fn(&mut Editor), cx: &mut Context) -> Outcome {
        self.state.start_answer();
        if self.state.typing.is_none() {
            // The overview has no field, so the composer keeps the text.
            return Outcome::Ignored;
        }
        let effect = self.state.edit(change);
        self.report(effect, cx)
    }

    fn path_being_typed(&self) -> Option<&str> {
        self.state.typing.as_ref()?.1.mention()
    }

    fn question(&self) -> Option<Question> {
        Some(Question {
            form: self.id,
            blocks_work: false,
        })
    }
}
