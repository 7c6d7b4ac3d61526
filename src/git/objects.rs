//! Reading stored files in bulk, and making trees from other trees.

use super::command::split_paths;
use super::index::ScratchIndex;
use super::{ChangedPath, Edit, Listed, Repo, Tree, Version};
use crate::base::{Problem, Result, lock};
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// With more paths to look up, listing the whole tree is quicker.
const NAMED_LIMIT: usize = 100;

/// `raw` is from `git diff-tree` or `diff-index`, with `-z` and without renames.
pub(super) fn raw_changes(raw: &[u8]) -> Vec<ChangedPath> {
    let fields: Vec<&Path> = split_paths(raw).collect();
    let mut changed = Vec::new();
    for [header, path] in fields.as_chunks().0 {
        let header = header.to_string_lossy();
        let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        if let [old_mode, new_mode, old_id, new_id, _] = words[..] {
            let old = Version::parse(old_mode, old_id);
            let new = Version::parse(new_mode, new_id);
            changed.push((path.to_path_buf(), old, new));
        }
    }
    changed
}

impl Repo {
    /// Without rename detection or line counts.
    pub fn changed_paths(&self, from: &Tree, to: &Tree) -> Result<Vec<ChangedPath>> {
        if from == to {
            return Ok(Vec::new());
        }
        if let Some(changed) = lock(&self.comparisons).find(from, to) {
            return Ok(changed);
        }
        let raw = self
            .git(&["diff-tree", "-r", "-z", "--no-renames", &from.0, &to.0])
            // git would read the whole of the user's index, and make no use of it.
            .index(&self.git_dir.join("devdeck/no-index"))
            .bytes()?;
        let changed = raw_changes(&raw);
        lock(&self.comparisons).add(from, to, &changed);
        Ok(changed)
    }

    /// Much quicker than [`Repo::listing`], since git need not look at each file's object.
    pub fn paths_in(&self, tree: &Tree) -> Result<Vec<PathBuf>> {
        let listing = self
            .git(&["ls-tree", "-r", "-z", "--name-only", &tree.0])
            .bytes()?;
        Ok(split_paths(&listing).map(Path::to_path_buf).collect())
    }

    /// Each file of a tree, with its size.
    pub fn listing(&self, tree: &Tree) -> Result<HashMap<PathBuf, Listed>> {
        self.list(tree, &[])
    }

    /// The same for these files alone.
    pub fn listing_of<'a>(
        &self,
        tree: &Tree,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<HashMap<PathBuf, Listed>> {
        let paths: BTreeSet<&Path> = paths.collect();
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let names: Option<Vec<&str>> = paths.iter().map(|path| path.to_str()).collect();
        let mut listing = match names {
            Some(names) if names.len() <= NAMED_LIMIT => self.list(tree, &names)?,
            _ => self.listing(tree)?,
        };
        listing.retain(|path, _| paths.contains(path.as_path()));
        Ok(listing)
    }

    /// With no names, git lists everything.
    fn list(&self, tree: &Tree, names: &[&str]) -> Result<HashMap<PathBuf, Listed>> {
        let list = ["ls-tree", "-r", "-l", "-z", &tree.0, "--"];
        let raw = self
            .git(&[&list, names].concat())
            .variable("GIT_LITERAL_PATHSPECS", "1")
            .bytes()?;
        Ok(raw
            .split(|byte| *byte == 0)
            .filter_map(parse_listed)
            .collect())
    }

