//! Python trusts its cache if the source has the same size and the same time, in whole seconds. An
//! agent can run a file and change it again within one.

use crate::sys::files;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Removes what Python might run in place of one of the `changed` files.
pub(super) fn remove_stale(root: &Path, changed: &BTreeSet<String>) {
    let sources = changed.iter().filter(|path| path.ends_with(".py"));
    let sources: BTreeSet<PathBuf> = sources.map(|path| root.join(path)).collect();
    let folders: BTreeSet<&Path> = sources.iter().filter_map(|it| it.parent()).collect();
    for folder in folders {
        for cached in files::readable_entries(&folder.join("__pycache__")) {
            let module = cached.file_prefix().unwrap_or_default();
            let source = folder.join(module).with_extension("py");
            if cached.extension().is_some_and(|ending| ending == "pyc")
                && sources.contains(&source)
                && may_pass_for_fresh(&cached, &source)
            {
                files::remove_leftover(&cached);
            }
        }
    }
}

fn may_pass_for_fresh(cached: &Path, source: &Path) -> bool {
    let (Ok(cached), Ok(source)) = (cached.metadata(), source.metadata()) else {
        return false;
    };
    let is_older = files::changed_at(&cached) <= files::changed_at(&source);
    is_older && source.mtime() <= cached.mtime()
}
