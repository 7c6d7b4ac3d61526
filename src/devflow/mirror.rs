//! Keeping DevFlow's files in step with the journal of the selected run.

use super::backlog;
use super::outside::OutsideRun;
use super::selection::Selection;
use crate::base::Result;
use crate::project::{Journal, Project, RunFolder, Workspace};
use crate::runner::{Context, Observer};
use crate::turn::Services;
use crate::workflow::{Entry, Run};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

struct Mirror;

/// For moving runs so that DevFlow's files follow.
pub fn context(services: Services, cancel: CancellationToken) -> Context {
    Context {
        services,
        observer: Arc::new(Mirror),
        cancel,
    }
}

impl Observer for Mirror {
    /// Takes in what was edited in `state.toml`.
    fn before_resume(
        &self,
        context: &Context,
        workspace: &Workspace,
        folder: &RunFolder,
    ) -> Result<()> {
        if !Selection::read(&workspace.project)?.names(folder) {
            return Ok(());
        }
        OutsideRun::open(workspace.clone(), context, None)?.save()
    }

    fn after_write(
        &self,
        context: &Context,
        project: &Project,
        journal: &Journal,
        run: &Run,
        entry: &Entry,
    ) -> Result<()> {
        // Other runs must never wait for DevFlow's lock.
        if !Selection::read(project)?.names(&journal.folder) {
            return Ok(());
        }
        let lock = Selection::lock(project, &context.cancel)?;
        let stored = Selection::read(project)?;
        if !stored.names(&journal.folder) {
            return Ok(());
        }
        // A command such as `set` may have slipped in since the entry was written.
        let state = if journal.is_behind() {
            journal.folder.read()?.devflow_state()
        } else {
            run.devflow_state()
        };
        stored
            .clone()
            .save(&lock, project, context.events(), &state, &stored)?;
        backlog::follow(&project.places, run, entry)
    }
}
