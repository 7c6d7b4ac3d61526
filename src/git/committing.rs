//! Making commits from trees through the `git` program, so that hooks and signing work, and pushing them.

use super::repo::split_paths;
use super::snapshot::{ScratchIndex, copy_index};
use super::{Repo, Tree, UNTRACKED_LIMIT, Version};
use crate::problem::{Problem, Result};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A path, and what it becomes.
pub type Edit = (PathBuf, Option<Version>);

const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

impl Repo {
    pub fn refuse_unfinished(&self) -> Result<()> {
        // A reftable repository keeps some of these among its refs.
        let is_there = |name: &str| {
            self.git_dir.join(name).exists()
                || (name.ends_with("_HEAD")
                    && self
                        .git(&["rev-parse", "--verify", "--quiet", name])
                        .bytes()
                        .is_ok())
        };
        UNFINISHED
            .iter()
            .find(|(name, _)| is_there(name))
            .map_or(Ok(()), |(_, what)| {
                Err(
                    Problem::new(format!("a {what} is in progress")).hint(format!(
                        "finish it with `git {what} --continue`, or use `--abort`"
                    )),
                )
            })
    }

    fn index_copy(&self) -> Result<ScratchIndex> {
        let index = self.scratch_index()?;
        copy_index(&self.git_dir.join("index"), &index.path).map(|()| index)
    }

    pub fn staged_tree(&self) -> Result<Tree> {
        let written = self
            .git(&["write-tree"])
            .index(&self.index_copy()?.path)
            .line();
        written.map(Tree).map_err(|problem| {
            problem.hint("if `git status` shows conflicts, resolve and stage them")
        })
    }

    /// What `git add --all` would stage, but for the untracked files that are too large to store unasked, which it gives too.
    pub fn addable_tree(&self) -> Result<(Tree, Vec<PathBuf>)> {
        let index = self.index_copy()?;
        let git = |arguments| self.git(arguments).index(&index.path);
        git(&["add", "--update"]).bytes()?;
        let listing = git(&["ls-files", "-z", "--others", "--exclude-standard"]).bytes()?;
        let size = |path: &Path| {
            self.root
                .join(path)
                .symlink_metadata()
                .ok()
                .filter(|meta| !meta.is_dir())
                .map(|meta| meta.len())
        };
        let files = split_paths(&listing).filter(|path| size(path).is_some());
        let (large, small): (Vec<&Path>, Vec<&Path>) =
            files.partition(|path| size(path) > Some(UNTRACKED_LIMIT as u64));
        git(&[
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ])
        .feed(&super::repo::join_paths(small.into_iter()))?;
        Ok((
            Tree(git(&["write-tree"]).line()?),
            large.into_iter().map(PathBuf::from).collect(),
        ))
    }

    /// Stores a file of the work tree, through its filters.
    pub fn version_of(&self, path: &Path) -> Result<Option<Version>> {
        let index = self.scratch_index()?;
        self.git(&["update-index", "--add", "--"])
            .path(path)
            .index(&index.path)
            .bytes()?;
        let tree = Tree(self.git(&["write-tree"]).index(&index.path).line()?);
        Ok(self
            .listing(&tree)?
            .remove(path)
            .map(|(version, _)| version))
    }

