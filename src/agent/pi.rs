//! pi's RPC mode. pi never asks by itself, so an extension routes each tool call to us.

use super::report::{Decision, Identity, Reply, Report, ToolCall, ToolKind, ToolStatus, Window};
use super::session::{Agent, Memory, Order};
use super::wire::{Broke, JsonLines, LastMessage, LineWriter, Link, STARTUP_LIMIT, tell};
use crate::config::models::Wish;
use crate::problem::{Problem, Result};
use crate::sys::process::{Launch, TextReader};
use crate::t;
use crate::usage::Usage;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::time::Instant;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};

const EXTENSION: &str = include_str!("../../assets/pi/devdeck.ts");
/// The dialog title by which the extension marks its questions.
const PERMIT: &str = "devdeck:permit";

pub fn prepare(agent: &Agent, launch: &mut Launch, scratch: &Path) -> Result<()> {
    let extension = scratch.join("devdeck.ts");
    std::fs::write(&extension, EXTENSION)
        .map_err(|error| Problem::io("write", &extension, &error))?;
    launch.env.insert(
        "DEVDECK_RELAY".into(),
        json!(agent.relay.as_deref().unwrap_or_default()).to_string(),
    );
    let given = |flags: &[&str]| {
        agent
            .spec
            .command
            .iter()
            .any(|word| flags.contains(&word.as_str()))
    };
    let mut add = |words: &[&str]| {
        launch
            .command
            .extend(words.iter().map(|word| (*word).to_owned()))
    };
    if !given(&["--mode"]) {
        add(&["--mode", "rpc"]);
    }
    if !given(&[
        "--no-session",
        "--session",
        "--session-id",
        "--session-dir",
        "--continue",
    ]) {
        match &agent.memory {
            None => add(&["--no-session"]),
            Some(Memory { folder, earlier }) => {
                let id = earlier
                    .clone()
                    .unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
                add(&[
                    "--session-dir",
                    &folder.to_string_lossy(),
                    "--session-id",
                    &id,
                ]);
            }
        }
    }
    add(&["--extension", &extension.to_string_lossy()]);
    agent
        .wish
        .model
        .iter()
        .for_each(|model| add(&["--model", model]));
    agent
        .wish
        .thinking
        .iter()
        .for_each(|level| add(&["--thinking", level]));
    Ok(())
}

