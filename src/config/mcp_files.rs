//! The MCP servers in other tools' files, in each tool's dialect.

use super::asset::Asset;
use super::mcp::{Rule, Server, Servers, USUAL_TIMEOUT};
use crate::base::{Problem, Result, msg};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

/// Of two servers with one name, that of the later file wins.
pub const IN_PROJECT: [&str; 8] = [
    ".codex/config.toml",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
    ".roo/mcp.json",
    ".vscode/mcp.json",
    ".cursor/mcp.json",
    ".mcp.json",
];
const WRAPPERS: [&str; 4] = ["mcpServers", "servers", "mcp_servers", "mcp"];

pub struct ServerFile {
    /// Its entries as they are written, which is what the user trusts.
    pub listed: Value,
    pub servers: Servers,
}

impl ServerFile {
    /// `None` if there is no such file, or it lists no server. What is wrong goes to `warnings`.
    pub fn read(path: &Path, root: &Path, warnings: &mut Vec<Problem>) -> Option<Self> {
        let all = parse(path)
            .map_err(|problem| warnings.push(problem))
            .ok()??;
        let is_bare = path.to_string_lossy().ends_with("mcp.json");
        let wrapped = WRAPPERS
            .iter()
            .map(|key| &all[key])
            .find(|inner| inner.is_object() && !is_entry(inner));
        let listed = wrapped.or(is_bare.then_some(&all))?.clone();
        let mut servers = Servers::new();
        let entries = listed.as_object()?.iter();
        for (name, entry) in entries.filter(|(_, entry)| wrapped.is_some() || entry.is_object()) {
            if entry["type"] == "sse" {
                warnings.push(Problem::new(msg!(
                    "error.sse_server",
                    name = name,
                    file = path.display()
                )));
            }
            match server(name, entry, root) {
                Some(server) => _ = servers.insert(name.clone(), server),
                None => warnings.push(Problem::new(msg!(
                    "error.bad_server",
                    name = name,
                    file = path.display()
                ))),
            }
        }
        (!servers.is_empty()).then_some(Self { listed, servers })
    }
}

fn parse(path: &Path) -> Result<Option<Value>> {
    let Some(asset) = Asset::read_if_present(path)? else {
        return Ok(None);
    };
    let parsed = if asset.origin.ends_with(".toml") {
        toml::from_str(&asset.text).map_err(|error| {
            let before = error
                .span()
                .and_then(|span| asset.text.get(..span.start))
                .unwrap_or_default();
            (error.message().to_owned(), before.matches('\n').count() + 1)
        })
    } else {
        // Editors allow comments and trailing commas.
        jsonc_parser::parse_to_serde_value(&asset.text, &Default::default())
            .map_err(|error| (error.kind().to_string(), error.line_display()))
    };
    parsed.map_err(|(why, line)| {
        Problem::literal(why)
            .at(&asset.origin, line)
            .hint(msg!("hint.servers_left_out"))
    })
}

fn first<'a>(entry: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter()
        .find_map(|key| entry.get(key))
        .unwrap_or(&Value::Null)
}

fn address(entry: &Value) -> &Value {
    first(entry, &["url", "httpUrl", "serverUrl"])
}

fn is_entry(value: &Value) -> bool {
    value["command"].is_string() || value["command"].is_array() || address(value).is_string()
}

/// `None` if it says neither what to start nor where to connect, or has a value of the wrong kind.
fn server(name: &str, entry: &Value, root: &Path) -> Option<Server> {
    let text = |value: &Value| match value {
        Value::String(text) => Some(in_our_terms(text, root)),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let words = |value: &Value| match value {
        Value::Null => Some(Vec::new()),
        Value::Array(words) => words.iter().map(text).collect(),
        word => Some(vec![text(word)?]),
    };
    let table = |keys: &[&str]| -> BTreeMap<String, String> {
        let pairs = first(entry, keys).as_object().into_iter().flatten();
        pairs
            .filter_map(|(key, value)| Some((key.clone(), text(value)?)))
            .collect()
    };
    if !is_entry(entry) {
        return None;
    }
    let allowed = &entry["alwaysAllow"];
    let tools = allowed
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let timeout = entry["timeoutMs"]
        .as_u64()
        .map(|millis| Duration::from_millis(millis.clamp(1000, 600_000)));
    Some(Server {
        name: name.to_owned(),
        command: [words(&entry["command"])?, words(&entry["args"])?].concat(),
        env: table(&["env", "environment"]),
        cwd: text(&entry["cwd"]),
        url: text(address(entry)),
        headers: table(&["headers", "http_headers"]),
        timeout: timeout.unwrap_or(USUAL_TIMEOUT),
        enabled: entry["enabled"]
            .as_bool()
            .unwrap_or(entry["disabled"] != true),
        policy: if *allowed == true || entry["policy"] == "allow" {
            Rule::Allow
        } else {
            Rule::Ask
        },
        tools: tools.map(|tool| (tool.to_owned(), Rule::Allow)).collect(),
    })
}

/// The editors' names for folders, and opencode's `{env:NAME}`.
fn in_our_terms(text: &str, root: &Path) -> String {
    text.replace("${workspaceFolder}", &root.to_string_lossy())
        .replace("${userHome}", "${HOME}")
        .replace("${env:", "{env:")
        .replace("{env:", "${")
}

#[cfg(test)]
mod tests {
    use super::ServerFile;

    #[test]
    fn no_damaged_list_of_servers_panics() {
        let samples = [
            r#"{"mcpServers": {"a": {"command": "x", "args": ["${HOME:-b}"], "env": {"K": "${env:K}"}}}} // c"#,
            r#"{"mcp": {"a": {"type": "local", "command": ["x", "{env:K}"]}, "b": {"url": "http://a", "headers": {}}}}"#,
        ];
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("mcp.json");
        let mut read = 0;
        crate::mutations::fuzz(&samples, 1000, |_, text| {
            std::fs::write(&file, text).unwrap();
            read += usize::from(ServerFile::read(&file, folder.path(), &mut Vec::new()).is_some());
        });
        assert!(read > 20);
    }
}
