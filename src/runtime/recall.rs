//! What the composer and the lists draw on: earlier messages, chats and runs, and the project's files.

use super::transcript;
use super::workspace::Project;
use crate::messages::{Piece, RunRow};
use crate::problem::Result;
use crate::sys::files::{self, MIB};
use serde_json::{Value, json};
use std::path::PathBuf;

const MESSAGES_KEPT: usize = 200;
/// A longer message is a paste, which nobody recalls with an arrow key.
const MESSAGE_LIMIT: usize = 32 * 1024;
const INTENT_LIMIT: usize = 6000;
const FILES_LIMIT: usize = 200_000;

/// Oldest first.
pub fn messages(project: &Project) -> Vec<String> {
    let stored = files::read_text(&project.state.join("messages.json"), 64 * MIB)
        .ok()
        .and_then(|text| serde_json::from_str::<Value>(&text).ok());
    stored
        .and_then(|mut stored| serde_json::from_value(stored.get_mut("messages")?.take()).ok())
        .unwrap_or_default()
}

pub fn remember(project: &Project, message: String) -> Result<()> {
    let mut all = messages(project);
    all.retain(|earlier| *earlier != message);
    all.extend((message.len() <= MESSAGE_LIMIT).then_some(message));
    let stored = json!({"version": 1, "messages": all[all.len().saturating_sub(MESSAGES_KEPT)..]});
    files::write_atomic(
        &project.state_folder("")?.join("messages.json"),
        stored.to_string().as_bytes(),
    )
}

/// Each saved chat's transcript, with when it was last written, newest first.
pub fn chats(project: &Project) -> Vec<(u64, PathBuf)> {
    let files = crate::config::assets::files_under(&project.state.join("chats"), 0).into_iter();
    let dated = |file: PathBuf| {
        Some((
            file.metadata()
                .ok()?
                .modified()
                .ok()?
                .duration_since(std::time::UNIX_EPOCH)
                .ok()?
                .as_millis() as u64,
            file,
        ))
    };
    let mut chats: Vec<_> = files
        .filter(|file| {
            file.extension()
                .is_some_and(|extension| extension == "jsonl")
        })
        .filter_map(dated)
        .collect();
    chats.sort_by(|a, b| b.cmp(a));
    chats
}

pub fn chat_title(file: &std::path::Path) -> String {
    let first = transcript::first_piece(file);
    if let Some(Piece::User(text)) = first {
        crate::text::headline(&text, 70)
    } else {
        String::new()
    }
}

/// What the user has asked for in a chat, oldest first. What does not fit is the oldest.
pub fn intent(file: &std::path::Path) -> String {
    let said = |piece| {
        if let Piece::User(text) = piece {
            Some(crate::text::head(&text, 1500).to_owned())
        } else {
            None
        }
    };
    let mut room = INTENT_LIMIT;
    let fits = |text: &String| {
        room.checked_sub(text.len())
            .map(|left| room = left)
            .is_some()
    };
    let latest = transcript::load_file(file)
        .into_iter()
        .rev()
        .filter_map(said)
        .filter(|text| !text.starts_with(['!', '/']));
    let mut kept: Vec<String> = latest.take(15).take_while(fits).collect();
    kept.reverse();
    kept.join("\n\n")
}

pub fn runs(project: &Project) -> Vec<RunRow> {
    let folders = project.runs.list();
    let read = |folder| {
        if Some(folder) == folders.first() {
            project.read_run(folder)
        } else {
            folder.read()
        }
    };
    let row = |folder| match read(folder) {
        Ok(run) => RunRow {
            id: run.id().to_owned(),
            status: run.status(run.ending.is_none() && project.runs.is_live(run.id())),
            started: crate::sys::local_time(run.began_at, "%Y-%m-%d %H:%M"),
            workflow: run.start.workflow,
            title: run.start.title,
        },
        // Opening it says what is wrong.
        Err(problem) => RunRow {
            id: folder.id().to_owned(),
            status: crate::workflow::Status::Failed,
            started: String::new(),
            workflow: String::new(),
            title: problem.message,
        },
    };
    crate::sys::map_on_all_cores(&folders, row)
}

/// The project's files and folders, without those that git ignores.
pub fn paths(project: &Project) -> Vec<String> {
    let root = project.root();
    let walk = || {
        crate::config::assets::files_under(root, 4)
            .iter()
            .filter_map(|file| Some(file.strip_prefix(root).ok()?.to_str()?.to_owned()))
            .collect()
    };
    let mut files: Vec<String> = project
        .repo
        .as_ref()
        .map_or_else(walk, |repo| repo.files().unwrap_or_default());
    files.truncate(FILES_LIMIT);
    let folders: std::collections::BTreeSet<String> = files
        .iter()
        .flat_map(|file| {
            file.match_indices('/')
                .map(|(at, _)| file[..=at].to_owned())
        })
        .collect();
    files.extend(folders);
    files
}
