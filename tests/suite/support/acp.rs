//! A plain ACP client of `devdeck agent`, which allows every call unless it is told to refuse.

use super::{DEVDECK, Project};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

pub struct AcpClient {
    child: Child,
    inbox: Receiver<Value>,
    requests: u64,
    pub session: Value,
    pub updates: Vec<Value>,
    pub asked: Vec<Value>,
    pub refuses: bool,
}

impl AcpClient {
    pub fn start(project: &Project) -> Self {
        let mut child = project
            .command(DEVDECK)
            .arg("agent")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, inbox) = channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            for line in output.lines() {
                let message = serde_json::from_str(&line.unwrap()).unwrap();
                if sender.send(message).is_err() {
                    break;
                }
            }
        });
        let mut client = Self {
            child,
            inbox,
            requests: 0,
            session: Value::Null,
            updates: Vec::new(),
            asked: Vec::new(),
            refuses: false,
        };
        assert_eq!(
            client.call("initialize", json!({"protocolVersion": 1}))["result"]["protocolVersion"],
            1
        );
        client
    }

    pub fn open(project: &Project) -> Self {
        Self::with_servers(project, json!([]))
    }

    pub fn with_servers(project: &Project, servers: Value) -> Self {
        let mut client = Self::start(project);
        client.session = client.call(
            "session/new",
            json!({"cwd": project.root, "mcpServers": servers}),
        )["result"]["sessionId"]
            .take();
        assert!(client.session.is_string());
        client
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, mut parameters: Value) {
        self.requests += 1;
        if self.session.is_string() {
            parameters["sessionId"] = self.session.clone();
        }
        self.send(json!({"id": self.requests, "method": method, "params": parameters}));
    }

    /// Handles messages up to the one that satisfies `wanted`.
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self
                .inbox
                .recv_timeout(Duration::from_secs(60))
                .expect("the agent fell silent");
            if message["method"] == "session/update" {
                self.updates.push(message["params"]["update"].clone());
            } else if message["method"] == "session/request_permission" {
                self.asked.push(message["params"]["toolCall"].clone());
                let option = &message["params"]["options"][usize::from(self.refuses)]["optionId"];
                self.send(
                    json!({"id": message["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}}),
                );
            }
            if wanted(&message) {
                return message;
            }
        }
    }

    pub fn answer(&mut self) -> Value {
        self.until(|message| message["method"].is_null())
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.request(method, parameters);
        self.answer()
    }

    pub fn begin(&mut self, text: &str) {
        self.request(
            "session/prompt",
            json!({"prompt": [{"type": "text", "text": text}]}),
        );
    }

    /// The stop reason, or the error's message.
    pub fn prompt(&mut self, text: &str) -> String {
        self.begin(text);
        let answer = self.answer();
        answer["result"]["stopReason"]
            .as_str()
            .or(answer["error"]["message"].as_str())
            .unwrap()
            .to_owned()
    }

    pub fn set(&mut self, option: &str, value: &str) -> Value {
        self.call(
            "session/set_config_option",
            json!({"configId": option, "value": value}),
        )
    }
}

impl Drop for AcpClient {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
