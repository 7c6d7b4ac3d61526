//! What an agent tells us, in terms that belong to no protocol.

use super::tool_call::ToolCall;
use crate::base::Message;
use crate::base::form::{Form, Response};
use crate::base::usage::Usage;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use tokio::sync::oneshot;

#[derive(Debug)]
pub enum Report {
    /// The id by which this conversation can be reopened.
    Opened(String),
    Identity(Identity),
    /// The answer to `Session::configure`.
    Configured(Result<Identity, Message>),
    Text(String),
    Thinking(String),
    /// Work of which nothing else would show.
    Doing(Doing),
    /// The whole state of a call, each time it changes.
    Tool(ToolCall),
    /// The agent waits for `answer`. It closes the channel if it stops waiting.
    Permission {
        call: ToolCall,
        answer: oneshot::Sender<Decision>,
        carries_reason: bool,
    },
    /// An extension of the agent's has a question for the user. Closing `answer` dismisses it.
    Dialog {
        form: Form,
        answer: oneshot::Sender<Response>,
    },
    /// All of its own `/` commands.
    Commands(Vec<AgentCommand>),
    /// More usage since the last such report.
    Used(Usage),
    Window(Window),
    /// One whole reply, from its first token to its last.
    Generated {
        tokens: u64,
        time: Duration,
    },
    FirstToken(Duration),
    Notice(Message),
    /// The agent's own plan, whole, with whether each entry is complete.
    Plan(Vec<(String, bool)>),
    /// Whether the agent has a message that came in the middle of its turn.
    Steered {
        text: String,
        heard: bool,
    },
    Ended(Result<Reply, Message>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct AgentCommand {
    /// Without its slash.
    pub name: String,
    pub description: String,
}

/// What an agent is busy with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doing {
    Starting,
    /// For its model to begin.
    Waiting,
    Thinking,
    Writing,
    /// Its model is writing a call, which for a whole file takes long.
    Preparing {
        tool: String,
        bytes: usize,
    },
    /// A call is running.
    Calling,
    Compacting,
    /// Its provider has failed. The time is in milliseconds since the epoch.
    Retrying {
        until: u64,
    },
    Stopping,
    /// It waits for the user, who stopped it.
    Stopped,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// The agent's last message.
    pub text: String,
    pub cancelled: bool,
}

/// What the agent says it runs with, which may not be what was asked for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub compacts: bool,
    /// Those that it could switch to.
    pub models: Vec<String>,
}

impl Identity {
    /// `provider/model`, as far as it is known.
    pub fn full_model(&self) -> Option<String> {
        let model = self.model.as_ref()?;
        Some(match &self.provider {
            Some(provider) => format!("{provider}/{model}"),
            None => model.clone(),
        })
    }
}

/// The model's context window, in tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub used: Option<u64>,
    pub size: Option<u64>,
    /// No provider has counted `used` yet.
    pub estimated: bool,
    /// Estimates for the system prompt, the tools and the skills.
    pub opening: Option<[u64; 3]>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Allow(Confinement),
    /// The user has edited the command. Only an agent whose refusals carry a reason can take it.
    Instead(String, Confinement),
    Refuse(String),
}

/// Where a command of the built-in agent may write, beside temporary folders and caches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// Anywhere: a person has approved it.
    #[default]
    None,
    Project,
    BuildOutput,
    ReadOnly,
}
