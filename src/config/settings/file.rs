//! One `config.toml` as it is written.

use crate::config::document::Schema;
use crate::config::forge::RawForge;
use crate::config::mcp::RawMcp;
use crate::config::providers::RawProvider;
use crate::config::sections::{
    BrowserSettings, Commands, GuardSettings, ProofSettings, WorktreeSettings,
};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

pub const SCHEMA: Schema = &[
    (
        "",
        &[
            "agent",
            "model",
            "tier",
            "thinking",
            "shell",
            "theme",
            "language",
            "mouse",
            "notify",
            "notify_command",
            "max_runs",
            "serial_checks",
            "ascii",
            "keys",
            "budget",
            "worktree",
            "proof",
            "commands",
            "agents",
            "roles",
            "tiers",
            "models",
            "providers",
            "mcp",
            "browser",
            "guard",
            "forge",
        ],
    ),
    (
        "forge",
        &["kind", "api_url", "token_env", "poll", "patience", "rounds"],
    ),
    ("worktree", &["copy", "setup"]),
    ("proof", &["junit", "strict"]),
    (
        "guard",
        &["model", "instructions", "max_calls", "raw_commits"],
    ),
    ("browser", &["cdp_port", "allow_hosts", "program"]),
    ("mcp", &["servers"]),
    (
        "mcp.servers.*",
        &[
            "command", "env", "cwd", "url", "headers", "timeout", "enabled", "policy", "tools",
        ],
    ),
    ("tiers.*", &["models", "thinking"]),
    ("models.*", &["thinking"]),
    (
        "providers.*",
        &[
            "api",
            "base_url",
            "api_key_env",
            "api_key",
            "allow_missing_finish_reason",
            "patience",
            "silence",
            "catalogue",
            "catalogue_url",
            "models",
        ],
    ),
    (
        "providers.*.models.*",
        &[
            "context_window",
            "max_output",
            "output_limit",
            "cost",
            "images",
            "thinking_levels",
        ],
    ),
    (
        "providers.*.models.*.cost",
        &["input", "output", "cache_read", "cache_write"],
    ),
    (
        "agents.*",
        &["protocol", "command", "env", "mode", "capabilities"],
    ),
    (
        "roles.*",
        &["agent", "model", "tier", "thinking", "timeout"],
    ),
];

pub type Text = Option<Spanned<String>>;

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct RawConfig {
    pub agent: Text,
    pub model: Option<String>,
    pub tier: Text,
    pub thinking: Text,
    pub shell: Text,
    pub tiers: BTreeMap<Spanned<String>, RawTier>,
    pub models: BTreeMap<String, RawTier>,
    pub providers: BTreeMap<Spanned<String>, RawProvider>,
    pub theme: Text,
    pub language: Text,
    pub mouse: Option<bool>,
    pub notify: Option<bool>,
    pub notify_command: Option<Vec<String>>,
    pub max_runs: Option<u16>,
    pub serial_checks: Option<bool>,
    pub ascii: Option<bool>,
    pub keys: BTreeMap<Spanned<String>, Vec<String>>,
    pub commands: Commands,
    pub budget: Option<Spanned<toml::Value>>,
    pub worktree: WorktreeSettings,
    pub proof: ProofSettings,
    pub(in crate::config) forge: RawForge,
    pub guard: GuardSettings,
    pub browser: BrowserSettings,
    pub mcp: RawMcp,
    pub agents: BTreeMap<Spanned<String>, RawAgent>,
    pub roles: BTreeMap<Spanned<String>, RawRole>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct RawTier {
    pub models: Option<Vec<String>>,
    pub thinking: Text,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct RawAgent {
    pub protocol: Text,
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub mode: Option<String>,
    pub capabilities: Option<bool>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct RawRole {
    pub agent: Text,
    pub model: Option<String>,
    pub tier: Text,
    pub thinking: Text,
    pub timeout: Text,
}
