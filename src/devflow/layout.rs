//! Where DevFlow's files are.

use crate::config::Places;
use crate::sys;
use std::path::PathBuf;

pub fn is_project(places: &Places) -> bool {
    places.devflow().is_dir()
}

/// Where the backlog and the tasks are kept.
pub fn folder(places: &Places) -> PathBuf {
    if is_project(places) {
        places.devflow()
    } else {
        places.project()
    }
}

/// As those files write a date.
pub fn today() -> String {
    sys::local_time(sys::now(), "%Y-%m-%d")
}
