//! What git would do by the `.gitignore` or `.gitattributes` files of a tree that is not checked out.

use super::command::{Git, join_paths, split_paths};
use super::index::ScratchIndex;
use super::{Repo, Tree, Version};
use crate::base::Result;
use crate::sys::files;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

/// A folder that has nothing else of the tree.
pub struct RuleFiles<'a> {
    repo: &'a Repo,
    index: ScratchIndex,
    folder: PathBuf,
}

/// The paths for which the `answer` of `git check-attr -z` has an attribute.
pub(super) fn with_a_value(answer: &[u8]) -> BTreeSet<PathBuf> {
    let fields: Vec<&Path> = split_paths(answer).collect();
    let set =
        fields.as_chunks().0.iter().filter(|[_, _, value]| {
            !matches!(value.to_str(), Some("unspecified" | "unset" | "false"))
        });
    set.map(|[path, ..]| path.to_path_buf()).collect()
}

impl<'a> RuleFiles<'a> {
    pub fn of(repo: &'a Repo, tree: &Tree, name: &str) -> Result<Self> {
        let index = ScratchIndex::empty()?;
        let folder = index.path.with_file_name("rules");
        files::create_dir(&folder)?;
        let rules = Self {
            repo,
            index,
            folder,
        };
        rules.git(&["read-tree", &tree.0]).run()?;
        let listing = repo.listing(tree)?;
        let paths = listing.keys().map(PathBuf::as_path);
        rules
            .git(&["checkout-index", "-z", "--stdin"])
            .feed(&join_paths(paths.filter(|path| path.ends_with(name))))?;
        Ok(rules)
    }

    fn git(&self, arguments: &[&str]) -> Git {
        self.by_these_rules(self.repo.git(arguments))
    }

    fn by_these_rules(&self, git: Git) -> Git {
        git.index(&self.index.path)
            .elsewhere(&self.repo.git_dir, &self.folder)
    }

    pub fn filtered<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> Result<BTreeSet<PathBuf>> {
        let check = self.git(&["check-attr", "-z", "--stdin", "filter"]);
        Ok(with_a_value(&check.feed(&join_paths(paths))?))
    }

    /// As [`Repo::smudge_into`] does by the rules of the work tree.
    pub fn smudge_into(&self, path: &Path, version: &Version, file: &File) -> Result<()> {
        self.by_these_rules(self.repo.smudging(path, version))
            .feed_into(&[], file)
    }
}

impl Repo {
    /// Those of `paths` that the `.gitignore` files of `tree` ignore.
    pub fn ignored_in<'a>(
        &self,
        tree: &Tree,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<Vec<PathBuf>> {
        let ignored = RuleFiles::of(self, tree, ".gitignore")?
            .git(&["check-ignore", "--no-index", "-z", "--stdin"])
            .search(&join_paths(paths))?;
        Ok(split_paths(&ignored).map(Path::to_path_buf).collect())
    }
}
