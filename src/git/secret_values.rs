//! The passwords and keys in a project's own `.env` files, which tests and commands may print.

use super::Repo;
use super::command::split_paths;
use super::unheld::is_secret_file;
use crate::base::secret_text::secret_values;
use crate::base::{Result, lock};
use crate::sys::files;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Packages keep theirs in a folder such as `apps/web`.
const DEPTH: usize = 2;
const FOLDERS_LIMIT: usize = 300;
const FILE_LIMIT: usize = 64 * 1024;

/// The files named `.env*`, and those with `local` or `secret` in their names. Asking git would walk the whole tree.
fn settings_files(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut level = vec![root.to_owned()];
    for _ in 0..=DEPTH {
        let folders = std::mem::take(&mut level).into_iter().take(FOLDERS_LIMIT);
        for entry in folders.flat_map(std::fs::read_dir).flatten().flatten() {
            let name = entry.file_name();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let text = name.to_string_lossy().to_lowercase();
            if !is_folder
                && (text.starts_with(".env") || text.contains("local") || text.contains("secret"))
            {
                found.push(entry.path());
            } else if is_folder && !text.starts_with('.') && name != "node_modules" {
                level.push(entry.path());
            }
        }
    }
    found
}

impl Repo {
    /// A value that a tracked file has too, such as `.env.example`, is a placeholder.
    pub fn secret_values(&self) -> Vec<String> {
        /// The values that were found last, and the secrets among them. The search reads every file.
        static LAST: Mutex<(Vec<String>, Vec<String>)> = Mutex::new((Vec::new(), Vec::new()));
        let mut values = Vec::new();
        for file in settings_files(&self.root) {
            let path = file.strip_prefix(&self.root).unwrap_or(&file);
            if is_secret_file(&self.root, path) {
                let text = files::read_text_if_possible(&file, FILE_LIMIT).unwrap_or_default();
                values.extend(secret_values(&text));
            }
        }
        let mut last = lock(&LAST);
        if last.0 != values {
            *last = (values.clone(), self.in_no_tracked_file(values));
        }
        last.1.clone()
    }

    fn in_no_tracked_file(&self, mut values: Vec<String>) -> Vec<String> {
        if !values.is_empty() {
            let search = self.git(&[
                "grep",
                "-hoIF",
                "--no-color",
                "--no-line-number",
                "--no-column",
                "-f",
                "-",
            ]);
            let found = search
                .search(values.join("\n").as_bytes())
                .unwrap_or_default();
            let found = String::from_utf8_lossy(&found);
            values.retain(|value| found.lines().all(|line| line != value));
        }
        values
    }

    /// Those that are not ignored.
    pub fn untracked_secrets(&self) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--exclude-standard"];
        let untracked = self.git(&list).bytes()?;
        let secrets = split_paths(&untracked).filter(|path| is_secret_file(&self.root, path));
        Ok(secrets.map(Path::to_owned).collect())
    }
}
