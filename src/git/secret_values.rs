//! The passwords and keys in a project's own `.env` files, which tests and commands may print.

use super::Repo;
use super::command::split_paths;
use super::secret_paths::is_secret_file;
use super::unheld::{KEPT_COPIES, SAVED_COPIES};
use crate::base::secret_text::{looks_made_up, secret_values};
use crate::base::{Result, lock};
use crate::sys::{files, paths};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Two folders down, only a package such as `apps/web` is worth listing.
const PACKAGE_SIGNS: [&str; 4] = [".env", ".env.local", "package.json", "pyproject.toml"];
/// Of the folders in one folder.
const FOLDERS_LIMIT: usize = 100;
/// So many names fit on a command line.
const HOLDERS_LIMIT: usize = 1000;
const KEPT_LIMIT: usize = 500;
const SAVED_LIMIT: usize = 20;
const FILE_LIMIT: usize = 64 * 1024;

/// Adds the folder's files that are named `.env*`, or have `local` or `secret` in their names.
/// Gives the folders in it.
fn look_in(folder: &Path, found: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if !name.starts_with('.') && name != "node_modules" {
                folders.push(entry.path());
            }
        } else if name.starts_with(".env") || name.contains("local") || name.contains("secret") {
            found.push(entry.path());
        }
    }
    folders.truncate(FOLDERS_LIMIT);
    folders
}

/// Asking git would walk the whole tree.
fn settings_files(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in look_in(root, &mut found) {
        for inner in look_in(&folder, &mut found) {
            if PACKAGE_SIGNS.iter().any(|sign| inner.join(sign).exists()) {
                look_in(&inner, &mut found);
            }
        }
    }
    found
}

impl Repo {
    /// A value that a committed file has too, such as `.env.example`, is a placeholder.
    pub fn secret_values(&self) -> Vec<String> {
        /// The values that were found last, and the secrets among them. The search reads every file.
        static LAST: Mutex<(Vec<String>, Vec<String>)> = Mutex::new((Vec::new(), Vec::new()));
        let mut values = Vec::new();
        for root in self.places_of_secrets() {
            for file in settings_files(&root) {
                let path = file.strip_prefix(&root).unwrap_or(&file);
                if is_secret_file(&root, path) {
                    let text = files::read_text_if_possible(&file, FILE_LIMIT).unwrap_or_default();
                    values.extend(secret_values(&text));
                }
            }
        }
        values.sort();
        values.dedup();
        let mut last = lock(&LAST);
        if last.0 != values {
            *last = (values.clone(), self.in_no_committed_file(values));
        }
        last.1.clone()
    }

    /// An agent may move a password out of `.env`. The user's own tree, or a copy that devdeck
    /// has kept, still has it.
    fn places_of_secrets(&self) -> BTreeSet<PathBuf> {
        let mut places = BTreeSet::from([self.root.clone()]);
        if let Ok(common) = self.common_dir() {
            places.extend(paths::matching(&common.join(KEPT_COPIES), "*/*").take(KEPT_LIMIT));
            places.extend(
                common
                    .parent()
                    .filter(|_| common.ends_with(".git"))
                    .map(Path::to_owned),
            );
        }
        // `worktree apply` saves a worktree's `.env` there. The names begin with the time.
        let saved = Vec::from_iter(paths::matching(&self.root.join(SAVED_COPIES), "*"));
        places.extend(saved.into_iter().rev().take(SAVED_LIMIT));
        places
    }

    /// Without those that look made up, which a new project has in `.env` and in its sample alike.
    pub fn real_secret_values(&self) -> Vec<String> {
        let mut values = self.secret_values();
        values.retain(|value| !looks_made_up(value));
        values
    }

    fn in_no_committed_file(&self, mut values: Vec<String>) -> Vec<String> {
        if values.is_empty() {
            return values;
        }
        let patterns = values.join("\n");
        let grep = |flags: &[&str]| {
            let plain = [
                "grep",
                "-IF",
                "--no-color",
                "--no-line-number",
                "--no-column",
                "-f",
                "-",
            ];
            self.git(&[&plain, flags].concat())
        };
        // The work tree is much quicker to search than a commit, but an agent may have put them there.
        let holders = grep(&["-lz"])
            .search(patterns.as_bytes())
            .unwrap_or_default();
        if holders.is_empty() {
            return values;
        }
        let mut search = grep(&["-ho", "HEAD", "--"]).variable("GIT_LITERAL_PATHSPECS", "1");
        for path in split_paths(&holders).take(HOLDERS_LIMIT) {
            search = search.path(path);
        }
        let found = search.search(patterns.as_bytes()).unwrap_or_default();
        let found = String::from_utf8_lossy(&found);
        values.retain(|value| found.lines().all(|line| line != value));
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