struct Pi<'a> {
    agent: &'a Agent,
    input: LineWriter,
    reports: mpsc::Sender<Report>,
    ready: bool,
    busy: bool,
    /// A wish that is being applied, with what is left of it.
    configuring: Option<Wish>,
    models: Vec<String>,
    window: Option<u64>,
    used: Option<u64>,
    reply: LastMessage,
    /// `agent_settled` carries no error: the last assistant message does.
    failure: Option<String>,
    generating_since: Option<Instant>,
    calls: HashMap<String, ToolCall>,
    steering: VecDeque<String>,
    /// How many of the last of those have had no response.
    unanswered: usize,
    /// The turn ends with the last of those responses; this says whether it was cancelled.
    ending: Option<bool>,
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
) -> std::result::Result<(), Broke> {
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
        calls: HashMap::new(),
        steering: VecDeque::new(),
        unanswered: 0,
        ending: None,
        awaits_prompt: false,
        questions: FuturesUnordered::new(),
    };
    pi.send(&json!({"type": "get_state"}));
    let mut startup = Box::pin(tokio::time::sleep(STARTUP_LIMIT));
    loop {
        tokio::select! {
            biased;
            order = link.orders.recv(), if pi.ready => match order {
                Some(order) => pi.obey(order).await,
                None => return Ok(()),
            },
            Some(answer) = pi.questions.next() => pi.send(&answer),
            () = &mut startup, if !pi.ready => return Err(Broke::never_started()),
            line = lines.next() => {
                let line = line.ok_or(Broke::Gone)?;
                match serde_json::from_str(&line) {
                    Ok(record) => pi.read(&record).await,
                    Err(_) => link.log.write(&line),
                }
            }
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text blocks of a message or a tool result.
fn content_text(holder: &Value) -> String {
    let blocks = holder["content"].as_array().into_iter().flatten();
    blocks
        .filter(|block| block["type"] == "text")
        .map(|block| text(&block["text"]))
        .collect::<Vec<_>>()
        .join("\n")
}

fn usage(reported: &Value) -> Option<Usage> {
    let count = |key: &str| reported[key].as_u64();
    let (input, output, cache_read, cache_write) = (
        count("input"),
        count("output"),
        count("cacheRead"),
        count("cacheWrite"),
    );
    let cost = reported["cost"]["total"].as_f64();
    // pi writes zeros where the provider said nothing.
    let any = [input, output, cache_read, cache_write]
        .iter()
        .any(|count| count.is_some_and(|count| count > 0));
    any.then_some(Usage {
        input,
        output,
        cache_read,
        cache_write,
        cost,
        partial: cost.is_none(),
    })
}

fn tool_call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    let kind = match name {
        "read" | "grep" | "find" | "ls" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "bash" | "powershell" => ToolKind::Execute,
        _ => ToolKind::Other,
    };
    let mut call = ToolCall {
        id: id.to_owned(),
        kind,
        title: name.to_owned(),
        tool: name.to_owned(),
        ..ToolCall::default()
    };
    call.read_arguments(arguments);
    call.recognise_capability();
    // pi drops this mark from a path before it uses it.
    call.paths
        .iter_mut()
        .for_each(|path| *path = path.strip_prefix('@').unwrap_or(path).to_owned());
    if name == "write" {
        call.add_edit("", text(&arguments["content"]));
    }
    for edit in arguments["edits"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|_| name == "edit")
    {
        call.add_edit(text(&edit["oldText"]), text(&edit["newText"]));
    }
    call
}

impl Pi<'_> {
    fn send(&self, command: &Value) {
        self.input.send(command.to_string());
    }

    async fn tell(&mut self, report: Report) {
        tell(&self.reports, report).await;
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Configure(wish) => {
                self.configuring = Some(wish);
                self.send(&json!({"type": "get_available_models"}));
            }
            Order::Prompt(ref message) if let Some(focus) = message.strip_prefix("/compact") => {
                self.busy = true;
                self.send(&json!({"type": "compact", "customInstructions": focus.trim()}));
            }
            Order::Prompt(message) => {
                (self.busy, self.awaits_prompt) = (true, true);
                self.send(&json!({"type": "prompt", "message": message}));
            }
            Order::Steer(message) if self.busy => {
                self.send(&json!({"type": "steer", "message": message}));
                self.steering.push_back(message);
                self.unanswered += 1;
            }
            Order::Steer(text) => self.tell(Report::Steered { text, heard: false }).await,
            Order::Cancel => {
                self.send(&json!({"type": "clear_queue"}));
                self.send(&json!({"type": "abort"}));
            }
        }
    }

    async fn read(&mut self, record: &Value) {
        match text(&record["type"]) {
            "response" => self.read_response(record).await,
            "message_update" => {
                self.generating_since.get_or_insert_with(Instant::now);
                let update = &record["assistantMessageEvent"];
                let delta = text(&update["delta"]).to_owned();
                match text(&update["type"]) {
                    "text_delta" => self.tell(Report::Text(delta)).await,
                    "thinking_delta" => self.tell(Report::Thinking(delta)).await,
                    _ => {}
                }
            }
            "message_end" => self.read_message(&record["message"]).await,
            "tool_execution_start" | "tool_execution_update" | "tool_execution_end" => {
                self.read_tool(record).await
            }
            "extension_ui_request" => self.read_question(record).await,
            "auto_retry_start" => {
                self.tell(Report::Notice(t!(
                    "agent.retrying",
                    error = text(&record["errorMessage"])
                )))
                .await
            }
            // One that was asked for fails in its response.
            "compaction_end" if !record["result"].is_object() => {
                if let Some(why) = record["errorMessage"]
                    .as_str()
                    .filter(|_| record["reason"] != "manual")
                {
                    self.tell(Report::Notice(why.to_owned())).await;
                }
            }
            "compaction_end" => {
                self.tell(Report::Used(
                    usage(&record["result"]["usage"]).unwrap_or(Usage::UNREPORTED),
                ))
                .await;
                self.tell_window(None).await;
                self.tell(Report::Notice(t!("agent.compacted"))).await;
            }
            "agent_settled" if self.busy => self.end_turn(record["aborted"] == true).await,
            _ => {}
        }
    }

    async fn read_response(&mut self, record: &Value) {
        let data = &record["data"];
        match text(&record["command"]) {
            "get_state" => {
                self.ready = true;
                let (model, owned) = (&data["model"], |value: &Value| {
                    value.as_str().map(String::from)
                });
                self.window = model["contextWindow"].as_u64().filter(|window| *window > 0);
                let thinking = owned(&data["thinkingLevel"]).filter(|_| model["reasoning"] == true);
                let compacts = data["autoCompactionEnabled"] == true;
                let (provider, model, models) = (
                    owned(&model["provider"]),
                    owned(&model["id"]),
                    self.models.clone(),
                );
                let identity = Identity {
                    provider,
                    model,
                    thinking,
                    compacts,
                    models,
                };
                self.tell_window(self.used).await;
                if self.configuring.take().is_some() {
                    return self.tell(Report::Configured(Ok(identity))).await;
                }
                self.tell(Report::Opened(text(&data["sessionId"]).to_owned()))
                    .await;
                self.tell(Report::Identity(identity)).await;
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
            "steer" => {
                let at = self.steering.len().checked_sub(self.unanswered);
                self.unanswered = self.unanswered.saturating_sub(1);
                let is_taken = data["disposition"] == "handled";
                if let Some(text) = at
                    .filter(|_| is_taken || record["success"] == false)
                    .and_then(|at| self.steering.remove(at))
                {
                    self.tell(Report::Steered {
                        text,
                        heard: is_taken,
                    })
                    .await;
                }
                if let Some(cancelled) = self.ending.take() {
                    self.end_turn(cancelled).await;
                }
            }
            "set_model" if record["success"] == false => {
                self.configuring = None;
                self.tell(Report::Configured(Err(text(&record["error"]).to_owned())))
                    .await;
            }
            "set_model" | "set_thinking_level" => self.configure_next(),
            "compact" if record["success"] == true => self.end_turn(false).await,
            "prompt" | "compact" if record["success"] == false => {
                self.failure = Some(text(&record["error"]).to_owned());
                self.end_turn(false).await;
            }
            "prompt" if data["disposition"] == "handled" => self.end_turn(false).await,
            _ => {}
        }
    }

    /// One command at a time, and last the state: pi reports success for a level that it then lowers.
    fn configure_next(&mut self) {
        let wish = self.configuring.get_or_insert_default();
        let command = if let Some(model) = wish.model.take() {
            let listed = self
                .models
                .iter()
                .find(|listed| **listed == model || listed.ends_with(&format!("/{model}")));
            let (provider, id) = listed
                .unwrap_or(&model)
                .split_once('/')
                .unwrap_or(("", &model));
            json!({"type": "set_model", "provider": provider, "modelId": id})
        } else {
            wish.thinking.take().map_or_else(
                || json!({"type": "get_state"}),
                |level| json!({"type": "set_thinking_level", "level": level}),
            )
        };
        self.send(&command);
    }

    async fn tell_window(&mut self, used: Option<u64>) {
        self.used = used;
        self.tell(Report::Window(Window {
            used,
            size: self.window,
            ..Window::default()
        }))
        .await;
    }

    async fn read_message(&mut self, message: &Value) {
        let generating = self.generating_since.take().map(|since| since.elapsed());
        if message["role"] == "user" && !std::mem::take(&mut self.awaits_prompt) {
            // A steering message is heard when it enters the conversation, where an extension may have reworded it.
            if let Some(text) = self.steering.pop_front() {
                self.tell(Report::Steered { text, heard: true }).await;
            }
        }
        if message["role"] != "assistant" {
            return;
        }
        self.reply.end();
        self.reply.push(&content_text(message));
        self.failure = match text(&message["stopReason"]) {
            "error" => Some(
                message["errorMessage"]
                    .as_str()
                    .unwrap_or("the model request failed")
                    .to_owned(),
            ),
            "length" => Some(t!("agent.cut_short")),
            _ => None,
        };
        let Some(used) = usage(&message["usage"]) else {
            if message["stopReason"] != "error" {
                self.tell(Report::Used(Usage::UNREPORTED)).await;
            }
            return;
        };
        let in_context = [used.input, used.output, used.cache_read, used.cache_write]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add);
        self.tell(Report::Used(used)).await;
        self.tell_window(Some(in_context)).await;
        if let Some((time, tokens)) = generating.zip(used.output) {
            self.tell(Report::Generated { tokens, time }).await;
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
        self.tell(Report::Tool(call)).await;
    }

    async fn read_question(&mut self, record: &Value) {
        let id = record["id"].clone();
        if record["method"] == "input" && record["title"] == PERMIT {
            let asked: Value =
                serde_json::from_str(text(&record["placeholder"])).unwrap_or_default();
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
            self.tell(Report::Permission {
                call,
                answer,
                carries_reason: true,
            })
            .await;
        } else if matches!(
            text(&record["method"]),
            "select" | "confirm" | "input" | "editor"
        ) {
            // Another extension's dialog would hold the turn for ever.
            self.send(&json!({"type": "extension_ui_response", "id": id, "cancelled": true}));
            self.tell(Report::Notice(t!(
                "agent.dialog_dismissed",
                title = text(&record["title"])
            )))
            .await;
        }
    }

    async fn end_turn(&mut self, cancelled: bool) {
        // pi runs commands side by side: `clear_queue` would overtake a message that is not yet queued, and pi would
        // hear that one twice.
        if self.unanswered > 0 {
            self.ending = Some(cancelled);
            return;
        }
        self.busy = false;
        self.questions.clear();
        self.calls.clear();
        if !self.steering.is_empty() {
            self.send(&json!({"type": "clear_queue"}));
        }
        while let Some(text) = self.steering.pop_front() {
            self.tell(Report::Steered { text, heard: false }).await;
        }
        let reply = Reply {
            text: self.reply.take(),
            cancelled,
        };
        let failure = self.failure.take().filter(|_| !cancelled);
        self.tell(Report::Ended(failure.map_or(Ok(reply), |error| {
            Err(self.agent.explain(&error, false))
        })))
        .await;
    }
}
