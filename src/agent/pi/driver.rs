//! The conversation with pi: orders become its commands, and its records become reports.

use super::dialogs;
use super::records::{content_text, text, tool_call, usage};
use crate::agent::definition::{Agent, quoted_error};
use crate::agent::link::{DriverError, Link, Order, Reporter, STARTUP_LIMIT};
use crate::agent::report::AgentCommand;
use crate::agent::report::{Decision, Doing, Identity, Reply, Report, Window};
use crate::agent::tool_call::{ToolCall, ToolStatus};
use crate::agent::wire::{JsonLines, LastMessage, LineWriter};
use crate::base::form::Response;
use crate::base::usage::Usage;
use crate::base::{Image, Message, msg};
use crate::config::models::ModelChoice;
use crate::sys::process::TextReader;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};
use std::time::Duration;
use std::time::Instant;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;

/// The dialog title by which the extension marks its questions.
const PERMIT: &str = "devdeck:permit";
const AFTER_COMMAND: &str = "after-command";
const COMMAND_GRACE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
enum TurnEnd {
    Finished,
    Cancelled,
}

struct Pi<'a> {
    agent: &'a Agent,
    input: LineWriter,
    reports: Reporter,
    ready: bool,
    busy: bool,
    /// The part of a model choice that is still to be applied.
    configuring: Option<ModelChoice>,
    models: Vec<String>,
    window: Option<u64>,
    used: Option<u64>,
    reply: LastMessage,
    /// `agent_settled` carries no error: the last assistant message does.
    failure: Option<Message>,
    generating_since: Option<Instant>,
    /// The tool whose call the model is writing, and the length of its arguments so far.
    preparing: (String, usize),
    calls: HashMap<String, ToolCall>,
    /// Steering messages that have not entered the conversation yet.
    steering: VecDeque<String>,
    /// How many of the last of those have had no response.
    unanswered: usize,
    /// The turn is over, and its end waits for the last of those responses.
    ending: Option<TurnEnd>,
    /// The next message of the user's is the turn's own prompt.
    awaits_prompt: bool,
    /// Each gives the line that answers one of the extension's questions.
    questions: FuturesUnordered<BoxFuture<'static, Value>>,
}

pub async fn drive(
    agent: &Agent,
    stdin: ChildStdin,
    stdout: TextReader<ChildStdout>,
    mut link: Link,
) -> Result<(), DriverError> {
    let mut lines = JsonLines::new(stdout, link.log.clone());
    let mut pi = Pi {
        agent,
        input: LineWriter::new(stdin),
        reports: link.reports,
        ready: false,
        busy: false,
        configuring: None,
        models: Vec::new(),
        window: None,
        used: None,
        reply: LastMessage::default(),
        failure: None,
        generating_since: None,
        preparing: Default::default(),
        calls: HashMap::new(),
        steering: VecDeque::new(),
        unanswered: 0,
        ending: None,
        awaits_prompt: false,
        questions: FuturesUnordered::new(),
    };
    pi.send(&json!({"type": "get_commands"}));
    pi.send(&json!({"type": "get_state"}));
    let mut startup = Box::pin(tokio::time::sleep(STARTUP_LIMIT));
    loop {
        tokio::select! {
            biased;
            order = link.orders.recv(), if pi.ready => match order {
                Some(order) => pi.handle(order).await,
                None => return Ok(()),
            },
            Some(answer) = pi.questions.next() => pi.send(&answer),
            () = &mut startup, if !pi.ready => return Err(DriverError::never_started()),
            line = lines.next() => {
                let line = line.ok_or(DriverError::Gone)?;
                match serde_json::from_str(&line) {
                    Ok(record) => pi.read(&record).await,
                    Err(_) => link.log.write(&line),
                }
            }
        }
    }
}

