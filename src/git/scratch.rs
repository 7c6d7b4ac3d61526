//! A tree as files in a folder of devdeck's own, to run tests on away from the user's.

use super::command::split_paths;
use super::{Repo, Tree, unheld};
use crate::base::Result;
use crate::sys::files;
use crate::sys::mirror::Mirror;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

impl Repo {
    /// Gives the folder with the files. What is ignored there stays from one call to the next, so
    /// builds are incremental.
    pub fn check_out_in(&self, tree: &Tree, scratch: &Path) -> Result<PathBuf> {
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
        let mirror = Mirror {
            original: &self.root,
            copy: &folder,
        };
        for path in self.needed_to_run(tree)? {
            // The tree may lack the package that it belongs to.
            if folder.join(&path).parent().is_some_and(Path::is_dir) {
                mirror.update(&path)?;
            }
        }
        Ok(folder)
    }

    /// What tests need beside `tree`: installed packages, settings and submodules. What a build
    /// makes stays behind, since it would hold the wrong code.
    fn needed_to_run(&self, tree: &Tree) -> Result<Vec<PathBuf>> {
        let mut needed = self.installed_folders()?;
        let is_settings = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
        };
        needed.extend(self.ignored()?.into_iter().filter(is_settings));
        let untracked = self
            .git(&["ls-files", "-z", "--others", "--exclude-standard"])
            .bytes()?;
        needed.extend(
            split_paths(&untracked)
                .filter(|path| unheld::is_secret_path(path))
                .map(Path::to_owned),
        );
        needed.extend(self.submodules(tree)?.into_iter().map(|(path, _)| path));
        Ok(needed)
    }

    /// The ignored folders that hold installed packages.
    pub fn installed_folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = self.ignored()?;
        folders.retain(|path| unheld::is_installed(&self.root.join(path)));
        Ok(folders)
    }

    /// Nothing at `path` can have come with a clone or an archive: there are commits, and it is in none.
    pub fn is_users_own(&self, path: &Path) -> Result<bool> {
        let tracked = self.git(&["ls-files", "-z", "--"]).path(path).bytes()?;
        Ok(tracked.is_empty() && self.head().is_ok())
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
    pub fn submodules(&self, tree: &Tree) -> Result<Vec<(PathBuf, String)>> {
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
