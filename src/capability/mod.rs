//! What every agent can do through two fixed tools. An `Err` from any of it is text for the model.
//!
//! `server` offers the two tools over MCP, and `router` turns a call of either into one of the
//! `operations`. `browser`, `mcp` and `memory` perform those that need nothing of a run.

mod answer;
pub mod browser;
pub mod mcp;
pub mod memory;
pub mod operations;
pub mod pages;
pub mod router;
pub mod server;

pub use answer::{Answer, Outcome};
