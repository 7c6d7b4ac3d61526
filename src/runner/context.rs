//! What whoever moves a run brings along.

use crate::base::Result;
use crate::project::{Journal, Project, RunFolder, Workspace};
use crate::protocol::EventSink;
use crate::turn::Services;
use crate::workflow::{Entry, Run};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Context {
    pub services: Services,
    pub observer: Arc<dyn Observer>,
    /// Ends the work, and any wait for a lock.
    pub cancel: CancellationToken,
}

/// Keeps something outside the journal in step with it, as DevFlow's files are.
pub trait Observer: Send + Sync {
    /// No lock is held, so it may write to the journal.
    fn before_resume(
        &self,
        context: &Context,
        workspace: &Workspace,
        folder: &RunFolder,
    ) -> Result<()>;

    /// `entry` is stored, and the run's write lock is free again.
    fn after_write(
        &self,
        context: &Context,
        project: &Project,
        journal: &Journal,
        run: &Run,
        entry: &Entry,
    ) -> Result<()>;
}

impl Context {
    pub fn events(&self) -> &EventSink {
        &self.services.events
    }

    /// For one run: its events name it, and it can be cancelled alone.
    pub fn about(&self, run: &str) -> Self {
        Self {
            services: self.services.about(run),
            observer: self.observer.clone(),
            cancel: self.cancel.child_token(),
        }
    }
}
