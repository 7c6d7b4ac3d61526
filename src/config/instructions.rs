//! What the user wants every agent to be told: `APPEND_SYSTEM.md`, and their language.

use super::assets::files_under;
use super::{Places, Settings, reach};
use crate::base::Result;
use crate::base::strings::Language;
use crate::sys::files::{self, MIB};
use std::path::{Path, PathBuf};

pub const APPENDED: &[&str] = &["APPEND_SYSTEM.md"];
pub const FOR_AGENTS: &[&str] = &["AGENTS.md", "CLAUDE.md"];
const IN_CHINESE: &str = "The developer reads Simplified Chinese. Write your replies, plans, \
    questions and findings in it. Code, names and the keys of JSON stay as they are.";

/// The first of `names` that is in `folder`, in any letter case.
pub fn find(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let paths = files_under(folder, 0);
    for name in names {
        for path in &paths {
            if path
                .file_name()
                .is_some_and(|found| found.eq_ignore_ascii_case(name))
            {
                return Some(path.clone());
            }
        }
    }
    None
}

/// From the general to the particular.
pub fn for_every_agent(places: &Places, settings: &Settings) -> Result<String> {
    let mut texts = Vec::new();
    if settings.language == Language::Chinese {
        texts.push(IN_CHINESE.to_owned());
    }
    let folders = [
        places.user.clone(),
        Some(places.project()),
        Some(places.root.clone()),
    ];
    for folder in folders.iter().flatten() {
        if let Some(file) = find(folder, APPENDED)
            && reach::allows(places, &file)
        {
            texts.push(files::read_text(&file, MIB)?.trim().to_owned());
        }
    }
    texts.retain(|text| !text.is_empty());
    Ok(settings.secrets().hide(texts.join("\n\n")))
}
