//! The background's side of the Review screen: the task that holds its sheet, the menu of scopes,
//! reviews by the agent, and sending notes to an agent.

mod agent_review;
mod menu;
mod pane;
mod request;
mod sending;

pub use agent_review::{AgentReview, Watching};
pub use pane::{load_diffs, serve};
pub use request::PaneRequest;
pub use sending::{fix_findings, send_notes};
