//! What a worktree holds that exists nowhere else. Every way of removing one takes stock first.

use super::submodules;
use super::worktree::Worktree;
use crate::base::{Message, Problem, Result, msg, text};
use crate::git::unheld::{Place, Why};
use crate::git::{Repo, Snapshot, Version, Withheld};
use crate::sys::files;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// With more saved files than this, their folder is named instead.
const NAMED_LIMIT: usize = 20;

/// Paths are from the repository's root. What the worktree's last snapshot holds is not in here.
pub struct Stock {
    worktree: Worktree,
    /// `None` if no whole worktree is there.
    inside: Option<Repo>,
    /// Those whose bytes the user's own tree does not have.
    files: BTreeSet<PathBuf>,
    /// Those of them that are untracked secrets or withheld, which a merge carries over.
    secrets: Vec<PathBuf>,
    /// Each is saved whole, for its commits.
    repositories: Vec<PathBuf>,
    /// What was changed or committed in a submodule. No commit or merge out here can carry that.
    in_submodules: Vec<String>,
    /// Versions that are staged, and no longer in the files.
    staged: Vec<(PathBuf, Version)>,
}

/// What becomes of a worktree's branch.
#[derive(Clone, Copy, PartialEq)]
pub enum Branch {
    Stays,
    /// Unless it has commits that no other branch has.
    Goes,
}

impl Stock {
    /// `last` is a snapshot of the worktree as it is now, if it is there.
    pub fn of(worktree: &Worktree, last: Option<&Snapshot>) -> Result<Self> {
        let mut stock = Self {
            worktree: worktree.clone(),
            inside: worktree.open().and_then(|inside| inside.repo),
            files: BTreeSet::new(),
            secrets: Vec::new(),
            repositories: Vec::new(),
            in_submodules: Vec::new(),
            staged: Vec::new(),
        };
        if let (Some(inside), Some(last)) = (stock.inside.clone(), last) {
            stock.add_unheld(&inside, last)?;
            stock.staged = inside.staged_only(&last.tree)?;
        }
        Ok(stock)
    }

    /// Only the versions that are staged, and no longer in the files.
    pub fn of_index(worktree: &Worktree) -> Result<Self> {
        let mut stock = Self::of(worktree, None)?;
        if let Some(inside) = &stock.inside {
            stock.staged = inside.staged_only(&inside.unkept_snapshot()?.tree)?;
        }
        Ok(stock)
    }

    fn users_copy(&self, path: &Path) -> PathBuf {
        self.worktree.project.git_places().root.join(path)
    }

    /// True if the user has no such file.
    fn add_file(&mut self, path: PathBuf) -> bool {
        let is_own = !files::are_alike(&self.worktree.folder.join(&path), &self.users_copy(&path));
        is_own && self.files.insert(path)
    }

    /// Of the worktree's repository, or of a submodule in it.
    fn add_unheld(&mut self, repo: &Repo, snapshot: &Snapshot) -> Result<()> {
        let top = self
            .inside
            .as_ref()
            .map_or(&repo.root, |inside| &inside.root);
        let prefix = repo
            .root
            .strip_prefix(top)
            .unwrap_or(Path::new(""))
            .to_owned();
        let submodules = repo.submodules(&snapshot.tree)?;
        let withheld = repo.withheld()?;
        for place in repo.unheld_places(snapshot)? {
            let path = prefix.join(&place.path);
            let file = repo.root.join(&place.path);
            if submodules
                .iter()
                .any(|submodule| submodule.path == place.path)
            {
                self.add_submodule(&path)?;
            } else if file.join(".git").exists() {
                self.repositories.push(path);
            } else {
                self.add_place(repo, &place, &prefix, &withheld)?;
            }
        }
        Ok(())
    }

    fn add_place(
        &mut self,
        repo: &Repo,
        place: &Place,
        prefix: &Path,
        withheld: &Withheld,
    ) -> Result<()> {
        let files = repo.files_in(place, usize::MAX)?.unwrap_or_default();
        // An ignored folder may have a repository deep inside it.
        for folder in repo.repositories_in(place, &files) {
            self.repositories.push(prefix.join(folder));
        }
        for (path, _) in files {
            let is_private = place.why == Why::LeftOut && withheld.is_private(repo, &path);
            let path = prefix.join(path);
            if self.add_file(path.clone()) && is_private {
                self.secrets.push(path);
            }
        }
        Ok(())
    }

    fn add_submodule(&mut self, path: &Path) -> Result<()> {
        let Some(clone) = Repo::discover(&self.worktree.folder.join(path)) else {
            return Ok(());
        };
        let original = Repo::discover(&self.users_copy(path));
        let is_new = |commit: &String| {
            original
                .as_ref()
                .is_none_or(|original| original.commit_of(commit).is_err())
        };
        if clone.unshared_commits()?.iter().any(is_new) {
            self.in_submodules.push(path.display().to_string());
            self.repositories.push(path.to_owned());
            return Ok(());
        }
        let now = clone.unkept_snapshot()?;
        for change in clone.changed_paths(&clone.tree_of("HEAD")?, &now.tree)? {
            let is_work = submodules::is_work(&change);
            let (changed, _, version) = change;
            let changed = path.join(changed);
            let is_unmatched = match version {
                Some(version) if version.is_submodule() => false,
                Some(_) => self.add_file(changed.clone()),
                None => self.users_copy(&changed).exists(),
            };
            if is_unmatched && is_work {
                self.in_submodules.push(changed.display().to_string());
            }
        }
        // Only its reflog has these, and that goes with the worktree.
        if clone.stray_commits()?.iter().any(is_new) {
            self.files.retain(|file| !file.starts_with(path));
            self.repositories.push(path.to_owned());
            return Ok(());
        }
        self.add_unheld(&clone, &now)
    }

