//! Estimates of the wait for a model's first token, and of its tokens per second.

use std::time::Duration;
use tokio::time::Instant;

const BETWEEN_FIGURES: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Speed {
    /// When the model was last given something to answer, if it has not begun.
    asked: Option<Instant>,
    streaming_since: Option<Instant>,
    tokens: f64,
    last_figure: Duration,
}

impl Speed {
    /// For a model that has just been given something to answer.
    pub fn waiting() -> Self {
        Self {
            asked: Some(Instant::now()),
            ..Self::default()
        }
    }

    /// The time that an agent takes to start is not its model's.
    pub fn restart_wait(&mut self) {
        if self.asked.is_some() {
            self.asked = Some(Instant::now());
        }
    }

    /// How long the wait was, if text ends it now.
    pub fn end_wait(&mut self) -> Option<Duration> {
        Some(self.asked.take()?.elapsed())
    }

    /// A new figure, at most twice a second. The first piece only starts the clock, so a reply
    /// that comes in one burst gives none.
    pub fn count(&mut self, text: &str) -> Option<f64> {
        let Some(since) = self.streaming_since else {
            self.streaming_since = Some(Instant::now());
            return None;
        };
        // About four ASCII characters make a token; other scripts take about one each.
        self.tokens += text
            .chars()
            .map(|c| if c.is_ascii() { 0.25 } else { 1.0 })
            .sum::<f64>();
        let elapsed = since.elapsed();
        if elapsed <= self.last_figure + BETWEEN_FIGURES {
            return None;
        }
        self.last_figure = elapsed;
        Some(self.tokens / elapsed.as_secs_f64())
    }
}
