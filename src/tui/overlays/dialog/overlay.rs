//! A dialog among the overlays: when it gives way, when it ends, and what the session hears of it.

use super::effect::Effect;
use super::options;
use super::state::FormState;
use super::view::FormView;
use crate::base::form::{Form, Response};
use crate::base::t;
use crate::protocol::Command;
use crate::tui::component::{
    Component, Context, Handover, Opens, Outcome, Overlay, Placement, Question, Request,
};
use crate::tui::keys::{self, Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::Editor;
use ratatui::Frame;
use ratatui::layout::Rect;

/// What a key adds to a countdown.
const EXTENSION_MS: u64 = 60_000;
/// A question that came unasked waits this long for a digit to turn into a sentence.
const SENTENCE_MS: u64 = 300;

pub struct Dialog {
    id: u64,
    /// The run that asks, if one does.
    asker: Option<String>,
    state: FormState,
    view: FormView,
    countdown: Option<Countdown>,
    digit: Option<Digit>,
}

/// It has selected its option, which is taken unless the next key makes a sentence of it.
struct Digit {
    typed: char,
    taken_at: u64,
    /// Before it.
    selected: usize,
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
            asker: None,
            state: FormState::new(form),
            view: FormView::default(),
            countdown,
            digit: None,
        }
    }

    pub fn asked_by(self, run: &str) -> Self {
        Self {
            asker: Some(run.to_owned()),
            ..self
        }
    }

    /// It came unasked, and nothing is being typed in it, so the user may have other things in
    /// mind.
    fn gives_way(&self) -> bool {
        self.state.form.interrupts && self.state.editor.is_none()
    }

    fn title(&self) -> String {
        let title = &self.state.form.title;
        match &self.countdown {
            Some(countdown) => {
                let left = t!("auto.countdown", seconds = countdown.seconds_left);
                format!("{title} · {left}")
            }
            None => title.clone(),
        }
    }

    fn report(&self, effect: Effect, cx: &mut Context) -> Outcome {
        if let Effect::Ended(Response::Back | Response::Dismissed) = effect
            && let Some(text) = self.state.unsent()
        {
            cx.request(Request::GiveBack(text));
        }
        effect.report(self.id, &self.state.form, cx)
    }

    fn accept(&mut self, cx: &mut Context) -> Outcome {
        let effect = self.state.accept();
        self.report(effect, cx)
    }

    /// The user may have begun a message just as the question appeared.
    fn type_unasked(&mut self, typed: char, cx: &mut Context) -> Outcome {
        if let Some(digit) = self.digit.take() {
            if typed.is_ascii_digit() || " .,):、，".contains(typed) {
                self.state.selected = digit.selected;
                return self.paste(&format!("{}{typed}", digit.typed), cx);
            }
            cx.request(Request::Type(typed.to_string()));
            return self.accept(cx);
        }
        let Some(row) = options::option_by_digit(typed, &self.state.field().options) else {
            self.state.open_editor();
            return self.paste(&typed.to_string(), cx);
        };
        let selected = std::mem::replace(&mut self.state.selected, row);
        if self.state.option_input().is_some() {
            return self.accept(cx);
        }
        self.digit = Some(Digit {
            typed,
            taken_at: cx.now + SENTENCE_MS,
            selected,
        });
        Outcome::Handled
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
        if key.action.is_none()
            && self.gives_way()
            && !self.state.is_reading
            && let Some(typed) = keys::typed(key.event)
        {
            return self.type_unasked(typed, cx);
        }
        // Enter takes the same option, and any other key shows a change of mind.
        self.digit = None;
        match key.action {
            _ if key.is_for_terminal() => Outcome::Ignored,
            Some(Action::Unfold) if self.view.hides_rows && !self.state.is_reading => {
                self.state.is_reading = true;
                Outcome::Handled
            }
            Some(Action::Unfold | Action::Escape) if self.state.is_reading => {
                self.state.is_reading = false;
                Outcome::Handled
            }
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
        self.digit = None;
        if row != self.state.selected {
            self.state.selected = row;
            return Outcome::Handled;
        }
        self.accept(cx)
    }

    fn tick(&mut self, cx: &mut Context) -> Outcome {
        if self
            .digit
            .take_if(|digit| digit.taken_at <= cx.now)
            .is_some()
        {
            return self.accept(cx);
        }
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
        if let Some(digit) = &self.digit {
            return Some(digit.taken_at);
        }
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
            if self.digit.take().is_some() {
                return self.accept(cx);
            }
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
            // A run's own journal says that it waits.
            blocks_work: self.state.form.interrupts && self.asker.is_none(),
        })
    }

    fn asker(&self) -> Option<&str> {
        self.asker.as_deref()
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
