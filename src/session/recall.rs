//! What the composer draws on: earlier messages, and the project's files.

use super::stored;
use crate::base::Result;
use crate::config::assets::files_under;
use crate::project::Project;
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
