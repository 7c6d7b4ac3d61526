//! MCP servers, and the `[mcp.servers.NAME]` tables that set them.

use super::document::Document;
use crate::base::{Problem, Result, msg};
use crate::sys::Secrets;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;
use toml::Spanned;

pub(super) const USUAL_TIMEOUT: Duration = Duration::from_secs(60);

pub type Servers = BTreeMap<String, Server>;

/// What the guard makes of a tool.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Rule {
    /// It only looks, so Plan allows it too.
    Read,
    Allow,
    #[default]
    Ask,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Server {
    pub name: String,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub timeout: Duration,
    pub enabled: bool,
    /// For a tool with no rule of its own.
    pub policy: Rule,
    pub(super) tools: BTreeMap<String, Rule>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct RawMcp {
    servers: BTreeMap<Spanned<String>, RawServer>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawServer {
    command: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    timeout: Option<Spanned<String>>,
    enabled: Option<bool>,
    policy: Option<Spanned<String>>,
    tools: BTreeMap<String, Spanned<String>>,
}

const RULES: [(&str, Rule); 4] = [
    ("read", Rule::Read),
    ("allow", Rule::Allow),
    ("ask", Rule::Ask),
    ("deny", Rule::Deny),
];
const POLICIES: [(&str, Rule); 2] = [("strict", Rule::Ask), ("allow", Rule::Allow)];

fn parse_rule(typed: &str, known: &[(&str, Rule)]) -> Result<Rule> {
    for (name, rule) in known {
        if name.eq_ignore_ascii_case(typed.trim()) {
            return Ok(*rule);
        }
    }
    let problem = Problem::new(msg!("error.unknown_rule", typed = typed));
    Err(problem.among(typed, known.iter().map(|(name, _)| name)))
}

impl RawMcp {
    /// A table changes only the keys that it gives, so it can set rules for a server from a JSON
    /// file.
    pub(super) fn overlay(self, servers: &mut Servers, document: &mut Document) {
        for (name, raw) in self.servers {
            let server = servers
                .entry(name.into_inner())
                .or_insert_with_key(|name| Server {
                    name: name.clone(),
                    timeout: USUAL_TIMEOUT,
                    enabled: true,
                    ..Server::default()
                });
            raw.overlay(server, document);
        }
    }
}

impl RawServer {
    fn overlay(self, server: &mut Server, document: &mut Document) {
        if self.command.is_some() || self.url.is_some() {
            server.command = self.command.unwrap_or_default();
            server.url = self.url;
        }
        server.env.extend(self.env);
        server.headers.extend(self.headers);
        server.cwd = self.cwd.or(server.cwd.take());
        server.enabled = self.enabled.unwrap_or(server.enabled);
        if let Some(millis) = document.duration(self.timeout.as_ref()) {
            server.timeout = Duration::from_millis(millis);
        }
        if let Some(policy) =
            document.optional(self.policy.as_ref(), |typed| parse_rule(typed, &POLICIES))
        {
            server.policy = policy;
        }
        for (tool, typed) in self.tools {
            if let Some(rule) = document.convert(&typed, |typed| parse_rule(typed, &RULES)) {
                server.tools.insert(tool, rule);
            }
        }
    }
}

/// `${NAME}` and `${NAME:-default}`.
fn expand(text: &mut String) -> std::result::Result<(), String> {
    let mut parts = text.split("${");
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (slot, rest) = part
            .split_once('}')
            .ok_or("a `${` in its settings is not closed")?;
        let (name, default) = match slot.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (slot, None),
        };

        match (std::env::var(name), default) {
            (Ok(value), _) => whole.push_str(&value),
            (Err(_), Some(default)) => whole.push_str(default),
            (Err(_), None) => {
                return Err(format!("it needs the variable {name}, which is not set"));
            }
        }
        whole.push_str(rest);
    }
    *text = whole;
    Ok(())
}

impl Server {
    pub fn rule(&self, tool: &str) -> Rule {
        self.tools.get(tool).copied().unwrap_or(self.policy)
    }

    /// With the environment's values in place of each `${NAME}`.
    pub fn expanded(&self) -> std::result::Result<Self, String> {
        if self.command.is_empty() && self.url.is_none() {
            return Err("it has neither a `command` nor a `url`".to_owned());
        }
        let mut server = self.clone();
        let texts = server
            .command
            .iter_mut()
            .chain(&mut server.url)
            .chain(&mut server.cwd)
            .chain(server.env.values_mut())
            .chain(server.headers.values_mut());
        for text in texts {
            expand(text)?;
        }
        Ok(server)
    }

    /// Its variables and headers are often keys.
    pub fn without_values(&self, text: String) -> String {
        // A server whose settings cannot be expanded was never given a value.
        let Ok(server) = self.expanded() else {
            return text;
        };
        let values = server.env.into_values().chain(server.headers.into_values());
        Secrets::new(values.filter(|value| !value.starts_with('/'))).hide(text)
    }
}
