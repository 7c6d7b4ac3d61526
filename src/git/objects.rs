//! Reading stored files in bulk, and making trees from other trees.

use super::repo::split_paths;
use super::{Repo, Tree, Version};
use crate::problem::{Problem, Result};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A path, as it was and as it is.
pub type ChangedPath = (PathBuf, Option<Version>, Option<Version>);

impl Repo {
    /// Without rename detection or line counts.
    pub fn changed_paths(&self, from: &Tree, to: &Tree) -> Result<Vec<ChangedPath>> {
        if from == to {
            return Ok(Vec::new());
        }
        let raw = self
            .git(&["diff-tree", "-r", "-z", "--no-renames", &from.0, &to.0])
            .bytes()?;
        let fields: Vec<&Path> = split_paths(&raw).collect();
        let parse = |[header, path]: &[&Path; 2]| match header
            .to_str()?
            .trim_start_matches(':')
            .split(' ')
            .collect::<Vec<_>>()[..]
        {
            [old_mode, new_mode, old, new, _] => Some((
                path.to_path_buf(),
                Version::parse(old_mode, old),
                Version::parse(new_mode, new),
            )),
            _ => None,
        };
        Ok(fields.as_chunks().0.iter().filter_map(parse).collect())
    }

    /// Each file of a tree, with its size.
    pub fn listing(&self, tree: &Tree) -> Result<HashMap<PathBuf, (Version, u64)>> {
        let raw = self.git(&["ls-tree", "-r", "-l", "-z", &tree.0]).bytes()?;
        let parse = |entry: &[u8]| {
            let (header, path) = entry.split_at(entry.iter().position(|byte| *byte == b'\t')?);
            let [mode, _, id, size] = str::from_utf8(header)
                .ok()?
                .split_whitespace()
                .collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some((
                split_paths(&path[1..]).next()?.to_owned(),
                (Version::parse(mode, id)?, size.parse().unwrap_or(0)),
            ))
        };
        Ok(raw.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    /// `ours`, with what changed from `base` to `theirs`. `None` if they conflict, or are not text.
    pub fn merged(&self, ours: &[u8], base: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
        let scratch = self.scratch_index()?;
        let mut merge = self.git(&["merge-file", "--stdout", "--quiet"]);
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let file = scratch.path.with_file_name(name);
            std::fs::write(&file, bytes).map_err(|error| Problem::io("write", &file, &error))?;
            merge = merge.path(&file);
        }
        Ok(merge.bytes().ok())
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
        let mut at = 0;
        let cut = |(id, size): (&str, usize)| {
            at += id.len() + size + 2;
            Some((id.to_owned(), all.get(at - size - 1..at - 1)?.to_vec()))
        };
        Ok(small.into_iter().filter_map(cut).collect())
    }

    /// Gives the new blob's id. No filter changes the bytes.
    pub fn store(&self, bytes: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(
            &self
                .git(&["hash-object", "-w", "--no-filters", "--stdin"])
                .feed(bytes)?,
        )
        .trim()
        .to_owned())
    }

    /// `tree`, with these paths replaced or removed. No ref keeps the result.
    pub fn edited(&self, tree: &Tree, edits: &[(&str, Option<Version>)]) -> Result<Tree> {
        let edits: Vec<super::Edit> = edits
            .iter()
            .map(|(path, version)| (path.into(), version.clone()))
            .collect();
        if edits.is_empty() {
            Ok(tree.clone())
        } else {
            self.tree_with(tree, edits.iter())
        }
    }

    /// The tree of a commit, branch or tag.
    pub fn tree_of(&self, revision: &str) -> Result<Tree> {
        let found = self
            .git(&[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{revision}^{{tree}}"),
            ])
            .line();
        found.map(Tree).map_err(|_| {
            Problem::new(format!("there is no revision `{revision}`"))
                .hint("`git log --oneline` lists the commits")
        })
    }
}
