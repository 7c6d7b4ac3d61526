//! Showing a client the conversation that it loaded.

use super::Session;
use crate::builtin::tools::Timing;
use crate::provider::{Message, Part};
use serde_json::Value;
use std::collections::VecDeque;

impl Session {
    pub fn replay(&self) {
        let mut number = 0;
        let mut open_calls = VecDeque::new();
        let replayed = self.history.replay(|message| {
            number += 1;
            self.replay_message(message, &format!("saved-{number}"), &mut open_calls);
        });
        if let Err(problem) = replayed {
            self.client.notice(&problem.to_string());
        }
    }

    /// `open_calls` are those that were shown and have had no result yet, oldest first.
    fn replay_message(&self, message: Message, id: &str, open_calls: &mut VecDeque<Value>) {
        match message {
            Message::User { text, .. } => self.client.chunk("user_message_chunk", id, &text),
            Message::Tool(outcome) => {
                if let Some(call) = open_calls.pop_front() {
                    self.client.call_ended(&call, &outcome);
                }
            }
            Message::Assistant { parts, .. } => {
                for (at, part) in parts.into_iter().enumerate() {
                    match part {
                        Part::Text(text) => self.client.chunk("agent_message_chunk", id, &text),
                        Part::Thinking(text) => self.client.chunk("agent_thought_chunk", id, &text),
                        Part::Call(call) => {
                            let shown =
                                self.tools
                                    .describe(&call, &format!("{id}-{at}"), Timing::Past);
                            self.client.update("tool_call", shown.clone());
                            open_calls.push_back(shown);
                        }
                        Part::Signature(_) | Part::Opaque(_) | Part::Phase(_) => {}
                    }
                }
            }
        }
    }
}
