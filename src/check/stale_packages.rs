//! A package of the project's own that was installed as a copy, which the tests load in its place.

use crate::evidence::is_test_side;
use crate::evidence::source::is_source;
use crate::sys::files::{self, MIB};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

fn read_json(file: &Path) -> Value {
    let text = files::read_text_if_possible(file, 16 * MIB).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}

/// The folder of each such package, and the folder that it is installed in.
fn local_packages(project: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    let composer = read_json(&project.join("vendor/composer/installed.json"));
    for package in composer["packages"].as_array().into_iter().flatten() {
        if package["dist"]["type"] == "path"
            && let (Some(folder), Some(name)) =
                (package["dist"]["url"].as_str(), package["name"].as_str())
        {
            found.push((project.join(folder), project.join("vendor").join(name)));
        }
    }
    let manifest = read_json(&project.join("package.json"));
    for kind in ["dependencies", "devDependencies"] {
        for (name, source) in manifest[kind].as_object().into_iter().flatten() {
            if let Some(folder) = source.as_str().and_then(|it| it.strip_prefix("file:")) {
                found.push((
                    project.join(folder),
                    project.join("node_modules").join(name),
                ));
            }
        }
    }
    found
}

/// An installed copy that differs from one of the `changed` files, whose paths start at `root`.
pub(super) fn find(root: &Path, project: &Path, changed: &BTreeSet<String>) -> Option<PathBuf> {
    let code = changed
        .iter()
        .filter(|path| is_source(path) && !is_test_side(path));
    for (folder, installed) in local_packages(project) {
        let Ok(folder) = folder.canonicalize() else {
            continue;
        };
        for file in code.clone().map(|path| root.join(path)) {
            if let Ok(inner) = file.strip_prefix(&folder)
                && installed.join(inner).is_file()
                && !files::are_alike(&file, &installed.join(inner))
            {
                return Some(installed.join(inner));
            }
        }
    }
    None
}
