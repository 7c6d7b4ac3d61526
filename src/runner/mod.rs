//! Performing one run's tasks. The [`Driver`] asks the engine what is due, has it done by a turn,
//! a check or a person, and journals the result. Starting, resuming, rewinding and settling a
//! worktree move the same journal.

mod active;
mod baseline;
mod blind;
mod context;
mod driver;
mod family;
mod gate_watch;
mod gates;
mod inspecting;
mod knowing;
mod launch;
mod preflight;
mod prove;
mod questions;
mod queueing;
mod record;
mod request;
pub mod rewinding;
mod spending;
mod turns;
pub mod worktrees;

pub use active::{ActiveRun, Conduct};
pub use context::{Context, Observer};
pub use driver::{Driver, RunHandle};
pub use launch::{Resumed, drift, resume, start};
pub use preflight::preflight;
pub use prove::prove;
pub use questions::{approval_form, confirm_rewind};
pub use record::Record;
pub use request::{AsChild, ITERATIONS, REQUEST_LIMIT, Request, Resume, new_id};
