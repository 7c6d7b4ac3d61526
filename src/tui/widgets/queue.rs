//! The user's messages that no agent has yet.

use crate::base::{t, text};
use crate::protocol::Addressee;
use crate::tui::render::{Look, wrap};
use ratatui::text::Line;

const ROWS: usize = 3;

#[derive(Default)]
pub struct Queue(Vec<(Addressee, String)>);

impl Queue {
    pub fn push(&mut self, to: Addressee, message: String) {
        self.0.push((to, message));
    }

    /// The agent has it now. Without an addressee, it went back to the composer.
    pub fn remove(&mut self, to: Option<&Addressee>, message: &str) {
        let is_it =
            |(its, text): &(Addressee, String)| text == message && to.is_none_or(|to| to == its);
        if let Some(at) = self.0.iter().position(is_it) {
            self.0.remove(at);
        }
    }

    /// Nobody is there any more to take these.
    pub fn forget(&mut self, to: &Addressee) {
        self.0.retain(|(its, _)| its != to);
    }

    pub fn messages_for(&self, to: &Addressee) -> Vec<String> {
        let waiting = self.0.iter().filter(|(its, _)| its == to);
        waiting.map(|(_, message)| message.clone()).collect()
    }

    pub fn holds_any(&self, to: &Addressee) -> bool {
        self.0.iter().any(|(its, _)| its == to)
    }

    /// The latest few.
    pub fn rows(&self, to: &Addressee, columns: usize, look: &Look) -> Vec<Line<'static>> {
        let waiting: Vec<_> = self.0.iter().filter(|(its, _)| its == to).collect();
        let hidden = waiting.len().saturating_sub(ROWS);
        let mut rows = Vec::new();
        for (_, message) in &waiting[hidden..] {
            let note = if rows.is_empty() && hidden > 0 {
                t!("transcript.queued_after", count = hidden)
            } else {
                t!("transcript.queued")
            };
            let words = text::one_line(text::head(message, 4 * columns));
            let left = vec![look.span("dim", "› "), look.span("muted", words)];
            rows.push(wrap::spread(left, vec![look.span("accent", note)], columns));
        }
        rows
    }
}
