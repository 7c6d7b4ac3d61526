//! One interface for every coding agent, and a driver for each protocol.

mod acp;
mod acp_options;
mod acp_updates;
mod command;
pub mod limit;
mod pi;
mod report;
mod session;
mod wire;

pub use report::{
    Confinement, Decision, Identity, Nature, Reply, Report, ToolCall, ToolKind, ToolStatus, Window,
};
pub use session::{Agent, Memory, Session};
pub use wire::STARTUP_LIMIT;
