//! An ACP agent that does what its script says. It writes the protocol by hand, so that it shares
//! no mistake with the library that devdeck uses.

use crate::Script;
use serde_json::{Value, json};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

struct Agent {
    script: Script,
    inbox: Receiver<Value>,
    calls: u64,
    cost: f64,
    usage: Value,
    /// The id of a steering request to turn down once the turn has ended.
    missed: Option<Value>,
}

/// How a turn ends early.
enum Stop {
    Reason(&'static str),
    Error(Value),
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    println!("{message}");
}

fn update(update: Value) {
    send(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
}

fn chunk(kind: &str, text: &str) {
    update(json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}));
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn options(model: &Value) -> Value {
    let choices = ["local/small", "local/large"].map(|name| json!({"value": name, "name": name}));
    json!([{"id": "m", "name": "Model", "category": "model", "type": "select", "currentValue": model, "options": choices}])
}

pub fn serve(script: Script) {
    let (sender, inbox) = channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines() {
            sender
                .send(serde_json::from_str::<Value>(&line.unwrap()).unwrap())
                .unwrap();
        }
    });
    let mut agent = Agent {
        script,
        inbox,
        calls: 0,
        cost: 0.0,
        usage: Value::Null,
        missed: None,
    };
    let mut model = json!("local/small");
    while let Ok(message) = agent.inbox.recv() {
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => Ok(
                json!({"protocolVersion": 1, "_meta": {"steering": !variable("SCRIPTED_STEERS").is_empty()}}),
            ),
            "session/new" => Ok(json!({"sessionId": "s", "configOptions": options(&model)})),
            "session/set_config_option" => {
                model = message["params"]["value"].clone();
                Ok(json!({"configOptions": options(&model)}))
            }
            "session/prompt" => agent.turn(
                message["params"]["prompt"][0]["text"].as_str().unwrap(),
                &model,
            ),
            _ => continue,
        };
        send(match result {
            Ok(result) => json!({"id": message["id"], "result": result}),
            Err(error) => json!({"id": message["id"], "error": error}),
        });
        if message["method"] == "session/new" {
            let commands = [
                ("count", "Count the files"),
                ("review", "The agent's own review"),
            ]
            .map(|(name, description)| json!({"name": name, "description": description}));
            update(
                json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}),
            );
        }
        if let Some(id) = agent.missed.take() {
            send(json!({"id": id, "result": {"outcome": "promptRequired"}}));
        }
    }
}

/// A process that leaves its session and ignores SIGTERM.
pub fn stray(pid_file: &Path) {
    nix::unistd::setsid().unwrap();
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Default::default()).unwrap();
    std::fs::write(
        pid_file.with_extension("new"),
        std::process::id().to_string(),
    )
    .unwrap();
    std::fs::rename(pid_file.with_extension("new"), pid_file).unwrap();
    loop {
        std::thread::park();
    }
}

impl Agent {
    fn turn(&mut self, prompt: &str, model: &Value) -> Result<Value, Value> {
        let role = variable("DEVDECK_ROLE");
        let run = variable("DEVDECK_RUN");
        let step = variable("DEVDECK_STEP");
        let folder = std::env::current_dir().unwrap();
        self.script
            .log(&json!({"role": role, "step": step, "run": run, "model": model, "folder": folder, "task": variable("DEVDECK_TASK"), "prompt": prompt}));
        let rule = self.script.rule(&role, prompt);
        let reason = match self.act_all(&rule["do"]) {
            Ok(()) => "end_turn",
            Err(Stop::Reason(reason)) => reason,
            Err(Stop::Error(error)) => return Err(error),
        };
        Ok(json!({"stopReason": reason, "usage": self.usage.take()}))
    }

    fn act_all(&mut self, actions: &Value) -> Result<(), Stop> {
        for action in actions.as_array().into_iter().flatten() {
            for (name, value) in action.as_object().unwrap() {
                self.act(name, value)?;
            }
        }
        Ok(())
    }

