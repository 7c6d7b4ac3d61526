//! Linked work trees, each on a branch of its own.

use super::repo::Git;
use super::{Repo, Tree};
use crate::problem::{Problem, Result};
use crate::sys::Lock;
use std::path::{Path, PathBuf};

impl Repo {
    pub fn head(&self) -> Result<String> {
        let head = self
            .git(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"])
            .line();
        head.map_err(|_| {
            Problem::new("this repository has no commit yet").hint("make the first commit")
        })
    }

    /// git cannot add or remove two at once.
    fn alone(&self) -> Result<Lock> {
        Lock::wait(&self.common_dir()?.join("devdeck-worktrees.lock"))
    }

    /// The git directory that all work trees share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        Ok(self
            .root
            .join(self.git(&["rev-parse", "--git-common-dir"]).line()?))
    }

    /// Makes `branch` at `base` if it is not there. A folder that was deleted is made again.
    pub fn add_worktree(&self, folder: &Path, branch: &str, base: &str) -> Result<Repo> {
        let turn = self.alone()?;
        let is_new = self.tree_of(&format!("refs/heads/{branch}")).is_err();
        let (options, start) = if is_new {
            (vec!["--no-track", "-b", branch], base)
        } else {
            (vec!["--force"], branch)
        };
        let add = self
            .git(&[&["worktree", "add", "--quiet"], &options[..]].concat())
            .path(folder)
            .path(Path::new(start));
        add.bytes()
            .inspect_err(|_| drop(is_new.then(|| self.delete_branch(branch))))?;
        drop(turn);
        let added = Repo::discover(folder)
            .ok_or_else(|| Problem::io("open", folder, &std::io::ErrorKind::NotFound.into()))?;
        self.lend_submodules(&added).map(|()| added)
    }

    /// From the copies that are here, so that no server is needed.
    fn lend_submodules(&self, to: &Repo) -> Result<()> {
        for (path, commit) in self.submodules(&to.tree_of("HEAD")?)? {
            let (source, target) = (self.root.join(&path), to.root.join(&path));
            self.git(&["clone", "--quiet", "--no-checkout"])
                .path(&source)
                .path(&target)
                .bytes()?;
            Git::new(&target, &["checkout", "--quiet", "--detach", &commit]).bytes()?;
            Repo::discover(&source)
                .zip(Repo::discover(&target))
                .map(|(inner, to)| inner.lend_submodules(&to))
                .transpose()?;
        }
        Ok(())
    }

    /// Only for a worktree that was just made: its files become those of `tree`, and its index stays.
    pub fn fill(&self, tree: &Tree) -> Result<()> {
        self.git(&["read-tree", "--reset", "-u", &tree.0]).bytes()?;
        self.git(&["reset", "--quiet"]).bytes().map(drop)
    }

    pub fn remove_worktree(&self, folder: &Path) -> Result<()> {
        let _turn = self.alone()?;
        let removed = self
            .git(&["worktree", "remove", "--force"])
            .path(folder)
            .bytes();
        if folder.exists() {
            removed.map(drop)
        } else {
            Ok(())
        }
    }

    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        if self.tree_of(&format!("refs/heads/{branch}")).is_err() {
            return Ok(());
        }
        self.git(&["branch", "--delete", "--force", branch])
            .bytes()
            .map(drop)
    }

    /// As the user would: with their hooks and their signature, which may ask at the terminal.
    pub fn commit_all(&self, message: &str) -> Result<()> {
        self.git(&["add", "--all"]).bytes()?;
        if self.git(&["diff", "--cached", "--quiet"]).bytes().is_ok() {
            return Ok(());
        }
        self.as_user(&["commit", "--quiet", "--message", message])
            .bytes()
            .map(drop)
    }
}
