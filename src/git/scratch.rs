//! A tree as files in a folder of devdeck's own, to run tests on away from the user's.

use super::command::split_paths;
use super::secret_paths;
use super::unheld::{Place, Why};
use super::{Repo, Tree, unheld, working_files};
use crate::base::Result;
use crate::sys::files::{self, MIB};
use crate::sys::mirror::Mirror;
use crate::sys::paths;
use crate::sys::process::Launch;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

/// An ignored file or folder with more than this in it is data, which no copy gets.
const LOCAL_FILES: usize = 2000;
const LOCAL_SIZE: u64 = 32 * MIB as u64;
/// Of all of them, the smallest first.
const LOCAL_TOTAL: u64 = 256 * MIB as u64;

impl Repo {
    /// Gives the folder with the files. What is ignored there stays from one call to the next, so
    /// builds are incremental. `launch` has the variables of the commands that will run there.
    pub fn check_out_in(&self, tree: &Tree, scratch: &Path, launch: &Launch) -> Result<PathBuf> {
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
        for submodule in self.submodules(tree)? {
            if submodule.has_moved() {
                submodule.write_commit_to(&folder.join(&submodule.path))?;
            } else {
                mirror.update(&submodule.path)?;
            }
        }
        for path in self.needed_to_run()? {
            // The tree may lack the package that it belongs to.
            if folder.join(&path).parent().is_some_and(Path::is_dir) {
                mirror.update(&path)?;
            }
        }
        mirror.update_environments(launch)?;
        Ok(folder)
    }

    /// The files that are new or changed in the copy that [`Repo::check_out_in`] made in `scratch`.
    pub fn written_in(&self, scratch: &Path, copy: &Path) -> Result<Vec<String>> {
        let listing = self
            .git(&[
                "ls-files",
                "-z",
                "--modified",
                "--others",
                "--exclude-standard",
            ])
            .index(&scratch.join(".index"))
            .elsewhere(&self.git_dir, copy)
            .bytes()?;
        let paths = split_paths(&listing).filter(|path| !secret_paths::is_secret_file(copy, path));
        Ok(paths
            .filter_map(|path| Some(path.to_str()?.to_owned()))
            .collect())
    }

    /// What tests need beside a tree. What a build makes stays behind, since it would hold the
    /// wrong code.
    fn needed_to_run(&self) -> Result<Vec<PathBuf>> {
        let ignored = self.ignored()?;
        let mut needed = self.installed_among(&ignored);
        needed.extend(self.local_among(ignored));
        needed.extend(self.untracked_secrets()?);
        Ok(needed)
    }

    /// The ignored files and folders that code may need in order to run: settings, and what an
    /// install has generated, such as `_version.py` or a compiled module.
    pub fn local_files(&self) -> Result<Vec<PathBuf>> {
        Ok(self.local_among(self.ignored()?))
    }

    fn local_among(&self, ignored: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut sized = Vec::new();
        let build_folders = self.build_folders();
        for path in unheld::outermost(ignored)
            .into_iter()
            .filter(|path| !build_folders.hold(path) && self.may_be_needed(path))
        {
            let place = Place {
                path: path.components().collect(),
                why: Why::Ignored,
            };
            let files = match self.files_in(&place, LOCAL_FILES) {
                Ok(files) => files.unwrap_or_default(),
                Err(problem) => {
                    tracing::debug!(%problem, "what cannot be listed is not copied");
                    continue;
                }
            };
            let size: u64 = files.iter().map(|(_, stamp)| stamp.size).sum();
            let is_readable = |file: &PathBuf| std::fs::File::open(self.root.join(file)).is_ok();
            let is_plain = files
                .iter()
                .all(|(file, _)| is_readable(file) && !is_private(file));
            if !files.is_empty() && size <= LOCAL_SIZE && is_plain {
                sized.push((size, path));
            }
        }
        sized.sort();
        let mut total = 0;
        let fitting = sized.into_iter().take_while(|(size, _)| {
            total += size;
            total <= LOCAL_TOTAL
        });
        fitting.map(|(_, path)| path).collect()
    }

    fn may_be_needed(&self, path: &Path) -> bool {
        let file = self.root.join(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Those of editors and agents.
        let is_tools = name.starts_with('.') && file.is_dir();
        // In a Python package, a folder called `build` is a package too.
        let is_imported = name.ends_with(".egg-info")
            || (name == "build" && file.with_file_name("__init__.py").exists());
        // PDM would choose another Python without it.
        let is_made_again = self.is_replaceable(path) && !is_imported && name != ".pdm-python";
        // As `out/Debug` and `out/build/x64` are.
        let holds_build = || {
            ["*/", "*/*/"]
                .iter()
                .any(|below| paths::matching(&file, below).any(|it| unheld::is_built_in(&it)))
        };
        !is_tools
            && !is_made_again
            && !file.join(".git").exists()
            && !super::logs::is_log(path)
            && !working_files::is_private_to_its_program(path)
            && !holds_build()
    }

    /// The ignored folders that hold installed packages.
    pub fn installed_folders(&self) -> Result<Vec<PathBuf>> {
        Ok(self.installed_among(&self.ignored()?))
    }

    fn installed_among(&self, ignored: &[PathBuf]) -> Vec<PathBuf> {
        let is_installed = |path: &&PathBuf| unheld::is_installed(&self.root.join(path));
        ignored.iter().filter(is_installed).cloned().collect()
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

    /// [`Self::changed_names`], to look names up in.
    pub fn changed_set(&self, from: &Tree, to: &Tree) -> Result<BTreeSet<String>> {
        Ok(self.changed_names(from, to)?.into_iter().collect())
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

/// Keys stay where they are. Tests often need a `.env`.
fn is_private(path: &Path) -> bool {
    let is_settings = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
    secret_paths::is_secret_path(path) && !is_settings
}
