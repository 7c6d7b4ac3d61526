//! Files that were ignored when a turn began. An agent that changes the ignore rules must not bring
//! them into a snapshot or a commit, which a push could publish.

use super::command::split_paths;
use super::secret_paths::is_secret_file;
use super::unheld::Stamp;
use super::{Repo, Snapshot, Tree};
use crate::base::Result;
use crate::base::file_names::path_of;
use crate::sys::lines;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const FILE: &str = "devdeck/withheld.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Withheld {
    version: u32,
    /// Files, and folders with too many files to list.
    places: HashSet<PathBuf>,
    /// The user's ignored files that a worktree was given. They are withheld for as long as it lasts.
    #[serde(default, skip_serializing_if = "HashSet::is_empty")]
    copied: HashSet<PathBuf>,
}

impl Withheld {
    /// `path`, or the folder that it is withheld with.
    pub(super) fn place_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors()
            .find(|place| self.places.contains(*place) || self.copied.contains(*place))
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.place_of(path).is_some()
    }

    /// For a file that a snapshot left out: that was for what it may hold, and not for its size.
    pub fn is_private(&self, repo: &Repo, path: &Path) -> bool {
        is_secret_file(&repo.root, path) || self.covers(path)
    }
}

impl Repo {
    pub fn withheld(&self) -> Result<Withheld> {
        let stored = lines::read_single(&self.git_dir.join(FILE), "list of files", VERSION)?;
        Ok(stored.unwrap_or_default())
    }

    /// What `snapshot`, which was just taken, left out for its size or as another repository.
    pub fn too_large(&self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let withheld = self.withheld()?;
        let mut paths = snapshot.left_out.clone();
        paths.retain(|path| !withheld.is_private(self, &path_of(path)));
        Ok(paths)
    }

    /// From now on `ignored` are withheld, and of the earlier ones those that `now` had to leave out.
    pub fn withhold(&self, ignored: Vec<PathBuf>, now: &Snapshot) -> Result<()> {
        let Withheld {
            places: earlier,
            copied,
            ..
        } = self.withheld()?;
        let left_out = now.left_out.iter().map(PathBuf::from);
        let mut places: HashSet<_> = left_out.filter(|path| earlier.contains(path)).collect();
        // The list is JSON, which has no room for other names.
        places.extend(ignored.into_iter().filter(|path| path.to_str().is_some()));
        if places != earlier {
            self.store_withheld(places, copied)?;
        }
        Ok(())
    }

    /// Withholds each file that `before` lacks, and that has the name or the stamp of an ignored
    /// one which is `gone`. An agent may edit such a file once it has moved it.
    /// Those that a worktree was given count too.
    pub fn withhold_moved(&self, gone: &[(PathBuf, Stamp)], before: &Tree) -> Result<()> {
        let mut given = self.withheld()?.copied;
        given.retain(|path| Stamp::at(&self.root.join(path)).is_none());
        let paths = gone.iter().map(|(path, _)| path).chain(&given);
        let names: HashSet<_> = paths.map(|path| path.file_name()).collect();
        if names.is_empty() {
            return Ok(());
        }
        let stamps: HashSet<_> = gone.iter().map(|(_, stamp)| Some(*stamp)).collect();
        let earlier = self.listing(before)?;
        let is_moved = |path: &&Path| {
            !earlier.contains_key(*path)
                && (names.contains(&path.file_name())
                    || stamps.contains(&Stamp::at(&self.root.join(path))))
        };
        let list = [
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ];
        let listed = self.git(&list).bytes()?;
        self.withhold_also(
            split_paths(&listed)
                .filter(is_moved)
                .map(Path::to_owned)
                .collect(),
        )
    }

    pub fn withhold_also(&self, files: Vec<PathBuf>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let Withheld {
            mut places, copied, ..
        } = self.withheld()?;
        places.extend(files.into_iter().filter(|path| path.to_str().is_some()));
        self.store_withheld(places, copied)
    }

    /// For a new worktree, before it gets these files of the user's.
    pub fn withhold_copies(&self, files: Vec<PathBuf>) -> Result<()> {
        let Withheld {
            places, mut copied, ..
        } = self.withheld()?;
        copied.extend(files.into_iter().filter(|path| path.to_str().is_some()));
        self.store_withheld(places, copied)
    }

    fn store_withheld(&self, places: HashSet<PathBuf>, copied: HashSet<PathBuf>) -> Result<()> {
        let withheld = Withheld {
            version: VERSION,
            places,
            copied,
        };
        lines::Appender::create(&self.git_dir.join(FILE), &withheld)?;
        Ok(())
    }
}
