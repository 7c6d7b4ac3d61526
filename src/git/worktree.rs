//! Linked work trees, each on a branch of its own.

use super::{Repo, Tree};
use crate::base::{Problem, Result, msg};
use crate::sys::{Lock, files};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const KEYS: &str = "git-crypt";

impl Repo {
    pub fn head(&self) -> Result<String> {
        let head = self.resolve("HEAD", "commit");
        head.ok_or_else(|| Problem::new(msg!("error.no_commit")).hint(msg!("hint.first_commit")))
    }

    /// git cannot add or remove two at once.
    fn lock_worktrees(&self) -> Result<Lock> {
        Lock::wait(&self.common_dir()?.join("devdeck-worktrees.lock"))
    }

    /// The git directory that all work trees share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        // Only a linked work tree has this file.
        let way = files::read_text_or_empty(&self.git_dir.join("commondir"), files::MIB)?;
        let common = self.git_dir.join(way.trim_end_matches('\n'));
        common
            .canonicalize()
            .map_err(|error| Problem::io("io.open", &common, &error))
    }

    /// The files that need no copy, since HEAD has them as they are. `None` unless `folder` is
    /// another work tree of this repository. The paths are from this one's root.
    pub fn committed_in_linked(&self, folder: &Path) -> Option<BTreeSet<PathBuf>> {
        let linked = self.repository_at(folder)?;
        if linked.common_dir().ok()? != self.common_dir().ok()? {
            return None;
        }
        let mut dirty = linked.hidden_paths().ok()?;
        dirty.extend(linked.dirty_paths().ok()?.into_iter().map(PathBuf::from));
        let mut paths = linked.paths_in(&linked.tree_of("HEAD").ok()?).ok()?;
        paths.retain(|path| !dirty.contains(path));
        Some(paths.into_iter().map(|path| folder.join(path)).collect())
    }

    /// Makes `branch` at `base` if it is not there. A folder that was deleted is made again.
    pub fn add_worktree(&self, folder: &Path, branch: &str, base: &str) -> Result<Repo> {
        let lock = self.lock_worktrees()?;
        let is_new = !self.has_branch(branch);
        let mut arguments = vec!["worktree", "add", "--quiet"];
        // git-crypt looks for its keys in each work tree's own git directory.
        let keys = self.git_dir.join(KEYS);
        let needs_keys = keys.is_dir();
        if needs_keys {
            arguments.push("--no-checkout");
        }
        if is_new {
            arguments.extend(["--no-track", "-b", branch]);
        } else {
            arguments.push("--force");
        }
        let start = if is_new { base } else { branch };
        if let Err(problem) = self
            .git(&arguments)
            .path(folder)
            .path(Path::new(start))
            .run()
        {
            // The first failure is the one to report.
            if is_new && let Err(problem) = self.delete_branch(branch) {
                tracing::warn!(%problem, branch, "cannot delete the branch of a failed worktree");
            }
            return Err(problem);
        }
        drop(lock);
        let added = Repo::discover(folder)
            .ok_or_else(|| Problem::io("io.open", folder, &std::io::ErrorKind::NotFound.into()))?;
        if needs_keys {
            files::link_if_absent(&keys, &added.git_dir.join(KEYS))?;
            added.git(&["reset", "--hard", "--quiet"]).run()?;
        }
        self.copy_submodules(&added)?;
        Ok(added)
    }

    /// Only for a worktree that was just made: its files become those of `tree`, and its index
    /// stays.
    pub fn fill(&self, tree: &Tree) -> Result<()> {
        self.git(&["read-tree", "--reset", "-u", &tree.0]).run()?;
        self.git(&["reset", "--quiet"]).run()
    }

    /// Removes the folder with all in it, in whatever state, and git's record of it.
    pub fn remove_worktree(&self, folder: &Path) -> Result<()> {
        let _lock = self.lock_worktrees()?;
        files::remove(folder)?;
        // `git worktree prune` would also forget the user's own worktrees on a disk that is away.
        for record in files::entries(&self.common_dir()?.join("worktrees"))? {
            if is_record_of(&record, folder)? {
                files::remove(&record)?;
            }
        }
        Ok(())
    }

    /// The commit that the worktree at `folder` was at, by git's record, which outlasts the folder.
    pub fn last_head_in(&self, folder: &Path) -> Result<Option<String>> {
        for record in files::entries(&self.common_dir()?.join("worktrees"))? {
            if is_record_of(&record, folder)?
                && let Some(name) = record.file_name().and_then(|name| name.to_str())
            {
                return Ok(self
                    .git(&[
                        "rev-parse",
                        "--verify",
                        "--quiet",
                        &format!("worktrees/{name}/HEAD^{{commit}}"),
                    ])
                    .answer());
            }
        }
        Ok(None)
    }

    /// Once the repository has been moved, its worktree at `folder` still names the old place.
    /// `git worktree repair` would also take over the worktrees of a repository that was only copied.
    pub fn relink_worktree(&self, folder: &Path) -> Result<()> {
        let link = folder.join(".git");
        let text = files::read_text_or_empty(&link, files::MIB)?;
        let named = text
            .trim_end()
            .strip_prefix("gitdir: ")
            .map(|path| folder.join(path));
        if let Some(old) = named.filter(|old| !old.exists())
            && let Some(name) = old.file_name()
        {
            let record = self.common_dir()?.join("worktrees").join(name);
            if record.exists() && is_record_of(&record, folder)? {
                files::replace(&link, format!("gitdir: {}\n", record.display()).as_bytes())?;
            }
        }
        Ok(())
    }

    /// How many commits `revision` has that no branch, tag or remote has, but for the branch `except`.
    pub fn commits_only_in(&self, revision: &str, except: &str) -> Result<usize> {
        let exclude = format!("--exclude={except}");
        let commits = self
            .git(&[
                "rev-list",
                revision,
                "--not",
                &exclude,
                "--branches",
                "--tags",
                "--remotes",
                "--",
            ])
            .line()?;
        Ok(commits.lines().count())
    }

    /// The latest commits and stashes that no remote branch or tag has.
    pub fn unshared_commits(&self) -> Result<Vec<String>> {
        let commits = self
            .git(&[
                "rev-list",
                "--max-count=20",
                "--all",
                "--not",
                "--remotes",
                "--tags",
                "--",
            ])
            .line()?;
        Ok(commits.lines().map(String::from).collect())
    }

    /// False while git is still checking a linked work tree out, and after it was killed at that.
    pub fn is_checked_out(&self) -> bool {
        self.git_dir.join("index").exists()
    }

    pub fn create_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.git(&["branch", "--no-track", branch, commit]).run()
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        self.tree_of(&format!("refs/heads/{branch}")).is_ok()
    }

    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        if !self.has_branch(branch) {
            return Ok(());
        }
        self.git(&["branch", "--delete", "--force", branch]).run()
    }
}

/// `record` is a folder in the git directory's `worktrees`.
fn is_record_of(record: &Path, folder: &Path) -> Result<bool> {
    let leads_to = files::read_text_or_empty(&record.join("gitdir"), files::MIB)?;
    let tree = record.join(leads_to.trim_end_matches('\n'));
    let is_half_made = leads_to.is_empty() && record.file_name() == folder.file_name();
    Ok(is_half_made
        || tree
            .parent()
            .is_some_and(|tree| is_same_place(tree, folder)))
}

/// For folders that need not exist, in ones that do.
fn is_same_place(one: &Path, other: &Path) -> bool {
    let real = |folder: &Path| {
        Some(
            folder
                .parent()?
                .canonicalize()
                .ok()?
                .join(folder.file_name()?),
        )
    };
    one == other || real(one).is_some_and(|one| Some(one) == real(other))
}
