//! A turn: ask the model, run its calls, and go on until it makes none.

use super::Session;
use super::request::{Reply, fresh_id};
use super::slips::Slip;
use crate::base::usage::Usage;
use crate::base::{Problem, msg};
use crate::builtin::instructions;
use crate::builtin::tools::{Output, Timing};
use crate::provider::{Call, Failure, Image, Message, Outcome, Stop};
use agent_client_protocol::v1::schema::StopReason;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

const REQUESTS_LIMIT: usize = 500;
/// A model that makes the same calls with the same results this often in a row is stuck.
const REPEATS_LIMIT: usize = 6;

const TOKEN_LIMIT_NOTICE: &str = "The reply reached its token limit. \
    Raise `max_output` for this model in config.toml, or ask for less at once.";

const HELD_BACK: &str = "This call did not run, because the user has sent a message since you \
    made it. Read the message, and make the call again if it is still right.";

/// A call and its result, by which a repeat is recognised.
#[derive(PartialEq)]
struct Performed {
    name: String,
    arguments: Value,
    result: String,
}

/// What follows `/compact`, if the prompt is that command.
fn compact_focus(prompt: &str) -> Option<&str> {
    let rest = prompt.trim().strip_prefix("/compact")?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
}

/// A turn's usage in ACP's terms.
fn acp_usage(used: &Usage) -> Option<Value> {
    Some(json!({
        "totalTokens": used.total_tokens()?,
        "inputTokens": used.input?,
        "outputTokens": used.output.unwrap_or(0),
        "cachedReadTokens": used.cache_read,
        "cachedWriteTokens": used.cache_write,
    }))
}

impl Session {
    /// The answer to `session/prompt`.
    pub async fn prompt(
        &mut self,
        text: String,
        images: Vec<Image>,
        cancel: &CancellationToken,
    ) -> Result<Value, Failure> {
        for notice in std::mem::take(&mut self.notices) {
            self.client.notice(&notice);
        }
        self.reload()?;
        self.turn_usage = Usage::default();
        let text = self.tools.hide_keys(text);
        let ended = cancel.run_until_cancelled(self.turn(text, images)).await;
        if let Some(id) = self.open_call.take() {
            self.client.update(
                "tool_call_update",
                json!({"toolCallId": id, "status": "failed"}),
            );
        }
        // In a run, checks come next, and a server would be in their way.
        if std::env::var_os("DEVDECK_RUN").is_some_and(|run| !run.is_empty()) {
            self.tools.stop_jobs();
        }
        let unheard = self.controls.close_steering();
        self.history.close_calls()?;
        self.add_steering(unheard)?;
        let stop_reason = ended.unwrap_or(Ok(StopReason::Cancelled))?;
        Ok(json!({"stopReason": stop_reason, "usage": acp_usage(&self.turn_usage)}))
    }

    fn add_steering(&mut self, messages: Vec<String>) -> Result<(), Problem> {
        for text in messages {
            self.client.chunk("user_message_chunk", &fresh_id(), &text);
            self.history
                .push(Message::user(self.tools.hide_keys(text)))?;
        }
        Ok(())
    }

    async fn turn(&mut self, text: String, images: Vec<Image>) -> Result<StopReason, Failure> {
        self.history.close_calls()?;
        if let Some(focus) = compact_focus(&text) {
            self.compact(focus, None).await?;
            return Ok(StopReason::EndTurn);
        }
        self.controls.open_steering();
        self.learn_of_model().await;
        self.make_room(text.len(), None).await?;
        let mut asked = Some(Message::User {
            text: text.clone(),
            images,
        });
        let mut last_round = Vec::new();
        let mut repeats = 0;
        let mut reminders = 0;
        let mut has_called = false;
        for _ in 0..REQUESTS_LIMIT {
            let reply = match asked.take() {
                Some(asked) => self.first_reply(asked).await?,
                None => self.next_reply(&text).await?,
            };
            if reply.stop == Stop::Refused {
                return Ok(StopReason::Refusal);
            }
            let unused = if has_called {
                &[]
            } else {
                self.history.opening.tools.as_slice()
            };
            match Slip::of(&reply.message, reply.stop, unused) {
                Some(slip) if reminders < slip.reminders() => {
                    reminders += 1;
                    self.client.notice(&slip.for_user());
                    self.history.push(Message::user(slip.for_model()))?;
                    continue;
                }
                Some(Slip::CutOff) => {
                    self.client.notice(TOKEN_LIMIT_NOTICE);
                    return Ok(StopReason::MaxTokens);
                }
                Some(Slip::Circling) => {
                    return Err(Problem::new(msg!("failure.circling"))
                        .hint(msg!("hint.reword_or_stronger"))
                        .into());
                }
                Some(Slip::CallInProse) => {
                    return Err(Problem::new(msg!("failure.calls_in_prose"))
                        .hint(msg!("hint.try_tools"))
                        .into());
                }
                Some(Slip::Silence) | None => reminders = 0,
            }
            let round = self.perform_all(&reply.message).await?;
            has_called |= !round.is_empty();
            if round.is_empty() && self.controls.close_steering_if_empty() {
                return Ok(StopReason::EndTurn);
            }
            let steered = self.controls.take_steering();
            repeats = if round == last_round && steered.is_empty() {
                repeats + 1
            } else {
                1
            };
            last_round = round;
            self.add_steering(steered)?;
            if repeats == REPEATS_LIMIT {
                let problem = Problem::new(msg!("failure.repeats", times = repeats))
                    .hint(msg!("hint.reword_or_stronger"));
                return Err(problem.into());
            }
        }
        Ok(StopReason::MaxTurnRequests)
    }

