//! Logs that grow in the work tree while a run goes, such as a server's. They are nobody's work.

use super::{Repo, Tree, UNTRACKED_LIMIT};
use crate::base::Result;
use std::path::Path;

/// A log in one of these is there to be read by a test or a person.
const DATA_FOLDERS: [&str; 17] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "fixtures",
    "testdata",
    "examples",
    "samples",
    "docs",
    "expected",
    "golden",
    "goldens",
    "snapshots",
    "baselines",
    "cases",
    "test_data",
    "test-data",
];

pub fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // As in `server.log.1`.
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_named = ["log", "logs", "log.txt", "nohup.out"].contains(&name)
        || [".log", ".out", ".err"]
            .iter()
            .any(|ending| name.ends_with(ending));
    let is_in = |folders: &[&str]| {
        path.iter()
            .any(|part| folders.iter().any(|folder| part == *folder))
    };
    let is_text = [".jsonl", ".ndjson", ".txt"]
        .iter()
        .any(|ending| name.ends_with(ending));
    (is_named || (is_text && is_in(&["log", "logs"]))) && !is_in(&DATA_FOLDERS)
}

impl Repo {
    /// The untracked logs that are new in `to`, or have only grown since `from`.
    pub fn grown_logs(&self, from: &Tree, to: &Tree) -> Result<Vec<String>> {
        let mut logs = self.changed_paths(from, to)?;
        logs.retain(|(path, _, new)| is_log(path) && new.is_some());
        if logs.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<String> = logs
            .iter()
            .map(|(path, ..)| path.display().to_string())
            .collect();
        let tracked = self.is_tracked(&names)?;
        // `sum.out` beside `sum.in` is what a test expects.
        let inputs: Vec<_> = logs.iter().map(|it| it.0.with_extension("in")).collect();
        let inputs = self.listing_of(to, inputs.iter().map(AsRef::as_ref))?;
        let versions = logs.iter().flat_map(|(_, old, new)| [old, new]).flatten();
        let blobs = self.blobs(versions.map(|version| version.id.as_str()), UNTRACKED_LIMIT)?;
        let mut grown = Vec::new();
        for (((path, old, new), name), is_tracked) in logs.iter().zip(names).zip(tracked) {
            let [old_text, new_text] = [old, new].map(|version| blobs.get(&version.as_ref()?.id));
            let has_grown = old.is_none()
                || old_text
                    .zip(new_text)
                    .is_some_and(|(old, new)| new.starts_with(old));
            if has_grown && !is_tracked && !inputs.contains_key(&path.with_extension("in")) {
                grown.push(name);
            }
        }
        Ok(grown)
    }

    /// [`Repo::changed_names`], without logs that have grown.
    pub fn changed_but_for_logs(&self, from: &Tree, to: &Tree) -> Result<Vec<String>> {
        let mut changed = self.changed_names(from, to)?;
        if changed.iter().any(|path| is_log(Path::new(path))) {
            let logs = self.grown_logs(from, to)?;
            changed.retain(|path| !logs.contains(path));
        }
        Ok(changed)
    }
}
