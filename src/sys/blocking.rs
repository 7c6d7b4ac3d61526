//! Work that blocks its thread.

use crate::base::{Problem, Result, msg};

/// Runs git, or anything else that blocks, away from the tasks that stream output.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let joined = tokio::task::spawn_blocking(work).await;
    joined.map_err(|error| Problem::new(msg!("error.job_stopped", error = error.to_string())))?
}