    /// A message from the user holds back the calls that have not begun: they were made without it.
    async fn perform_all(&mut self, reply: &Message) -> Result<Vec<Performed>, Failure> {
        let mut round = Vec::new();
        let mut held = 0;
        for call in reply.calls() {
            let outcome = if self.controls.has_steering() {
                held += 1;
                Outcome {
                    call: call.id.clone(),
                    text: HELD_BACK.to_owned(),
                    failed: true,
                    images: Vec::new(),
                }
            } else {
                self.perform(call).await
            };
            round.push(Performed {
                name: call.name.clone(),
                arguments: call.arguments.clone(),
                result: outcome.text.clone(),
            });
            self.history.push(Message::Tool(outcome))?;
        }
        if held > 0 {
            self.client.notice(&msg!("transcript.held", count = held));
        }
        Ok(round)
    }

    async fn first_reply(&mut self, asked: Message) -> Result<Reply, Failure> {
        match self.offer(asked.clone()).await {
            Err(Failure::Overflow(_)) if self.history.has_reply() => {
                self.compact("", None).await?;
                self.offer(asked).await
            }
            replied => replied,
        }
    }

    /// A message that gets no reply is taken back, so that sending it again does not give two
    /// copies.
    async fn offer(&mut self, asked: Message) -> Result<Reply, Failure> {
        let counted = self.counted;
        self.history.push(asked)?;
        let replied = self.reply(false).await;
        if let Ok(reply) = &replied
            && reply.stop != Stop::Refused
        {
            self.history.push(reply.message.clone())?;
        } else {
            self.history.withdraw()?;
            self.counted = counted;
        }
        replied
    }

    /// `task` is the prompt that began the turn, which outlives a compaction word for word.
    async fn next_reply(&mut self, task: &str) -> Result<Reply, Failure> {
        self.make_room(0, Some(task)).await?;
        let reply = match self.reply(true).await {
            Err(Failure::Overflow(_)) if self.history.has_reply() => {
                self.compact("", Some(task)).await?;
                self.reply(true).await?
            }
            replied => replied?,
        };
        // ACP's `refusal` would say that the turn is forgotten, but its calls have run.
        if reply.stop == Stop::Refused {
            return Err(Problem::new(msg!("failure.refused"))
                .hint(msg!("hint.reword_task"))
                .into());
        }
        self.history.push(reply.message.clone())?;
        Ok(reply)
    }

    async fn perform(&mut self, call: &Call) -> Outcome {
        // Some servers give every call the same id, and a client tells them apart by it.
        let id = fresh_id();
        let shown = self.tools.describe(call, &id, Timing::Due);
        self.client.update("tool_call", shown.clone());
        self.open_call = Some(id.clone());
        let performed = async {
            let tool = self.tools.parse(call)?;
            let permit = self.client.permission(&shown).await?;
            let mut show = |output: &str| {
                self.client
                    .call_output(&id, "in_progress", output, Vec::new());
            };
            self.tools
                .run(tool, permit, &self.history.output_file(), &mut show)
                .await
        };
        let result = performed.await;
        let failed = result.is_err();
        let output = result.unwrap_or_else(Output::from);
        let mut outcome = Outcome {
            call: call.id.clone(),
            text: self.tools.hide_keys(output.text),
            failed,
            images: output.images,
        };
        self.open_call = None;
        self.client.call_ended(&shown, &outcome);
        if let Some(path) = call.arguments["path"].as_str().filter(|_| !failed) {
            let folder = self.tools.folder();
            outcome.text += &instructions::on_the_way(
                &self.home,
                folder,
                &folder.join(path),
                &self.history.messages,
            );
        }
        outcome
    }
}
