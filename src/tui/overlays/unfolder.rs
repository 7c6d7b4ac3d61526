//! Going through a transcript's items, with one unfolded at a time. The composer waits behind it.

use crate::tui::component::{Component, Context, Outcome, Overlay, Placement, Request};
use crate::tui::keys::{self, Action, KeyContext, KeyPress};
use crate::tui::render::Click;
use crate::tui::widgets::{Fold, Hints, Transcript};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

pub struct Unfolder;

fn close(cx: &mut Context) -> Outcome {
    cx.request(Request::InTranscript(Transcript::stop_pointing));
    Outcome::Close
}

impl Component for Unfolder {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let hints = Hints::new(KeyContext::Unfolding)
            .key("key.matches")
            .key("key.keep_open")
            .key("key.unfold_all")
            .key("key.close");
        frame.render_widget(Line::from(hints.spans(area.width.into(), &cx.look)), area);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Unfolding]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Select(..0)) => {
                cx.request(Request::InTranscript(|shown| shown.move_pointer(-1)));
            }
            Some(Action::Select(_)) => {
                cx.request(Request::InTranscript(|shown| shown.move_pointer(1)));
            }
            Some(Action::Scroll(movement)) => cx.request(Request::ScrollScreen(movement)),
            Some(Action::Accept) => {
                cx.request(Request::InTranscript(Transcript::keep_pointed));
                return Outcome::Close;
            }
            Some(Action::Unfold) => {
                cx.fold = Fold::Open;
                return close(cx);
            }
            Some(Action::Escape | Action::Quit) => return close(cx),
            // Any other key does what it would have done.
            Some(action) => {
                let outcome = close(cx);
                cx.request(Request::Act(action));
                return outcome;
            }
            None => {
                if let Some(typed) = keys::typed(key.event) {
                    return self.paste(&typed.to_string(), cx);
                }
            }
        }
        Outcome::Handled
    }

    fn click(&mut self, _click: Click, cx: &mut Context) -> Outcome {
        close(cx)
    }
}

impl Overlay for Unfolder {
    fn placement(&self) -> Placement {
        Placement::Composer
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Outcome {
        cx.request(Request::Type(text.to_owned()));
        close(cx)
    }
}
