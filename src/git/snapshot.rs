//! Writing the work tree to a git tree, through an index of our own.

use super::command::{join_paths, split_paths};
use super::index::{ScratchIndex, copy_index};
use super::remembered::Unusual;
use super::secret_paths;
use super::working_files::is_working_file;
use super::{Repo, Snapshot, Tree, UNTRACKED_LIMIT, UNTRACKED_TOTAL};
use crate::base::Result;
use crate::base::file_names::name_of;
use crate::sys::files;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The files that `git add --update` does not get right. Lists of bytes are git's `-z` input.
#[derive(Default)]
struct SpecialFiles {
    untracked: Vec<u8>,
    /// Told to look away from these two kinds, git would hide an edit to them.
    assumed_unchanged: Vec<u8>,
    skipped: Vec<u8>,
    /// Taken out, although the user's index has them.
    removed: Vec<u8>,
    left_out: Vec<String>,
    working: Vec<String>,
}

pub(super) struct Taken {
    pub snapshot: Snapshot,
    pub index: ScratchIndex,
    pub unusual: Unusual,
}

impl Repo {
    /// git looks at every file for it.
    pub(super) fn take_whole(&self) -> Result<Taken> {
        let index = ScratchIndex::copied_from(&self.git_dir)?;
        let as_it_was = index.path.with_file_name("listed");
        copy_index(&index.path, &as_it_was)?;
        let add_tracked = || {
            self.git(&["add", "--update"])
                .index(&index.path)
                .not_sparse()
                .run()
        };

        // Each walks the whole work tree, so they go side by side.
        let mut listing = Ok(Vec::new());
        let list = [
            "ls-files",
            "-z",
            "-v",
            "--cached",
            "--others",
            "--exclude-standard",
        ];
        std::thread::scope(|scope| {
            scope.spawn(|| listing = self.git(&list).index(&as_it_was).not_sparse().bytes());
            add_tracked()
        })?;
        let listing = listing?;
        let files = self.special_files(&listing)?;
        if !files.assumed_unchanged.is_empty() || !files.skipped.is_empty() {
            // From the start, or git would miss an edit to them that is as old as the user's index.
            copy_index(&as_it_was, &index.path)?;
            self.update_index(&index, &["--no-assume-unchanged"], &files.assumed_unchanged)?;
            self.update_index(&index, &["--no-skip-worktree"], &files.skipped)?;
            add_tracked()?;
        }
        self.update_index(&index, &["--force-remove"], &files.removed)?;
        // `--remove` forgives a file that vanished since it was listed.
        self.update_index(
            &index,
            &["--add", "--remove", "--replace"],
            &files.untracked,
        )?;
        let snapshot = Snapshot {
            tree: self.write_tree(&index)?,
            left_out: files.left_out,
            working_files: files.working,
            exact: None,
            head: None,
            as_taken: None,
            in_pauses: super::InPauses::default(),
        };
        let entries = listing.split_inclusive(|byte| *byte == 0);
        let unusual = entries.filter(|entry| !entry.starts_with(b"H "));
        let unusual = Unusual {
            listing: unusual.flatten().copied().collect(),
            taken_in: files.untracked,
        };
        Ok(Taken {
            snapshot,
            index,
            unusual,
        })
    }

    /// Whether the same files would be taken in and left out now, given that no name has changed.
    pub(super) fn sorts_alike(&self, unusual: &Unusual, snapshot: &Snapshot) -> Result<bool> {
        let files = self.special_files(&unusual.listing)?;
        Ok(files.untracked == unusual.taken_in && files.left_out == snapshot.left_out)
    }

    /// It fails for a file that `index` does not have.
    pub(super) fn with_files_read_again(
        &self,
        index: &ScratchIndex,
        paths: &[PathBuf],
    ) -> Result<Tree> {
        self.update_index(index, &[], &join_paths(paths.iter().map(PathBuf::as_path)))?;
        self.write_tree(index)
    }

    /// `listing` is from `git ls-files -z -v`, which puts a letter before each name.
    fn special_files(&self, listing: &[u8]) -> Result<SpecialFiles> {
        let mut files = SpecialFiles::default();
        let own_output = self.own_output();
        let withheld = self.withheld()?;
        let is_sparse = LazyCell::new(|| self.is_sparse());
        let mut uncovered = Vec::new();
        let mut untracked = Vec::new();
        for entry in listing.split_inclusive(|byte| *byte == 0) {
            let [tag, b' ', name @ .., 0] = entry else {
                continue;
            };
            let terminated = &entry[2..];
            let path = Path::new(OsStr::from_bytes(name));
            // With its slash, it is a repository.
            if *tag == b'?' && !name.ends_with(b"/") && is_working_file(path) {
                files.working.push(name_of(path));
                continue;
            }
            if *tag != b'?' && secret_paths::is_secret_path(path) {
                uncovered.push((*tag, terminated, path, path));
            }
            match tag {
                _ if is_bookkeeping(path) => files.removed.extend(terminated),
                b'?' if own_output.iter().any(|output| output == path) => {}
                _ if let Some(place) = withheld.place_of(path) => {
                    uncovered.push((*tag, terminated, path, place));
                }
                b'?' => untracked.push(Untracked {
                    entry: terminated,
                    path,
                    size: storable_size(&self.root, path),
                }),
                b'S' | b's' if self.root.join(path).symlink_metadata().is_err() && *is_sparse => {}
                b'h' => files.assumed_unchanged.extend(terminated),
                b'S' | b's' => files.skipped.extend(terminated),
                _ => {}
            }
        }
        if !uncovered.is_empty() {
            // An agent may have staged them too. Only a commit shows that they are meant for git.
            let head = self.tree_before("HEAD", 0)?;
            let paths = uncovered.iter().map(|(_, _, path, _)| *path);
            let committed = self.listing_of(&head, paths)?;
            uncovered.retain(|(tag, _, path, _)| *tag == b'?' || !committed.contains_key(*path));
            let is_staged = uncovered.iter().any(|(tag, ..)| *tag != b'?');
            let renamed = if is_staged {
                self.staged_renames(&head)?
            } else {
                Vec::new()
            };
            for (_, entry, path, place) in uncovered {
                if !renamed.iter().any(|new_name| new_name == path) {
                    files.removed.extend(entry);
                    files.left_out.push(name_of(place));
                }
            }
        }
        let limit = size_limit(&untracked);
        for Untracked { entry, path, size } in untracked {
            if size.is_some_and(|size| size <= limit) {
                files.untracked.extend(entry);
            } else {
                files.left_out.push(name_of(path));
            }
        }
        files.left_out.sort();
        files.left_out.dedup();
        Ok(files)
    }

