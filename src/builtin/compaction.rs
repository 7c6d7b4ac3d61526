//! How full the model's window is, and replacing the conversation with a summary when it is too full.

use super::session::Session;
use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::provider::{Completion, Failure, Message, Outcome, Stop};
use crate::text;
use serde_json::json;

/// The rest of the window is for the next reply, and for the summary.
const FULL_PERCENT: u64 = 80;
const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1500;
/// What a transcript is cut to when the window is not known.
const ASSUMED_WINDOW: u64 = 64_000;

fn estimate(messages: &[Message]) -> u64 {
    let tokens = |message: &Message| {
        let images =
            if let Message::User { images, .. } | Message::Tool(Outcome { images, .. }) = message {
                images.len()
            } else {
                0
            };
        let arguments: usize = message
            .calls()
            .map(|call| call.arguments.to_string().len())
            .sum();
        (message.text().len() + arguments) / BYTES_PER_TOKEN + images * IMAGE_TOKENS
    };
    messages.iter().map(tokens).sum::<usize>() as u64
}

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

fn transcript(messages: &[Message]) -> String {
    let entry = |message: &Message| match message {
        Message::User { text, .. } => format!("Developer: {text}"),
        Message::Tool(outcome) => format!("Result: {}", shorten(&outcome.text, 2000)),
        Message::Assistant { .. } => {
            let calls = message.calls().map(|call| {
                format!(
                    "\nCall: {} {}",
                    call.name,
                    shorten(&call.arguments.to_string(), 1000)
                )
            });
            format!("You: {}{}", message.text(), calls.collect::<String>())
        }
    };
    messages.iter().map(entry).collect::<Vec<_>>().join("\n\n")
}

impl Session {
    fn window(&self) -> Option<u64> {
        self.model
            .as_ref()?
            .target
            .model
            .context_window
            .filter(|window| *window > 0)
    }

    /// Estimated tokens of the system prompt, the tools and the list of skills.
    fn opening_tokens(&self) -> [u64; 3] {
        let opening = &self.history.opening;
        [
            opening.system.len().saturating_sub(opening.skills_bytes),
            json!(opening.tools).to_string().len(),
            opening.skills_bytes,
        ]
        .map(|bytes| (bytes / BYTES_PER_TOKEN) as u64)
    }

    /// What the provider last counted, and an estimate of what came since.
    fn used(&self) -> u64 {
        let (tokens, messages) = self
            .counted
            .unwrap_or_else(|| (self.opening_tokens().iter().sum(), 0));
        tokens.saturating_add(estimate(
            self.history.messages.get(messages..).unwrap_or_default(),
        ))
    }

    /// Compacts if the window is nearly full. A failure ends the turn only if there is no room to go on.
    pub(super) async fn make_room(
        &mut self,
        more_bytes: usize,
        task: Option<&str>,
    ) -> Result<(), Failure> {
        let needed = self
            .used()
            .saturating_add((more_bytes / BYTES_PER_TOKEN) as u64);
        let is_due = |window: &u64| needed > self.postponed.max(window / 100 * FULL_PERCENT);
        // A conversation with no reply in it cannot be made shorter.
        let Some(window) = self
            .window()
            .filter(is_due)
            .filter(|_| self.history.has_reply())
        else {
            return Ok(());
        };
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

    pub(super) fn report_window(&self, request: Option<&Completion>) {
        let ([system, tools, skills], cost) = (
            self.opening_tokens(),
            self.history
                .cost
                .map(|amount| json!({"amount": amount, "currency": "USD"})),
        );
        let details = json!({
            "estimated": self.counted.is_none(),
            "opening": {"system": system, "tools": tools, "skills": skills},
            "request": request.map(|request| json!({
                "usage": request.usage,
                "firstTokenMs": request.first_token.as_millis() as u64,
                "generationMs": request.generation.as_millis() as u64,
            })),
        });
        self.client.update("usage_update", json!({"used": self.used(), "size": self.window().unwrap_or(0), "cost": cost, "_meta": {"devdeck": details}}));
    }

    /// `task` is given in the middle of a turn. If no summary can be had, the conversation stays as it is.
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
        (self.counted, self.postponed) = (None, 0);
        let [before, after] = [before, self.used()].map(crate::usage::tokens);
        self.client.notice(&format!(
            "Compacted from about {before} to about {after} tokens."
        ));
        self.report_window(None);
        Ok(())
    }

    /// First as one more message, which the provider has cached up to. If that does not fit, or the model
    /// makes a call instead, as a transcript. Only an overflow makes the transcript shorter.
    async fn summarise(&mut self, instruction: &str, window: usize) -> Result<String, Failure> {
        let whole = transcript(&self.history.messages);
        let mut messages = [
            self.history.messages.clone(),
            vec![Message::user(instruction)],
        ]
        .concat();
        let mut cuts = [1, 3, 9]
            .map(|divisor| window.saturating_mul(2).min(whole.len()) / divisor)
            .into_iter();
        let mut is_transcript = false;
        let cure = loop {
            let limit = match self.summary(&messages).await {
                Ok(Some(summary)) => return Ok(summary),
                Ok(None) if is_transcript => {
                    break "try again, switch to another model, or start a new conversation";
                }
                Ok(None) => whole.len(),
                Err(Failure::Overflow(_)) => match cuts.next() {
                    Some(limit) => limit,
                    None => {
                        break "switch to a model with a larger window, or start a new conversation";
                    }
                },
                Err(failure) => return Err(failure),
            };
            messages = vec![Message::user(format!(
                "{}\n\n---\n\n{instruction}",
                shorten(&whole, limit)
            ))];
            is_transcript = true;
        };
        Err(Failure::Other(format!(
            "the model gave no summary, so the conversation was not compacted\n  hint: {cure}"
        )))
    }

    async fn summary(&mut self, messages: &[Message]) -> Result<Option<String>, Failure> {
        let completion = match self.complete(Some(messages)).await {
            Err(Failure::Empty(_)) => return Ok(None),
            completion => completion?,
        };
        self.report_window(Some(&completion));
        let reply = Message::Assistant {
            model: String::new(),
            parts: completion.parts,
        };
        Ok(
            (completion.stop == Stop::Finished && reply.calls().next().is_none())
                .then(|| reply.text()),
        )
    }
}
