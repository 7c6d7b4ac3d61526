//! Reading a list of tasks from a file of any of its three kinds.

use super::list::TaskList;
use super::{spec_kit, task_master};
use crate::base::secret_files::is_secret;
use crate::base::{Problem, Result, msg};
use crate::config::asset::Asset;
use crate::runner::REQUEST_LIMIT;
use crate::sys::files;
use std::path::{Path, PathBuf};

/// With the text of its PRD as its request. `root` is the project's.
pub fn read(file: &Path, root: &Path, warnings: &mut Vec<Problem>) -> Result<TaskList> {
    let asset = Asset {
        origin: file.display().to_string(),
        text: files::read_text(file, REQUEST_LIMIT)?,
    };
    let folder = file.parent().unwrap_or(root);
    let extension = file
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let (mut list, documents) = if extension == "json" || asset.text.trim_start().starts_with('{') {
        (
            task_master::parse(&asset, current_tag(folder).as_deref())?,
            task_masters_prd(folder),
        )
    } else if extension == "md" || extension == "markdown" {
        let beside = ["spec.md", "plan.md"].map(|name| folder.join(name));
        (
            spec_kit::parse(&asset.text, warnings),
            beside.into_iter().filter(|file| file.is_file()).collect(),
        )
    } else {
        let list = TaskList::from_toml(&asset, warnings)?;
        let named = named_prd(&list.prd, [folder, root]);
        (list, Vec::from_iter(named))
    };
    for document in documents {
        // A list may come with a clone, and its PRD goes into every prompt.
        if !is_document(&document) {
            return Err(
                Problem::new(msg!("tasks.no_document", path = document.display()))
                    .hint(msg!("tasks.name_document")),
            );
        }
        list.request = format!(
            "{}\n\n{}",
            list.request,
            files::read_text(&document, REQUEST_LIMIT)?
        )
        .trim()
        .to_owned();
    }
    list.prd.clear();
    Ok(list)
}

/// It may be named from the list's own folder, or from the project's.
fn named_prd(name: &str, folders: [&Path; 2]) -> Option<PathBuf> {
    let name = Some(name.trim()).filter(|name| !name.is_empty())?;
    let [beside, in_project] = folders.map(|folder| folder.join(name));
    Some(if beside.exists() { beside } else { in_project })
}

fn is_document(file: &Path) -> bool {
    let real = file.canonicalize().unwrap_or(file.to_owned());
    let extension = real.extension().unwrap_or_default();
    let is_text = ["md", "markdown", "txt", "rst", "adoc"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    is_text && !is_secret(&real.to_string_lossy())
}

/// How a list names `file` as its PRD, if that is a document of the project's.
pub fn name_as_prd(file: &Path, root: &Path) -> Option<String> {
    let real = file.canonicalize().ok().filter(|real| is_document(real))?;
    real.strip_prefix(root).ok()?.to_str().map(String::from)
}

/// Task Master keeps its list in `.taskmaster/tasks`.
fn current_tag(folder: &Path) -> Option<String> {
    let state = files::read_text_if_possible(&folder.join("../state.json"), files::MIB)?;
    let state: serde_json::Value = serde_json::from_str(&state).ok()?;
    state["currentTag"].as_str().map(String::from)
}

fn task_masters_prd(folder: &Path) -> Vec<PathBuf> {
    let usual = ["../docs/prd.md", "../docs/prd.txt", "../scripts/prd.txt"];
    Vec::from_iter(
        usual
            .into_iter()
            .map(|name| folder.join(name))
            .find(|file| file.is_file()),
    )
}
