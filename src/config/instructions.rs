//! What the user wants every agent to be told: `APPEND_SYSTEM.md`, and their language.

use super::{Places, Settings, reach};
use crate::base::Result;
use crate::base::strings::Language;
use crate::sys::files::{self, MIB};
use std::path::{Path, PathBuf};

const APPENDED: &str = "APPEND_SYSTEM.md";
const IN_CHINESE: &str = "The developer reads Simplified Chinese. Write your replies, plans, \
    questions and findings in it. Code, names and the keys of JSON stay as they are.";

/// The file of that name in `folder`, in any letter case.
pub fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let has_name = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|found| found.eq_ignore_ascii_case(name))
    };
    files::readable_entries(folder)
        .filter(has_name)
        .filter(|path| path.is_file())
        .min()
}

/// From the general to the particular. pi-dev-workflow keeps its own among its prompts.
pub fn appended_files(places: &Places) -> Vec<PathBuf> {
    let layers = places.user.clone().into_iter().chain([places.project()]);
    let folders = layers
        .flat_map(|layer| [layer.join("prompts"), layer])
        .chain([places.root.clone()]);
    folders
        .filter_map(|folder| find(&folder, APPENDED))
        .collect()
}

/// From the general to the particular.
pub fn for_every_agent(places: &Places, settings: &Settings) -> Result<String> {
    let mut texts = Vec::new();
    if settings.language == Language::Chinese {
        texts.push(IN_CHINESE.to_owned());
    }
    for file in appended_files(places) {
        if reach::allows(places, &file) {
            texts.push(files::read_text(&file, MIB)?.trim().to_owned());
        }
    }
    texts.retain(|text| !text.is_empty());
    Ok(settings.secrets().hide(texts.join("\n\n")))
}
