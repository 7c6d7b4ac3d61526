//! The user's MCP servers and their states.

use super::ask::ask;
use super::connection::{self, Connection, Log};
use crate::base::{lock, text};
use crate::capability::answer::Outcome;
use crate::capability::operations::Mcp;
use crate::config::mcp::{Server, Servers};
use crate::sys::process::Launch;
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
    if servers.is_empty() {
        return "None is configured. The user can add one under [mcp.servers.NAME] in config.toml."
            .into();
    }
    let names: Vec<&str> = servers.keys().map(String::as_str).collect();
    format!("The servers are: {}.", names.join(", "))
}

async fn start(server: &Server, base: &Launch, log: Log) -> Result<Connection, String> {
    let server = server.expanded()?;
    if let Some(url) = &server.url {
        return Connection::reach(url, &server.headers, server.timeout).await;
    }
    let launch = Launch {
        command: server.command,
        env: server.env,
        folder: base.folder.join(server.cwd.unwrap_or_default()),
        ..base.clone()
    };
    Connection::start(&launch, server.timeout, log).await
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
        let slot = Arc::new(Slot {
            server: server.clone(),
            is_disabled,
            starting: tokio::sync::Mutex::default(),
            connection: Mutex::default(),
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
        let started = match start(server, base, slot.log.clone()).await {
            Ok(connection) => {
                tracing::info!(server = server.name, "started an MCP server");
                Ok(Arc::new(connection))
            }
            Err(why) => {
                // The reason may be the server's standard error, which can show its environment.
                tracing::warn!(server = server.name, "an MCP server did not start");
                Err(server.without_values(why))
            }
        };
        *lock(&slot.connection) = Some(started.clone());
        started
    }

    pub async fn perform(&self, servers: &Servers, base: &Launch, operation: Mcp) -> Outcome {
        let server = match &operation {
            Mcp::McpDiscover { server: None, .. } => return Ok(listed(servers).into()),
            Mcp::McpDiscover {
                server: Some(name), ..
            }
            | Mcp::McpCall { server: name, .. } => find(servers, name)?,
        };
        let asked = match self.connect(server, base).await {
            Ok(connection) => ask(&connection, operation).await,
            Err(why) => Err(why),
        };
        asked.unwrap_or_else(|why| Err(self.handle_failure(server, &why)))
    }

    /// Gives what to tell the model.
    fn handle_failure(&self, server: &Server, why: &str) -> String {
        tracing::warn!(server = server.name, "a request to an MCP server failed");
        let (state, log) = self.state(server);
        // Over HTTP, a server that has forgotten the session looks the same as one that is slow.
        if server.url.is_some() && matches!(state, State::Running(_)) {
            self.stop(server, false);
        }
        let mut text = format!("The server `{}` failed: {why}", server.name);
        if !why.contains(&log) {
            text += &format!("\nIts last words:\n{log}");
        }
        server.without_values(text)
    }
}
