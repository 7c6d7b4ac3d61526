//! Linked work trees, each on a branch of its own.

use super::command::Git;
use super::{Repo, Tree};
use crate::base::{Problem, Result, msg};
use crate::sys::Lock;
use std::path::{Path, PathBuf};

impl Repo {
    pub fn head(&self) -> Result<String> {
        let head = self
            .git(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"])
            .line();
        head.map_err(|_| Problem::new(msg!("error.no_commit")).hint(msg!("hint.first_commit")))
    }

    /// git cannot add or remove two at once.
    fn lock_worktrees(&self) -> Result<Lock> {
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
        let lock = self.lock_worktrees()?;
        let is_new = !self.has_branch(branch);
        let mut arguments = vec!["worktree", "add", "--quiet"];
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
        self.copy_submodules(&added)?;
        Ok(added)
    }

    /// From the copies that are here, so that no server is needed.
    fn copy_submodules(&self, to: &Repo) -> Result<()> {
        for (path, commit) in self.submodules(&to.tree_of("HEAD")?)? {
            let source = self.root.join(&path);
            let target = to.root.join(&path);
            self.git(&["clone", "--quiet", "--no-checkout"])
                .path(&source)
                .path(&target)
                .run()?;
            Git::new(&target, &["checkout", "--quiet", "--detach", &commit]).run()?;
            if let Some(inner) = Repo::discover(&source)
                && let Some(to) = Repo::discover(&target)
            {
                inner.copy_submodules(&to)?;
            }
        }
        Ok(())
    }

    /// Only for a worktree that was just made: its files become those of `tree`, and its index
    /// stays.
    pub fn fill(&self, tree: &Tree) -> Result<()> {
        self.git(&["read-tree", "--reset", "-u", &tree.0]).run()?;
        self.git(&["reset", "--quiet"]).run()
    }

    pub fn remove_worktree(&self, folder: &Path) -> Result<()> {
        let _lock = self.lock_worktrees()?;
        let removed = self
            .git(&["worktree", "remove", "--force"])
            .path(folder)
            .run();
        // git fails for a folder that was deleted by hand, and nothing is left to remove.
        if folder.exists() { removed } else { Ok(()) }
    }

    fn has_branch(&self, branch: &str) -> bool {
        self.tree_of(&format!("refs/heads/{branch}")).is_ok()
    }

    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        if !self.has_branch(branch) {
            return Ok(());
        }
        self.git(&["branch", "--delete", "--force", branch]).run()
    }

    /// As the user would: with their hooks and their signature, which may ask at the terminal.
    pub fn commit_all(&self, message: &str) -> Result<()> {
        self.git(&["add", "--all"]).run()?;
        if self
            .git(&["diff", "--cached", "--quiet"])
            .answer()
            .is_some()
        {
            return Ok(());
        }
        self.as_user(&["commit", "--quiet", "--message", message])
            .run()
    }
}
