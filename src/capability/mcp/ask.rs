//! An agent's operation on a server that is running.

use super::connection::{self, Connection};
use crate::base::text;
use crate::capability::answer::Outcome;
use crate::capability::operations::{Discover, Mcp};
use serde_json::{Map, Value, json};

/// All the tools, prompts or resources of a server.
struct Listing {
    kind: &'static str,
    /// The field that names an item.
    key: &'static str,
    items: Vec<Value>,
}

impl Listing {
    async fn fetch(server: &Connection, kind: &'static str) -> Result<Self, String> {
        let key = if kind == "resources" { "uri" } else { "name" };
        Ok(Self {
            kind,
            key,
            items: server.list(kind).await?,
        })
    }

    fn text(&self) -> String {
        let mut list = format!("The server has {} {}:\n", self.items.len(), self.kind);
        for item in &self.items {
            let field = |key: &str| item[key].as_str().unwrap_or_default();
            list += &format!(
                "- {}: {}",
                field(self.key),
                text::headline(field("description"), 200)
            );
            if let Some(arguments) = item.get("arguments") {
                list += &format!(" {arguments}");
            }
            list.push('\n');
        }
        list
    }

    /// An `Err` tells the model what there is.
    fn find(&self, name: &str) -> Result<&Value, String> {
        let found = self.items.iter().find(|item| item[self.key] == name);
        found.ok_or_else(|| format!("There is no `{}`. {}", text::head(name, 100), self.text()))
    }
}

/// An `Err` is the server's failure. The [`Outcome`] of a server that works may be a refusal.
pub async fn ask(server: &Connection, operation: Mcp) -> Result<Outcome, String> {
    match operation {
        Mcp::McpDiscover {
            action,
            name,
            arguments,
            ..
        } => {
            let action = action.unwrap_or(Discover::Tools);
            discover(server, action, &name.unwrap_or_default(), arguments).await
        }
        Mcp::McpCall {
            tool, arguments, ..
        } => call(server, &tool, arguments).await,
    }
}

async fn discover(
    server: &Connection,
    action: Discover,
    name: &str,
    arguments: Map<String, Value>,
) -> Result<Outcome, String> {
    let list = |kind| Listing::fetch(server, kind);
    Ok(match action {
        Discover::Tools => Ok(list("tools").await?.text().into()),
        Discover::Prompts => Ok(list("prompts").await?.text().into()),
        Discover::Resources => Ok(list("resources").await?.text().into()),
        Discover::Tool => list("tools")
            .await?
            .find(name)
            .map(|tool| tool.to_string().into()),
        Discover::Prompt => {
            if let Err(unknown) = list("prompts").await?.find(name) {
                return Ok(Err(unknown));
            }
            let parameters = json!({"name": name, "arguments": arguments});
            connection::read(&server.request("prompts/get", parameters).await?)
        }
        // It may come from a template, and so be in no list.
        Discover::Resource => connection::read(
            &server
                .request("resources/read", json!({"uri": name}))
                .await?,
        ),
    })
}

async fn call(
    server: &Connection,
    name: &str,
    arguments: Map<String, Value>,
) -> Result<Outcome, String> {
    let tools = Listing::fetch(server, "tools").await?;
    let tool = match tools.find(name) {
        Ok(tool) => tool,
        Err(unknown) => return Ok(Err(unknown)),
    };
    let result = server
        .request("tools/call", json!({"name": name, "arguments": arguments}))
        .await?;
    Ok(connection::read(&result)
        .map_err(|why| format!("{why}\nIts schema is {}", tool["inputSchema"])))
}
