//! Waiting for a turn: at the work tree, among the runs that work at once, and at the project's checks.

use super::active::ActiveRun;
use crate::base::{Result, msg};
use crate::check::Interruption;
use crate::sys::{Lock, Queue, Ticket, blocking};

/// `None` if the run is cancelled first.
pub async fn take_tree(active: &ActiveRun) -> Result<Option<Lock>> {
    let project = &active.workspace.project;
    let waiting = async {
        let _ticket = Ticket::at_front(&project.state.join("tree-line")).await?;
        loop {
            Lock::until_free(&project.runs.lock_path()).await?;
            let project = project.clone();
            let run = active.run().id().to_owned();
            match blocking(move || project.take_work_tree(&run)).await {
                // A run that did not queue was quicker.
                Err(problem) if problem.message.find("error.tree_in_use").is_some() => {}
                taken => return taken,
            }
        }
    };
    let waiting = active.events().in_line(msg!("queue.for_tree"), waiting);
    active
        .cancel()
        .run_until_cancelled(waiting)
        .await
        .transpose()
}

/// A cancel ends the wait too.
pub async fn take_place(active: &ActiveRun) -> Result<()> {
    let waiting = active.record.context.services.place.take(active.events());
    active
        .cancel()
        .run_until_cancelled(waiting)
        .await
        .unwrap_or(Ok(()))
}

pub fn leave_place(active: &ActiveRun) {
    active.record.context.services.place.leave();
}

/// In a project whose checks run one at a time, the right to run one.
pub async fn take_checks(active: &ActiveRun) -> std::result::Result<Option<Lock>, Interruption> {
    if !active.workspace.settings.runs.serial_checks {
        return Ok(None);
    }
    let queue = Queue {
        folder: active.workspace.project.state.join("checks"),
        places: 1,
    };
    if let Some(turn) = queue.enter_at_once()? {
        return Ok(Some(turn));
    }
    let waiting = active
        .events()
        .in_line(msg!("queue.for_checks"), queue.enter());
    let turn = active.cancel().run_until_cancelled(waiting).await;
    Ok(Some(turn.ok_or(Interruption::Cancelled)??))
}
