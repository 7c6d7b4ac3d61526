//! Working with paths. The fuzzer includes this file by its path.

use std::path::{Component, Path, PathBuf};

/// `path` with each `..` taken by name, so it need not exist.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole
}

/// The paths below `folder` that fit the glob `pattern`. A bad pattern fits nothing.
pub fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let escaped = glob::Pattern::escape(&folder.to_string_lossy());
    let paths = glob::glob(&format!("{escaped}/{pattern}"));
    paths.into_iter().flatten().flatten()
}
