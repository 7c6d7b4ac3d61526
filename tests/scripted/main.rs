//! Stand-ins for the outside world, as a real executable: an ACP agent, a model server and an MCP server.
//!
//! They keep no state between prompts, so a run that is killed and resumed meets the same behaviour.

mod agent;
mod dialects;
mod mcp;
mod model;
mod strictness;

use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};

/// A JSON list of rules. It is read again for each prompt, so that a test can change it.
#[derive(Clone)]
pub struct Script(PathBuf);

impl Script {
    /// The first rule whose `role` and `task` are the turn's, and whose `when` is in `prompt`. Any may be absent.
    fn rule(&self, role: &str, prompt: &str) -> Value {
        let rules: Vec<Value> = serde_json::from_slice(&std::fs::read(&self.0).unwrap()).unwrap();
        let task = std::env::var("DEVDECK_TASK").unwrap_or_default();
        let fits = |rule: &Value| {
            rule["task"].as_str().is_none_or(|wanted| wanted == task)
                && rule["role"].as_str().is_none_or(|wanted| wanted == role)
                && rule["when"]
                    .as_str()
                    .is_none_or(|wanted| prompt.contains(wanted))
        };
        rules.into_iter().find(fits).unwrap_or_default()
    }

    /// Appends to the log beside the script, in one write.
    fn log(&self, record: &Value) {
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.0.with_extension("log"));
        file.unwrap()
            .write_all(format!("{record}\n").as_bytes())
            .unwrap();
    }
}

fn wait_for(path: &Path) {
    while !path.exists() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

fn main() {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [kind, script] if kind == "agent" => agent::serve(Script(script.into())),
        [kind, script] if kind == "model" => model::serve(Script(script.into())),
        [kind, pid_file] if kind == "stray" => agent::stray(pid_file.as_ref()),
        [kind] if kind == "mcp" => mcp::serve(),
        _ => panic!("usage: scripted agent|model SCRIPT"),
    }
}
