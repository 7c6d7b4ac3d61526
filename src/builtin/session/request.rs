//! One request to the model, streamed to the client and counted.

use super::{Counted, Session, slips};
use crate::agent::Doing;
use crate::base::{Problem, msg, text};
use crate::provider::{self, Completion, Failure, Message, Progress, Request, Stop, catalogue};
use crate::sys;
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
    /// The turn goes on if the catalogue cannot be had.
    pub(super) async fn learn_of_model(&mut self) {
        let settings = &self.home.settings;
        let find = |model: &Option<String>| settings.target(model.as_ref()?).ok();
        let Some(target) = find(&self.history.chosen.model).filter(catalogue::is_due) else {
            return;
        };
        if let Err(failure) = catalogue::refresh(&target.provider).await {
            let why = failure.to_string();
            self.client.notice(&msg!(
                "catalogue.failed",
                why = why.lines().next().unwrap_or_default()
            ));
        }
        if let Some((client, target)) = self.model.as_mut().zip(find(&self.history.chosen.model)) {
            client.set_target(target);
        }
    }

    /// The model's reply to the conversation as it stands.
    pub(super) async fn reply(&mut self, may_be_empty: bool) -> Result<Reply, Failure> {
        let completion = self.complete(None, may_be_empty).await?;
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
        let parts = match completion.stop {
            Stop::OutOfTokens | Stop::Circling => slips::stump(&completion.parts),
            _ => completion.parts,
        };
        Ok(Reply {
            message: Message::Assistant { model, parts },
            stop: completion.stop,
        })
    }

    /// One request. With `aside`, those messages are sent in place of the history, and the reply is
    /// not shown.
    pub(super) async fn complete(
        &mut self,
        aside: Option<&[Message]>,
        may_be_empty: bool,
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
            may_be_empty,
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
                client.doing(&Doing::Retrying {
                    until: sys::now() + wait.as_millis() as u64,
                });
            }
            Progress::Mended(notice) => client.notice(&notice),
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
