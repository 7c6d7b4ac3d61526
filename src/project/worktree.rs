//! A folder and a branch in which a run or a sub-agent works, away from the user's files.

use super::location::Project;
use crate::base::{Problem, Result, msg};
use crate::git::{Repo, Snapshot, Tree};
use crate::sys::files;
use crate::undo::{Move, Plan};
use crate::workflow::Run;
use std::path::{Component, Path, PathBuf};

/// It may not have been made yet, or may be gone.
#[derive(Debug, Clone)]
pub struct Worktree {
    /// The project that it was made from.
    project: Project,
    /// The id of the run or the sub-agent.
    owner: String,
    pub folder: PathBuf,
    pub branch: String,
}

impl Worktree {
    pub fn branch_for(name: &str) -> String {
        format!("devdeck/{name}")
    }

    /// Where the worktree of `owner` goes. `name` is for its branch.
    pub fn new(project: &Project, owner: &str, name: &str) -> Result<Self> {
        let folder = project.places.data_dir("worktrees", true)?.join(owner);
        Ok(Self::at(project, owner, folder, Self::branch_for(name)))
    }

    pub fn at(project: &Project, owner: &str, folder: PathBuf, branch: String) -> Self {
        Self {
            project: project.clone(),
            owner: owner.to_owned(),
            folder,
            branch,
        }
    }

    pub fn of_run(project: &Project, run: &Run) -> Option<Self> {
        let place = run.start.worktree.clone()?;
        Some(Self::at(project, run.id(), place.folder, place.branch))
    }

    /// The project at work in it, if it is there.
    pub fn open(&self) -> Option<Project> {
        let folder = self.folder.canonicalize().ok()?;
        let repo = Repo::discover(&folder).filter(|repo| repo.root == folder)?;
        Some(self.project.in_worktree(&self.owner, repo))
    }

    /// Makes it at the commit `base`, with the files of `tree` if one is given.
    pub fn create(&self, base: &str, tree: Option<&Tree>) -> Result<Project> {
        tracing::debug!(owner = self.owner, folder = %self.folder.display(), "making a worktree");
        let repo = self
            .project
            .git()?
            .add_worktree(&self.folder, &self.branch, base)?;
        if let Some(tree) = tree {
            repo.fill(tree)?;
        }
        Ok(self.project.in_worktree(&self.owner, repo))
    }

    /// The project's root within the worktree.
    fn root(&self) -> PathBuf {
        self.folder
            .join(self.project.inner())
            .components()
            .collect()
    }

    /// Brings along the user's files that `copy` under `[worktree]` names.
    pub fn copy_in(&self, patterns: &[String]) -> Result<()> {
        let home = &self.project.places.root;
        for path in matching(home, patterns)? {
            copy(&path, home, &self.root())?;
        }
        Ok(())
    }

    /// Those of its files that the same patterns name, from the repository's root.
    pub fn copied_files(&self, patterns: &[String]) -> Result<Vec<PathBuf>> {
        let paths = matching(&self.root(), patterns)?;
        Ok(paths
            .iter()
            .map(|path| self.project.inner().join(path))
            .collect())
    }

    /// Whether `path` is a file here whose bytes the user's copy does not have.
    pub fn differs(&self, path: &Path) -> bool {
        let Ok(bytes) = std::fs::read(self.folder.join(path)) else {
            return false;
        };
        !std::fs::read(self.project.git_places().root.join(path))
            .is_ok_and(|theirs| theirs == bytes)
    }

    /// Saves a file that no snapshot holds in `folder`, and gives the copy.
    pub fn copy_out(&self, path: &Path, folder: &Path) -> Result<PathBuf> {
        copy(path, &self.folder, folder)?;
        Ok(folder.join(path))
    }

    /// Removes the folder, and leaves the branch.
    pub fn remove(&self) -> Result<()> {
        tracing::debug!(owner = self.owner, "removing a worktree");
        if let Some(inside) = self.open() {
            inside.remove_scratch();
        }
        self.project.git()?.remove_worktree(&self.folder)
    }

    pub fn delete_branch(&self) -> Result<()> {
        self.project.git()?.delete_branch(&self.branch)
    }

    /// `None` once the branch is gone.
    pub fn committed_tree(&self) -> Option<Tree> {
        self.project
            .repo
            .as_ref()?
            .tree_of(&format!("refs/heads/{}", self.branch))
            .ok()
    }
}

/// What carrying a worktree's changes over to another tree would do.
pub struct Merge {
    pub plan: Plan,
    /// Files that both sides changed in the same place.
    pub conflicts: Vec<String>,
    /// Files that the other tree ignores.
    pub ignored: Vec<String>,
}

impl Merge {
    /// The worktree began with the files of `base`, and has those of `last`.
    pub fn into_tree(repo: &Repo, base: &Tree, last: &Snapshot) -> Result<Self> {
        let plan = Plan::of(
            repo,
            &[Move {
                from: base,
                to: last,
            }],
            [last].into_iter(),
        )?;
        Ok(Self {
            conflicts: plan.conflicts(),
            ignored: plan.left(),
            plan,
        })
    }

    /// Everything that stands in its way.
    pub fn obstacles(&self) -> Vec<String> {
        [self.conflicts.as_slice(), &self.ignored].concat()
    }
}

fn copy(path: &Path, from: &Path, to: &Path) -> Result<()> {
    files::copy_new(&from.join(path), &to.join(path))
        .map_err(|error| Problem::io("io.copy", path, &error))
}

/// Relative to `folder`.
fn matching(folder: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let escaped = glob::Pattern::escape(&folder.to_string_lossy());
    let mut paths = Vec::new();
    for pattern in patterns {
        let bad = || {
            Problem::new(msg!("error.copy_pattern", pattern = pattern))
                .hint(msg!("hint.correct_copy"))
        };
        let is_inside = Path::new(pattern)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_inside {
            return Err(bad());
        }
        let whole = format!("{escaped}/{}", pattern.trim_end_matches('/'));
        for found in glob::glob(&whole).map_err(|_| bad())? {
            match found {
                Ok(file) => paths.extend(file.strip_prefix(folder).map(Path::to_owned)),
                // A pattern such as `**/.env` passes through folders that are not the user's to read.
                Err(error) => tracing::warn!(%error, "a folder was not searched"),
            }
        }
    }
    Ok(paths)
}
