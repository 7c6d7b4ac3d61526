//! The Agent Client Protocol, version 1, as a client.
//!
//! `connection` wires the library to the agent's pipes. `peer` makes our requests, and `inbox`
//! takes the agent's own messages, which `updates` turns into reports.

mod connection;
mod inbox;
mod options;
mod peer;
mod tool_calls;
mod updates;

pub use connection::drive;
