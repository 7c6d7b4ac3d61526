//! One turn of any agent: the conversation, the approval of each tool call, and the capabilities
//! that it may use, sub-agents among them. Runs, the chat and one-off questions all use it.

mod approval;
pub mod attachments;
mod consulting;
mod conversation;
mod hunks;
mod judge;
mod mcp_server;
mod pace;
mod pauses;
mod policy;
mod services;
pub mod shell;
mod speed;
mod tools;
mod work_place;

pub use approval::{Approver, Rights};
pub use consulting::{Answer, Consultation};
pub use conversation::{Conversation, Halt, Hold, Observed};
pub use mcp_server::serve_stdio;
pub use services::Services;
pub use tools::{AgentTools, SubAgentResult, agent_tools};
