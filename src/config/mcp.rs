//! MCP servers: `[mcp.servers.NAME]`, and the `mcpServers` JSON that other tools keep.

use super::assets::Asset;
use super::document::Document;
use crate::problem::{Problem, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;
use toml::Spanned;

pub const PROJECT_FILE: &str = ".mcp.json";
const USUAL_TIMEOUT: Duration = Duration::from_secs(60);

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
    tools: BTreeMap<String, Rule>,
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

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct JsonServer {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    timeout_ms: Option<u64>,
    enabled: Option<bool>,
    disabled: bool,
    policy: String,
    /// True, or the names of tools.
    always_allow: serde_json::Value,
}

fn one_of(typed: &str, known: &[(&str, Rule)]) -> Result<Rule> {
    let unknown = || {
        Problem::new(format!("unknown rule `{typed}`"))
            .among(typed, known.iter().map(|(name, _)| name))
    };
    known
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(typed.trim()))
        .map(|(_, rule)| *rule)
        .ok_or_else(unknown)
}

impl RawMcp {
    /// A table changes only the keys that it gives, so it can set rules for a server from a JSON file.
    pub(super) fn overlay(self, servers: &mut Servers, document: &mut Document) {
        const RULES: [(&str, Rule); 4] = [
            ("read", Rule::Read),
            ("allow", Rule::Allow),
            ("ask", Rule::Ask),
            ("deny", Rule::Deny),
        ];
        for (name, raw) in self.servers {
            let new = || Server {
                name: name.get_ref().clone(),
                timeout: USUAL_TIMEOUT,
                enabled: true,
                ..Server::default()
            };
            let server = servers.entry(name.get_ref().clone()).or_insert_with(new);
            if raw.command.is_some() || raw.url.is_some() {
                (server.command, server.url) = (raw.command.unwrap_or_default(), raw.url);
            }
            server.env.extend(raw.env);
            server.headers.extend(raw.headers);
            (server.cwd, server.enabled) = (
                raw.cwd.or(server.cwd.take()),
                raw.enabled.unwrap_or(server.enabled),
            );
            server.timeout = document
                .duration(raw.timeout.as_ref())
                .map_or(server.timeout, Duration::from_millis);
            let policy =
                |typed: &String| one_of(typed, &[("strict", Rule::Ask), ("allow", Rule::Allow)]);
            server.policy = raw
                .policy
                .and_then(|typed| document.convert(&typed, policy))
                .unwrap_or(server.policy);
            for (tool, typed) in raw.tools {
                server.tools.extend(
                    document
                        .convert(&typed, |typed| one_of(typed, &RULES))
                        .map(|rule| (tool, rule)),
                );
            }
        }
    }
}

pub(super) fn from_json(asset: &Asset) -> Result<Servers> {
    #[derive(Deserialize)]
    struct File {
        #[serde(rename = "mcpServers", default)]
        servers: BTreeMap<String, JsonServer>,
    }
    let file: File = serde_json::from_str(&asset.text).map_err(|error| {
        let offset = asset
            .text
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1))
            .map(str::len)
            .sum();
        asset
            .problem(offset, error.to_string())
            .hint("its servers are left out until it is corrected")
    })?;
    let server = |(name, raw): (String, JsonServer)| {
        let allowed = raw
            .always_allow
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|tool| tool.as_str());
        let server = Server {
            name: name.clone(),
            tools: allowed.map(|tool| (tool.to_owned(), Rule::Allow)).collect(),
            policy: if raw.always_allow == true || raw.policy == "allow" {
                Rule::Allow
            } else {
                Rule::Ask
            },
            command: raw.command.into_iter().chain(raw.args).collect(),
            timeout: raw.timeout_ms.map_or(USUAL_TIMEOUT, |ms| {
                Duration::from_millis(ms.clamp(1000, 600_000))
            }),
            enabled: raw.enabled.unwrap_or(!raw.disabled),
            env: raw.env,
            cwd: raw.cwd,
            url: raw.url,
            headers: raw.headers,
        };
        (name, server)
    };
    Ok(file.servers.into_iter().map(server).collect())
}

/// `${NAME}` and `${NAME:-default}`.
fn expand(text: &mut String) -> std::result::Result<(), String> {
    let mut parts = text.split("${");
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (slot, rest) = part
            .split_once('}')
            .ok_or("a `${` in its settings is not closed")?;
        let (name, default) = slot
            .split_once(":-")
            .map_or((slot, None), |(name, default)| {
                (name, Some(default.to_owned()))
            });
        whole += &(std::env::var(name)
            .ok()
            .or(default)
            .ok_or_else(|| format!("it needs the variable {name}, which is not set"))?
            + rest);
    }
    *text = whole;
    Ok(())
}

impl Server {
    pub fn rule(&self, tool: &str) -> Rule {
        self.tools.get(tool).copied().unwrap_or(self.policy)
    }

    pub fn expanded(&self) -> std::result::Result<Self, String> {
        let mut own = self.clone();
        (!own.command.is_empty() || own.url.is_some())
            .then_some(())
            .ok_or("it has neither a `command` nor a `url`")?;
        let values = own.env.values_mut().chain(own.headers.values_mut());
        own.command
            .iter_mut()
            .chain(&mut own.url)
            .chain(&mut own.cwd)
            .chain(values)
            .try_for_each(expand)?;
        Ok(own)
    }

    /// Its variables and headers are often keys.
    pub fn without_values(&self, text: String) -> String {
        let own = self.expanded().unwrap_or_default();
        crate::sys::Secrets::new(
            own.env
                .into_values()
                .chain(own.headers.into_values())
                .filter(|value| !value.starts_with('/')),
        )
        .hide(text)
    }
}
