//! What a tree does not hold of the files on disk: line ends that git converts, and permissions.

use super::repo::{join_paths, split_paths};
use super::{Repo, Snapshot, Tree, UNTRACKED_LIMIT, Version};
use crate::problem::Result;
use crate::sys::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exact {
    /// The snapshot's tree, with the files that have CRLF as they were on disk.
    pub verbatim: Tree,
    /// Those that a new file would not get.
    pub modes: BTreeMap<String, u32>,
}

impl Version {
    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    /// The permissions that git would give it.
    pub fn usual_mode(&self) -> u32 {
        !files::umask() & if self.mode == "100755" { 0o777 } else { 0o666 }
    }
}

impl Repo {
    /// It looks at every file, so a run takes one only when it starts or resumes.
    pub fn exact_snapshot(&self, keeper: &str) -> Result<Snapshot> {
        let snapshot = self.snapshot(keeper)?;
        let (mut modes, mut converted) = (BTreeMap::new(), Vec::new());
        let listing = self.listing(&snapshot.tree)?;
        for (path, (version, size)) in &listing {
            let file = self.root.join(path);
            let Some((name, meta)) = path
                .to_str()
                .zip(file.symlink_metadata().ok().filter(|meta| meta.is_file()))
            else {
                continue;
            };
            let mode = meta.permissions().mode() & 0o7777;
            modes.extend((mode != version.usual_mode()).then(|| (name.to_owned(), mode)));
            // Other filters, such as encryption, keep the bytes out of the repository on purpose.
            let lost_returns = |bytes: Vec<u8>| {
                (bytes.len() - bytes.windows(2).filter(|pair| pair == b"\r\n").count()) as u64
                    == *size
            };
            let may_have = (size + 1..=UNTRACKED_LIMIT as u64).contains(&meta.len())
                && !name.contains('\n')
                && !name.starts_with('"');
            converted.extend(
                (may_have && std::fs::read(&file).is_ok_and(lost_returns))
                    .then_some((name, version)),
            );
        }
        let mut verbatim = snapshot.tree.clone();
        if !converted.is_empty() {
            let names: String = converted
                .iter()
                .map(|(name, _)| format!("{name}\n"))
                .collect();
            let ids = self
                .git(&["hash-object", "-w", "--no-filters", "--stdin-paths"])
                .feed(names.as_bytes())?;
            let edit = |((name, old), id): ((_, &Version), &str)| {
                (
                    name,
                    Some(Version {
                        id: id.to_owned(),
                        ..old.clone()
                    }),
                )
            };
            let ids = String::from_utf8_lossy(&ids);
            verbatim = self.edited(
                &verbatim,
                &converted
                    .into_iter()
                    .zip(ids.lines())
                    .map(edit)
                    .collect::<Vec<_>>(),
            )?;
            self.keep(&verbatim, keeper)?;
        }
        Ok(Snapshot {
            exact: Some(Exact { verbatim, modes }),
            ..snapshot
        })
    }

    /// Those of `paths` that git changes by more than their line ends.
    pub fn filtered<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> Result<BTreeSet<PathBuf>> {
        self.with_attribute(&["filter", "ident", "working-tree-encoding"], paths)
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
        let answer = self
            .git(&[&["check-attr", "-z", "--stdin"], names].concat())
            .feed(&join_paths(paths))?;
        let fields: Vec<&Path> = split_paths(&answer).collect();
        let set = fields.as_chunks().0.iter().filter(|[_, _, value]| {
            !matches!(value.to_str(), Some("unspecified" | "unset" | "false"))
        });
        Ok(set.map(|[path, ..]| path.to_path_buf()).collect())
    }

    /// The bytes that git would write at `path`.
    pub fn smudged(&self, path: &Path, version: &Version) -> Result<Vec<u8>> {
        self.git(&["cat-file", "--filters", "--path"])
            .path(path)
            .path(Path::new(&version.id))
            .bytes()
    }

    /// Those of `paths` that the `.gitignore` files of `tree` ignore.
    pub fn ignored_in<'a>(
        &self,
        tree: &Tree,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<Vec<PathBuf>> {
        let (index, listing) = (self.scratch_index()?, self.listing(tree)?);
        let folder = index.path.with_file_name("rules");
        files::create_dir(&folder)?;
        let git = |arguments| {
            self.git(arguments)
                .index(&index.path)
                .elsewhere(self, &folder)
        };
        let read = ["read-tree", &tree.0];
        git(&read).bytes()?;
        let rules = listing
            .keys()
            .map(PathBuf::as_path)
            .filter(|path| path.ends_with(".gitignore"));
        git(&["checkout-index", "-z", "--stdin"]).feed(&join_paths(rules))?;
        let ignored =
            git(&["check-ignore", "--no-index", "-z", "--stdin"]).search(&join_paths(paths))?;
        Ok(split_paths(&ignored).map(Path::to_path_buf).collect())
    }
}
