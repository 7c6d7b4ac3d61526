//! A turn: ask the model, run its calls, and go on until it makes none.

use super::session::Session;
use crate::problem::Problem;
use crate::provider::{
    Call, Completion, Failure, Image, Message, Outcome, Progress, Request, Stop,
};
use crate::text;
use crate::usage::Usage;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

const REQUESTS_LIMIT: usize = 500;
/// A model that makes the same calls with the same results this often in a row is stuck.
const REPEATS_LIMIT: usize = 6;

fn fresh_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Session {
    /// The answer to `session/prompt`.
    pub async fn prompt(
        &mut self,
        text: String,
        images: Vec<Image>,
        cancel: &CancellationToken,
    ) -> Result<Value, Failure> {
        std::mem::take(&mut self.notices)
            .iter()
            .for_each(|notice| self.client.notice(notice));
        self.reload()?;
        self.turn_usage = Usage::default();
        let text = self.tools.secrets.hide(text);
        let ended = cancel.run_until_cancelled(self.turn(text, images)).await;
        self.open_call.take().iter().for_each(|id| {
            self.client.update(
                "tool_call_update",
                json!({"toolCallId": id, "status": "failed"}),
            )
        });
        let unheard = self.controls.steering().take().unwrap_or_default();
        self.history.close_calls()?;
        unheard.into_iter().try_for_each(|text| {
            self.history
                .push(Message::user(self.tools.secrets.hide(text)))
        })?;
        let used = self.turn_usage;
        let usage = used.input.map(|input| {
            let total = [used.output, used.cache_read, used.cache_write].into_iter().flatten().fold(input, u64::saturating_add);
            json!({"totalTokens": total, "inputTokens": input, "outputTokens": used.output.unwrap_or(0), "cachedReadTokens": used.cache_read, "cachedWriteTokens": used.cache_write})
        });
        Ok(json!({"stopReason": ended.unwrap_or(Ok("cancelled"))?, "usage": usage}))
    }

    async fn turn(&mut self, text: String, images: Vec<Image>) -> Result<&'static str, Failure> {
        self.history.close_calls()?;
        if let Some(focus) = text
            .trim()
            .strip_prefix("/compact")
            .filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        {
            self.compact(focus.trim(), None).await?;
            return Ok("end_turn");
        }
        *self.controls.steering() = Some(Vec::new());
        self.make_room(text.len(), None).await?;
        let mut asked = Some(Message::User {
            text: text.clone(),
            images,
        });
        let (mut last_round, mut repeats) = (Vec::new(), 0);
        for _ in 0..REQUESTS_LIMIT {
            let (reply, stop) = match asked.take() {
                Some(asked) => self.first_reply(asked).await?,
                None => self.next_reply(&text).await?,
            };
            let calls: Vec<Call> = reply.calls().cloned().collect();
            match stop {
                Stop::OutOfTokens | Stop::WindowFull => {
                    self.client.notice("The reply reached its token limit. Raise `max_output` for this model in config.toml, or ask for less at once.");
                    return Ok("max_tokens");
                }
                Stop::Refused => return Ok("refusal"),
                Stop::Finished => {}
            }
            let mut round = Vec::new();
            for call in &calls {
                let outcome = self.perform(call).await;
                round.push((
                    call.name.clone(),
                    call.arguments.clone(),
                    outcome.text.clone(),
                ));
                self.history.push(Message::Tool(outcome))?;
            }
            let steered = {
                let mut steering = self.controls.steering();
                // Closed under the same lock, so that no message is taken after the last look.
                if calls.is_empty() && steering.take_if(|queue| queue.is_empty()).is_some() {
                    return Ok("end_turn");
                }
                steering.as_mut().map(std::mem::take).unwrap_or_default()
            };
            repeats = if round == last_round && steered.is_empty() {
                repeats + 1
            } else {
                1
            };
            last_round = round;
            steered.into_iter().try_for_each(|text| {
                self.history
                    .push(Message::user(self.tools.secrets.hide(text)))
            })?;
            if repeats == REPEATS_LIMIT {
                return Err(Failure::Other(format!(
                    "the model made the same call {repeats} times in a row\n  hint: reword the task, or use a stronger model"
                )));
            }
        }
        Ok("max_turn_requests")
    }

    async fn first_reply(&mut self, asked: Message) -> Result<(Message, Stop), Failure> {
        match self.offer(asked.clone()).await {
            Err(Failure::Overflow(_)) if self.history.has_reply() => {
                self.compact("", None).await?;
                self.offer(asked).await
            }
            replied => replied,
        }
    }

    /// A message that gets no whole reply is taken back, so that sending it again does not give two copies.
    async fn offer(&mut self, asked: Message) -> Result<(Message, Stop), Failure> {
        let counted = self.counted;
        self.history.push(asked)?;
        let replied = self.reply().await;
        if let Ok((reply, Stop::Finished)) = &replied {
            self.history.push(reply.clone())?;
        } else {
            self.history.withdraw()?;
            self.counted = counted;
        }
        replied
    }

    /// `task` is the prompt that began the turn, which outlives a compaction word for word.
    async fn next_reply(&mut self, task: &str) -> Result<(Message, Stop), Failure> {
        self.make_room(0, Some(task)).await?;
        let (reply, stop) = match self.reply().await {
            Err(Failure::Overflow(_)) if self.history.has_reply() => {
                self.compact("", Some(task)).await?;
                self.reply().await?
            }
            replied => replied?,
        };
        // ACP's `refusal` would say that the turn is forgotten, but its calls have run.
        if stop == Stop::Refused {
            return Err(Failure::Other(
                "the model refused to go on\n  hint: reword the task, or use another model".into(),
            ));
        }
        self.history.push(reply.clone())?;
        Ok((reply, stop))
    }

    async fn reply(&mut self) -> Result<(Message, Stop), Failure> {
        let completion = self.complete(None).await?;
        let used = &completion.usage;
        let total = [used.input, used.output, used.cache_read, used.cache_write]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add);
        self.counted = (total > 0).then_some((total, self.history.messages.len() + 1));
        self.report_window(Some(&completion));
        let model = self
            .model
            .as_ref()
            .map(|model| model.target.id())
            .unwrap_or_default();
        Ok((
            Message::Assistant {
                model,
                parts: completion.parts,
            },
            completion.stop,
        ))
    }

    /// One request. With `aside`, those messages are sent in place of the history, and the reply is not shown.
    pub(super) async fn complete(
        &mut self,
        aside: Option<&[Message]>,
    ) -> Result<Completion, Failure> {
        let (thinking, history, client) = (self.thinking(), &self.history, &self.client);
        let no_model = || {
            Problem::new("the built-in agent has no model")
                .hint("choose one with /provider in devdeck, or set `model` in config.toml")
        };
        // Looked up again, for a provider that was trusted or corrected since the last request.
        let target = self
            .home
            .settings
            .target(history.chosen.model.as_ref().ok_or_else(no_model)?)?;
        let model = self
            .model
            .get_or_insert_with(|| crate::provider::Client::new(target.clone()));
        model.aim(target);
        let request = Request {
            system: &history.opening.system,
            tools: &history.opening.tools,
            messages: aside.unwrap_or(&history.messages),
            thinking: thinking.as_deref(),
            cache_key: &history.id,
        };
        let mut message = fresh_id();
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
        };
        let completion = model.complete(request, &mut listen).await?;
        self.turn_usage.add(&completion.usage);
        completion
            .usage
            .cost
            .into_iter()
            .try_for_each(|cost| self.history.spend(cost))?;
        if completion.stop == Stop::WindowFull {
            return Err(Failure::Overflow(
                "the model's context window filled up before its reply ended".into(),
            ));
        }
        Ok(completion)
    }

    async fn perform(&mut self, call: &Call) -> Outcome {
        // Some servers give every call the same id, and a client tells them apart by it.
        let id = fresh_id();
        let shown = self.tools.describe(call, &id, true);
        self.client.update("tool_call", shown.clone());
        self.open_call = Some(id.clone());
        let performed = async {
            let tool = self.tools.parse(call)?;
            let permit = self.client.permission(&shown).await?;
            let mut show = |output: &str| {
                self.client
                    .call_output(&id, "in_progress", output, Vec::new())
            };
            self.tools
                .run(tool, permit, &self.history.output_file(), &mut show)
                .await
        };
        let (failed, (text, images)) = match performed.await {
            Ok(output) => (false, output),
            Err(why) => (true, (why, Vec::new())),
        };
        let outcome = Outcome {
            call: call.id.clone(),
            text: self.tools.secrets.hide(text),
            failed,
            images,
        };
        self.open_call = None;
        self.client.call_ended(&shown, &outcome);
        outcome
    }
}
