//! The background side: it performs effects, and owns every child process and open question.

mod approval;
mod chat;
mod checkpoint;
mod checks;
pub mod cleaning;
pub mod committing;
mod consulting;
mod contracting;
mod conversation;
pub mod demo;
mod desk;
mod disturbance;
mod driver;
mod judge;
mod launch;
mod ledger;
mod library;
mod models;
mod permissions;
mod policy;
mod powers;
mod preferences;
mod providers;
mod questions;
mod reading;
mod recall;
mod record;
mod relating;
mod resuming;
pub mod review;
pub mod rewinding;
mod selection;
mod service;
mod shell;
mod spending;
mod transcript;
mod trials;
mod turns;
mod ui;
mod undoing;
mod unsent;
mod validation;
mod watching;
mod wizard;
mod workspace;
pub mod worktrees;

pub use driver::Driver;
pub use launch::{ITERATIONS, REQUEST_LIMIT, Request, Resume, Resumed, resume, start};
pub use ledger::Ledger;
pub use powers::serve_stdio;
pub use service::{Next, serve};
pub use ui::Ui;
pub use validation::{Validation, validate};
pub use workspace::{Project, Workspace};

use crate::problem::{Problem, Result};

/// Runs git, or anything else that blocks, away from the tasks that stream output.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Problem::new(format!("a background job stopped: {error}")))?
}
