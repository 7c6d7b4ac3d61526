//! The bridge to the user's MCP servers. Each starts when it is first used, and again after it has died.

pub mod connection;

use super::operations::{Discover, Mcp};
use super::{Outcome, lock};
use crate::config::mcp::{Server, Servers};
use crate::sys::process::Launch;
use crate::text;
use connection::{Connection, Log};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Bridge {
    slots: Mutex<BTreeMap<String, Arc<Slot>>>,
}

/// A server as it is configured now. Other settings get another slot.
struct Slot {
    server: Server,
    is_disabled: bool,
    /// Held while it starts, so that two calls start one server.
    starting: tokio::sync::Mutex<()>,
    connection: Mutex<Option<Result<Arc<Connection>, String>>>,
    log: Log,
}

pub enum State {
    NotStarted,
    Running(Arc<Connection>),
    Failed(String),
    Disabled,
}

pub fn find<'a>(servers: &'a Servers, name: &str) -> Result<&'a Server, String> {
    servers.get(name).ok_or_else(|| {
        format!(
            "There is no server `{}`. {}",
            text::head(name, 100),
            listed(servers)
        )
    })
}

fn listed(servers: &Servers) -> String {
    match servers.keys().map(String::as_str).collect::<Vec<_>>() {
        names if names.is_empty() => {
            "None is configured. The user can add one under [mcp.servers.NAME] in config.toml."
                .into()
        }
        names => format!("The servers are: {}.", names.join(", ")),
    }
}

impl Bridge {
    fn slot(&self, server: &Server) -> Arc<Slot> {
        let known = lock(&self.slots)
            .get(&server.name)
            .filter(|slot| slot.server == *server)
            .cloned();
        known.unwrap_or_else(|| self.reset(server, !server.enabled))
    }

    fn reset(&self, server: &Server, is_disabled: bool) -> Arc<Slot> {
        let (starting, connection) = Default::default();
        let slot = Arc::new(Slot {
            server: server.clone(),
            is_disabled,
            starting,
            connection,
            log: connection::new_log(),
        });
        lock(&self.slots).insert(server.name.clone(), slot.clone());
        slot
    }

    /// Ends it. Unless it is disabled, its next use starts it.
    pub fn stop(&self, server: &Server, disables: bool) {
        self.reset(server, disables);
    }

    pub fn close(&self) {
        lock(&self.slots).clear();
    }

    /// With the end of its standard error.
    pub fn state(&self, server: &Server) -> (State, String) {
        let slot = self.slot(server);
        let state = match lock(&slot.connection).clone() {
            _ if slot.is_disabled => State::Disabled,
            None => State::NotStarted,
            Some(Ok(connection)) if connection.is_alive() => State::Running(connection),
            Some(Ok(_)) => State::Failed("it has stopped".into()),
            Some(Err(why)) => State::Failed(why),
        };
        (state, lock(&slot.log).as_str().trim().to_owned())
    }

    /// `base` says where and with what a child of the project's runs.
    pub async fn connect(&self, server: &Server, base: &Launch) -> Result<Arc<Connection>, String> {
        let slot = self.slot(server);
        let _alone = slot.starting.lock().await;
        match self.state(server).0 {
            State::Disabled => return Err("the user has disabled it".into()),
            State::Running(connection) => return Ok(connection),
            State::NotStarted | State::Failed(_) => {}
        }
        let started = async {
            let Server {
                command,
                env,
                cwd,
                url,
                headers,
                timeout,
                ..
            } = server.expanded()?;
            match url {
                Some(url) => Connection::reach(&url, &headers, timeout).await,
                None => {
                    let launch = Launch {
                        command,
                        env,
                        folder: base.folder.join(cwd.unwrap_or_default()),
                        ..base.clone()
                    };
                    Connection::start(&launch, timeout, slot.log.clone()).await
                }
            }
        };
        let started = started
            .await
            .map(Arc::new)
            .map_err(|why| server.without_values(why));
        lock(&slot.connection).insert(started).clone()
    }

    pub async fn perform(&self, servers: &Servers, base: &Launch, operation: Mcp) -> Outcome {
        let server = match &operation {
            Mcp::McpDiscover { server: None, .. } => return Ok(listed(servers).into()),
            Mcp::McpDiscover {
                server: Some(name), ..
            }
            | Mcp::McpCall { server: name, .. } => find(servers, name)?,
        };
        let asked = async { ask(&*self.connect(server, base).await?, operation).await };
        asked.await.unwrap_or_else(|why| {
            let (state, log) = self.state(server);
            // Over HTTP, a server that has forgotten the session looks the same as one that is slow.
            (server.url.is_some() && matches!(state, State::Running(_)))
                .then(|| self.stop(server, false));
            let log = if why.contains(&log) {
                String::new()
            } else {
                format!("\nIts last words:\n{log}")
            };
            Err(server.without_values(format!("The server `{}` failed: {why}{log}", server.name)))
        })
    }
}

/// The outer `Err` is the server's failure.
async fn ask(server: &Connection, operation: Mcp) -> Result<Outcome, String> {
    let (action, name, arguments) = match operation {
        Mcp::McpDiscover {
            action,
            name,
            arguments,
            ..
        } => (
            Some(action.unwrap_or(Discover::Tools)),
            name.unwrap_or_default(),
            arguments,
        ),
        Mcp::McpCall {
            tool, arguments, ..
        } => (None, tool, arguments),
    };
    let (kind, key) = match action {
        None | Some(Discover::Tools | Discover::Tool) => ("tools", "name"),
        Some(Discover::Prompts | Discover::Prompt) => ("prompts", "name"),
        Some(Discover::Resources) => ("resources", "uri"),
        // It may come from a template, and so be in no list.
        Some(Discover::Resource) => {
            return Ok(connection::read(
                &server
                    .request("resources/read", json!({"uri": name}))
                    .await?,
            ));
        }
    };
    let all = server.list(kind).await?;
    let word = |item: &Value, key| item[key].as_str().unwrap_or_default().to_owned();
    let line = |item: &Value| {
        let arguments = item
            .get("arguments")
            .map(|arguments| format!(" {arguments}"))
            .unwrap_or_default();
        format!(
            "- {}: {}{arguments}\n",
            word(item, key),
            text::headline(&word(item, "description"), 200)
        )
    };
    let listing = || {
        format!(
            "The server has {} {kind}:\n{}",
            all.len(),
            all.iter().map(line).collect::<String>()
        )
    };
    let asked = json!({"name": name, "arguments": arguments});
    Ok(match (action, all.iter().find(|item| item[key] == name)) {
        (Some(Discover::Tools | Discover::Prompts | Discover::Resources), _) => {
            Ok(listing().into())
        }
        (_, None) => Err(format!(
            "There is no `{}`. {}",
            text::head(&name, 100),
            listing()
        )),
        (Some(Discover::Tool), Some(tool)) => Ok(tool.to_string().into()),
        (Some(_), Some(_)) => connection::read(&server.request("prompts/get", asked).await?),
        (None, Some(tool)) => connection::read(&server.request("tools/call", asked).await?)
            .map_err(|why| format!("{why}\nIts schema is {}", tool["inputSchema"])),
    })
}
