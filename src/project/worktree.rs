//! A folder and a branch in which a run or a sub-agent works, away from the user's files.

use super::location::Project;
use crate::base::{Message, Problem, Result, msg};
use crate::config::{WorktreeSettings, detect};
use crate::git::unheld::{self, Place, Why};
use crate::git::{Repo, Snapshot, Tree};
use crate::sys::mirror::Mirror;
use crate::sys::process::Launch;
use crate::sys::{self, files};
use crate::undo::{Move, Plan};
use crate::workflow::Run;
use std::path::{Component, Path, PathBuf};

/// A folder with more files is withheld as a whole.
const WITHHELD_LIMIT: usize = 5000;

/// It may not have been made yet, or may be gone.
#[derive(Debug, Clone)]
pub struct Worktree {
    /// The project that it was made from.
    pub(super) project: Project,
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

    /// Beside the folder for as long as it is being made or removed.
    fn unfinished_mark(&self) -> PathBuf {
        self.folder.with_extension("unfinished")
    }

    /// The project at work in it, if it is there and whole. In half a worktree, every file that is
    /// missing would look deleted.
    pub fn open(&self) -> Option<Project> {
        let folder = self.folder.canonicalize().ok()?;
        if let Some(main) = &self.project.repo
            && let Err(problem) = main.relink_worktree(&folder)
        {
            tracing::warn!(%problem, "a worktree stays cut off from its repository");
        }
        let repo = Repo::discover(&folder).filter(|repo| repo.root == folder)?;
        let is_whole = repo.is_checked_out() && !self.unfinished_mark().exists();
        is_whole.then(|| self.project.in_worktree(&self.owner, repo))
    }

    /// A copy of a project has the original's runs, whose worktrees stay the original's.
    pub fn refuse_foreign(&self) -> Result<()> {
        let Some(inside) = self.open() else {
            return Ok(());
        };
        let owner = inside.git()?.common_dir()?;
        if owner == self.project.git()?.common_dir()? {
            return Ok(());
        }
        let message = msg!(
            "worktree.foreign",
            folder = self.folder.display(),
            owner = owner.display()
        );
        Err(Problem::new(message).hint(msg!("worktree.settle_there")))
    }

    /// Makes it at the commit `base`, with the files of `tree` if one is given.
    pub fn create(&self, base: &str, tree: Option<&Tree>) -> Result<Project> {
        tracing::debug!(owner = self.owner, folder = %self.folder.display(), "making a worktree");
        let main = self.project.git()?;
        files::write_atomic(&self.unfinished_mark(), b"")?;
        main.remove_worktree(&self.folder)?;
        let repo = main.add_worktree(&self.folder, &self.branch, base)?;
        if let Some(tree) = tree {
            repo.fill(tree)?;
        }
        files::remove(&self.unfinished_mark())?;
        Ok(self.project.in_worktree(&self.owner, repo))
    }

    /// For a folder that is no whole worktree, and that devdeck did not leave so itself: git's record
    /// of it may have been pruned. It may hold anything, so it is moved aside, and named.
    pub fn set_aside_remains(&self) -> Result<Option<Message>> {
        if !self.folder.exists() || self.unfinished_mark().exists() || self.open().is_some() {
            return Ok(None);
        }
        let aside = self
            .folder
            .with_extension(format!("remains-{}", sys::now()));
        std::fs::rename(&self.folder, &aside)
            .map_err(|error| Problem::io("io.write", &aside, &error))?;
        Ok(Some(msg!("worktree.remains", folder = aside.display())))
    }

    /// For a worktree whose folder is gone. If it had left its own branch, this names the commit
    /// that it was at, and gives that a branch if it has none.
    pub fn rescue_last_head(&self) -> Result<Option<Message>> {
        let main = self.project.git()?;
        let head = main.last_head_in(&self.folder)?;
        let Some(commit) =
            head.filter(|it| !main.is_ancestor(it, &format!("refs/heads/{}", self.branch)))
        else {
            return Ok(None);
        };
        let count = main.commits_only_in(&commit, "")?;
        if count == 0 {
            return Ok(Some(msg!(
                "worktree.was_elsewhere",
                commit = format!("{commit:.12}")
            )));
        }
        self.rescue(&commit, count).map(Some)
    }

    /// Gives a branch to `commit`, which has `count` commits that no other has.
    pub(super) fn rescue(&self, commit: &str, count: usize) -> Result<Message> {
        let branch = format!("{}-{commit:.7}", self.branch);
        self.project.git()?.create_branch(&branch, commit)?;
        Ok(msg!(
            "worktree.branch_stays",
            branch = branch,
            count = count
        ))
    }

