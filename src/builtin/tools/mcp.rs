//! The tools of the MCP servers that the client passes.

use super::output::{Output, Overflowing};
use crate::base::text;
use crate::capability::mcp::connection::{self, Connection};
use crate::capability::router;
use crate::provider::{Image, ToolSpec};
use crate::sys::Secrets;
use crate::sys::process::Launch;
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

async fn list_tools(name: &str, launch: &Launch) -> Result<Vec<Tool>, String> {
    let connection = Arc::new(Connection::start(launch, CALL_LIMIT, connection::new_log()).await?);
    let listed = connection.list("tools").await?;
    let tool = |listed| Tool {
        server: name.to_owned(),
        connection: connection.clone(),
        listed,
    };
    Ok(listed.into_iter().map(tool).collect())
}

/// An `Err` is a notice for the user.
async fn connect(server: acp::McpServer, base: &Launch) -> Result<Vec<Tool>, String> {
    let acp::McpServer::Stdio(server) = server else {
        return Err("An MCP server was left out: only stdio servers work.".into());
    };
    let mut command = vec![server.command.display().to_string()];
    command.extend(server.args);
    let env = server
        .env
        .into_iter()
        .map(|variable| (variable.name, variable.value))
        .collect();
    let launch = Launch {
        command,
        env,
        ..base.clone()
    };
    let name = server.name;
    let tools = tokio::time::timeout(START_LIMIT, list_tools(&name, &launch))
        .await
        .unwrap_or_else(|_| Err("it did not answer".to_owned()));
    match tools {
        Ok(tools) => {
            tracing::info!(server = name, tools = tools.len(), "started an MCP server");
            Ok(tools)
        }
        Err(why) => {
            // The reason may be the server's standard error, which can show its environment.
            tracing::warn!(server = name, "an MCP server did not start");
            Err(format!("The MCP server `{name}` was left out: {why}"))
        }
    }
}

impl Tool {
    /// Its name for the model, in the characters that providers take.
    fn name(&self) -> String {
        match self.listed["name"].as_str().unwrap_or_default() {
            name @ (router::LOAD | router::CALL) if self.server == "devdeck" => name.to_owned(),
            name => format!("mcp__{}__{name}", self.server)
                .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
        }
    }
}

impl Servers {
    pub async fn start(
        wanted: Vec<acp::McpServer>,
        base: &Launch,
        notices: &mut Vec<String>,
    ) -> Self {
        let connected =
            futures::future::join_all(wanted.into_iter().map(|server| connect(server, base))).await;
        let mut tools = Vec::new();
        for server in connected {
            match server {
                Ok(listed) => tools.extend(listed),
                Err(notice) => notices.push(notice),
            }
        }
        let mut by_name = BTreeMap::new();
        for (at, tool) in tools.into_iter().enumerate() {
            let mut name = tool.name();
            // Providers take up to 64 characters.
            if name.len() > 64 || by_name.contains_key(&name) {
                name = format!("{}_{at}", text::head(&name, 52));
            }
            by_name.insert(name, tool);
        }
        Self(by_name)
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
    ) -> Result<Output, String> {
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
        let images = answer
            .images
            .into_iter()
            .map(|(media_type, base64)| Image { media_type, base64 })
            .collect();
        Ok(Output {
            text: cut(answer.text),
            images,
        })
    }
}
