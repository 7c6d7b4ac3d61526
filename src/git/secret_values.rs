//! The passwords and keys in a project's own `.env` files, which tests and commands may print.

use super::Repo;
use super::command::split_paths;
use super::unheld::{is_secret_file, is_secret_path};
use crate::base::Result;
use crate::base::secret_text::secret_values;
use crate::sys::files;
use std::path::{Path, PathBuf};

/// Packages keep theirs in a folder such as `apps/web`.
const DEPTH: usize = 2;
const FOLDERS_LIMIT: usize = 300;
const FILE_LIMIT: usize = 64 * 1024;

/// The files named `.env*`, samples too. Asking git would walk the whole tree.
fn env_files(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut level = vec![root.to_owned()];
    for _ in 0..=DEPTH {
        let folders = std::mem::take(&mut level).into_iter().take(FOLDERS_LIMIT);
        for entry in folders.flat_map(std::fs::read_dir).flatten().flatten() {
            let name = entry.file_name();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !is_folder && name.as_encoded_bytes().starts_with(b".env") {
                found.push(entry.path());
            } else if is_folder
                && !name.as_encoded_bytes().starts_with(b".")
                && name != "node_modules"
            {
                level.push(entry.path());
            }
        }
    }
    found
}

impl Repo {
    /// A value that a sample or a committed file has too is a placeholder.
    pub fn secret_values(&self) -> Vec<String> {
        let mut own = Vec::new();
        let mut placeholders = Vec::new();
        for file in env_files(&self.root) {
            let text = files::read_text_if_possible(&file, FILE_LIMIT).unwrap_or_default();
            let values = secret_values(&text);
            let path = file.strip_prefix(&self.root).unwrap_or(&file);
            if !values.is_empty() && is_secret_path(path) && self.is_users_own(path).unwrap_or(true)
            {
                own.extend(values);
            } else {
                placeholders.extend(values);
            }
        }
        own.retain(|value| !placeholders.contains(value));
        own
    }

    /// Those that are not ignored.
    pub fn untracked_secrets(&self) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--exclude-standard"];
        let untracked = self.git(&list).bytes()?;
        let secrets = split_paths(&untracked).filter(|path| is_secret_file(&self.root, path));
        Ok(secrets.map(Path::to_owned).collect())
    }
}
