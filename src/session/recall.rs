//! What the composer and the lists draw on: earlier messages, runs, and the project's files.

use super::stored;
use crate::base::Result;
use crate::config::assets::files_under;
use crate::project::{self, Project, RunFolder};
use crate::protocol::{Event, RunRow};
use crate::sys;
use crate::workflow::{Run, Status};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

const MESSAGES_FILE: &str = "messages.json";
const MESSAGES_KEPT: usize = 200;
/// A longer message is a paste, which nobody recalls with an arrow key.
const MESSAGE_LIMIT: usize = 32 * 1024;
const FILES_LIMIT: usize = 200_000;

#[derive(Serialize, Deserialize)]
struct Recalled {
    messages: Vec<String>,
}

/// Oldest first.
pub fn messages(project: &Project) -> Result<Vec<String>> {
    let recalled: Option<Recalled> =
        stored::read(&project.state.join(MESSAGES_FILE), "message history")?;
    Ok(recalled.map_or_else(Vec::new, |recalled| recalled.messages))
}

pub fn remember(project: &Project, message: String) -> Result<()> {
    let mut all = messages(project)?;
    all.retain(|earlier| *earlier != message);
    if message.len() <= MESSAGE_LIMIT {
        all.push(message);
    }
    let messages = all.split_off(all.len().saturating_sub(MESSAGES_KEPT));
    stored::write(
        &project.state_folder("")?.join(MESSAGES_FILE),
        &Recalled { messages },
    )
}

pub fn runs(project: &Project) -> Result<Vec<RunRow>> {
    let folders = project.runs.list()?;
    Ok(sys::map_on_all_cores(&folders, |folder| {
        run_row(project, folder, folders.first())
    }))
}

/// The run as its row has it.
pub fn preview(project: &Project, id: String) -> Event {
    let read = || {
        let folder = project.runs.find(Some(&id))?;
        read_listed(project, &folder, project.runs.latest()?.as_ref())
    };
    // Its row says what is wrong.
    let run = read().ok().map(Box::new);
    Event::RunPreview(id, run)
}

/// Only the latest is compared with the files as they are now.
fn read_listed(project: &Project, folder: &RunFolder, latest: Option<&RunFolder>) -> Result<Run> {
    if Some(folder) == latest {
        project::read_run(project, folder)
    } else {
        folder.read()
    }
}

fn run_row(project: &Project, folder: &RunFolder, latest: Option<&RunFolder>) -> RunRow {
    match read_listed(project, folder, latest) {
        Ok(run) => RunRow {
            id: run.id().to_owned(),
            status: run.status(run.ending.is_none() && project.runs.is_live(run.id())),
            started: sys::local_time(run.began_at, "%Y-%m-%d %H:%M"),
            workflow: run.start.workflow,
            title: run.start.title,
            files: run.files.into_iter().map(|change| change.path).collect(),
        },
        // Opening it says what is wrong.
        Err(problem) => RunRow {
            id: folder.id().to_owned(),
            status: Status::Failed,
            started: String::new(),
            workflow: String::new(),
            title: problem.message.to_string(),
            files: Vec::new(),
        },
    }
}

/// The project's files and folders, without those that git ignores.
pub fn paths(project: &Project) -> Vec<String> {
    let mut files = match &project.repo {
        // They are only suggestions, which the composer can do without.
        Some(repo) => repo.files().unwrap_or_else(|problem| {
            tracing::warn!(%problem, "no paths are suggested");
            Vec::new()
        }),
        None => walk(project.root()),
    };
    files.truncate(FILES_LIMIT);
    let mut folders = BTreeSet::new();
    for file in &files {
        for (at, _) in file.match_indices('/') {
            folders.insert(file[..=at].to_owned());
        }
    }
    files.extend(folders);
    files
}

fn walk(root: &Path) -> Vec<String> {
    files_under(root, 4)
        .iter()
        .filter_map(|file| Some(file.strip_prefix(root).ok()?.to_str()?.to_owned()))
        .collect()
}
