//! What agents, commands and devdeck itself say, and where it is shown.

use crate::agent::{Doing, ToolCall};
use crate::base::Message;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Channel {
    Chat,
    /// One of the run's activities.
    Activity(usize),
    /// A sub-agent, by its number.
    Child(usize),
    /// Work in the background, of which only the end is told.
    Hidden,
}

/// A part of a transcript, as shown and as stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum TranscriptItem {
    User(String),
    /// What devdeck sent to the agent.
    Prompt(String),
    Text(String),
    Thinking(String),
    Tool(Box<ToolCall>),
    /// A command's output.
    Output(String),
    Notice(Message),
    Error(Message),
    /// It holds until the next one, or the end of the turn, and is never stored.
    Pulse(Pulse),
    /// The agent's turn is over.
    End,
}

/// What an agent is doing now. Times are in milliseconds since the Unix epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub doing: Doing,
    pub since: u64,
    /// When the agent last gave a sign of it, to within a second.
    pub heard_at: u64,
}
