//! Merging two trees, and moving a branch or a worktree of devdeck's own.

use super::index::ScratchIndex;
use super::{Edit, Repo, Tree, Version};
use crate::base::{Problem, Result};
use crate::sys::files::MIB;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const TEXT_LIMIT: usize = 16 * MIB;
/// What the markers of a conflict call its sides.
const LABELS: [&str; 3] = ["the branch", "before both", "this task"];

pub struct Merged {
    /// With markers where text conflicts. Of any other conflict it has one side's file.
    pub tree: Tree,
    pub conflicts: BTreeSet<String>,
}

impl Repo {
    /// `branch`, with what changed from `base` to `task`. It follows no rename.
    pub fn merge_trees(&self, base: &Tree, branch: &Tree, task: &Tree) -> Result<Merged> {
        let changed = self.changed_paths(base, branch)?.into_iter();
        let landed: BTreeMap<PathBuf, Option<Version>> =
            changed.map(|(path, _, new)| (path, new)).collect();
        let mut edits: Vec<Edit> = Vec::new();
        let mut conflicts = BTreeSet::new();
        for (path, old, new) in self.changed_paths(base, task)? {
            let (version, is_clean) = match (landed.get(&path), new) {
                (None, new) => {
                    let is_clean = new.is_none() || !is_in_the_way(&landed, &path);
                    (new, is_clean)
                }
                (Some(theirs), new) if *theirs == new => continue,
                (Some(Some(theirs)), Some(new)) => self.merge_file(theirs, old.as_ref(), new)?,
                (Some(theirs), new) => (new.or(theirs.clone()), false),
            };
            if !is_clean {
                conflicts.insert(path.to_string_lossy().into_owned());
            }
            edits.push((path, version));
        }
        // What a file replaces goes before it.
        edits.sort_by_key(|(_, version)| version.is_some());
        Ok(Merged {
            tree: self.tree_with(branch, edits.iter())?,
            conflicts,
        })
    }

    /// Also says whether it went without a conflict.
    fn merge_file(
        &self,
        theirs: &Version,
        old: Option<&Version>,
        new: Version,
    ) -> Result<(Option<Version>, bool)> {
        let sides = [Some(theirs), old, Some(&new)];
        let blobs = self.blobs(
            sides.iter().flatten().map(|version| version.id.as_str()),
            TEXT_LIMIT,
        )?;
        let scratch = ScratchIndex::empty()?;
        let [first, second, third] = LABELS;
        let mut merge = self.git(&["merge-file", "-L", first, "-L", second, "-L", third]);
        for (side, name) in sides.into_iter().zip(["0", "1", "2"]) {
            let bytes = match side.map(|version| (version, blobs.get(&version.id))) {
                None => &Vec::new(),
                Some((version, Some(bytes))) if !version.is_link() && !bytes.contains(&0) => bytes,
                Some(_) => return Ok((Some(new.clone()), false)),
            };
            let file = scratch.path.with_file_name(name);
            std::fs::write(&file, bytes).map_err(|error| Problem::io("io.write", &file, &error))?;
            merge = merge.path(&file);
        }
        // git exits with the number of conflicts, and leaves its result in the first file.
        let is_clean = merge.answer().is_some();
        let file = scratch.path.with_file_name("0");
        let bytes = std::fs::read(&file).map_err(|error| Problem::io("io.read", &file, &error))?;
        let mode = if old.is_some_and(|old| old.mode == new.mode) {
            &theirs.mode
        } else {
            &new.mode
        };
        Ok((
            Some(Version {
                mode: mode.clone(),
                id: self.store(&bytes)?,
            }),
            is_clean,
        ))
    }

    /// The files that got markers of [`Repo::merge_trees`] between two trees, and still have them.
    pub fn files_with_markers(&self, from: &Tree, to: &Tree) -> Result<BTreeSet<String>> {
        let changed = self.changed_paths(from, to)?;
        let versions = changed
            .iter()
            .filter_map(|(path, _, new)| Some((path, new.as_ref()?)));
        let blobs = self.blobs(
            versions.clone().map(|(_, version)| version.id.as_str()),
            TEXT_LIMIT,
        )?;
        let markers = [
            format!("<<<<<<< {}", LABELS[0]),
            format!(">>>>>>> {}", LABELS[2]),
        ];
        let is_marker = |line: &[u8]| {
            markers
                .iter()
                .any(|marker| line.starts_with(marker.as_bytes()))
        };
        let has_marker = |version: &Version| {
            blobs
                .get(&version.id)
                .is_some_and(|bytes| bytes.split(|byte| *byte == b'\n').any(is_marker))
        };
        Ok(versions
            .filter(|(_, version)| has_marker(version))
            .map(|(path, _)| path.to_string_lossy().into_owned())
            .collect())
    }

    /// Only for a worktree of devdeck's whose files are those of `from`, which a ref keeps. Doing
    /// it again after a kill gives the same. The submodules of `source` have the commits that `to` names.
    pub fn replace_files(&self, from: &Tree, to: &Tree, source: &Repo) -> Result<()> {
        self.git(&["read-tree", "--reset", &from.0]).run()?;
        self.git(&["read-tree", "--reset", "-u", &to.0]).run()?;
        self.move_submodules_to(to, source)
    }

    /// Moves HEAD and the index, and no file.
    pub fn reset_to(&self, commit: &str) -> Result<()> {
        self.git(&["reset", "--quiet", commit, "--"]).run()
    }

    /// git refuses if a work tree has the branch checked out.
    pub fn move_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.git(&["branch", "--force", "--no-track", branch, commit])
            .run()
    }
}

/// Whether the other side has a file where `path` needs a folder, or files below `path`.
fn is_in_the_way(landed: &BTreeMap<PathBuf, Option<Version>>, path: &Path) -> bool {
    let is_file = |folder: &Path| landed.get(folder).is_some_and(Option::is_some);
    let mut below = landed
        .range(path.to_owned()..)
        .take_while(|(other, _)| other.starts_with(path));
    path.ancestors().skip(1).any(is_file) || below.any(|(_, version)| version.is_some())
}
