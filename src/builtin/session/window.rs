//! How full the model's window is.

use super::{Counted, Session};
use crate::provider::{Completion, Message, Outcome};
use serde_json::json;

pub const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1500;

fn estimated_tokens(message: &Message) -> u64 {
    let images = match message {
        Message::User { images, .. } | Message::Tool(Outcome { images, .. }) => images.len(),
        Message::Assistant { .. } => 0,
    };
    let arguments: usize = message
        .calls()
        .map(|call| call.arguments.to_string().len())
        .sum();
    ((message.text().len() + arguments) / BYTES_PER_TOKEN + images * IMAGE_TOKENS) as u64
}

impl Session {
    pub(super) fn window(&self) -> Option<u64> {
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
    pub(super) fn used(&self) -> u64 {
        let counted = self.counted.unwrap_or_else(|| Counted {
            tokens: self.opening_tokens().iter().sum(),
            messages: 0,
        });
        let since = self.history.messages.iter().skip(counted.messages);
        counted
            .tokens
            .saturating_add(since.map(estimated_tokens).sum())
    }

    pub(super) fn report_window(&self, request: Option<&Completion>) {
        let [system, tools, skills] = self.opening_tokens();
        let cost = self
            .history
            .cost
            .map(|amount| json!({"amount": amount, "currency": "USD"}));
        let details = json!({
            "estimated": self.counted.is_none(),
            "opening": {"system": system, "tools": tools, "skills": skills},
            "request": request.map(|request| json!({
                "usage": request.usage,
                "firstTokenMs": request.first_token.as_millis() as u64,
                "generationMs": request.generation.as_millis() as u64,
            })),
        });
        let update = json!({
            "used": self.used(),
            "size": self.window().unwrap_or(0),
            "cost": cost,
            "_meta": {"devdeck": details},
        });
        self.client.update("usage_update", update);
    }
}
