//! An agent's capabilities: its calls arrive here, and this process owns all that they start.
//!
//! A sub-agent has a conversation and tools of its own. So that no file imports itself by way of
//! the others, the tools are handed the function that runs one: see [`agent_tools`].

mod agent_tools;
mod caller;
mod delegating;
mod dispatch;
mod shared;
mod sub_agent;
mod sub_agent_result;
mod sub_agent_work;
mod sub_agents;

pub use agent_tools::{AgentTools, ToolEvent};
pub use shared::SharedTools;
pub use sub_agent_result::SubAgentResult;
pub use sub_agent_work::agent_tools;
