//! One request to the model, streamed to the client and counted.

use super::{Counted, Session};
use crate::agent::Doing;
use crate::base::{Problem, msg, text};
use crate::provider::{self, Completion, Failure, Message, Progress, Request, Stop};
use std::time::{Duration, Instant};

/// A call that is being written is reported at most this often.
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);

pub struct Reply {
    pub message: Message,
    pub stop: Stop,
}

pub fn fresh_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Session {
    /// The model's reply to the conversation as it stands.
    pub(super) async fn reply(&mut self) -> Result<Reply, Failure> {
        let completion = self.complete(None).await?;
        self.counted = match completion.usage.total_tokens() {
            None | Some(0) => None,
            Some(tokens) => Some(Counted {
                tokens,
                messages: self.history.messages.len() + 1,
            }),
        };
        self.report_window(Some(&completion));
        let model = self
            .model
            .as_ref()
            .map(|model| model.target.id())
            .unwrap_or_default();
        Ok(Reply {
            message: Message::Assistant {
                model,
                parts: completion.parts,
            },
            stop: completion.stop,
        })
    }

    /// One request. With `aside`, those messages are sent in place of the history, and the reply is
    /// not shown.
    pub(super) async fn complete(
        &mut self,
        aside: Option<&[Message]>,
    ) -> Result<Completion, Failure> {
        let thinking = self.thinking();
        let history = &self.history;
        let client = &self.client;
        let Some(chosen) = &history.chosen.model else {
            let problem =
                Problem::new(msg!("error.builtin_has_no_model")).hint(msg!("hint.choose_provider"));
            return Err(problem.into());
        };
        // Looked up again, for a provider that was trusted or corrected since the last request.
        let target = self.home.settings.target(chosen)?;
        let model = self
            .model
            .get_or_insert_with(|| provider::Client::new(target.clone()));
        model.set_target(target);
        let request = Request {
            system: &history.opening.system,
            tools: &history.opening.tools,
            messages: aside.unwrap_or(&history.messages),
            thinking: thinking.as_deref(),
            cache_key: &history.id,
        };
        let mut message = fresh_id();
        let mut told_at: Option<Instant> = None;
        if aside.is_some() {
            client.doing(&Doing::Compacting);
        }
        let mut listen = |progress| match progress {
            Progress::Retrying { why, wait } => {
                message = fresh_id();
                client.notice(&format!(
                    "Trying again in {}: {why}",
                    text::duration(wait.as_millis() as u64)
                ));
            }
            _ if aside.is_some() => {}
            Progress::Text(text) => client.chunk("agent_message_chunk", &message, &text),
            Progress::Thinking(text) => client.chunk("agent_thought_chunk", &message, &text),
            Progress::Call { tool, bytes } => {
                if told_at.is_none_or(|at| at.elapsed() >= BETWEEN_REPORTS) {
                    told_at = Some(Instant::now());
                    client.doing(&Doing::Preparing { tool, bytes });
                }
            }
        };
        let completion = model.complete(request, &mut listen).await?;
        self.turn_usage.add(&completion.usage);
        if let Some(cost) = completion.usage.cost {
            self.history.spend(cost)?;
        }
        if completion.stop == Stop::WindowFull {
            return Err(Failure::Overflow(msg!("failure.window_full")));
        }
        Ok(completion)
    }
}
