//! Writing the work tree to a git tree, through an index of our own.

use super::{Exact, Repo};
use crate::problem::{Problem, Result};
use crate::sys::files::MIB;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Untracked files larger than this stay out of snapshots, which would otherwise bloat the repository.
pub const UNTRACKED_LIMIT: usize = 5 * MIB;

/// The id of a git tree.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tree(pub String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub tree: Tree,
    /// Untracked files that are too large or unreadable, and repositories inside this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<Exact>,
}

/// An index that is removed when dropped.
pub(super) struct ScratchIndex {
    pub path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Repo {
    /// Leaves the user's index, stash and HEAD alone. `keeper` names the folder of refs that keeps
    /// the tree from being collected.
    pub fn snapshot(&self, keeper: &str) -> Result<Snapshot> {
        let snapshot = self.glance()?;
        self.keep(&snapshot.tree, keeper).map(|()| snapshot)
    }

    /// A snapshot that no ref keeps.
    pub fn glance(&self) -> Result<Snapshot> {
        let index = self.scratch_index()?;
        let as_it_was = index.path.with_file_name("listed");
        copy_index(&self.git_dir.join("index"), &index.path)?;
        copy_index(&index.path, &as_it_was)?;
        let git = |arguments| self.git(arguments).index(&index.path);
        let add_tracked = || git(&["add", "--update"]).bytes();

        // Each walks the whole work tree, so they go side by side.
        let mut listing = Ok(Vec::new());
        let list = self
            .git(&[
                "ls-files",
                "-z",
                "-v",
                "--cached",
                "--others",
                "--exclude-standard",
            ])
            .index(&as_it_was);
        std::thread::scope(|scope| {
            scope.spawn(|| listing = list.bytes());
            add_tracked()
        })?;
        let listing = listing?;
        let (mut untracked, mut assumed, mut skipped, mut left_out) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut bookkeeping, own_output) = (Vec::new(), self.own_output());
        for entry in listing.split_inclusive(|byte| *byte == 0) {
            let [tag, b' ', name @ .., 0] = entry else {
                continue;
            };
            let path = || self.root.join(OsStr::from_bytes(name));
            let list = match tag {
                _ if is_bookkeeping(name) => &mut bookkeeping,
                b'?' if own_output
                    .iter()
                    .any(|own| own.as_os_str().as_bytes() == name) =>
                {
                    continue;
                }
                b'?' if fits(&path()) => &mut untracked,
                b'?' => {
                    left_out.push(String::from_utf8_lossy(name).into_owned());
                    continue;
                }
                // Told to look away from a file, git would hide an edit to it.
                b'h' => &mut assumed,
                b'S' | b's' if path().exists() => &mut skipped,
                _ => continue,
            };
            list.extend_from_slice(&entry[2..]);
        }
        let update = |flags: &[&str], paths: &[u8]| match paths {
            [] => Ok(Vec::new()),
            paths => self
                .git(&[&["update-index"], flags, &["-z", "--stdin"]].concat())
                .index(&index.path)
                .feed(paths),
        };
        if !assumed.is_empty() || !skipped.is_empty() {
            // From the start, or git would miss an edit to them that is as old as the user's index.
            copy_index(&as_it_was, &index.path)?;
            update(&["--no-assume-unchanged"], &assumed)?;
            update(&["--no-skip-worktree"], &skipped)?;
            add_tracked()?;
        }
        update(&["--force-remove"], &bookkeeping)?;
        // `--remove` forgives a file that vanished since it was listed.
        update(&["--add", "--remove", "--replace"], &untracked)?;
        Ok(Snapshot {
            tree: Tree(git(&["write-tree"]).line()?),
            left_out,
            exact: None,
        })
    }

    pub(super) fn scratch_index(&self) -> Result<ScratchIndex> {
        let folder = tempfile::Builder::new().prefix("devdeck-index-").tempdir();
        let folder =
            folder.map_err(|error| Problem::io("write in", &std::env::temp_dir(), &error))?;
        Ok(ScratchIndex {
            path: folder.path().join("index"),
            _folder: folder,
        })
    }

    pub(super) fn write_tree(&self, index: &ScratchIndex, keeper: &str) -> Result<Tree> {
        let tree = Tree(self.git(&["write-tree"]).index(&index.path).line()?);
        self.keep(&tree, keeper).map(|()| tree)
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
        self.git(&["update-ref", "--stdin"]).feed(&refs).map(drop)
    }

    /// In place of as many that `keeper` kept before.
    pub fn keep_only<'a>(&self, trees: impl Iterator<Item = &'a Tree>, keeper: &str) -> Result<()> {
        let updates: String = trees
            .enumerate()
            .map(|(at, Tree(tree))| format!("update refs/devdeck/{keeper}/{at} {tree}\n"))
            .collect();
        self.git(&["update-ref", "--stdin"])
            .feed(updates.as_bytes())
            .map(drop)
    }

    /// A ref to a tree, not a commit, stays out of `git log --all`.
    pub fn keep(&self, Tree(tree): &Tree, keeper: &str) -> Result<()> {
        self.git(&["update-ref", &format!("refs/devdeck/{keeper}/{tree}"), tree])
            .bytes()
            .map(drop)
    }
}

/// DevFlow's record of a run, which devdeck itself writes as the run moves.
fn is_bookkeeping(path: &[u8]) -> bool {
    let path = Path::new(OsStr::from_bytes(path));
    [
        ".devflow/state.toml",
        ".devflow/backlog.json",
        ".devflow/progress.md",
    ]
    .iter()
    .any(|file| path.ends_with(file))
}

fn fits(path: &Path) -> bool {
    let small = |meta: fs::Metadata| meta.is_file() && meta.len() <= UNTRACKED_LIMIT as u64;
    path.is_symlink() || (path.metadata().is_ok_and(small) && File::open(path).is_ok())
}

/// The user's index spares git from hashing files that did not change. Its time must come along:
/// git compares it with each file's to catch an edit made in the same instant.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut source = File::open(from)?;
        let mut target = File::create(to)?;
        std::io::copy(&mut source, &mut target)?;
        target.set_modified(source.metadata()?.modified()?)
    };
    match copy() {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(Problem::io("copy", from, &error))
        }
        _ => Ok(()),
    }
}
