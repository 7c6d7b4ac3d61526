//! The scripted model server, started for one test.

use super::{Project, Running, json_lines, scripted, until};
use serde_json::Value;
use std::path::PathBuf;

pub struct ModelServer {
    pub url: String,
    log: PathBuf,
    _process: Running,
}

impl ModelServer {
    pub fn start(project: &Project, rules: &[Value]) -> Self {
        let script = project.aside("model.json");
        std::fs::write(&script, Value::from(rules).to_string()).unwrap();
        let process = Running::start(project.command(scripted()).arg("model").arg(&script));
        let port = until(
            || "the server's port".into(),
            || process.printed("out").strip_suffix('\n').map(String::from),
        );
        Self {
            url: format!("http://127.0.0.1:{port}"),
            log: script.with_extension("log"),
            _process: process,
        }
    }

    /// Each request, with the usage that was reported for it.
    pub fn exchanges(&self) -> Vec<Value> {
        json_lines(&std::fs::read_to_string(&self.log).unwrap_or_default())
    }

    pub fn script(&self, rules: &[Value]) {
        std::fs::write(
            self.log.with_extension("json"),
            Value::from(rules).to_string(),
        )
        .unwrap();
    }

    pub fn requests(&self) -> Vec<Value> {
        self.exchanges()
            .iter()
            .map(|exchange| exchange["request"].clone())
            .collect()
    }

    pub fn total(&self, count: &str) -> u64 {
        self.exchanges()
            .iter()
            .filter_map(|exchange| exchange["usage"][count].as_u64())
            .sum()
    }
}