    /// The new names of files whose content is committed, and so no secret from git.
    fn staged_renames(&self, head: &Tree) -> Result<Vec<PathBuf>> {
        let flags = ["--cached", "-M100%", "--diff-filter=R", "--name-only", "-z"];
        let names = self
            .git(&[&["diff-index"], &flags[..], &[&head.0]].concat())
            .bytes()?;
        Ok(split_paths(&names).map(Path::to_owned).collect())
    }

    fn update_index(&self, index: &ScratchIndex, flags: &[&str], paths: &[u8]) -> Result<()> {
        if !paths.is_empty() {
            let arguments = [&["update-index"], flags, &["-z", "--stdin"]].concat();
            self.git(&arguments).index(&index.path).feed(paths)?;
        }
        Ok(())
    }

    pub(super) fn write_tree(&self, index: &ScratchIndex) -> Result<Tree> {
        self.git(&["write-tree"])
            .index(&index.path)
            .line()
            .map(Tree)
    }

    /// Lets git collect what `keeper` kept.
    pub fn release(&self, keeper: &str) -> Result<()> {
        let refs = self
            .git(&[
                "for-each-ref",
                "--format=delete %(refname)",
                &format!("refs/devdeck/{keeper}/"),
            ])
            .bytes()?;
        self.git(&["update-ref", "--stdin"]).feed(&refs)?;
        files::remove(&self.lfs_keep(keeper)?)
    }

    /// All that keep a snapshot. Every work tree of a repository has the same.
    pub fn keepers(&self) -> Result<BTreeSet<String>> {
        let list = [
            "for-each-ref",
            "--format=%(refname:lstrip=2)",
            "refs/devdeck/",
        ];
        let refs = self.git(&list).line()?;
        let keepers = refs.lines().filter_map(|name| name.split('/').next());
        Ok(keepers.map(String::from).collect())
    }

    /// In place of as many that `keeper` kept before.
    pub fn keep_only<'a>(&self, trees: impl Iterator<Item = &'a Tree>, keeper: &str) -> Result<()> {
        let updates: String = trees
            .enumerate()
            .map(|(at, Tree(tree))| format!("update refs/devdeck/{keeper}/{at} {tree}\n"))
            .collect();
        self.git(&["update-ref", "--stdin"])
            .feed(updates.as_bytes())?;
        Ok(())
    }

    /// A ref to a tree, not a commit, stays out of `git log --all`.
    pub fn keep(&self, Tree(tree): &Tree, keeper: &str) -> Result<()> {
        self.git(&["update-ref", &format!("refs/devdeck/{keeper}/{tree}"), tree])
            .run()
    }
}

/// DevFlow's record of a run, which devdeck itself writes as the run moves.
fn is_bookkeeping(path: &Path) -> bool {
    [
        ".devflow/state.toml",
        ".devflow/backlog.json",
        ".devflow/progress.md",
    ]
    .iter()
    .any(|file| path.ends_with(file))
}

struct Untracked<'a> {
    /// As git listed it.
    entry: &'a [u8],
    path: &'a Path,
    size: Option<u64>,
}

/// `None` for what no snapshot may hold. A ref keeps a snapshot, and `git push --mirror` would
/// publish a secret in it.
fn storable_size(root: &Path, path: &Path) -> Option<u64> {
    if secret_paths::is_secret_file(root, path) {
        return None;
    }
    let file = root.join(path);
    let meta = file.symlink_metadata().ok()?;
    let is_readable = meta.is_symlink() || (meta.is_file() && File::open(file).is_ok());
    is_readable.then_some(meta.len())
}

/// The size up to which untracked files fit in the total. It is halved until they do, so that a
/// few more files seldom change which ones are in.
fn size_limit(files: &[Untracked]) -> u64 {
    let sizes = files.iter().filter_map(|file| file.size);
    let mut limit = UNTRACKED_LIMIT as u64;
    while sizes.clone().filter(|size| *size <= limit).sum::<u64>() > UNTRACKED_TOTAL as u64 {
        limit /= 2;
    }
    limit
}
