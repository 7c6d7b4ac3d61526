//! What agents, commands and devdeck itself say, and where it is shown.

use crate::agent::ToolCall;
use crate::base::Message;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq)]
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
    /// The agent's turn is over.
    End,
}
