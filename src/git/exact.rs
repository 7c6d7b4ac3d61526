//! What a tree does not hold of the files on disk: line ends that git converts, and permissions.

use super::command::{Git, join_paths, split_paths};
use super::rule_files::with_a_value;
use super::{Exact, Listed, Repo, Snapshot, Tree, UNTRACKED_LIMIT, Version};
use crate::base::{Problem, Result};
use crate::sys::files;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Whether the file, of `size` bytes on disk, is the stored one with CRLF line ends. Other filters,
/// such as encryption, keep the bytes out of the repository on purpose.
fn lost_only_returns(file: &Path, size: u64, stored: &Listed) -> bool {
    if size <= stored.size || size > UNTRACKED_LIMIT as u64 {
        return false;
    }
    std::fs::read(file).is_ok_and(|bytes| {
        let returns = bytes.windows(2).filter(|pair| pair == b"\r\n").count();
        (bytes.len() - returns) as u64 == stored.size
    })
}

impl Repo {
    /// It looks at every file, so a run takes one only when it starts or resumes.
    pub fn exact_snapshot(&self, keeper: &str) -> Result<Snapshot> {
        let snapshot = self.snapshot(keeper)?;
        let mut modes = BTreeMap::new();
        let mut converted = Vec::new();
        let listing = self.listing(&snapshot.tree)?;
        for (path, stored) in &listing {
            let file = self.root.join(path);
            let (Some(name), Ok(meta)) = (path.to_str(), file.symlink_metadata()) else {
                continue;
            };
            if !meta.is_file() {
                continue;
            }
            let mode = meta.permissions().mode() & 0o7777;
            if mode != stored.version.usual_mode() {
                modes.insert(name.to_owned(), mode);
            }
            // `--stdin-paths` takes one name on each line, and unquotes it.
            let can_be_named = !name.contains('\n') && !name.starts_with('"');
            if can_be_named && lost_only_returns(&file, meta.len(), stored) {
                converted.push((name, &stored.version));
            }
        }
        let mut verbatim = snapshot.tree.clone();
        if !converted.is_empty() {
            verbatim = self.with_unfiltered(&verbatim, &converted)?;
            self.keep(&verbatim, keeper)?;
        }
        let exact = Exact {
            verbatim,
            modes,
            folder_modes: self.folder_modes(listing.keys().map(PathBuf::as_path)),
        };
        Ok(Snapshot {
            exact: Some(exact),
            ..snapshot
        })
    }

    /// Of the folders above `files`, those that a new folder would not get.
    pub fn folder_modes<'a>(&self, files: impl Iterator<Item = &'a Path>) -> BTreeMap<String, u32> {
        let folders: HashSet<&Path> = files
            .filter(|file| file.is_relative())
            .flat_map(|file| file.ancestors().skip(1))
            .collect();
        let usual = 0o777 & !files::umask();
        let mut modes = BTreeMap::new();
        for folder in folders {
            if let Some(name) = folder.to_str().filter(|name| !name.is_empty())
                && let Ok(meta) = self.root.join(folder).symlink_metadata()
                && meta.is_dir()
                && meta.permissions().mode() & 0o7777 != usual
            {
                modes.insert(name.to_owned(), meta.permissions().mode() & 0o7777);
            }
        }
        modes
    }

    /// `tree`, with these files exactly as they are on disk.
    fn with_unfiltered(&self, tree: &Tree, files: &[(&str, &Version)]) -> Result<Tree> {
        let names: String = files.iter().map(|(name, _)| format!("{name}\n")).collect();
        let ids = self
            .git(&["hash-object", "-w", "--no-filters", "--stdin-paths"])
            .feed(names.as_bytes())?;
        let mut edits = Vec::new();
        for ((name, old), id) in files.iter().zip(String::from_utf8_lossy(&ids).lines()) {
            let version = Version {
                mode: old.mode.clone(),
                id: id.to_owned(),
            };
            edits.push((*name, Some(version)));
        }
        self.edited(tree, &edits)
    }

    /// Those of `paths` that git changes by more than their line ends.
    pub fn filtered<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> Result<BTreeSet<PathBuf>> {
        self.with_attribute(&["filter", "ident", "working-tree-encoding"], paths)
    }

    /// The files that go through a clean filter, which may strip a part. git-lfs keeps every byte.
    pub fn cleaned_files(&self) -> Result<Vec<PathBuf>> {
        let pattern = r"^filter\.[[:alnum:]_-]+\.(clean|process)$";
        let keys = self
            .git(&["config", "--name-only", "--get-regexp", pattern])
            .search(&[])?;
        let pathspecs: Vec<String> = String::from_utf8_lossy(&keys)
            .lines()
            .filter_map(|key| key.split('.').nth(1))
            .filter(|name| *name != "lfs" && name.is_ascii())
            .map(|name| format!(":(attr:filter={name})"))
            .collect();
        if pathspecs.is_empty() {
            return Ok(Vec::new());
        }
        let mut list = vec!["ls-files", "-z", "-c", "-o", "--exclude-standard", "--"];
        list.extend(pathspecs.iter().map(String::as_str));
        let listing = self.git(&list).bytes()?;
        Ok(split_paths(&listing).map(Path::to_path_buf).collect())
    }

    pub fn marked_generated<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<BTreeSet<PathBuf>> {
        self.with_attribute(&["linguist-generated"], paths)
    }

    fn with_attribute<'a>(
        &self,
        names: &[&str],
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<BTreeSet<PathBuf>> {
        let check = self.git(&[&["check-attr", "-z", "--stdin"], names].concat());
        Ok(with_a_value(&check.feed(&join_paths(paths))?))
    }

    pub(super) fn smudging(&self, path: &Path, version: &Version) -> Git {
        self.git(&["cat-file", "--filters", "--path"])
            .path(path)
            .path(Path::new(&version.id))
    }

    /// Appends the bytes that git would write at `path` to `file`.
    pub fn smudge_into(&self, path: &Path, version: &Version, file: &File) -> Result<()> {
        self.restore_lfs_object(version)?;
        self.smudging(path, version).feed_into(&[], file)
    }

    /// The same in memory.
    pub fn smudged(&self, path: &Path, version: &Version) -> Result<Vec<u8>> {
        self.smudging(path, version).bytes()
    }

    /// The same into the file `copy`, with any folders that it needs.
    pub fn save_version(&self, path: &Path, version: &Version, copy: &Path) -> Result<()> {
        if let Some(folder) = copy.parent() {
            files::create_dir(folder)?;
        }
        let file = File::create(copy).map_err(|error| Problem::io("io.write", copy, &error))?;
        self.smudge_into(path, version, &file)
            .inspect_err(|_| files::remove_leftover(copy))
    }

    /// The same for the version that `tree` has.
    pub fn smudge_file_into(&self, tree: &Tree, path: &Path, file: &File) -> Result<()> {
        let name = format!("{}:{}", tree.0, path.display());
        self.git(&["cat-file", "--filters", &name])
            .feed_into(&[], file)
    }
}
