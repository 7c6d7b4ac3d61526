//! A dialog among the overlays: when it gives way, when it ends, and what the session hears of it.

use super::state::{Effect, FormState};
use super::view::FormView;
use crate::base::form::{Form, Response};
use crate::base::t;
use crate::protocol::Command;
use crate::tui::component::{
    Component, Context, Handover, Opens, Outcome, Overlay, Placement, Question, Request,
};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::Editor;
use ratatui::Frame;
use ratatui::layout::Rect;

/// What a key adds to a countdown.
const EXTENSION_MS: u64 = 60_000;

pub struct Dialog {
    id: u64,
    state: FormState,
    view: FormView,
    countdown: Option<Countdown>,
}

/// The dialog closes by itself.
struct Countdown {
    ends_at: u64,
    /// As the title shows them.
    seconds_left: u64,
}

impl Dialog {
    pub fn new(id: u64, form: Form, now: u64) -> Self {
        let countdown = form.countdown_ms.map(|limit| Countdown {
            ends_at: now + limit,
            seconds_left: limit / 1000,
        });
        Self {
            id,
            state: FormState::new(form),
            view: FormView::default(),
            countdown,
        }
    }

    /// It came unasked, and nothing is being typed in it, so the user may have other things in
    /// mind.
    fn gives_way(&self) -> bool {
        self.state.form.interrupts && self.state.editor.is_none()
    }

    fn title(&self) -> String {
        let form = &self.state.form;
        let at = self.state.at + 1;
        let count = form.fields.len();
        let progress = match &self.countdown {
            Some(countdown) => t!("auto.countdown", seconds = countdown.seconds_left),
            None if form.is_grill => t!("dialog.question", at = at, count = count),
            None if count > 1 => t!("dialog.field", at = at, count = count),
            None => return form.title.clone(),
        };
        format!("{} · {progress}", form.title)
    }

    fn report(&self, effect: Effect, cx: &mut Context) -> Outcome {
        let form = self.id;
        match effect {
            Effect::None => Outcome::Handled,
            Effect::Edited => {
                cx.send(Command::Drafted {
                    form,
                    answers: self.state.answers(),
                });
                Outcome::Handled
            }
            Effect::Ended(response) => {
                if !matches!(response, Response::Done(_))
                    && let Some(text) = self.state.unsent()
                {
                    cx.request(Request::GiveBack(text));
                }
                let leads_on = !self.state.form.interrupts && !self.state.form.is_last;
                if leads_on && response != Response::Dismissed {
                    cx.request(Request::AwaitAnswer);
                }
                cx.send(Command::Respond { form, response });
                Outcome::Close
            }
        }
    }

    fn open_in_editor(&mut self, cx: &mut Context) {
        self.state.open_editor();
        if let Some(editor) = &self.state.editor
            && !self.state.input().secret
        {
            cx.request(Request::Handover(Handover::EditText(editor.text())));
        }
    }
}

impl Component for Dialog {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let title = self.title();
        self.view
            .draw(&mut self.state, &title, frame, area, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Dialog, KeyContext::Composer]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            _ if key.is_for_terminal() => Outcome::Ignored,
            Some(Action::Help | Action::Answer | Action::Unfold) => Outcome::Ignored,
            Some(Action::Editor) => {
                self.open_in_editor(cx);
                Outcome::Handled
            }
            Some(Action::Escape) if self.gives_way() => Outcome::PutOff(Opens::OnRequest),
            // The answer may depend on what another screen shows.
            Some(Action::Screen(step)) if self.gives_way() => {
                cx.request(Request::SwitchScreen(step));
                Outcome::PutOff(Opens::OnRequest)
            }
            // The user had begun a message just as the question appeared.
            None if self.gives_way()
                && let Some(text) = self.state.take_stray_text(key.event) =>
            {
                self.paste(&text, cx)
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
        let Click::Option(row) = click else {
            return Outcome::Ignored;
        };
        if row != self.state.selected {
            self.state.selected = row;
            return Outcome::Handled;
        }
        let effect = self.state.accept();
        self.report(effect, cx)
    }

    fn tick(&mut self, cx: &mut Context) -> Outcome {
        let Some(countdown) = &mut self.countdown else {
            return Outcome::Ignored;
        };
        countdown.seconds_left = countdown.ends_at.saturating_sub(cx.now).div_ceil(1000);
        if countdown.seconds_left > 0 {
            return Outcome::Handled;
        }
        cx.send(Command::Respond {
            form: self.id,
            response: Response::Dismissed,
        });
        Outcome::Close
    }

    fn next_wake(&self) -> Option<u64> {
        let countdown = self.countdown.as_ref()?;
        Some(countdown.ends_at - countdown.seconds_left.saturating_sub(1) * 1000)
    }
}

impl Overlay for Dialog {
    fn placement(&self) -> Placement {
        Placement::Bottom
    }

    fn height(&mut self, width: u16, look: &Look) -> u16 {
        self.view.height(&mut self.state, width, look)
    }

    fn edit(&mut self, change: &dyn Fn(&mut Editor), cx: &mut Context) -> Outcome {
        let effect = self.state.edit(change);
        self.report(effect, cx)
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Outcome {
        if self.gives_way() {
            cx.request(Request::Type(text.to_owned()));
            return Outcome::PutOff(Opens::AfterPause);
        }
        self.state.open_editor();
        self.edit(&|editor| editor.insert(text), cx)
    }

    fn path_being_typed(&self) -> Option<&str> {
        let editor = self.state.editor.as_ref()?;
        let input = self.state.input();
        // A value that the form opened with is not being typed.
        if !self.state.is_being_typed() || input.secret {
            return None;
        }
        if input.is_path {
            editor.path()
        } else {
            editor.mention()
        }
    }

    fn unsent(&self) -> Option<String> {
        self.state.unsent()
    }

    fn question(&self) -> Option<Question> {
        Some(Question {
            form: self.id,
            blocks_work: self.state.form.interrupts,
        })
    }

    fn extend_countdown(&mut self) {
        if let Some(countdown) = &mut self.countdown {
            countdown.ends_at += EXTENSION_MS;
        }
    }

    fn previewed_theme(&self) -> Option<&str> {
        let option = self.state.selected_option()?;
        self.state.form.previews_themes.then_some(&option.label)
    }
}