    fn index_info<'a>(edits: impl Iterator<Item = &'a Edit>, like: &Tree) -> Vec<u8> {
        let line = |(path, version): &Edit| {
            let header = version.as_ref().map_or_else(
                || format!("0 {}", "0".repeat(like.0.len())),
                |Version { mode, id }| format!("{mode} {id}"),
            );
            [header.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat()
        };
        edits.flat_map(line).collect()
    }

    /// It begins as a copy of the user's, so that a hook's `git status` need not read every file.
    fn index_with<'a>(
        &self,
        tree: &Tree,
        edits: impl Iterator<Item = &'a Edit>,
    ) -> Result<(ScratchIndex, Tree)> {
        let index = self.index_copy()?;
        let git = |arguments| self.git(arguments).index(&index.path);
        let read = ["read-tree", "--reset", "-i", &tree.0];
        git(&read).bytes()?;
        git(&["update-index", "-z", "--replace", "--index-info"])
            .feed(&Self::index_info(edits, tree))?;
        let edited = Tree(git(&["write-tree"]).line()?);
        Ok((index, edited))
    }

    /// `tree`, with these edits. No ref keeps it.
    pub fn tree_with<'a>(
        &self,
        tree: &Tree,
        edits: impl Iterator<Item = &'a Edit>,
    ) -> Result<Tree> {
        self.index_with(tree, edits).map(|(_, edited)| edited)
    }

    /// Commits `tree` as the user, and leaves their index alone. Gives what git said.
    pub fn commit_tree(&self, tree: &Tree, message: &str, amends: bool) -> Result<String> {
        let (index, _) = self.index_with(tree, [].iter())?;
        let file = index.path.with_file_name("message");
        std::fs::write(&file, message).map_err(|error| Problem::io("write", &file, &error))?;
        let arguments = [
            "commit",
            "--cleanup=whitespace",
            if amends { "--amend" } else { "--no-amend" },
            "--file",
        ];
        self.as_user(&arguments)
            .path(&file)
            .index(&index.path)
            .line()
    }

    /// In the user's own index.
    pub fn stage(&self, edits: &[Edit], like: &Tree) -> Result<()> {
        self.git(&["update-index", "-z", "--replace", "--index-info"])
            .feed(&Self::index_info(edits.iter(), like))?;
        let _ = self.git(&["update-index", "-q", "--refresh"]).bytes();
        Ok(())
    }

    /// Only if it is at `from`. With no `to`, the branch is unborn again.
    pub fn move_head(&self, from: &str, to: Option<&str>) -> Result<()> {
        let change = to.map_or(["-d", "HEAD"], |to| ["HEAD", to]);
        self.git(
            &[
                &["update-ref", "-m", "devdeck: take back"],
                &change[..],
                &[from],
            ]
            .concat(),
        )
        .bytes()
        .map(drop)
    }

    pub fn save_index(&self, to: &Path) -> Result<()> {
        let _ = std::fs::remove_file(to);
        copy_index(&self.git_dir.join("index"), to)
    }

    /// Through `index.lock`, as git would.
    pub fn restore_index(&self, from: &Path) -> Result<()> {
        let (index, lock) = (self.git_dir.join("index"), self.git_dir.join("index.lock"));
        std::fs::File::create_new(&lock).map_err(|error| {
            Problem::io("create", &lock, &error).hint("if no git is running here, delete that file")
        })?;
        let placed = copy_index(from, &lock).and_then(|()| {
            let moved = if from.exists() {
                std::fs::rename(&lock, &index)
            } else {
                std::fs::remove_file(&index)
            };
            moved.map_err(|error| Problem::io("write", &index, &error))
        });
        (placed.is_err() || !from.exists()).then(|| std::fs::remove_file(&lock));
        placed
    }

    pub fn setting(&self, name: &str) -> Option<String> {
        self.git(&["config", "--get", name])
            .line()
            .ok()
            .filter(|value| !value.is_empty())
    }

    /// The user's other names for `git commit`.
    pub fn commit_aliases(&self) -> Vec<String> {
        let listed = self
            .git(&[
                "config",
                "--get-regexp",
                r"^alias\.",
                r"^(!git +)?commit( |$)",
            ])
            .line()
            .unwrap_or_default();
        listed
            .lines()
            .filter_map(|line| Some(line.strip_prefix("alias.")?.split(' ').next()?.to_owned()))
            .collect()
    }

    /// One field of HEAD, as a `--format` gives it.
    pub fn of_head(&self, format: &str) -> Result<String> {
        self.git(&[
            "log",
            "-1",
            "--no-show-signature",
            &format!("--format={format}"),
        ])
        .line()
    }

    pub fn with_trailers(&self, message: &str, trailers: &[String]) -> Result<String> {
        let given = trailers.iter().flat_map(|trailer| ["--trailer", trailer]);
        let arguments: Vec<&str> = [
            "interpret-trailers",
            "--no-divider",
            "--if-exists=addIfDifferent",
        ]
        .into_iter()
        .chain(given)
        .collect();
        Ok(String::from_utf8_lossy(
            &self
                .git(&arguments)
                .feed(format!("{}\n", message.trim()).as_bytes())?,
        )
        .trim_end()
        .to_owned())
    }

    /// `None` when HEAD is detached.
    pub fn named_branch(&self) -> Option<String> {
        Some(
            self.git(&["symbolic-ref", "HEAD"])
                .line()
                .ok()?
                .strip_prefix("refs/heads/")?
                .to_owned(),
        )
    }

    pub fn is_pushed(&self, commit: &str) -> Result<bool> {
        Ok(!self
            .git(&[
                "for-each-ref",
                "--count=1",
                "--contains",
                commit,
                "refs/remotes",
            ])
            .bytes()?
            .is_empty())
    }

    /// To the branch of the same name. The refspec is spelled out, so that no setting can force it. Gives where it went.
    pub fn push(&self) -> Result<String> {
        let branch = self.named_branch().ok_or_else(|| {
            Problem::new("HEAD is on no branch").hint("make one with `git switch -c NAME`")
        })?;
        let own = |key| {
            self.setting(&format!("branch.{branch}.{key}"))
                .filter(|value| value != ".")
        };
        let remotes = self.git(&["remote"]).line()?;
        let usual = remotes
            .lines()
            .find(|name| *name == "origin" || *name == remotes)
            .map(String::from);
        let remote = own("pushRemote")
            .or_else(|| self.setting("remote.pushDefault"))
            .or_else(|| own("remote"))
            .or(usual);
        let remote = remote.ok_or_else(|| {
            Problem::new("there is no remote to push to")
                .hint("add one with `git remote add origin URL`")
        })?;
        let upstream = if own("merge").is_none() {
            "--set-upstream"
        } else {
            "--no-set-upstream"
        };
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        self.as_user(&["push", upstream, "--", &remote, &refspec])
            .bytes()
            .map(|_| format!("{remote}/{branch}"))
    }

    /// Of the latest `count` commits that are no merges. `options` must turn the order round.
    pub fn file_log(&self, options: &[&str], range: &str, count: usize) -> Result<Vec<u8>> {
        let listed = self
            .git(&[
                "rev-list",
                "--no-merges",
                &format!("--max-count={count}"),
                range,
                "--",
            ])
            .line()?;
        let ids: Vec<&str> = listed.lines().collect();
        let parts = crate::sys::share_among_cores(&ids, |ids| {
            let log = |renames| {
                let arguments =
                    [options, &[renames, "--no-walk=unsorted", "--stdin", "--"]].concat();
                self.git(&arguments)
                    .offline()
                    .feed(ids.join("\n").as_bytes())
            };
            // Renames with edits need the files' contents, which a partial clone may lack.
            if ids.is_empty() {
                Ok(Vec::new())
            } else {
                log("-M").or_else(|_| log("-M100%"))
            }
        });
        Ok(parts
            .into_iter()
            .rev()
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", old, new])
            .bytes()
            .is_ok()
    }

    /// Changed or untracked.
    pub fn dirty_paths(&self) -> Result<Vec<String>> {
        let status = self
            .git(&[
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
            ])
            .bytes()?;
        Ok(String::from_utf8_lossy(&status)
            .split('\0')
            .filter_map(|entry| Some(entry.get(3..)?.to_owned()))
            .collect())
    }

    pub fn init(folder: &Path) -> Result<()> {
        super::repo::Git::new(folder, &["init"]).bytes().map(drop)
    }
}
