//! A tree as files in a folder of devdeck's own, to run tests on away from the user's.

use super::repo::split_paths;
use super::{Repo, Tree};
use crate::problem::{Problem, Result};
use crate::sys::files;
use std::path::{Path, PathBuf};

/// Ignored folders that hold installed packages. What a build makes stays behind: it would hold the wrong code.
const INSTALLED: [&str; 9] = [
    "node_modules",
    ".venv",
    "venv",
    "env",
    "vendor",
    "deps",
    ".bundle",
    ".yarn",
    "third_party",
];

impl Repo {
    /// Gives the folder with the files. What is ignored there stays from one call to the next, so builds are incremental.
    pub fn lay_out(&self, tree: &Tree, scratch: &Path) -> Result<PathBuf> {
        let (folder, index) = (
            scratch.join(self.root.file_name().unwrap_or("tree".as_ref())),
            scratch.join(".index"),
        );
        files::create_dir(&folder)?;
        // The run's lock is held, so this one can only be from a crash.
        let _ = std::fs::remove_file(scratch.join(".index.lock"));
        let git = |arguments| {
            self.git(arguments)
                .index(&index)
                .elsewhere(self, &folder)
                .bytes()
        };
        let read = ["read-tree", "--reset", "-u", &tree.0];
        git(&read)?;
        git(&["clean", "-d", "--force", "--quiet"])?;
        let ignored = self.ignored()?;
        let is_needed = |path: &&Path| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| INSTALLED.contains(&name) || name.starts_with(".env"))
        };
        let submodules = self.submodules(tree)?;
        for path in ignored
            .iter()
            .map(PathBuf::as_path)
            .filter(is_needed)
            .chain(submodules.iter().map(|(path, _)| path.as_path()))
        {
            let link: PathBuf = folder.join(path).components().collect();
            let _ = std::fs::remove_dir(&link);
            if link.parent().is_some_and(Path::is_dir) && link.symlink_metadata().is_err() {
                std::os::unix::fs::symlink(self.root.join(path), &link)
                    .map_err(|error| Problem::io("create", &link, &error))?;
            }
        }
        Ok(folder)
    }

    /// A folder that is ignored whole stands for its files.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        let listing = self
            .git(&[
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                "--exclude-standard",
                "--directory",
            ])
            .bytes()?;
        Ok(split_paths(&listing).map(Path::to_path_buf).collect())
    }

    pub fn mentions(&self, tree: &Tree, word: &str) -> Result<bool> {
        Ok(!self
            .git(&[
                "grep",
                "--files-with-matches",
                "--fixed-strings",
                "--word-regexp",
                "-e",
                word,
                &tree.0,
            ])
            .search(&[])?
            .is_empty())
    }

    /// Those that are checked out here, each with its commit.
    pub(super) fn submodules(&self, tree: &Tree) -> Result<Vec<(PathBuf, String)>> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let is_there = |path: &Path| self.root.join(path).join(".git").exists();
        let found = self
            .listing(tree)?
            .into_iter()
            .filter(|(path, (version, _))| version.is_submodule() && is_there(path));
        Ok(found
            .map(|(path, (version, _))| (path, version.id))
            .collect())
    }

    pub fn is_tracked(&self, paths: &[String]) -> Result<Vec<bool>> {
        let listing = self.git(&["ls-files", "-z"]).bytes()?;
        let tracked: std::collections::HashSet<&Path> = split_paths(&listing).collect();
        Ok(paths
            .iter()
            .map(|path| tracked.contains(Path::new(path)))
            .collect())
    }
}
