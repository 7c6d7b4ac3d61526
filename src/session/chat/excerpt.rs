//! What was said in a chat, for an agent that was not there.

use crate::base::text;
use crate::project::transcript;
use crate::protocol::TranscriptItem;
use std::path::Path;

/// In bytes. What does not fit is the oldest.
const LIMIT: usize = 24_000;
const MESSAGE_LIMIT: usize = 6000;

#[derive(Default)]
pub struct Excerpt {
    /// The first line of the user's first message.
    pub subject: String,
    pub text: String,
}

fn shortened(message: &str) -> String {
    let message = message.trim();
    if message.len() <= MESSAGE_LIMIT {
        return message.to_owned();
    }
    let half = MESSAGE_LIMIT / 2;
    format!(
        "{}\n[…]\n{}",
        text::head(message, half),
        text::tail(message, half)
    )
}

impl Excerpt {
    /// Only the words: no tool call, and none of the user's own commands, which may be private.
    pub fn read(path: &Path) -> Self {
        let mut excerpt = Self::default();
        let mut messages: Vec<(&str, String)> = Vec::new();
        let mut is_replying = false;
        for item in transcript::load_file(path) {
            let was_replying =
                std::mem::replace(&mut is_replying, matches!(item, TranscriptItem::Text(_)));
            match (item, messages.last_mut()) {
                (TranscriptItem::User(message), _) if !message.starts_with('!') => {
                    if excerpt.subject.is_empty() {
                        excerpt.subject = text::headline(&message, 200);
                    }
                    messages.push(("User", message));
                }
                (TranscriptItem::Text(more), Some((_, reply))) if was_replying => *reply += &more,
                (TranscriptItem::Text(start), _) => messages.push(("Agent", start)),
                _ => {}
            }
        }
        let mut kept = Vec::new();
        let mut length = 0;
        for (speaker, message) in messages
            .iter()
            .rev()
            .filter(|(_, message)| !message.trim().is_empty())
        {
            let message = shortened(message);
            length += message.len();
            if length > LIMIT {
                kept.push("[Earlier messages are left out.]".to_owned());
                break;
            }
            // Indented, no line of it passes for another speaker or for a part of the request.
            kept.push(format!("{speaker}: {}", message.replace('\n', "\n  ")));
        }
        kept.reverse();
        excerpt.text = kept.join("\n\n");
        excerpt
    }
}
