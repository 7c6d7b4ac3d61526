//! A tree as files in a folder of devdeck's own, to run tests on away from the user's.

use super::command::split_paths;
use super::{Repo, Tree};
use crate::base::{Problem, Result};
use crate::sys::files;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Ignored folders that hold installed packages. What a build makes stays behind: it would hold the
/// wrong code.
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

fn is_needed_to_run(ignored: &Path) -> bool {
    let name = ignored.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| INSTALLED.contains(&name) || name.starts_with(".env"))
}

impl Repo {
    /// Gives the folder with the files. What is ignored there stays from one call to the next, so
    /// builds are incremental.
    pub fn lay_out(&self, tree: &Tree, scratch: &Path) -> Result<PathBuf> {
        let folder = scratch.join(self.root.file_name().unwrap_or("tree".as_ref()));
        let index = scratch.join(".index");
        files::create_dir(&folder)?;
        // The run's lock is held, so this one can only be from a crash.
        files::remove_leftover(&scratch.join(".index.lock"));
        let git = |arguments| {
            self.git(arguments)
                .index(&index)
                .elsewhere(&self.git_dir, &folder)
                .bytes()
        };
        let read = ["read-tree", "--reset", "-u", &tree.0];
        git(&read)?;
        git(&["clean", "-d", "--force", "--quiet"])?;
        for path in self.ignored()? {
            if is_needed_to_run(&path) {
                self.link_into(&folder, &path)?;
            }
        }
        for (path, _) in self.submodules(tree)? {
            self.link_into(&folder, &path)?;
        }
        Ok(folder)
    }

    /// Makes `path` in `folder` lead to the work tree's, unless something is there already.
    fn link_into(&self, folder: &Path, path: &Path) -> Result<()> {
        // Collecting drops the slash that git puts after a folder's name.
        let link: PathBuf = folder.join(path).components().collect();
        // git leaves an empty folder for a submodule. Anything else makes this fail, and stays.
        let is_free = std::fs::remove_dir(&link).is_ok() || link.symlink_metadata().is_err();
        if is_free && link.parent().is_some_and(Path::is_dir) {
            std::os::unix::fs::symlink(self.root.join(path), &link)
                .map_err(|error| Problem::io("io.create", &link, &error))?;
        }
        Ok(())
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
        let grep = [
            "grep",
            "--files-with-matches",
            "--fixed-strings",
            "--word-regexp",
            "-e",
            word,
            &tree.0,
        ];
        Ok(!self.git(&grep).search(&[])?.is_empty())
    }

    /// Those that are checked out here, each with its commit.
    pub(super) fn submodules(&self, tree: &Tree) -> Result<Vec<(PathBuf, String)>> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for (path, file) in self.listing(tree)? {
            if file.version.is_submodule() && self.root.join(&path).join(".git").exists() {
                found.push((path, file.version.id));
            }
        }
        Ok(found)
    }

    /// The files that differ between two trees, for a person to read.
    pub fn changed_names(&self, from: &Tree, to: &Tree) -> Result<Vec<String>> {
        let changed = self.changed_paths(from, to)?;
        Ok(changed
            .iter()
            .map(|(path, ..)| path.display().to_string())
            .collect())
    }

    pub fn is_tracked(&self, paths: &[String]) -> Result<Vec<bool>> {
        let listing = self.git(&["ls-files", "-z"]).bytes()?;
        let tracked: HashSet<&Path> = split_paths(&listing).collect();
        Ok(paths
            .iter()
            .map(|path| tracked.contains(Path::new(path)))
            .collect())
    }
}
