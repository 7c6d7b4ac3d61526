//! A conversation with one agent, held by a task that owns its processes.

use super::report::Report;
use super::wire::{Link, Log};
use super::{acp, command, pi};
use crate::config::models::Wish;
use crate::config::{AgentSpec, Protocol};
use crate::problem::{Problem, Result};
use crate::sys::process::Launch;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

/// How long an agent gets to leave by itself once its input is closed.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Agent {
    pub spec: AgentSpec,
    pub wish: Wish,
    /// What the user wants every agent told. It goes with the first prompt.
    pub standing: String,
    /// Present for a conversation that should outlive the agent's process.
    pub memory: Option<Memory>,
    /// The command of the MCP server that has devdeck's capabilities.
    pub relay: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub struct Memory {
    /// For an agent that saves where it is told to.
    pub folder: PathBuf,
    /// The conversation to take up again.
    pub earlier: Option<String>,
}

#[derive(Debug)]
pub(super) enum Order {
    Prompt(String),
    Steer(String),
    /// Between turns only.
    Configure(Wish),
    Cancel,
}

pub struct Session {
    orders: mpsc::UnboundedSender<Order>,
    reports: mpsc::Receiver<Report>,
    task: JoinHandle<()>,
    closing: DropGuard,
    untold: String,
}

impl Agent {
    pub fn new(spec: AgentSpec) -> Self {
        Self {
            spec,
            wish: Wish::default(),
            standing: String::new(),
            memory: None,
            relay: None,
        }
    }

    pub fn launch(&self, folder: &Path) -> Launch {
        Launch {
            command: self.spec.command.clone(),
            folder: folder.to_owned(),
            env: self.spec.env.clone(),
            ..Launch::default()
        }
    }

    /// Where the agent's program is, or how to get it.
    pub fn locate(&self, folder: &Path) -> Result<PathBuf> {
        self.launch(folder).locate().ok_or_else(|| {
            let (name, program) = (&self.spec.name, self.spec.command.first().map_or("", String::as_str));
            let cure = match &self.spec.install {
                Some(install) => format!("install it with `{install}`, or choose another agent in config.toml"),
                None => format!("install it, or correct `command` under [agents.{name}] in config.toml"),
            };
            Problem::new(format!(
                "the agent `{name}` needs the program `{program}`, which was not found or cannot be run"
            ))
            .hint(cure)
        })
    }

    /// Whether the agent asks before it acts. A plain command cannot.
    pub fn asks(&self) -> bool {
        self.spec.protocol != Protocol::Command
    }

    /// Adds the cure to an error that looks like a missing login.
    pub(super) fn explain(&self, error: &str, needs_login: bool) -> String {
        let lower = error.to_lowercase();
        let signs = [
            "api key",
            "api_key",
            "apikey",
            "authenticat",
            "unauthorized",
            "log in",
            "login",
            "401",
            "credential",
        ];
        let error = crate::text::head(error.trim(), 2000);
        if self.spec.is_builtin()
            || (!needs_login && !signs.iter().any(|sign| lower.contains(sign)))
        {
            return error.to_owned();
        }
        let cure = self
            .spec
            .login
            .as_deref()
            .unwrap_or("log in with the agent's own program, or set its API key variable");
        format!("{error}\n  hint: {cure}")
    }
}

impl Session {
    /// The agent's standard error, and any output that is not protocol, go to `log`.
    pub fn start(agent: Agent, launch: Launch, log: PathBuf) -> Self {
        let (orders, order_queue) = mpsc::unbounded_channel();
        // A full queue stops the reading of the agent's output, so a flood cannot fill our memory.
        let (report_queue, reports) = mpsc::channel(64);
        let closing = CancellationToken::new();
        let link = Link {
            orders: order_queue,
            reports: report_queue.clone(),
            log: Log::new(log),
            closing: closing.clone(),
        };
        let untold = agent.standing.clone();
        let task = tokio::spawn(async move {
            if let Err(reason) = drive(&agent, launch, link).await {
                let _ = report_queue.send(Report::Ended(Err(reason))).await;
            }
        });
        Self {
            orders,
            reports,
            task,
            closing: closing.drop_guard(),
            untold,
        }
    }

    // If the agent is gone, `next` says why, so these need no result.
    pub fn prompt(&mut self, mut text: String) {
        if !self.untold.is_empty() && !text.starts_with('/') {
            text += &format!(
                "\n\n# Standing instructions from the user\n\n{}",
                std::mem::take(&mut self.untold)
            );
        }
        let _ = self.orders.send(Order::Prompt(text));
    }

    pub fn steer(&self, text: String) {
        let _ = self.orders.send(Order::Steer(text));
    }

    pub fn configure(&self, wish: Wish) {
        let _ = self.orders.send(Order::Configure(wish));
    }

    pub fn cancel(&self) {
        let _ = self.orders.send(Order::Cancel);
    }

    /// `None` once the agent is gone. Safe to cancel.
    pub async fn next(&mut self) -> Option<Report> {
        self.reports.recv().await
    }

    pub fn is_alive(&self) -> bool {
        !self.orders.is_closed()
    }

    /// Returns when the agent and everything it started are gone.
    pub async fn close(self) {
        drop((self.reports, self.closing));
        let _ = self.task.await;
    }
}

async fn drive(agent: &Agent, mut launch: Launch, link: Link) -> std::result::Result<(), String> {
    agent
        .locate(&launch.folder)
        .map_err(|problem| problem.to_string())?;
    let scratch = tempfile::Builder::new().prefix("devdeck-agent-").tempdir();
    let scratch = scratch
        .map_err(|error| Problem::io("write in", &std::env::temp_dir(), &error).to_string())?;
    provide_files(agent, &mut launch, scratch.path()).map_err(|problem| problem.to_string())?;
    match agent.spec.protocol {
        Protocol::Command => return command::drive(agent, &launch, scratch.path(), link).await,
        Protocol::Pi => pi::prepare(agent, &mut launch, scratch.path())
            .map_err(|problem| problem.to_string())?,
        Protocol::Acp => {}
    }
    let (mut child, pipes) = launch.spawn().map_err(|problem| problem.to_string())?;
    let (log, closing) = (link.log.clone(), link.closing.clone());
    let stderr = tokio::spawn(log.clone().drain(launch.reader(pipes.stderr)));
    let talk = async {
        match agent.spec.protocol {
            Protocol::Pi => pi::drive(agent, pipes.stdin, launch.reader(pipes.stdout), link).await,
            _ => {
                acp::drive(
                    agent,
                    &launch.folder,
                    pipes.stdin,
                    launch.reader(pipes.stdout),
                    link,
                )
                .await
            }
        }
    };
    let result = closing.run_until_cancelled(talk).await.unwrap_or(Ok(()));
    let exit = child.stop(PATIENCE).await;
    let _ = tokio::time::timeout(PATIENCE, stderr).await;
    result.map_err(|broke| match broke {
        super::wire::Broke::Gone => agent.explain(
            &format!("it stopped without an answer ({exit}){}", log.last_words()),
            false,
        ),
        super::wire::Broke::Because(reason) => reason,
    })
}

fn provide_files(agent: &Agent, launch: &mut Launch, folder: &Path) -> Result<()> {
    for (name, content) in &agent.spec.files {
        let path = folder.join(name);
        std::fs::write(&path, content).map_err(|error| Problem::io("write", &path, &error))?;
    }
    for value in launch
        .command
        .iter_mut()
        .chain(launch.env.values_mut())
        .filter(|_| !agent.spec.files.is_empty())
    {
        *value = value.replace("{files}", &folder.to_string_lossy());
    }
    Ok(())
}
