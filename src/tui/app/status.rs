//! The rule above the composer: the one thing that most needs saying, and the keys at hand.

use super::App;
use crate::base::{t, text};
use crate::protocol::BusyReason;
use crate::tui::component::Confirm;
use crate::tui::keys::KeyContext;
use crate::tui::render::wrap::{self, Spans};
use crate::tui::runs::RunView;
use crate::tui::screens::{ChatScreen, RunScreen};
use crate::tui::widgets::Hints;
use crate::workflow::Status;
use ratatui::text::Line;

impl App {
    pub(super) fn status_rule(&self, columns: usize) -> Line<'static> {
        let look = &self.cx.look;
        let rule = |length: usize| vec![look.span("borderMuted", "─".repeat(length))];
        let status = self
            .urgent_status()
            .or_else(|| self.work_status())
            .or_else(|| self.quiet_status())
            .unwrap_or_default();
        let status = padded(wrap::cut(status, columns.saturating_sub(4)));
        let room = columns.saturating_sub(wrap::width(&status) + 6);
        let hints = padded(self.hints().spans(room, look));
        let middle = rule(columns.saturating_sub(wrap::width(&status) + wrap::width(&hints) + 2));
        [rule(1), status, middle, hints, rule(1)].concat().into()
    }

    fn hints(&self) -> Hints {
        if let Some(overlay) = self.overlays.top() {
            overlay.hints(&self.cx)
        } else if self.suggestions.menu.selected().is_some() {
            Hints::new(KeyContext::Run)
                .key("key.select")
                .key("key.complete")
                .key("key.close")
        } else {
            self.screen().hints(&self.cx)
        }
    }

    /// What needs a key. Nothing else is said above a dialog.
    pub(super) fn urgent_status(&self) -> Option<Spans> {
        if self.is_stopping {
            return Some(self.spinning(t!("run.stopping")));
        }
        if let Some(armed) = self.armed {
            let key = match armed.what {
                Confirm::CancelRun => {
                    return Some(self.warning(t!("run.confirm_cancel", key = self.cancel_key())));
                }
                Confirm::StopChild => "confirm.stop_child",
                Confirm::Quit if self.cx.runs.follows_any() => "confirm.quit_running",
                Confirm::Quit => "confirm.quit",
            };
            return Some(self.warning(t!(key)));
        }
        if let Some(remark) = &self.remark {
            return Some(self.warning(remark.clone()));
        }
        let count = self.overlays.waiting_questions();
        if count == 0 {
            return Some(vec![self.cx.look.span("text", self.note.clone()?)]);
        }
        let mut spans = self.warning(t!("dialog.waiting", count = count) + "  ");
        spans.extend(
            Hints::new(KeyContext::Everywhere)
                .key("key.answer")
                .spans(40, &self.cx.look),
        );
        Some(spans)
    }

    /// What the user may be waiting for.
    fn work_status(&self) -> Option<Spans> {
        if let Some(view) = self.cx.runs.live()
            && let Some(wait) = &view.run.wait
            && let Some(left) = wait.until.checked_sub(self.cx.now)
        {
            let time = text::duration(left.next_multiple_of(1000));
            return Some(self.warning(t!("limit.countdown", time = time)));
        }
        if self.screens.is_shown::<RunScreen>()
            && let Some(reason) = self
                .cx
                .runs
                .live()
                .and_then(|view| view.run.host.queued.as_ref())
        {
            let look = &self.cx.look;
            return Some(vec![
                look.glyph(Status::Queued, None),
                look.span("muted", reason.to_string()),
            ]);
        }
        if self.cx.runs.live().is_some_and(RunView::is_stopped) && self.cx.busy.is_empty() {
            let look = &self.cx.look;
            let key = if self.screens.is_shown::<RunScreen>() {
                "run.held"
            } else {
                "run.held_elsewhere"
            };
            return Some(vec![
                look.glyph(Status::Paused, None),
                look.span("text", t!(key)),
            ]);
        }
        let children = self.children_at_work();
        if self.is_in_chat() && children > 0 {
            return Some(self.spinning(t!("child.at_work", count = children)));
        }
        let key = match (self.cx.busy.first(), self.overlays.waiting_note()) {
            (Some(BusyReason::Settings), _) => "models.waiting",
            (Some(BusyReason::Grill), _) => "grill.writing",
            (Some(BusyReason::Review), _) => "review.working",
            (_, Some(note)) => return Some(self.warning(t!(note))),
            (Some(BusyReason::Commit), _) => "commit.busy",
            (Some(BusyReason::Prd), _) => "prd.writing",
            (Some(BusyReason::Split), _) => "tasks.writing",
            (Some(BusyReason::Chat | BusyReason::Shell | BusyReason::Checkpoint), _)
                if self.is_in_chat() =>
            {
                "chat.working"
            }
            _ => return None,
        };
        Some(self.spinning(t!(key)))
    }

    /// What is out of sight.
    fn quiet_status(&self) -> Option<Spans> {
        if self.is_in_chat() && self.screens.get::<ChatScreen>().transcript.scroll.has_more {
            return Some(self.warning(t!("transcript.below")));
        }
        if !self.screens.is_shown::<RunScreen>()
            && let Some(view) = self.cx.runs.live()
            && view.is_at_work()
            && let Some(step) = view.run.step()
        {
            let place = format!("{} · {}", view.run.start.workflow, step.title());
            return Some(self.spinning(text::one_line(&place)));
        }
        None
    }

    pub(super) fn cancel_key(&self) -> &str {
        let keys = &self.cx.look.keys;
        keys.label(KeyContext::Everywhere, "key.cancel_run")
            .unwrap_or("/cancel")
    }

    fn warning(&self, text: String) -> Spans {
        vec![self.cx.look.span("warning", text)]
    }

    fn spinning(&self, text: String) -> Spans {
        let look = &self.cx.look;
        vec![
            look.glyph(Status::Running, Some(self.cx.now)),
            look.span("muted", text),
        ]
    }
}

fn padded(spans: Spans) -> Spans {
    if spans.is_empty() {
        spans
    } else {
        wrap::pad(spans)
    }
}
