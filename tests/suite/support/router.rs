//! A plain MCP client of `devdeck mcp serve`.

use super::{DEVDECK, Project, assert_has};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

pub struct Router {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Router {
    pub fn start(project: &Project, autonomy: &str) -> Self {
        let mut command = project.command(DEVDECK);
        command
            .args(["mcp", "serve", "--autonomy", autonomy])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut router = Self {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(
            router.request("initialize", hello)["serverInfo"]["name"],
            "devdeck"
        );
        router.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        router
    }

    fn send(&self, message: Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": parameters}));
        serde_json::from_str::<Value>(&(&mut self.output).lines().next().unwrap().unwrap()).unwrap()
            ["result"]
            .take()
    }

    pub fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// `operation` is `capability.operation`.
    pub fn result(&mut self, operation: &str, arguments: Value) -> Value {
        self.tool("call_capability", capability_call(operation, arguments))
    }

    #[track_caller]
    fn text(&mut self, operation: &str, arguments: Value, fails: bool) -> String {
        let result = self.result(operation, arguments);
        assert_eq!(result["isError"], fails, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn call(&mut self, operation: &str, arguments: Value) -> String {
        self.text(operation, arguments, false)
    }

    #[track_caller]
    pub fn refuses(&mut self, operation: &str, arguments: Value, saying: &str) {
        assert_has(&self.text(operation, arguments, true), saying);
    }

    /// Its child processes.
    pub fn children(&self) -> usize {
        let own = Some(sysinfo::Pid::from_u32(self.child.id()));
        let system = super::processes(sysinfo::ProcessesToUpdate::All);
        system
            .processes()
            .values()
            .filter(|process| process.parent() == own)
            .count()
    }
}

pub fn capability_call(operation: &str, arguments: Value) -> Value {
    let (capability, operation) = operation.split_once('.').unwrap();
    json!({"capability": capability, "operation": operation, "arguments": arguments})
}

impl Drop for Router {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let status = super::until(
            || "the server to leave".into(),
            || self.child.try_wait().unwrap(),
        );
        assert!(status.success() || std::thread::panicking());
    }
}
