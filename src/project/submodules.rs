//! Uncommitted work in submodules. The tests run on it, and no snapshot holds it.

use crate::base::Result;
use crate::evidence::source::is_source;
use crate::git::{ChangedPath, Repo, Tree};
use std::collections::BTreeMap;
use std::path::Path;

/// A new file that is no source is most likely what a build or a test has left there.
pub(super) fn is_work((path, committed, _): &ChangedPath) -> bool {
    committed.is_some() || is_source(&path.to_string_lossy())
}

/// Each file with the id of its content, which is empty if it was deleted.
pub fn edits_in_submodules(repo: &Repo, tree: &Tree) -> Result<BTreeMap<String, String>> {
    let mut edits = BTreeMap::new();
    for submodule in repo.submodules(tree)? {
        let inner = &submodule.repo;
        let now = inner.unkept_snapshot()?.tree;
        let named = |path: &Path| submodule.path.join(path).display().to_string();
        for changed in inner.changed_paths(&inner.tree_before("HEAD", 0)?, &now)? {
            if is_work(&changed) {
                let (path, _, version) = changed;
                edits.insert(named(&path), version.map(|it| it.id).unwrap_or_default());
            }
        }
        for (path, id) in edits_in_submodules(inner, &now)? {
            edits.insert(named(path.as_ref()), id);
        }
    }
    Ok(edits)
}