    /// Only [`Stock::remove`](super::Stock::remove) calls this, once all that would be lost is saved.
    pub(super) fn delete(&self) -> Result<()> {
        self.refuse_foreign()?;
        tracing::debug!(owner = self.owner, "removing a worktree");
        if let Some(inside) = self.open() {
            inside.remove_scratch();
        }
        files::write_atomic(&self.unfinished_mark(), b"")?;
        self.project.git()?.remove_worktree(&self.folder)?;
        files::remove(&Mirror::environments_beside(&self.folder))?;
        files::remove(&self.unfinished_mark())
    }

    /// The project's root within the worktree.
    fn root(&self) -> PathBuf {
        self.folder
            .join(self.project.inner())
            .components()
            .collect()
    }

    /// Brings along what the project needs in order to run. Gives the command that is still to be
    /// run in it, if there is one.
    pub fn equip(&self, settings: &WorktreeSettings) -> Result<Option<String>> {
        let home = &self.project.places.root;
        let main = self.project.git()?;
        let mirror = Mirror {
            original: &main.root,
            copy: &self.folder,
        };
        let wanted = matching(home, settings.copy.as_deref().unwrap_or_default())?;
        // A command would install into an environment that the user has activated.
        let active = mirror.named_by_environment();
        let mut inferred = Vec::new();
        for folder in main.installed_folders()? {
            let is_wanted = wanted
                .iter()
                .any(|path| self.project.inner().join(path) == folder);
            if is_wanted || active.iter().any(|path| path.starts_with(&folder)) {
                mirror.update(&folder)?;
            } else if settings.setup.is_none() {
                inferred.push(folder);
            }
        }
        if settings.copy.is_none() {
            inferred.extend(main.local_files()?);
        }
        let inferred = self.ignored_here(inferred)?;
        let configured = wanted.iter().map(|path| self.project.inner().join(path));
        self.withhold([inferred.clone(), self.ignored_here(configured.collect())?].concat())?;
        for path in inferred {
            mirror.update(&path)?;
        }
        mirror.update_environments(&Launch::default())?;
        for path in wanted {
            copy(&path, home, &self.root())?;
        }
        let inferred = || detect::install_command(home, &self.root()).map(str::to_owned);
        Ok(settings
            .setup
            .clone()
            .or_else(inferred)
            .filter(|command| !command.trim().is_empty()))
    }

    /// A sub-agent, a merge or a race's winner can change the ignore rules outside any turn.
    fn withhold(&self, ignored: Vec<PathBuf>) -> Result<()> {
        let main = self.project.git()?;
        let mut files = Vec::new();
        for path in ignored {
            let path: PathBuf = path.components().collect();
            if !unheld::is_installed(&main.root.join(&path)) {
                let place = Place {
                    path,
                    why: Why::Ignored,
                };
                match main.files_in(&place, WITHHELD_LIMIT)? {
                    Some(found) => files.extend(found.into_iter().map(|(file, _)| file)),
                    None => files.push(place.path),
                }
            }
        }
        match Repo::discover(&self.folder) {
            Some(inside) if !files.is_empty() => inside.withhold_copies(files),
            _ => Ok(()),
        }
    }

    /// Those of the user's ignored `paths` that have a place in the worktree, and are no change
    /// to it. It lacks a rule that the user has not committed.
    fn ignored_here(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let Some(inside) = Repo::discover(&self.folder).filter(|_| !paths.is_empty()) else {
            return Ok(Vec::new());
        };
        let ignored =
            inside.ignored_in(&inside.tree_of("HEAD")?, paths.iter().map(PathBuf::as_path))?;
        let main = &self.project.git()?.root;
        // git has no `vendor` if that holds only `vendor/bundle`.
        let has_place = |folder: &Path| folder.is_dir() || folder.ends_with("vendor");
        paths.retain(|path| {
            let target = self.folder.join(path);
            let ignores_itself = main.join(path).join(".gitignore").exists()
                && unheld::is_installed(&main.join(path));
            (ignored.contains(path) || ignores_itself)
                && !target.exists()
                && target.parent().is_some_and(has_place)
        });
        Ok(paths)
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
        let mut conflicts = [plan.conflicts(), plan.moved_and_deleted()].concat();
        conflicts.sort();
        conflicts.dedup();
        Ok(Self {
            conflicts,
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
