//! DevFlow's own files, and what changes when devdeck is started by DevFlow's name.

pub mod backlog;
pub mod init;
pub mod papers;
pub mod state;
pub mod tasks;

use crate::config::Places;
use std::path::{Path, PathBuf};

/// Whether this process was started through a link named `devflow`.
pub fn is_alias() -> bool {
    std::env::args_os().next().is_some_and(|path| {
        Path::new(&path)
            .file_stem()
            .is_some_and(|name| name == "devflow")
    })
}

/// The name to use in a command that the user or an agent should type.
pub fn program() -> &'static str {
    if is_alias() { "devflow" } else { "devdeck" }
}

pub fn allows_shell() -> bool {
    let is_yes =
        |value: String| ["1", "true", "yes"].contains(&value.trim().to_lowercase().as_str());
    !is_alias() || std::env::var("DEVFLOW_ALLOW_SHELL").is_ok_and(is_yes)
}

pub fn is_project(places: &Places) -> bool {
    places.devflow().is_dir()
}

/// Where the backlog and the tasks are kept.
fn folder(places: &Places) -> PathBuf {
    if is_project(places) {
        places.devflow()
    } else {
        places.project()
    }
}

fn today() -> String {
    crate::sys::local_time(crate::sys::now(), "%Y-%m-%d")
}
