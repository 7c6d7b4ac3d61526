//! What joins a session to its driver: orders go in, and reports or an error come out.

use super::report::Report;
use super::wire::Log;
use crate::base::{Image, Message, Problem, ToMessage, msg};
use crate::config::models::ModelChoice;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// How long an agent may take to start before it counts as hung.
pub const STARTUP_LIMIT: Duration = Duration::from_secs(90);

#[derive(Debug)]
pub enum Order {
    Prompt(String, Vec<Image>),
    Steer(String),
    /// Between turns only.
    Configure(ModelChoice),
    Cancel,
}

pub struct Link {
    pub orders: mpsc::UnboundedReceiver<Order>,
    pub reports: Reporter,
    pub log: Log,
    pub closing: CancellationToken,
}

impl Link {
    /// `None` once the session closes.
    pub async fn next_order(&mut self) -> Option<Order> {
        self.closing.run_until_cancelled(self.orders.recv()).await?
    }
}

/// Nobody listens only when the session is closing, and then a report does not matter.
#[derive(Clone)]
pub struct Reporter(pub mpsc::Sender<Report>);

impl Reporter {
    pub async fn send(&self, report: Report) {
        if self.0.send(report).await.is_err() {
            tracing::debug!("dropped a report, since the session is closing");
        }
    }

    /// Returns when the queue can take a report, or is closed.
    pub async fn wait_for_room(&self) {
        let _permit = self.0.reserve().await;
    }
}

/// Why a driver cannot go on.
pub enum DriverError {
    /// The agent closed its output. Its exit status and its log say more.
    Gone,
    Failed(Message),
}

impl DriverError {
    pub fn never_started() -> Self {
        Problem::new(msg!(
            "agent.never_started",
            seconds = STARTUP_LIMIT.as_secs()
        ))
        .hint(msg!("hint.agent_command"))
        .into()
    }
}

impl From<Problem> for DriverError {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem.to_message())
    }
}
