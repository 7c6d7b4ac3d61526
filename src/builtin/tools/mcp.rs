//! The tools of the MCP servers that the client passes.

use super::Output;
use super::shell::Overflowing;
use crate::capability::mcp::connection::{self, Connection};
use crate::capability::router;
use crate::provider::{Image, ToolSpec};
use crate::sys::Secrets;
use crate::sys::process::Launch;
use crate::text;
use agent_client_protocol::v1::schema as acp;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const START_LIMIT: Duration = Duration::from_secs(30);
const CALL_LIMIT: Duration = Duration::from_secs(600);

struct Tool {
    server: String,
    connection: Arc<Connection>,
    listed: Value,
}

/// By the name that the model knows. Sorted, so that the list never varies.
#[derive(Default)]
pub struct Servers(BTreeMap<String, Tool>);

async fn connect(server: acp::McpServer, base: &Launch) -> Result<Vec<Tool>, String> {
    let acp::McpServer::Stdio(server) = server else {
        return Err("An MCP server was left out: only stdio servers work.".into());
    };
    let command = [server.command.display().to_string()]
        .into_iter()
        .chain(server.args)
        .collect();
    let env = server
        .env
        .into_iter()
        .map(|variable| (variable.name, variable.value))
        .collect();
    let greet = async {
        let launch = Launch {
            command,
            env,
            ..base.clone()
        };
        let connection =
            Arc::new(Connection::start(&launch, CALL_LIMIT, connection::new_log()).await?);
        let tool = |listed| Tool {
            server: server.name.clone(),
            connection: connection.clone(),
            listed,
        };
        Ok(connection
            .list("tools")
            .await?
            .into_iter()
            .map(tool)
            .collect())
    };
    let tools = tokio::time::timeout(START_LIMIT, greet)
        .await
        .unwrap_or_else(|_| Err("it did not answer".to_owned()));
    tools.map_err(|why| format!("The MCP server `{}` was left out: {why}", server.name))
}

impl Servers {
    pub async fn start(
        wanted: Vec<acp::McpServer>,
        base: &Launch,
        notices: &mut Vec<String>,
    ) -> Self {
        let connected =
            futures::future::join_all(wanted.into_iter().map(|server| connect(server, base))).await;
        let tools = connected
            .into_iter()
            .filter_map(|server| server.map_err(|why| notices.push(why)).ok())
            .flatten();
        let mut names = BTreeMap::new();
        for (at, tool) in tools.enumerate() {
            let plain = match tool.listed["name"].as_str().unwrap_or_default() {
                name @ (router::LOAD | router::CALL) if tool.server == "devdeck" => name.to_owned(),
                // Providers take up to 64 of these characters.
                name => format!("mcp__{}__{name}", tool.server)
                    .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
            };
            let is_usable = plain.len() <= 64 && !names.contains_key(&plain);
            names.insert(
                if is_usable {
                    plain
                } else {
                    format!("{}_{at}", text::head(&plain, 52))
                },
                tool,
            );
        }
        Self(names)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.0.iter().map(|(name, tool)| ToolSpec {
            name: name.clone(),
            description: tool.listed["description"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            schema: tool.listed["inputSchema"].clone(),
        })
    }

    pub async fn call(
        &self,
        name: &str,
        arguments: Value,
        secrets: &Secrets,
        overflow: &Path,
    ) -> Output {
        let tool = self.0.get(name).ok_or("The tool is gone.")?;
        let result = tool
            .connection
            .request(
                "tools/call",
                json!({"name": tool.listed["name"], "arguments": arguments}),
            )
            .await;
        let cut = |text: String| {
            let mut output = Overflowing::new(overflow);
            output.push(&secrets.hide(text));
            output.finish()
        };
        let result = result.map_err(|why| format!("The server `{}` failed: {why}", tool.server))?;
        let answer = connection::read(&result).map_err(cut)?;
        Ok((
            cut(answer.text),
            answer
                .images
                .into_iter()
                .map(|(media_type, base64)| Image { media_type, base64 })
                .collect(),
        ))
    }
}
