//! The chat's keys and drawing.

use super::plan_panel::PlanPanel;
use crate::base::t;
use crate::protocol::{Addressee, Command};
use crate::tui::component::{Component, Context, Outcome, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::runs::Runs;
use crate::tui::widgets::{Hints, Transcript};
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

#[derive(Default)]
pub struct ChatScreen {
    pub transcript: Transcript,
    pub plan: PlanPanel,
    /// Something was said while another screen was shown.
    pub is_unread: bool,
}

impl ChatScreen {
    pub fn clear(&mut self) {
        self.transcript = Transcript::default();
    }

    fn has_message_waiting(&self, cx: &Context) -> bool {
        self.transcript.is_at_work() && cx.queue.holds_any(&Addressee::Chat)
    }
}

impl Component for ChatScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let showing = cx.showing(!cx.busy.is_empty());
        self.transcript
            .draw(frame, area.inner(Margin::new(1, 0)), showing, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Composer, KeyContext::Chat]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        if key.action == Some(Action::Escape) && !cx.busy.is_empty() {
            cx.send(if self.has_message_waiting(cx) {
                Command::DeliverToChat
            } else {
                Command::Interrupt
            });
            return Outcome::Handled;
        }
        Outcome::Ignored
    }

    fn hints(&self, cx: &Context) -> Hints {
        let stop = if self.has_message_waiting(cx) {
            "key.stop_and_send"
        } else {
            "key.stop"
        };
        Hints::new(KeyContext::Chat)
            .key_if(!cx.busy.is_empty(), stop)
            .key("key.next_screen")
            .key("key.newline")
            .key_if(!self.transcript.is_empty(), "key.unfold")
            .key("key.palette")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        self.transcript.scroll.go(movement);
        Outcome::Handled
    }

    fn tick(&mut self, cx: &mut Context) -> Outcome {
        if self.plan.leaves_at.is_some_and(|at| at <= cx.now) {
            self.plan = PlanPanel::default();
        }
        Outcome::Handled
    }

    fn next_wake(&self) -> Option<u64> {
        self.plan.leaves_at
    }
}

impl Screen for ChatScreen {
    fn name(&self) -> &'static str {
        "screen.chat"
    }

    fn empty_text(&self, cx: &Context) -> Option<String> {
        if !self.transcript.is_empty() {
            None
        } else if !cx.busy.is_empty() {
            Some(String::new())
        } else if cx.hud.place.is_demo {
            Some(t!("chat.demo"))
        } else {
            Some(t!("chat.empty"))
        }
    }

    fn has_news(&self) -> bool {
        self.is_unread
    }

    fn prepare(&mut self, _cx: &mut Context) {
        self.is_unread = false;
    }

    fn panel(&self, columns: usize, cx: &Context) -> Vec<Line<'static>> {
        let mut rows = cx.queue.rows(&Addressee::Chat, columns, &cx.look);
        rows.extend(self.plan.lines(columns, cx.fold, &cx.look));
        rows
    }

    fn transcript<'a>(&'a mut self, _runs: &'a mut Runs) -> Option<&'a mut Transcript> {
        Some(&mut self.transcript)
    }
}
