//! What every agent of one process shares: MCP servers, browsers and the places for sub-agents.

use super::sub_agent::SubAgent;
use crate::base::lock;
use crate::capability::browser::Browsers;
use crate::capability::mcp::Bridge;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use tokio::sync::Semaphore;

const SUB_AGENTS_AT_ONCE: usize = 4;

pub struct SharedTools {
    pub bridge: Bridge,
    pub(super) browsers: Browsers,
    pub(super) places: Semaphore,
    /// Those that have not ended.
    sub_agents: Mutex<Vec<Arc<SubAgent>>>,
    started: AtomicUsize,
    /// The model that last edited a file.
    author: Mutex<Option<String>>,
}

impl Default for SharedTools {
    fn default() -> Self {
        Self {
            bridge: Bridge::default(),
            browsers: Browsers::default(),
            places: Semaphore::new(SUB_AGENTS_AT_ONCE),
            sub_agents: Mutex::default(),
            started: AtomicUsize::default(),
            author: Mutex::default(),
        }
    }
}

impl SharedTools {
    pub fn author(&self) -> Option<String> {
        lock(&self.author).clone()
    }

    pub fn set_author(&self, model: Option<String>) {
        *lock(&self.author) = model;
    }

    pub fn next_number(&self) -> usize {
        self.started.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(super) fn add(&self, sub_agent: Arc<SubAgent>) {
        lock(&self.sub_agents).push(sub_agent);
    }

    pub(super) fn remove(&self, number: usize) {
        lock(&self.sub_agents).retain(|sub_agent| sub_agent.number != number);
    }

    pub(super) fn is_working_on(&self, result_id: &str) -> bool {
        lock(&self.sub_agents)
            .iter()
            .any(|sub_agent| sub_agent.result_id == result_id)
    }

    /// False if it has ended.
    pub fn steer(&self, number: usize, message: String) -> bool {
        let sub_agents = lock(&self.sub_agents);
        let meant = sub_agents
            .iter()
            .find(|sub_agent| sub_agent.number == number);
        meant.is_some_and(|sub_agent| sub_agent.steer(message))
    }

    /// Stops the sub-agent with that id or `#` and number, or else all. Gives how many.
    pub fn stop(&self, which: &str) -> usize {
        let mut count = 0;
        for sub_agent in &*lock(&self.sub_agents) {
            if ["", "all", &sub_agent.id, &format!("#{}", sub_agent.number)].contains(&which) {
                sub_agent.cancel.cancel();
                count += 1;
            }
        }
        count
    }

    pub async fn close(&self) {
        self.bridge.close();
        self.browsers.close().await;
    }
}