    pub fn refuse_work_in_submodules(&self) -> Result<()> {
        if self.in_submodules.is_empty() {
            return Ok(());
        }
        let problem = Problem::new(msg!(
            "worktree.in_submodule",
            files = text::listed(&self.in_submodules)
        ));
        Err(problem.hint(msg!(
            "hint.carry_submodule",
            folder = self.worktree.folder.display()
        )))
    }

    /// For files that a snapshot holds, and that are to be saved all the same.
    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.files.extend(paths);
    }

    /// All that saving would name.
    pub fn names(&self) -> Vec<String> {
        let staged = self.staged.iter().map(|(path, _)| path);
        let paths = self.files.iter().chain(&self.repositories).chain(staged);
        paths.map(|path| path.display().to_string()).collect()
    }

    /// Puts the secret files where the user has none, and gives how many. The others will be saved.
    pub fn carry_secrets(&mut self) -> Result<usize> {
        let mut carried = Vec::new();
        for path in std::mem::take(&mut self.secrets) {
            let target = self.users_copy(&path);
            if target.symlink_metadata().is_err()
                && files::copy_new(&self.worktree.folder.join(&path), &target).is_ok()
            {
                self.files.remove(&path);
                carried.push(path);
            }
        }
        let count = carried.len();
        self.worktree.project.git()?.withhold_also(carried)?;
        Ok(count)
    }

    /// Copies it all below `folder`, and gives each copy. The worktree stays as it is.
    pub fn save(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let Some(inside) = &self.inside else {
            return Ok(Vec::new());
        };
        let mut saved = Vec::new();
        for path in self.files.iter().chain(&self.repositories) {
            copy(&inside.root.join(path), &folder.join(path))?;
            saved.push(folder.join(path));
        }
        for path in &self.repositories {
            // A submodule that was added in here has its commits in the worktree's git directory.
            if let Some(nested) = Repo::discover(&inside.root.join(path))
                && nested.git_dir.starts_with(&inside.git_dir)
            {
                files::remove(&folder.join(path).join(".git"))?;
                copy(&nested.git_dir, &folder.join(path).join(".git"))?;
            }
        }
        for (path, version) in &self.staged {
            let target = folder.with_extension("staged").join(path);
            inside.save_version(path, version, &target)?;
            saved.push(target);
        }
        Ok(saved)
    }

    /// [`Stock::save`], for a person to read.
    pub fn save_and_name(&self, owner: &str) -> Result<Vec<Message>> {
        let project = &self.worktree.project;
        if self.names().is_empty() {
            return Ok(Vec::new());
        }
        let folder = project.conflicts(owner)?;
        let saved = self.save(&folder)?;
        if saved.len() <= NAMED_LIMIT {
            return Ok(project.name_saved(&saved));
        }
        let mut lines = vec![msg!(
            "worktree.saved_many",
            folder = folder.display(),
            files = text::listed(&self.names())
        )];
        let staged = &saved[saved.len() - self.staged.len()..];
        lines.extend(project.name_saved(staged));
        Ok(lines)
    }

    /// Removes the worktree, after [`Stock::save`]. Names each branch that stays for its commits.
    pub fn remove(self, branch: Branch) -> Result<Vec<Message>> {
        let Worktree {
            project,
            branch: name,
            ..
        } = &self.worktree;
        let main = project.git()?;
        let mut lines = Vec::from_iter(self.worktree.set_aside_remains()?);
        // Its reflog goes with it.
        if let Some(inside) = &self.inside {
            for commit in inside.stray_commits()? {
                let count = inside.commits_only_in(&commit, "")?;
                lines.push(self.worktree.rescue(&commit, count)?);
            }
        } else {
            lines.extend(self.worktree.rescue_last_head()?);
        }
        self.worktree.delete()?;
        let folder = self.worktree.folder.to_string_lossy();
        for hook in main.hooks()? {
            let text = files::read_text_if_possible(&hook, files::MIB).unwrap_or_default();
            if text.contains(folder.as_ref()) {
                lines.push(msg!("worktree.hook_dangles", hook = hook.display()));
            }
        }
        if branch == Branch::Goes && main.has_branch(name) {
            match main.commits_only_in(&format!("refs/heads/{name}"), name)? {
                0 => main.delete_branch(name)?,
                count => lines.push(msg!("worktree.branch_stays", branch = name, count = count)),
            }
        }
        Ok(lines)
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    files::copy_new(from, to).map_err(|error| Problem::io("io.copy", from, &error))
}
