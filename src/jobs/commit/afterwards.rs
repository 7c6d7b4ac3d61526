//! What can follow a batch of commits: pushing them, or taking them back.

use crate::base::{Result, t};
use crate::commit::batch;
use crate::project::Project;
use crate::protocol::EventSink;
use crate::sys::blocking;
use crate::sys::helpers::Shield;

pub fn undo_commits(project: &Project) -> Result<String> {
    let _shield = Shield::raise();
    let count = batch::undo(project.git()?, &project.state_folder("")?)?;
    Ok(t!("commit.undone", count = count))
}

pub async fn push(project: &Project, events: &EventSink) -> Result<String> {
    let repo = project.git()?.clone();
    let events = events.clone();
    blocking(move || {
        let _aside = events.step_aside(t!("commit.pushing"));
        repo.push().map(|place| t!("commit.pushed", place = place))
    })
    .await
}
