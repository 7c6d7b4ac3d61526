//! Text that is typed and not yet sent, kept on disk until the next app takes it up.

use super::stored;
use crate::base::Result;
use crate::project::Project;
use crate::protocol::{Event, EventSink};
use crate::sys::{self, blocking, files};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use tokio::sync::watch;

const FOLDER: &str = "unsent";

#[derive(Serialize, Deserialize)]
struct Unsent {
    text: String,
}

/// What apps that have ended left unsent.
#[derive(Default)]
struct LeftBehind {
    files: Vec<PathBuf>,
    texts: Vec<String>,
}

/// Each app has a file of its own, named by its process id. Returns when `typed` closes.
pub async fn keep(project: Project, events: EventSink, typed: watch::Receiver<String>) {
    events.report(restore_and_save(project, &events, typed).await);
}

async fn restore_and_save(
    project: Project,
    events: &EventSink,
    mut typed: watch::Receiver<String>,
) -> Result<()> {
    let mut left = left_behind(&project, events)?;
    let text = left.texts.join("\n\n");
    if !text.is_empty() {
        events.emit(Event::Returned(text));
    }
    while typed.changed().await.is_ok() {
        let project = project.clone();
        let text = typed.borrow_and_update().clone();
        let inherited = std::mem::take(&mut left.files);
        blocking(move || save(&project, text, &inherited)).await?;
    }
    Ok(())
}

fn own_file(project: &Project) -> PathBuf {
    project
        .state
        .join(FOLDER)
        .join(format!("{}.json", std::process::id()))
}

fn has_owner_ended(file: &Path) -> bool {
    let owner = file
        .file_stem()
        .and_then(|stem| stem.to_str()?.parse().ok());
    owner.is_some_and(|owner| !sys::is_running(owner))
}

/// A file that cannot be read is reported, and stays where it is.
fn left_behind(project: &Project, events: &EventSink) -> Result<LeftBehind> {
    let own = own_file(project);
    let mut left = LeftBehind::default();
    for file in files::entries(&project.state.join(FOLDER))? {
        // An earlier app may have had this one's process id.
        if file != own && !has_owner_ended(&file) {
            continue;
        }
        match stored::read(&file, "unsent text") {
            Ok(Some(Unsent { text })) => {
                left.texts.push(text);
                left.files.push(file);
            }
            Ok(None) => {}
            // Saving would write over it.
            Err(problem) if file == own => return Err(problem),
            Err(problem) => events.error(problem),
        }
    }
    Ok(left)
}

/// Inherited files go only once their text is in ours, or the user has sent or cleared it.
fn save(project: &Project, text: String, inherited: &[PathBuf]) -> Result<()> {
    project.state_folder(FOLDER)?;
    let own = own_file(project);
    if text.is_empty() {
        files::remove_leftover(&own);
    } else {
        stored::write(&own, &Unsent { text })?;
    }
    for file in inherited {
        if *file != own {
            files::remove_leftover(file);
        }
    }
    Ok(())
}
