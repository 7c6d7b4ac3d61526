//! pi's RPC mode. pi never asks by itself, so an extension routes each tool call to us.
//!
//! `launch` builds pi's command line, `driver` holds the conversation, and `records` reads the
//! parts of pi's JSON that need no state.

mod dialogs;
mod driver;
mod launch;
mod records;

pub use driver::drive;
pub use launch::prepare;