impl Pi<'_> {
    fn send(&self, command: &Value) {
        self.input.send(command.to_string());
    }

    async fn report(&mut self, report: Report) {
        self.reports.send(report).await;
    }

    async fn handle(&mut self, order: Order) {
        match order {
            Order::Configure(model_choice) => {
                self.configuring = Some(model_choice);
                self.send(&json!({"type": "get_available_models"}));
            }
            Order::Prompt(ref message, _) if let Some(focus) = message.strip_prefix("/compact") => {
                self.busy = true;
                self.send(&json!({"type": "compact", "customInstructions": focus.trim()}));
            }
            Order::Prompt(message, images) => {
                self.busy = true;
                self.awaits_prompt = true;
                let mut prompt = json!({"type": "prompt", "message": message});
                if !images.is_empty() {
                    let block = |image: Image| json!({"type": "image", "data": image.base64, "mimeType": image.media_type});
                    prompt["images"] = images.into_iter().map(block).collect();
                }
                self.send(&prompt);
            }
            Order::Steer(message) if self.busy => {
                self.send(&json!({"type": "steer", "message": message}));
                self.steering.push_back(message);
                self.unanswered += 1;
            }
            Order::Steer(text) => self.report(Report::Steered { text, heard: false }).await,
            Order::Cancel => {
                self.send(&json!({"type": "clear_queue"}));
                self.send(&json!({"type": "abort"}));
            }
        }
    }

    async fn read(&mut self, record: &Value) {
        match text(&record["type"]) {
            "response" => self.read_response(record).await,
            "message_update" => self.read_update(&record["assistantMessageEvent"]).await,
            "message_end" => self.read_message(&record["message"]).await,
            "tool_execution_start" | "tool_execution_update" | "tool_execution_end" => {
                self.read_tool(record).await;
            }
            "extension_ui_request" => self.read_question(record).await,
            "extension_error" => {
                let notice = msg!(
                    "agent.extension_failed",
                    error = quoted_error(text(&record["error"]))
                );
                self.report(Report::Notice(notice)).await;
            }
            "auto_retry_start" => {
                let notice = msg!("agent.retrying", error = text(&record["errorMessage"]));
                self.report(Report::Notice(notice)).await;
            }
            "compaction_start" => self.report(Report::Doing(Doing::Compacting)).await,
            "compaction_end" => self.read_compaction(record).await,
            "agent_settled" if self.busy => {
                let end = if record["aborted"] == true {
                    TurnEnd::Cancelled
                } else {
                    TurnEnd::Finished
                };
                self.end_turn(end).await;
            }
            _ => {}
        }
    }

    async fn read_update(&mut self, update: &Value) {
        self.generating_since.get_or_insert_with(Instant::now);
        let delta = text(&update["delta"]).to_owned();
        match text(&update["type"]) {
            "text_delta" => return self.report(Report::Text(delta)).await,
            "thinking_delta" => return self.report(Report::Thinking(delta)).await,
            "toolcall_start" => self.preparing = (text(&update["toolName"]).to_owned(), 0),
            "toolcall_delta" => self.preparing.1 += delta.len(),
            _ => return,
        }
        let (tool, bytes) = self.preparing.clone();
        self.report(Report::Doing(Doing::Preparing { tool, bytes }))
            .await;
    }

    async fn read_compaction(&mut self, record: &Value) {
        if record["result"].is_object() {
            let used = usage(&record["result"]["usage"]).unwrap_or(Usage::UNREPORTED);
            self.report(Report::Used(used)).await;
            self.report_window(None).await;
            self.report(Report::Notice(msg!("agent.compacted"))).await;
            return;
        }
        // One that was asked for fails in its response.
        if record["reason"] != "manual"
            && let Some(why) = record["errorMessage"].as_str()
        {
            self.report(Report::Notice(Message::literal(why))).await;
        }
    }

    async fn read_response(&mut self, record: &Value) {
        let data = &record["data"];
        match text(&record["command"]) {
            "get_state" if record["id"] == AFTER_COMMAND => {
                let has_begun_no_turn = self.busy && data["isStreaming"] != true;
                if has_begun_no_turn {
                    self.end_turn(TurnEnd::Finished).await;
                }
            }
            "get_state" => self.read_state(data).await,
            "get_commands" => {
                let command = |listed: &Value| AgentCommand {
                    name: text(&listed["name"]).to_owned(),
                    description: text(&listed["description"]).to_owned(),
                };
                let listed = data["commands"].as_array().into_iter().flatten();
                self.report(Report::Commands(listed.map(command).collect()))
                    .await;
            }
            "get_available_models" => {
                let named =
                    |model: &Value| format!("{}/{}", text(&model["provider"]), text(&model["id"]));
                self.models = data["models"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(named)
                    .collect();
                self.configure_next();
            }
            "steer" => self.read_steer_response(record).await,
            "set_model" if record["success"] == false => {
                self.configuring = None;
                let why = Message::literal(text(&record["error"]));
                self.report(Report::Configured(Err(why))).await;
            }
            "set_model" | "set_thinking_level" => self.configure_next(),
            "compact" if record["success"] == true => self.end_turn(TurnEnd::Finished).await,
            "prompt" | "compact" if record["success"] == false => {
                self.failure = Some(quoted_error(text(&record["error"])));
                self.end_turn(TurnEnd::Finished).await;
            }
            "prompt" if data["disposition"] == "handled" => self.look_after_command(),
            _ => {}
        }
    }

    /// An extension's command may have given the model work, which pi starts a moment later.
    fn look_after_command(&mut self) {
        self.questions.push(Box::pin(async {
            tokio::time::sleep(COMMAND_GRACE).await;
            json!({"type": "get_state", "id": AFTER_COMMAND})
        }));
    }

    /// The state ends the handshake, and each change of model.
    async fn read_state(&mut self, state: &Value) {
        self.ready = true;
        let model = &state["model"];
        let owned = |value: &Value| value.as_str().map(String::from);
        self.window = model["contextWindow"].as_u64().filter(|window| *window > 0);
        let reasons = model["reasoning"] == true;
        let identity = Identity {
            provider: owned(&model["provider"]),
            model: owned(&model["id"]),
            thinking: if reasons {
                owned(&state["thinkingLevel"])
            } else {
                None
            },
            compacts: state["autoCompactionEnabled"] == true,
            models: self.models.clone(),
        };
        self.report_window(self.used).await;
        if self.configuring.take().is_some() {
            self.report(Report::Configured(Ok(identity))).await;
            return;
        }
        tracing::info!(
            agent = self.agent.spec.name,
            model = identity.full_model(),
            "pi answered the handshake"
        );
        self.report(Report::Opened(text(&state["sessionId"]).to_owned()))
            .await;
        self.report(Report::Identity(identity)).await;
    }

    /// A message that pi has merely queued is reported later, when it enters the conversation.
    async fn read_steer_response(&mut self, record: &Value) {
        let oldest_unanswered = self.steering.len().checked_sub(self.unanswered);
        self.unanswered = self.unanswered.saturating_sub(1);
        let heard = record["data"]["disposition"] == "handled";
        if (heard || record["success"] == false)
            && let Some(at) = oldest_unanswered
            && let Some(text) = self.steering.remove(at)
        {
            self.report(Report::Steered { text, heard }).await;
        }
        if let Some(end) = self.ending.take() {
            self.end_turn(end).await;
        }
    }

    /// One command at a time, and last the state: pi reports success for a level that it then
    /// lowers.
    fn configure_next(&mut self) {
        let model_choice = self.configuring.get_or_insert_default();
        let command = if let Some(model) = model_choice.model.take() {
            let listed = self
                .models
                .iter()
                .find(|listed| **listed == model || listed.ends_with(&format!("/{model}")));
            let (provider, id) = listed
                .unwrap_or(&model)
                .split_once('/')
                .unwrap_or(("", &model));
            json!({"type": "set_model", "provider": provider, "modelId": id})
        } else if let Some(level) = model_choice.thinking.take() {
            json!({"type": "set_thinking_level", "level": level})
        } else {
            json!({"type": "get_state"})
        };
        self.send(&command);
    }

    async fn report_window(&mut self, used: Option<u64>) {
        self.used = used;
        self.report(Report::Window(Window {
            used,
            size: self.window,
            ..Window::default()
        }))
        .await;
    }

    async fn read_message(&mut self, message: &Value) {
        let generating = self.generating_since.take().map(|since| since.elapsed());
        if message["role"] == "user" && !std::mem::take(&mut self.awaits_prompt) {
            // A steering message is heard when it enters the conversation, where an extension may
            // have reworded it.
            if let Some(text) = self.steering.pop_front() {
                self.report(Report::Steered { text, heard: true }).await;
            }
        }
        if message["role"] == "custom" && message["display"] == true {
            let words = message["content"]
                .as_str()
                .map_or_else(|| content_text(message), String::from);
            self.report(Report::Text(words + "\n\n")).await;
        }
        if message["role"] != "assistant" {
            return;
        }
        self.reply.end();
        self.reply.push(&content_text(message));
        self.failure = match text(&message["stopReason"]) {
            "error" => Some(match message["errorMessage"].as_str() {
                Some(words) => quoted_error(words),
                None => msg!("agent.request_failed"),
            }),
            "length" => Some(msg!("agent.cut_short")),
            _ => None,
        };
        let Some(used) = usage(&message["usage"]) else {
            if message["stopReason"] != "error" {
                self.report(Report::Used(Usage::UNREPORTED)).await;
            }
            return;
        };
        self.report(Report::Used(used)).await;
        self.report_window(used.total_tokens()).await;
        if let Some(time) = generating
            && let Some(tokens) = used.output
        {
            self.report(Report::Generated { tokens, time }).await;
        }
    }

    async fn read_tool(&mut self, record: &Value) {
        let id = text(&record["toolCallId"]);
        let mut call = self
            .calls
            .remove(id)
            .unwrap_or_else(|| tool_call(id, text(&record["toolName"]), &record["args"]));
        if record["type"] == "tool_execution_end" {
            call.output = content_text(&record["result"]);
            call.status = if record["isError"] == true {
                ToolStatus::Failed
            } else {
                ToolStatus::Done
            };
        } else {
            call.output = content_text(&record["partialResult"]);
            self.calls.insert(id.to_owned(), call.clone());
        }
        self.report(Report::Tool(call)).await;
    }

    async fn read_question(&mut self, record: &Value) {
        let id = record["id"].clone();
        if record["method"] == "input" && record["title"] == PERMIT {
            let asked =
                serde_json::from_str(text(&record["placeholder"])).unwrap_or_else(|error| {
                    // pi still waits for an answer, so the guard gets it as a call of an unknown
                    // tool.
                    tracing::warn!(%error, "cannot read the call that pi asks about");
                    Value::Null
                });
            let call = tool_call(text(&asked["id"]), text(&asked["tool"]), &asked["input"]);
            let (answer, answered) = oneshot::channel();
            self.questions.push(Box::pin(async move {
                let verdict = match answered.await {
                    Ok(Decision::Allow(_)) => json!({"allow": true}),
                    Ok(Decision::Instead(command, _)) => json!({"allow": true, "command": command}),
                    Ok(Decision::Refuse(reason)) => json!({"allow": false, "reason": reason}),
                    Err(_) => json!({"allow": false}),
                };
                json!({"type": "extension_ui_response", "id": id, "value": verdict.to_string()})
            }));
            self.report(Report::Permission {
                call,
                answer,
                carries_reason: true,
            })
            .await;
        } else if let Some(form) = dialogs::form(record) {
            let (answer, answered) = oneshot::channel();
            let request = record.clone();
            // pi goes on by itself after this, and the question then leaves the screen.
            let limit = request["timeout"]
                .as_u64()
                .map_or(Duration::MAX, Duration::from_millis);
            self.questions.push(Box::pin(async move {
                let response = match tokio::time::timeout(limit, answered).await {
                    Ok(Ok(response)) => response,
                    _ => Response::Dismissed,
                };
                dialogs::answer(&request, response)
            }));
            self.report(Report::Dialog { form, answer }).await;
        } else if record["method"] == "notify" {
            self.report(Report::Notice(Message::literal(text(&record["message"]))))
                .await;
        }
    }

    async fn end_turn(&mut self, end: TurnEnd) {
        // pi runs commands side by side: `clear_queue` would overtake a message that is not yet
        // queued, and pi would hear that one twice.
        if self.unanswered > 0 {
            self.ending = Some(end);
            return;
        }
        self.busy = false;
        self.questions.clear();
        self.calls.clear();
        if !self.steering.is_empty() {
            self.send(&json!({"type": "clear_queue"}));
        }
        while let Some(text) = self.steering.pop_front() {
            self.report(Report::Steered { text, heard: false }).await;
        }
        let text = self.reply.take();
        let cancelled = end == TurnEnd::Cancelled;
        let ended = match self.failure.take() {
            Some(error) if !cancelled => Err(self.agent.explain(error)),
            _ => Ok(Reply { text, cancelled }),
        };
        self.report(Report::Ended(ended)).await;
    }
}
