//! What happens by the clock, with no key and no event.

use super::App;
use crate::protocol::{Addressee, Command};
use crate::tui::render::SPINNER_MS;
use crate::tui::runs::RunView;
use crate::tui::screens::BoardScreen;

impl App {
    pub fn set_time(&mut self, now: u64) {
        self.cx.now = now;
    }

    /// Does what is due, and asks for what the screen lacks.
    pub fn settle(&mut self) {
        let now = self.cx.now;
        self.screens.shown_mut().prepare(&mut self.cx);
        if self.keep_at.is_some_and(|at| at <= now) {
            self.keep_unsent();
        }
        if self.armed.is_some_and(|armed| armed.until <= now) {
            self.armed = None;
        }
        self.screens.tick(&mut self.cx);
        self.overlays.tick(&mut self.cx);
        self.perform_requests();
        self.overlays.holds_back_runs = self.screens.is_shown::<BoardScreen>();
        if self.composer.editor.is_empty() {
            self.overlays.open_due(now);
        }
        let name = self.overlays.previewed_theme().unwrap_or(&self.theme);
        if let Some(theme) = self.themes.get(name) {
            self.cx.look.set_theme(theme);
        }
    }

    /// When the screen next changes by itself. An idle app, or one that waits on a person, never
    /// does.
    pub fn next_wake(&self) -> Option<u64> {
        let now = self.cx.now;
        let works =
            self.cx.runs.live().is_some_and(RunView::is_at_work) || !self.cx.busy.is_empty();
        let board_counts =
            self.screens.is_shown::<BoardScreen>() && self.screens.get::<BoardScreen>().has_clock();
        let spins = works && !self.overlays.blocks_work();
        let opening = if self.composer.editor.is_empty() {
            self.overlays.next_opening()
        } else {
            None
        };
        let times = [
            spins.then_some((now / SPINNER_MS + 1) * SPINNER_MS),
            board_counts.then_some((now / 1000 + 1) * 1000),
            self.armed.map(|armed| armed.until),
            self.keep_at,
            self.screens.next_wake(),
            self.overlays.next_wake(now),
            opening,
        ];
        times.into_iter().flatten().min()
    }

    /// Sends all that is typed and not yet sent to be kept, if it may have changed.
    pub(super) fn keep_unsent(&mut self) {
        if self.keep_at.take().is_none() {
            return;
        }
        // A run journals the messages that wait for it.
        let mut texts = self.cx.queue.messages_for(&Addressee::Chat);
        texts.push(self.composer.editor.text());
        texts.extend(self.overlays.unsent());
        texts.retain(|text| !text.is_empty());
        self.cx.send(Command::Unsent(texts.join("\n\n")));
    }
}
