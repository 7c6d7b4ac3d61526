//! Who makes a capability call, and what its conversation's calls share.

use super::sub_agent::SubAgent;
use super::sub_agent_result::SubAgentResult;
use super::sub_agents::SubAgents;
use crate::agent::{Agent, Window};
use crate::base::usage::Usage;
use crate::capability::pages::Pages;
use crate::config::models::ModelChoice;
use crate::guard::Access;
use crate::project::Workspace;
use crate::turn::approval::Approver;
use crate::turn::services::Services;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Caller {
    pub state: Arc<ToolState>,
    pub approver: Approver,
    /// Cancelled when the budget is spent.
    pub budget_stop: CancellationToken,
}

pub struct ToolState {
    pub holder: Holder,
    pub sub_agents: SubAgents,
    /// Absent for an outside client.
    pub agent: Mutex<Option<Agent>>,
    pub pages: Mutex<Pages>,
    pub reported: Mutex<Reported>,
    /// The model that the agent has asked to go on with.
    pub switch: Mutex<Option<ModelChoice>>,
}

/// Whose tools they are.
pub enum Holder {
    /// With the function that queues a sub-agent for a job, and runs it.
    Parent(fn(Caller, &str, Assignment) -> Arc<SubAgent>),
    /// It can start no others.
    SubAgent(Arc<SubAgent>),
}

/// What the agent has reported about itself.
#[derive(Clone, Default)]
pub struct Reported {
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub window: Option<Window>,
    pub usage: Usage,
}

/// A sub-agent's task, found to be ready to start.
pub struct Assignment {
    pub id: String,
    pub task: String,
    pub agent: Agent,
    pub access: Access,
    pub prompt: String,
    pub time: Duration,
    /// What it takes up.
    pub earlier: Option<SubAgentResult>,
}

impl Caller {
    pub fn workspace(&self) -> &Workspace {
        &self.approver.workspace
    }

    pub fn services(&self) -> &Services {
        &self.approver.services
    }
}

impl ToolState {
    pub fn is_of_sub_agent(&self) -> bool {
        matches!(self.holder, Holder::SubAgent(_))
    }
}
