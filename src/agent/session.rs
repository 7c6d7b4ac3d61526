//! A conversation with one agent, held by a task that owns its processes.

use super::definition::Agent;
use super::link::{DriverError, Link, Order, Reporter};
use super::report::AgentCommand;
use super::report::Report;
use super::wire::Log;
use super::{acp, command, pi};
use crate::base::{Image, Message, Problem, Result, ToMessage, msg};
use crate::config::Protocol;
use crate::config::models::ModelChoice;
use crate::sys::helpers;
use crate::sys::process::Launch;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

/// How long an agent gets to leave by itself once its input is closed.
const PATIENCE: Duration = Duration::from_secs(1);

/// Ctrl+C must be obeyed within two seconds, and the agent has been asked to stop already.
const HURRIED_PATIENCE: Duration = Duration::from_millis(200);

pub struct Session {
    orders: mpsc::UnboundedSender<Order>,
    reports: mpsc::Receiver<Report>,
    task: JoinHandle<()>,
    /// Absent once the agent has been told to end.
    closing: Option<DropGuard>,
    has_started: bool,
    /// The user's standing instructions, until a prompt has carried them.
    unsent_instructions: String,
    /// For the next prompt.
    images: Vec<Image>,
    /// Absent until the agent has listed them.
    pub commands: Option<Vec<AgentCommand>>,
}

impl Session {
    /// The agent's standard error, and any output that is not protocol, go to `log`.
    pub fn start(agent: Agent, launch: Launch, log: PathBuf) -> Self {
        let (orders, order_queue) = mpsc::unbounded_channel();
        // A full queue stops the reading of the agent's output, so a flood cannot fill our memory.
        let (report_queue, reports) = mpsc::channel(64);
        let reporter = Reporter(report_queue);
        let closing = CancellationToken::new();
        let link = Link {
            orders: order_queue,
            reports: reporter.clone(),
            log: Log::new(log),
            closing: closing.clone(),
        };
        let unsent_instructions = agent.instructions.clone();
        // A plain command has no handshake.
        let has_started = agent.spec.protocol == Protocol::Command;
        let task = tokio::spawn(async move {
            if let Err(reason) = drive(&agent, launch, link).await {
                reporter.send(Report::Ended(Err(reason))).await;
            }
        });
        Self {
            orders,
            reports,
            task,
            closing: Some(closing.drop_guard()),
            has_started,
            unsent_instructions,
            images: Vec::new(),
            commands: None,
        }
    }

    fn order(&self, order: Order) {
        // If the agent is gone, `next` says why.
        if self.orders.send(order).is_err() {
            tracing::debug!("dropped an order, since the agent is gone");
        }
    }

    pub fn prompt(&mut self, mut text: String) {
        if !self.unsent_instructions.is_empty() && !text.starts_with('/') {
            text += "\n\n# Standing instructions from the user\n\n";
            text += &std::mem::take(&mut self.unsent_instructions);
        }
        let images = std::mem::take(&mut self.images);
        self.order(Order::Prompt(text, images));
    }

    pub fn attach(&mut self, images: Vec<Image>) {
        self.images = images;
    }

    pub fn steer(&self, text: String) {
        self.order(Order::Steer(text));
    }

    pub fn configure(&self, model_choice: ModelChoice) {
        self.order(Order::Configure(model_choice));
    }

    pub fn cancel(&self) {
        self.order(Order::Cancel);
    }

    /// `None` once the agent is gone. Safe to cancel.
    pub async fn next(&mut self) -> Option<Report> {
        let report = self.reports.recv().await;
        self.has_started |= matches!(report, Some(Report::Opened(_)));
        if let Some(Report::Commands(commands)) = &report {
            self.commands = Some(commands.clone());
        }
        report
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// Ends an agent that does not listen, with all that it started.
    pub fn kill(&mut self) {
        self.closing = None;
    }

    pub fn is_alive(&self) -> bool {
        self.closing.is_some() && !self.orders.is_closed()
    }

    /// Returns when the agent and everything it started are gone.
    pub async fn close(self) {
        drop(self.reports);
        drop(self.closing);
        if let Err(error) = self.task.await {
            tracing::warn!(%error, "the agent's driver did not end in order");
        }
    }
}

/// Runs the agent until the session closes, or until it cannot go on.
async fn drive(agent: &Agent, mut launch: Launch, link: Link) -> std::result::Result<(), Message> {
    let name = agent.spec.name.as_str();
    let not_started = |problem: Problem| {
        let reason = problem.to_message();
        tracing::warn!(
            agent = name,
            reason = reason.in_english(),
            "the agent did not start"
        );
        reason
    };
    tracing::info!(agent = name, protocol = ?agent.spec.protocol, "starting the agent");
    let scratch = prepare(agent, &mut launch).map_err(not_started)?;
    if agent.spec.protocol == Protocol::Command {
        command::drive(agent, &launch, scratch.path(), link).await;
        return Ok(());
    }
    let (mut child, pipes) = launch.spawn().map_err(not_started)?;
    let log = link.log.clone();
    let closing = link.closing.clone();
    let stderr = log.follow(launch.reader(pipes.stderr));
    let stdout = launch.reader(pipes.stdout);
    let talk = async {
        if agent.spec.protocol == Protocol::Pi {
            pi::drive(agent, pipes.stdin, stdout, link).await
        } else {
            acp::drive(agent, &launch.folder, pipes.stdin, stdout, link).await
        }
    };
    let result = closing.run_until_cancelled(talk).await;
    let patience = if helpers::is_hurried() {
        HURRIED_PATIENCE
    } else {
        PATIENCE
    };
    let exit = child.stop(patience).await;
    stderr.finish().await;
    tracing::info!(agent = name, %exit, failed = matches!(result, Some(Err(_))), "the agent ended");
    match result {
        None | Some(Ok(())) => Ok(()),
        Some(Err(DriverError::Failed(reason))) => Err(reason),
        Some(Err(DriverError::Gone)) => Err(agent.explain(msg!(
            "agent.stopped",
            exit = exit.to_string(),
            last_words = log.last_words()
        ))),
    }
}

/// Completes the launch. The folder holds the files that it names, and must outlive the agent.
fn prepare(agent: &Agent, launch: &mut Launch) -> Result<tempfile::TempDir> {
    agent.locate(&launch.folder)?;
    let scratch = tempfile::Builder::new()
        .prefix("devdeck-agent-")
        .tempdir()
        .map_err(|error| Problem::io("io.write_in", &std::env::temp_dir(), &error))?;
    provide_files(agent, launch, scratch.path())?;
    if agent.spec.protocol == Protocol::Pi {
        pi::prepare(agent, launch, scratch.path())?;
    }
    Ok(scratch)
}

fn provide_files(agent: &Agent, launch: &mut Launch, folder: &Path) -> Result<()> {
    if agent.spec.files.is_empty() {
        return Ok(());
    }
    for (name, content) in &agent.spec.files {
        let path = folder.join(name);
        std::fs::write(&path, content).map_err(|error| Problem::io("io.write", &path, &error))?;
    }
    for value in launch.command.iter_mut().chain(launch.env.values_mut()) {
        *value = value.replace("{files}", &folder.to_string_lossy());
    }
    Ok(())
}
