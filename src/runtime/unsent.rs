//! Text that is typed and not yet sent, kept on disk until the next app takes it up.

use super::workspace::Project;
use super::{Ui, blocking};
use crate::messages::Event;
use crate::problem::Result;
use crate::sys::{self, files};
use serde_json::{Value, json};
use std::path::PathBuf;
use tokio::sync::watch;

/// Each app has a file of its own, named by its process id. Returns when `typed` closes.
pub async fn keep(project: Project, ui: Ui, mut typed: watch::Receiver<String>) {
    let (mut inherited, text) = left_behind(&project);
    if !text.is_empty() {
        ui.emit(Event::Returned(text));
    }
    while typed.changed().await.is_ok() {
        let (project, text, inherited) = (
            project.clone(),
            typed.borrow_and_update().clone(),
            std::mem::take(&mut inherited),
        );
        if let Err(problem) = blocking(move || save(&project, &text, inherited)).await {
            return ui.error(problem);
        }
    }
}

fn left_behind(project: &Project) -> (Vec<PathBuf>, String) {
    let paths = project
        .state
        .join("unsent")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let read = |path: PathBuf| {
        let owner: i32 = path.file_stem()?.to_str()?.parse().ok()?;
        let stored: Value = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        let abandoned = !sys::is_running(owner) || owner.cast_unsigned() == std::process::id();
        Some((
            path,
            stored["text"].as_str().filter(|_| abandoned)?.to_owned(),
        ))
    };
    let (paths, texts): (_, Vec<String>) = paths.filter_map(read).unzip();
    (paths, texts.join("\n\n"))
}

/// Inherited files go only once their text is in ours, or the user has sent or cleared it.
fn save(project: &Project, text: &str, mut obsolete: Vec<PathBuf>) -> Result<()> {
    let own = project
        .state_folder("unsent")?
        .join(format!("{}.json", std::process::id()));
    if text.is_empty() {
        obsolete.push(own);
    } else {
        files::write_atomic(
            &own,
            json!({"version": 1, "text": text}).to_string().as_bytes(),
        )?;
        obsolete.retain(|path| *path != own);
    }
    obsolete
        .iter()
        .for_each(|path| drop(std::fs::remove_file(path)));
    Ok(())
}
