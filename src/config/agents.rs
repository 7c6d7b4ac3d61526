//! How to start each agent: the presets, and what `[agents.NAME]` changes about them.

use super::{Places, gemini};
use crate::base::Message;
use crate::base::{Problem, Result, msg};
use crate::sys::process::OWN_BINARY;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Acp,
    Pi,
    Command,
}

impl Protocol {
    pub(super) fn parse(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "acp" => Ok(Protocol::Acp),
            "pi" => Ok(Protocol::Pi),
            "command" => Ok(Protocol::Command),
            _ => {
                let message = msg!("error.unknown_value", noun = "protocol", typed = name);
                Err(Problem::new(message).among(name, ["acp", "pi", "command"]))
            }
        }
    }
}

/// What an ACP agent's token counts mean. The protocol leaves it open, and agents differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UsageStyle {
    pub input_includes_cache: bool,
    pub thinking_on_top: bool,
    pub last_request_only: bool,
    /// Counts come with each request, in the `_meta` of a message chunk.
    pub in_chunks: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSpec {
    pub name: String,
    pub protocol: Protocol,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The ACP session mode to switch to.
    pub mode: Option<String>,
    /// The `_meta` of ACP's `session/new`.
    pub session_meta: Option<serde_json::Map<String, serde_json::Value>>,
    /// Written to a private folder, which `{files}` names in `command` and `env`.
    pub files: BTreeMap<String, String>,
    pub usage: UsageStyle,
    pub reports_no_cost: bool,
    /// It cannot start our relay, as when it runs on another machine.
    pub lacks_capabilities: bool,
    /// What the agent does without asking, where that is more than reading.
    pub unasked: Option<String>,
    /// The program that this one is an adapter for.
    pub adapts: Option<String>,
    pub install: Option<String>,
    pub login: Option<String>,
}

impl AgentSpec {
    pub const BUILTIN: &str = "builtin";

    /// What the user should know before it works in the project.
    pub fn caveats(&self, places: &Places) -> Vec<Message> {
        let unasked = self.unasked.as_ref();
        let mut caveats = Vec::from_iter(
            unasked.map(|what| msg!("agent.unasked", name = self.name, what = what)),
        );
        if self.name == "gemini" && !gemini::trusts_project(places, &self.env) {
            caveats.push(msg!("agent.gemini_distrusts"));
        }
        caveats
    }

    pub fn is_builtin(&self) -> bool {
        self.command
            .first()
            .is_some_and(|program| program == OWN_BINARY)
    }
}

/// In the order in which they are looked for on `PATH`.
pub fn presets() -> &'static [AgentSpec] {
    #[derive(Deserialize)]
    struct Presets {
        preset: Vec<AgentSpec>,
    }
    static PRESETS: LazyLock<Presets> = LazyLock::new(|| {
        toml::from_str(include_str!("../../assets/agents.toml")).expect("the presets are tested")
    });
    &PRESETS.preset
}