    fn act(&mut self, name: &str, value: &Value) -> Result<(), Stop> {
        let text = value.as_str().unwrap_or_default();
        match name {
            "say" => chunk("agent_message_chunk", text),
            "think" => chunk("agent_thought_chunk", text),
            "stream" => {
                for _ in 0..value[1].as_u64().unwrap() {
                    chunk("agent_message_chunk", value[0].as_str().unwrap());
                }
            }
            "drip" => self.listen(|_| {
                chunk("agent_message_chunk", text);
                false
            })?,
            "edit" => {
                let path = value[0].as_str().unwrap();
                let content = value[1].as_str().unwrap();
                let old = std::fs::read_to_string(path).ok();
                let diff =
                    json!([{"type": "diff", "path": path, "oldText": old, "newText": content}]);
                self.tool(
                    json!({"kind": "edit", "title": "edit", "content": diff}),
                    || {
                        std::fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
                        std::fs::write(path, content).unwrap();
                        String::new()
                    },
                )?;
            }
            "bash" => self.tool(
                json!({"kind": "execute", "title": "bash", "rawInput": {"command": text}}),
                || shell(text),
            )?,
            // As while a model writes out the edit that comes next.
            "announce" => update(json!({
                "sessionUpdate": "tool_call",
                "toolCallId": format!("call-{}", self.calls + 1),
                "kind": "edit",
                "title": "edit",
            })),
            "unasked" => {
                shell(text);
            }
            "stray" => {
                let program = std::env::current_exe().unwrap();
                // Nobody waits for it: ending it is the job of devdeck.
                let _stray = Command::new(program)
                    .args(["stray", text])
                    .stdin(Stdio::null())
                    .spawn();
                crate::wait_for(text.as_ref());
            }
            "wait_for" => self.listen(|_| Path::new(text).exists())?,
            "pause" => std::thread::sleep(Duration::from_millis(value.as_u64().unwrap())),
            "hang" => self.listen(|_| false)?,
            "freeze" => loop {
                std::thread::park();
            },
            "usage" => {
                let input = value[0].as_u64().unwrap();
                let cached = value[1].as_u64().unwrap();
                let output = value[2].as_u64().unwrap();
                self.usage = json!({"totalTokens": input + cached + output, "inputTokens": input, "cachedReadTokens": cached, "outputTokens": output});
                self.cost += value[3].as_f64().unwrap();
                let cost = json!({"amount": self.cost, "currency": "USD"});
                update(
                    json!({"sessionUpdate": "usage_update", "used": input + cached, "size": 100_000, "cost": cost}),
                );
            }
            "print" => println!("{text}"),
            "babble" => loop {
                println!("{text}");
            },
            "error" => return Err(Stop::Error(value.clone())),
            "cut_short" => return Err(Stop::Reason("max_tokens")),
            "refuse" => return Err(Stop::Reason("refusal")),
            // The message meets a turn that has just ended.
            "end_when_steered" => loop {
                let message = self.inbox.recv().unwrap();
                if message["method"] == "_session/steering" {
                    self.missed = Some(message["id"].clone());
                    break;
                }
            },
            "finish_when_cancelled" => {
                update(
                    json!({"sessionUpdate": "tool_call", "toolCallId": "slow", "kind": "execute", "title": "bash", "status": "in_progress", "rawInput": {"command": "make"}}),
                );
                let stop = self.listen(|_| false);
                let content =
                    json!([{"type": "content", "content": {"type": "text", "text": text}}]);
                update(
                    json!({"sessionUpdate": "tool_call_update", "toolCallId": "slow", "status": "failed", "content": content}),
                );
                stop?;
            }
            "exit" => std::process::exit(value.as_i64().unwrap() as i32),
            _ => panic!("unknown action {name}"),
        }
        Ok(())
    }

    /// Takes messages until one, or the lack of one, satisfies `done`.
    fn listen(&mut self, mut done: impl FnMut(&Value) -> bool) -> Result<(), Stop> {
        loop {
            let message = match self.inbox.recv_timeout(Duration::from_millis(5)) {
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => std::process::exit(0),
                message => message.unwrap_or_default(),
            };
            match message["method"].as_str() {
                Some("session/cancel") => return Err(Stop::Reason("cancelled")),
                Some("_session/steering") => {
                    self.script.log(&json!({"role": "steered", "prompt": message["params"]["prompt"][0]["text"]}));
                    send(json!({"id": message["id"], "result": {"outcome": "injected"}}));
                }
                _ if done(&message) => return Ok(()),
                _ => {}
            }
        }
    }

    /// Like opencode, it ends its turn when a call is refused.
    fn tool(&mut self, mut call: Value, perform: impl FnOnce() -> String) -> Result<(), Stop> {
        self.calls += 1;
        let id = format!("call-{}", self.calls);
        call["toolCallId"] = id.clone().into();
        call["sessionUpdate"] = "tool_call".into();
        update(call.clone());
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
        send(
            json!({"id": id, "method": "session/request_permission", "params": {"sessionId": "s", "toolCall": call, "options": options}}),
        );
        let mut answer = Value::Null;
        self.listen(|message| {
            answer = message["result"]["outcome"]["optionId"].clone();
            message["id"] == id
        })?;
        assert_ne!(answer, "allow_always");
        let allowed = answer == "allow_once";
        let output = if allowed { perform() } else { String::new() };
        let content = json!([{"type": "content", "content": {"type": "text", "text": output}}]);
        let status = if allowed { "completed" } else { "failed" };
        update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content}),
        );
        if allowed {
            Ok(())
        } else {
            Err(Stop::Reason("end_turn"))
        }
    }
}

fn shell(script: &str) -> String {
    let output = Command::new("/bin/sh")
        .args(["-c", script])
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output();
    String::from_utf8_lossy(&output.unwrap().stdout).into_owned()
}
