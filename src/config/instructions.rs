//! What the user wants every agent to be told: `APPEND_SYSTEM.md`, and their language.

use super::strings::Language;
use super::{Places, Settings};
use crate::problem::Result;
use crate::sys::files::{self, MIB};
use std::path::{Path, PathBuf};

/// The first of `names` that is in `folder`, in any letter case.
pub fn find(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let paths = super::assets::files_under(folder, 0);
    names
        .iter()
        .find_map(|name| {
            paths.iter().find(|path| {
                path.file_name()
                    .is_some_and(|own| own.eq_ignore_ascii_case(name))
            })
        })
        .cloned()
}

/// From the general to the particular.
pub fn standing(places: &Places, settings: &Settings) -> Result<String> {
    let language = (settings.language == Language::Chinese).then(|| {
        Ok("The developer reads Simplified Chinese. Write your replies, plans, questions and findings in it. \
            Code, names and the keys of JSON stay as they are."
            .to_owned())
    });
    let folders = [
        places.user.clone(),
        Some(places.project()),
        Some(places.root.clone()),
    ];
    let files = folders
        .iter()
        .flatten()
        .filter_map(|folder| find(folder, &["APPEND_SYSTEM.md"]));
    let texts: Vec<String> = language
        .into_iter()
        .chain(files.map(|file| files::read_text(&file, MIB)))
        .collect::<Result<_>>()?;
    let texts: Vec<&str> = texts
        .iter()
        .map(|text| text.trim())
        .filter(|text| !text.is_empty())
        .collect();
    Ok(settings.secrets().hide(texts.join("\n\n")))
}
