//! One interface for every coding agent, and a driver for each protocol.
//!
//! A [`Session`] starts an [`Agent`] as a child process and hands it to the driver for its
//! protocol: `acp`, `pi` or `command`. The driver takes orders and sends back [`Report`]s, which
//! look the same whatever the agent.

mod acp;
mod command;
mod definition;
pub mod limit;
mod link;
mod pi;
mod report;
mod session;
mod tool_call;
mod wire;

pub use definition::{Agent, SavedConversation};
pub use link::STARTUP_LIMIT;
pub use report::{AgentCommand, Confinement, Decision, Doing, Identity, Reply, Report, Window};
pub use session::Session;
pub use tool_call::{Nature, ToolCall, ToolKind, ToolStatus};
