//! The list of what no snapshot holds, at one moment.

use super::drafts::Draft;
use super::git_state::GitState;
use crate::base::Result;
use crate::base::file_names::{name_of, path_of};
use crate::git::secret_paths::is_secret_path;
use crate::git::unheld::{Place, SAVED_COPIES, Stamp, Why};
use crate::git::{Repo, Snapshot, Version};
use crate::sys::files::MIB;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub const VERSION: u32 = 1;
/// An ignored folder or a nested repository with more files is not watched.
const PLACE_LIMIT: usize = 5000;
const WATCHED_LIMIT: usize = 50_000;
/// Plans, PRDs and task lists, which the user may have edited.
pub const DOCUMENTS: [&str; 3] = [
    ".devdeck/output/plans",
    ".devdeck/output/prd",
    ".devdeck/output/tasks",
];
const JUJUTSU: &str = ".jj";
const DOCUMENTS_LIMIT: usize = 100;
const COPY_LIMIT: u64 = 32 * MIB as u64;
const COPIES_TOTAL: u64 = 64 * MIB as u64;
const COPIES_COUNT: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub struct Stock {
    version: u32,
    pub files: BTreeMap<String, (Why, Stamp)>,
    /// Folders with too many files.
    unwatched: Vec<PathBuf>,
    /// The git directory of each submodule and nested repository. Only its loss is noticed.
    pub histories: Vec<String>,
    /// The other work trees of this repository that lie inside this one.
    #[serde(default)]
    other_trees: Vec<PathBuf>,
    /// Versions that only the index has.
    #[serde(default)]
    pub staged: Vec<(String, Version)>,
    #[serde(default)]
    pub git_state: GitState,
    /// git's config file, and the folder of hooks that was chosen.
    #[serde(default)]
    config: Option<(PathBuf, Option<String>)>,
    /// The uncommitted files, for a watch, which has no snapshot to go back to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drafts: Vec<(OsString, Stamp, Draft)>,
    /// The submodules and nested repositories.
    #[serde(skip)]
    repositories: Vec<PathBuf>,
    /// Also the files that are not watched, and the folders with too many.
    #[serde(skip)]
    pub ignored: Vec<PathBuf>,
}

impl Stock {
    pub fn take(repo: &Repo, snapshot: &Snapshot) -> Result<Self> {
        let mut stock = Self::of_hooks(repo)?;
        let mut places = repo.unheld_places(snapshot)?;
        places.push(Place {
            path: SAVED_COPIES.into(),
            why: Why::Ignored,
        });
        for place in places {
            // Jujutsu's store is like git's own: it changes all the time, and only its loss counts.
            if place.path.starts_with(JUJUTSU) {
                stock.histories.push(JUJUTSU.into());
                stock.histories.dedup();
                stock.ignored.push(place.path);
                continue;
            }
            let limit = PLACE_LIMIT.min(WATCHED_LIMIT.saturating_sub(stock.files.len()));
            let files = repo.files_in(&place, limit).ok().flatten();
            let mut other_trees = Vec::new();
            for folder in repo.repositories_in(&place, files.as_deref().unwrap_or_default()) {
                match repo.committed_in_linked(&folder) {
                    Some(committed) => other_trees.push((folder, committed)),
                    None => stock.add_repository(repo, folder),
                }
            }
            stock
                .other_trees
                .extend(other_trees.iter().map(|(it, _)| it.clone()));
            let Some(files) = files else {
                tracing::debug!(path = %place.path.display(), "too many files to watch, or unreadable");
                stock
                    .unwatched
                    .extend(place.path.to_str().map(PathBuf::from));
                if place.why == Why::Ignored {
                    stock.ignored.push(place.path);
                }
                continue;
            };
            for (path, stamp) in files {
                let other_tree = other_trees.iter().find(|(it, _)| path.starts_with(it));
                let is_committed = other_tree.is_some_and(|(_, all)| all.contains(&path));
                // A growing log is nobody's work.
                let is_log = place.why == Why::Ignored && path.extension() == Some("log".as_ref());
                if !is_committed && !is_log {
                    let why = other_tree.map_or(place.why, |_| Why::OtherTree);
                    stock.files.insert(name_of(&path), (why, stamp));
                }
                if let Some(target) = linked_secret(repo, &path) {
                    stock.watch(repo, &target, Why::Linked);
                }
                if place.why == Why::Ignored {
                    stock.ignored.push(path);
                }
            }
        }
        Ok(stock)
    }

    /// Only git's hooks, which installing a package may replace.
    pub fn of_hooks(repo: &Repo) -> Result<Self> {
        let mut stock = Self {
            version: VERSION,
            ..Self::default()
        };
        for hook in repo.hooks()? {
            let path = hook.strip_prefix(&repo.root).unwrap_or(&hook);
            stock.watch(repo, path, Why::Linked);
        }
        Ok(stock)
    }

