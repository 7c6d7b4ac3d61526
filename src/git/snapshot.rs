//! Writing the work tree to a git tree, through an index of our own.

use super::index::{ScratchIndex, copy_index};
use super::{Repo, Snapshot, Tree, UNTRACKED_LIMIT};
use crate::base::Result;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The files that `git add --update` does not get right. Lists of bytes are git's `-z` input.
#[derive(Default)]
struct SpecialFiles {
    untracked: Vec<u8>,
    /// Told to look away from these two kinds, git would hide an edit to them.
    assumed_unchanged: Vec<u8>,
    skipped: Vec<u8>,
    bookkeeping: Vec<u8>,
    left_out: Vec<String>,
}

impl Repo {
    /// Leaves the user's index, stash and HEAD alone. `keeper` names the folder of refs that keeps
    /// the tree from being collected.
    pub fn snapshot(&self, keeper: &str) -> Result<Snapshot> {
        let snapshot = self.unkept_snapshot()?;
        self.keep(&snapshot.tree, keeper)?;
        Ok(snapshot)
    }

    /// A snapshot that no ref keeps.
    pub fn unkept_snapshot(&self) -> Result<Snapshot> {
        let index = ScratchIndex::copied_from(&self.git_dir)?;
        let as_it_was = index.path.with_file_name("listed");
        copy_index(&index.path, &as_it_was)?;
        let add_tracked = || self.git(&["add", "--update"]).index(&index.path).run();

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
            scope.spawn(|| listing = self.git(&list).index(&as_it_was).bytes());
            add_tracked()
        })?;
        let files = self.special_files(&listing?);
        if !files.assumed_unchanged.is_empty() || !files.skipped.is_empty() {
            // From the start, or git would miss an edit to them that is as old as the user's index.
            copy_index(&as_it_was, &index.path)?;
            self.update_index(&index, &["--no-assume-unchanged"], &files.assumed_unchanged)?;
            self.update_index(&index, &["--no-skip-worktree"], &files.skipped)?;
            add_tracked()?;
        }
        self.update_index(&index, &["--force-remove"], &files.bookkeeping)?;
        // `--remove` forgives a file that vanished since it was listed.
        self.update_index(
            &index,
            &["--add", "--remove", "--replace"],
            &files.untracked,
        )?;
        Ok(Snapshot {
            tree: self.write_tree(&index)?,
            left_out: files.left_out,
            exact: None,
        })
    }

    /// `listing` is from `git ls-files -z -v`, which puts a letter before each name.
    fn special_files(&self, listing: &[u8]) -> SpecialFiles {
        let mut files = SpecialFiles::default();
        let own_output = self.own_output();
        for entry in listing.split_inclusive(|byte| *byte == 0) {
            let [tag, b' ', name @ .., 0] = entry else {
                continue;
            };
            let terminated = &entry[2..];
            let path = Path::new(OsStr::from_bytes(name));
            match tag {
                _ if is_bookkeeping(path) => files.bookkeeping.extend(terminated),
                b'?' if own_output.iter().any(|output| output == path) => {}
                b'?' if fits(&self.root.join(path)) => files.untracked.extend(terminated),
                b'?' => files.left_out.push(path.to_string_lossy().into_owned()),
                b'h' => files.assumed_unchanged.extend(terminated),
                b'S' | b's' if self.root.join(path).exists() => files.skipped.extend(terminated),
                _ => {}
            }
        }
        files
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
        Ok(())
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

fn fits(path: &Path) -> bool {
    let small = |meta: fs::Metadata| meta.is_file() && meta.len() <= UNTRACKED_LIMIT as u64;
    path.is_symlink() || (path.metadata().is_ok_and(small) && File::open(path).is_ok())
}
