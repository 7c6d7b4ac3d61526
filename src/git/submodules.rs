//! Submodules, of which a tree holds only the commit. Worktrees and scratch copies need their files.

use super::index::ScratchIndex;
use super::remote::FETCH_ONLY;
use super::{Repo, Tree};
use crate::base::{Problem, Result};
use crate::sys::files;
use std::path::{Path, PathBuf};

/// One that is checked out.
pub struct Submodule {
    pub path: PathBuf,
    /// As the tree has it. The checkout may be at another.
    pub commit: String,
    pub repo: Repo,
}

impl Submodule {
    pub fn has_moved(&self) -> bool {
        self.repo.head().ok().as_ref() != Some(&self.commit)
    }

    /// Whether its commit has at `path` what `file` holds.
    pub fn has_committed(&self, path: &Path, file: &Path) -> bool {
        let committed = format!("{}:{}", self.commit, path.display());
        let committed = self
            .repo
            .git(&["rev-parse", "--verify", &committed])
            .answer();
        let held = self
            .repo
            .git(&["hash-object", "--no-filters", "--"])
            .path(file)
            .answer();
        committed.is_some() && committed == held
    }

    /// Writes the files of its commit into `folder`, in place of whatever is there.
    pub(super) fn write_commit_to(&self, folder: &Path) -> Result<()> {
        files::remove(folder)?;
        files::create_dir(folder)?;
        let index = ScratchIndex::empty()?;
        self.repo
            .git(&["read-tree", "--reset", "-u", &self.commit])
            .index(&index.path)
            .elsewhere(&self.repo.git_dir, folder)
            .run()
    }
}

impl Repo {
    /// Those of `tree` that are checked out here.
    pub fn submodules(&self, tree: &Tree) -> Result<Vec<Submodule>> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for (path, file) in self.listing(tree)? {
            if file.version.is_submodule()
                && let Some(repo) = self.repository_at(&path)
            {
                let commit = file.version.id;
                found.push(Submodule { path, commit, repo });
            }
        }
        Ok(found)
    }

    /// The submodule or nested repository in that folder.
    pub fn repository_at(&self, path: &Path) -> Option<Repo> {
        let folder = self.root.join(path);
        folder
            .join(".git")
            .exists()
            .then(|| Repo::discover(&folder))?
    }

    /// Whether a commit has `file` as `copy` holds it, and HEAD has no such file any more.
    pub fn has_left_behind(&self, file: &Path, copy: &Path) -> bool {
        let answer = |arguments: &[&str], path: &Path| {
            let git = self.git(arguments).variable("GIT_LITERAL_PATHSPECS", "1");
            git.path(path).answer().unwrap_or_default()
        };
        let id = answer(&["hash-object", "--no-filters", "--"], copy);
        let find = format!("--find-object={id}");
        let search = ["log", "--all", "--reflog", "-1", "--format=%H", &find, "--"];
        answer(&["ls-tree", "HEAD", "--"], file).is_empty() && !answer(&search, file).is_empty()
    }

    /// From the copies that are here, so that no server is needed.
    pub(super) fn copy_submodules(&self, to: &Repo) -> Result<()> {
        for Submodule { path, commit, repo } in self.submodules(&to.tree_of("HEAD")?)? {
            let target = to.root.join(&path);
            self.git(&["clone", "--quiet", "--no-checkout"])
                .path(&repo.root)
                .path(&target)
                .run()?;
            let clone = to.repository_at(&path).ok_or_else(|| {
                Problem::io("io.open", &target, &std::io::ErrorKind::NotFound.into())
            })?;
            clone.check_out_detached(&commit)?;
            // Otherwise an update would look for new commits in the user's copy.
            if let Some(address) = repo.setting("remote.origin.url") {
                clone
                    .git(&["config", "--", "remote.origin.url", &address])
                    .run()?;
            }
            repo.copy_submodules(&clone)?;
        }
        Ok(())
    }

    /// Puts each submodule at the commit that `tree` has, or the next snapshot would move it back.
    /// `source` has the commits.
    pub(super) fn move_submodules_to(&self, tree: &Tree, source: &Repo) -> Result<()> {
        for submodule in self.submodules(tree)? {
            if let Some(original) = source.repository_at(&submodule.path)
                && submodule.has_moved()
            {
                let Submodule { commit, repo, .. } = submodule;
                repo.fetch_commit(&original, &commit)?;
                repo.check_out_detached(&commit)?;
                repo.move_submodules_to(&repo.tree_of(&commit)?, &original)?;
            }
        }
        Ok(())
    }

    /// Gives the submodules of `other` the commits that `tree` has, and moves none of their refs.
    pub fn share_submodule_commits(&self, tree: &Tree, other: &Repo) -> Result<()> {
        for Submodule { path, commit, repo } in self.submodules(tree)? {
            if let Some(theirs) = other.repository_at(&path) {
                theirs.fetch_commit(&repo, &commit)?;
                repo.share_submodule_commits(&repo.tree_of(&commit)?, &theirs)?;
            }
        }
        Ok(())
    }

    fn fetch_commit(&self, from: &Repo, commit: &str) -> Result<()> {
        if self.commit_of(commit).is_ok() {
            return Ok(());
        }
        // The older protocol gives only a commit that a ref names.
        self.git(&FETCH_ONLY)
            .setting("protocol.version", Path::new("2"))
            .path(&from.root)
            .path(Path::new(commit))
            .run()
    }

    fn check_out_detached(&self, commit: &str) -> Result<()> {
        self.git(&["checkout", "--quiet", "--detach", commit]).run()
    }
}
