//! The bridge to the user's MCP servers. Each starts when it is first used, and again after it has
//! died.
//!
//! [`Bridge`] keeps the servers, `connection` speaks to one, and `ask` performs an agent's
//! operation on it.

mod ask;
mod bridge;
pub mod connection;

pub use bridge::{Bridge, State, find};