    /// Those of the ignored files that are no longer in their places. One that an earlier move
    /// has un-ignored still counts.
    pub fn ignored_and_gone(&self, repo: &Repo) -> Result<Vec<(PathBuf, Stamp)>> {
        let withheld = repo.withheld()?;
        let mut gone = Vec::new();
        for (name, (why, stamp)) in &self.files {
            let path = path_of(name);
            let was_ignored =
                *why == Why::Ignored || (*why == Why::LeftOut && withheld.covers(&path));
            if was_ignored && Stamp::at(&repo.root.join(&path)).is_none() {
                gone.push((path, *stamp));
            }
        }
        Ok(gone)
    }

    /// Whether `path` is git's config, and no other folder of hooks has been chosen in it. People
    /// and their editors change other settings all the time.
    pub fn is_harmless_config(&self, repo: &Repo, path: &str) -> bool {
        self.config
            .as_ref()
            .is_some_and(|(file, hooks)| file == Path::new(path) && *hooks == repo.chosen_hooks())
    }

    fn add_repository(&mut self, repo: &Repo, folder: PathBuf) {
        let mut history = folder.join(".git");
        if !repo.root.join(&history).is_dir() {
            // A submodule's `.git` is a file, without which its folder is none.
            self.watch(repo, &history, Why::Nested);
            if let Some(Repo { git_dir, .. }) = repo.repository_at(&folder) {
                history = git_dir.strip_prefix(&repo.root).unwrap_or(&git_dir).into();
            }
        }
        self.histories.extend(history.to_str().map(String::from));
        self.repositories.push(folder);
    }

    /// Adds what counts only when a turn loses it, so that the turn's end need not list it.
    pub fn add_partly_held(&mut self, repo: &Repo, snapshot: &Snapshot) -> Result<()> {
        for path in repo.cleaned_files()? {
            self.watch(repo, &path, Why::Filtered);
        }
        for path in latest_documents(repo) {
            self.watch(repo, &path, Why::Ignored);
        }
        for (path, version) in repo.staged_only(&snapshot.tree)? {
            let name = path.to_string_lossy().into_owned();
            self.staged.push((name, version));
        }
        let config = repo.common_dir()?.join("config");
        let config = config.strip_prefix(&repo.root).unwrap_or(&config);
        if config.to_str().is_some() {
            self.watch(repo, config, Why::Linked);
            self.config = Some((config.to_owned(), repo.chosen_hooks()));
        }
        self.git_state = GitState::take(repo, &self.repositories)?;
        Ok(())
    }

    fn watch(&mut self, repo: &Repo, path: &Path, why: Why) {
        if let (Some(name), Some(stamp)) = (path.to_str(), Stamp::at(&repo.root.join(path))) {
            self.files.entry(name.to_owned()).or_insert((why, stamp));
        }
    }

    /// Whether a file that appears there counts as new. In another work tree it may only be newly edited.
    pub fn watches(&self, path: &str) -> bool {
        let mut folders = self.unwatched.iter().chain(&self.other_trees);
        !folders.any(|folder| Path::new(path).starts_with(folder))
    }

    /// What is worth a copy: untracked before ignored before nested files, and the small before the large.
    pub fn cheapest(&self) -> Vec<(&String, Stamp)> {
        let mut files: Vec<_> = self
            .files
            .iter()
            .filter(|(_, (_, stamp))| stamp.size <= COPY_LIMIT)
            .collect();
        files.sort_by_key(|(_, (why, stamp))| (*why, stamp.size));
        let mut room = COPIES_TOTAL;
        let mut chosen = Vec::new();
        for (path, (_, stamp)) in files {
            if stamp.size <= room && chosen.len() < COPIES_COUNT {
                room -= stamp.size;
                chosen.push((path, *stamp));
            }
        }
        chosen
    }
}

fn latest_documents(repo: &Repo) -> Vec<PathBuf> {
    let mut documents = Vec::new();
    for folder in DOCUMENTS {
        let place = Place {
            path: folder.into(),
            why: Why::Ignored,
        };
        if let Ok(Some(files)) = repo.files_in(&place, PLACE_LIMIT) {
            documents.extend(files);
        }
    }
    documents.sort_by_key(|(_, stamp)| Reverse(stamp.modified_ns));
    documents.truncate(DOCUMENTS_LIMIT);
    documents.into_iter().map(|(path, _)| path).collect()
}

/// The file outside the repository that a link such as `.env` leads to. A link that came with a
/// clone is tracked, and so is never asked about.
fn linked_secret(repo: &Repo, path: &Path) -> Option<PathBuf> {
    if !is_secret_path(path) {
        return None;
    }
    let target = repo.root.join(path).canonicalize().ok()?;
    (target.is_file() && !target.starts_with(&repo.root)).then_some(target)
}
