//! Replacing the conversation with a summary when the model's window is too full.

use super::Session;
use super::window::BYTES_PER_TOKEN;
use crate::base::{Problem, msg, text, usage};
use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::provider::{Failure, Message, Part, Stop};
use serde_json::json;

/// The rest of the window is for the next reply, and for the summary.
const FULL_PERCENT: u64 = 80;
/// What a transcript is cut to when the window is not known.
const ASSUMED_WINDOW: u64 = 64_000;

/// At most about `limit` bytes: the start, and more of the end.
fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.to_owned()
    } else {
        format!(
            "{}\n[…]\n{}",
            text::head(text, limit / 4),
            text::tail(text, limit / 4 * 3)
        )
    }
}

fn transcript_entry(message: &Message) -> String {
    match message {
        Message::User { text, .. } => format!("Developer: {text}"),
        Message::Tool(outcome) => format!("Result: {}", shorten(&outcome.text, 2000)),
        Message::Assistant { .. } => {
            let mut entry = format!("You: {}", message.text());
            for call in message.calls() {
                let arguments = shorten(&call.arguments.to_string(), 1000);
                entry += &format!("\nCall: {} {arguments}", call.name);
            }
            entry
        }
    }
}

impl Session {
    /// Compacts if the window is nearly full. A failure ends the turn only if there is no room to
    /// go on.
    pub(super) async fn make_room(
        &mut self,
        more_bytes: usize,
        task: Option<&str>,
    ) -> Result<(), Failure> {
        let Some(window) = self.window() else {
            return Ok(());
        };
        let needed = self
            .used()
            .saturating_add((more_bytes / BYTES_PER_TOKEN) as u64);
        let threshold = self.postponed.max(window / 100 * FULL_PERCENT);
        // A conversation with no reply in it cannot be made shorter.
        if needed <= threshold || !self.history.has_reply() {
            return Ok(());
        }
        match self.compact("", task).await {
            Err(failure) if needed < window => {
                self.postponed = needed.midpoint(window);
                let why = failure.to_string();
                self.client.notice(&format!(
                    "Going on without compacting: {}",
                    why.lines().next().unwrap_or_default()
                ));
                Ok(())
            }
            compacted => compacted,
        }
    }

    /// `task` is given in the middle of a turn. If no summary can be had, the conversation stays as
    /// it is.
    pub(super) async fn compact(&mut self, focus: &str, task: Option<&str>) -> Result<(), Failure> {
        if !self.history.has_reply() {
            self.client.notice("There is nothing to compact yet.");
            return Ok(());
        }
        self.client.notice("Compacting the conversation.");
        let before = self.used();
        let instruction = Template::named(&Assets::new(&self.home.places), "compact")?
            .render(json!({"focus": focus}))?;
        let room = usize::try_from(self.window().unwrap_or(ASSUMED_WINDOW)).unwrap_or(usize::MAX);
        let mut text = format!(
            "The conversation so far was replaced by this summary of it.\n\n{}",
            self.summarise(&instruction, room).await?
        );
        if let Some(task) = task {
            text += &format!(
                "\n\nGo on with the message that you were working on, which was:\n\n{}",
                shorten(task, room)
            );
        }
        self.history.compact(Message::user(text))?;
        self.counted = None;
        self.postponed = 0;
        let before = usage::tokens(before);
        let after = usage::tokens(self.used());
        self.client.notice(&format!(
            "Compacted from about {before} to about {after} tokens."
        ));
        self.report_window(None);
        Ok(())
    }

    /// First as one more message, which the provider has cached up to. If that does not fit, or the
    /// model makes a call instead, as a transcript. Only an overflow makes the transcript shorter.
    async fn summarise(&mut self, instruction: &str, window: usize) -> Result<String, Failure> {
        let entries: Vec<String> = self.history.messages.iter().map(transcript_entry).collect();
        let whole = entries.join("\n\n");
        let mut messages = self.history.messages.clone();
        messages.push(Message::user(instruction));
        let mut cuts = [1, 3, 9]
            .map(|divisor| window.saturating_mul(2).min(whole.len()) / divisor)
            .into_iter();
        let mut is_transcript = false;
        let cure = loop {
            let limit = match self.summary(&messages).await {
                Ok(Some(summary)) => return Ok(summary),
                Ok(None) if is_transcript => break msg!("hint.compact_again"),
                Ok(None) => whole.len(),
                Err(Failure::Overflow(_)) => match cuts.next() {
                    Some(limit) => limit,
                    None => break msg!("hint.larger_window"),
                },
                Err(failure) => return Err(failure),
            };
            messages = vec![Message::user(format!(
                "{}\n\n---\n\n{instruction}",
                shorten(&whole, limit)
            ))];
            is_transcript = true;
        };
        Err(Problem::new(msg!("failure.no_summary")).hint(cure).into())
    }

    /// `None` if the model's reply is no whole summary.
    async fn summary(&mut self, messages: &[Message]) -> Result<Option<String>, Failure> {
        let completion = match self.complete(Some(messages), false).await {
            Err(Failure::Empty(_)) => return Ok(None),
            completion => completion?,
        };
        self.report_window(Some(&completion));
        let makes_call = completion
            .parts
            .iter()
            .any(|part| matches!(part, Part::Call(_)));
        if completion.stop != Stop::Finished || makes_call {
            return Ok(None);
        }
        Ok(Some(completion.text()))
    }
}
