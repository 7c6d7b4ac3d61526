//! The agent's tools. An `Err` from any of them is text for the model, and the turn goes on.
//!
//! [`Tools`] lists them for the model, reads a call and runs it. Each tool has a file of its own.

mod capture;
mod context;
mod edit;
mod jobs;
mod matching;
mod mcp;
mod output;
mod read;
mod search;
mod seen;
mod shell;
mod spec;
mod toolbox;
mod writable;

pub use output::Output;
pub use shell::Permit;
pub use toolbox::{Timing, Tools};
