//! The built-in agent: an ACP server on standard input and output, and a child like any other.
//!
//! `server` answers the client's requests, and `client` sends ours. A `session` joins a saved
//! `history`, a model and the `tools`, and takes turns with them.

mod client;
mod controls;
mod history;
mod home;
mod instructions;
mod server;
mod session;
mod tools;

pub use home::Home;
pub use server::serve;