    /// `ours`, with what changed from `base` to `theirs`. `None` if they conflict, or are not text.
    pub fn merged(&self, ours: &[u8], base: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
        let scratch = ScratchIndex::empty()?;
        let mut merge = self.git(&["merge-file", "--stdout", "--quiet"]);
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let file = scratch.path.with_file_name(name);
            std::fs::write(&file, bytes).map_err(|error| Problem::io("io.write", &file, &error))?;
            merge = merge.path(&file);
        }
        // git fails both for a conflict and for binary files.
        Ok(merge.bytes().ok())
    }

    /// git prunes an object that no ref keeps.
    pub fn has_version(&self, version: &Version) -> bool {
        self.git(&["cat-file", "-e", &version.id]).run().is_ok()
    }

    /// By id. One that is larger than `limit` is left out.
    pub fn blobs<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        limit: usize,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let asked: String = ids.map(|id| format!("{id}\n")).collect();
        if asked.is_empty() {
            return Ok(HashMap::new());
        }
        let sizes = self
            .git(&["cat-file", "--batch-check=%(objectname) %(objectsize)"])
            .feed(asked.as_bytes())?;
        let sizes = String::from_utf8_lossy(&sizes);
        let sizes = sizes
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter_map(|(id, size)| Some((id, size.parse::<usize>().ok()?)));
        let small: Vec<_> = sizes.filter(|(_, size)| *size <= limit).collect();
        let asked: String = small.iter().map(|(id, _)| format!("{id}\n")).collect();
        let all = self
            .git(&["cat-file", "--batch=%(objectname)"])
            .feed(asked.as_bytes())?;
        // Each blob comes as its id, a newline, its bytes and another newline.
        let mut blobs = HashMap::new();
        let mut at = 0;
        for (id, size) in small {
            let start = at + id.len() + 1;
            if let Some(bytes) = all.get(start..start + size) {
                blobs.insert(id.to_owned(), bytes.to_vec());
            }
            at = start + size + 1;
        }
        Ok(blobs)
    }

    /// Appends these blobs to `file`, and gives where each is.
    pub fn blobs_into<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        file: &File,
    ) -> Result<HashMap<String, Range<u64>>> {
        let asked: String = ids
            .collect::<BTreeSet<_>>()
            .iter()
            .map(|id| format!("{id}\n"))
            .collect();
        let sizes = self
            .git(&["cat-file", "--batch-check=%(objectname) %(objectsize)"])
            .feed(asked.as_bytes())?;
        let mut at = file
            .metadata()
            .map_err(|error| Problem::io("io.write_in", &self.git_dir, &error))?
            .len();
        let mut places = HashMap::new();
        let mut present = String::new();
        for line in String::from_utf8_lossy(&sizes).lines() {
            // One that is missing has that word for its size.
            let Some((id, Ok(size))) = line
                .split_once(' ')
                .map(|(id, size)| (id, size.parse::<u64>()))
            else {
                continue;
            };
            // Each blob comes as its id, a newline, its bytes and another newline.
            let start = at + id.len() as u64 + 1;
            places.insert(id.to_owned(), start..start + size);
            present += &format!("{id}\n");
            at = start + size + 1;
        }
        self.git(&["cat-file", "--batch=%(objectname)"])
            .feed_into(present.as_bytes(), file)?;
        Ok(places)
    }

    /// Gives the new blob's id. No filter changes the bytes.
    pub fn store(&self, bytes: &[u8]) -> Result<String> {
        let id = self
            .git(&["hash-object", "-w", "--no-filters", "--stdin"])
            .feed(bytes)?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// `tree`, with these paths replaced or removed. No ref keeps the result.
    pub fn edited(&self, tree: &Tree, edits: &[(&str, Option<Version>)]) -> Result<Tree> {
        let edits: Vec<Edit> = edits
            .iter()
            .map(|(path, version)| (path.into(), version.clone()))
            .collect();
        if edits.is_empty() {
            Ok(tree.clone())
        } else {
            self.tree_with(tree, edits.iter())
        }
    }
}

/// One entry of `git ls-tree -l`.
fn parse_listed(entry: &[u8]) -> Option<(PathBuf, Listed)> {
    let tab = entry.iter().position(|byte| *byte == b'\t')?;
    let header = String::from_utf8_lossy(&entry[..tab]);
    let words: Vec<&str> = header.split_whitespace().collect();
    let [mode, _, id, size] = words[..] else {
        return None;
    };
    let path = split_paths(&entry[tab + 1..]).next()?;
    let version = Version::parse(mode, id)?;
    // A submodule has `-` for its size.
    let size = size.parse().unwrap_or(0);
    Some((path.to_owned(), Listed { version, size }))
}
