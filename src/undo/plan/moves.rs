//! A plan from the differences between snapshots.

use super::Plan;
use crate::base::{Problem, Result, msg};
use crate::git::{Listed, Repo, Snapshot, Tree, Version};
use crate::sys::files::MIB;
use crate::undo::content::{self, Content, Slot, Swap};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// The files are held in memory while they are worked on.
const SIZE_LIMIT: usize = 1024 * MIB;

/// What differs between the two is to be carried onto the work tree.
pub struct Move<'a> {
    pub from: &'a Tree,
    pub to: &'a Snapshot,
}

/// What one move does to one file, or several moves that follow on from each other.
struct Step {
    from: Option<Version>,
    to: Option<Version>,
}

/// What the exact snapshots know of files.
#[derive(Default)]
struct ExactFacts {
    /// The id of the bytes on disk, by the path and the id that git gave them.
    verbatim: HashMap<(PathBuf, String), String>,
    modes: HashMap<PathBuf, u32>,
    has_any: bool,
}

impl ExactFacts {
    fn of<'a>(repo: &Repo, snapshots: impl Iterator<Item = &'a Snapshot>) -> Result<Self> {
        let mut facts = Self::default();
        for snapshot in snapshots {
            let Some(exact) = &snapshot.exact else {
                continue;
            };
            facts.has_any = true;
            for (path, stored, on_disk) in repo.changed_paths(&snapshot.tree, &exact.verbatim)? {
                if let (Some(stored), Some(on_disk)) = (stored, on_disk) {
                    facts.verbatim.insert((path, stored.id), on_disk.id);
                }
            }
            for (path, mode) in &exact.modes {
                facts.modes.insert(path.into(), *mode);
            }
        }
        Ok(facts)
    }

    fn id<'a>(&'a self, path: &Path, version: &'a Version) -> &'a str {
        self.verbatim
            .get(&(path.to_owned(), version.id.clone()))
            .unwrap_or(&version.id)
    }

    /// No more than the file has now, unless it is known to have had them.
    fn mode(&self, path: &Path, version: &Version, now: Option<u32>) -> u32 {
        let usual = version.usual_mode();
        if let Some(had) = self.modes.get(path)
            && is_executable(*had) == is_executable(usual)
        {
            return *had;
        }
        let now = now.unwrap_or(0o777);
        // Whoever may read it now may be allowed to run it.
        let runnable = (now & 0o444) >> 2;
        usual & (now | runnable)
    }
}

fn is_executable(mode: u32) -> bool {
    mode & 0o100 != 0
}

fn too_large() -> Problem {
    Problem::new(msg!("error.changes_too_large", limit = SIZE_LIMIT / MIB))
        .hint(msg!("hint.use_git_for_large"))
}

/// Each file's steps. A file that must not be touched has none, and is added to `left`.
fn steps_by_file(
    repo: &Repo,
    moves: &[Move],
    left: &mut BTreeSet<PathBuf>,
) -> Result<BTreeMap<PathBuf, Vec<Step>>> {
    let mut files: BTreeMap<PathBuf, Vec<Step>> = BTreeMap::new();
    for Move { from, to } in moves {
        let changed = repo.changed_paths(from, &to.tree)?;
        // A file that was only ignored or too large before looks new, and is not.
        let deleted = changed
            .iter()
            .filter(|(_, _, new)| new.is_none())
            .map(|(path, ..)| path.as_path());
        if changed
            .iter()
            .any(|(path, ..)| path.ends_with(".gitignore"))
        {
            left.extend(repo.ignored_in(&to.tree, deleted.clone())?);
        }
        for path in deleted {
            if to.left_out.iter().any(|out| path.starts_with(out)) {
                left.insert(path.to_owned());
            }
        }
        for (path, old, new) in changed {
            if [&old, &new]
                .into_iter()
                .flatten()
                .any(Version::is_submodule)
            {
                left.insert(path.clone());
            }
            let steps = files.entry(path).or_default();
            match steps.last_mut() {
                Some(last) if last.to == old => last.to = new,
                _ => steps.push(Step { from: old, to: new }),
            }
        }
    }
    for steps in files.values_mut() {
        steps.retain(|step| step.from != step.to);
    }
    files.retain(|path, steps| !steps.is_empty() && !left.contains(path));
    Ok(files)
}

/// A file is at `path` that no snapshot holds, since it is ignored or too large.
fn is_unsaved(root: &Path, path: &Path, listed: Option<&Listed>) -> bool {
    listed.is_none()
        && root
            .join(path)
            .symlink_metadata()
            .is_ok_and(|meta| !meta.is_dir())
        && content::obstacles(root, path).next().is_none()
}

/// A file of the work tree as it is now.
struct Current<'a> {
    path: &'a Path,
    content: Slot,
    /// As a snapshot would hold it.
    listed: Option<&'a Listed>,
    /// Where its first step starts.
    origin: Option<&'a Version>,
}

impl Current<'_> {
    fn mode(&self) -> Option<u32> {
        self.content.as_ref()?.mode
    }

    fn is_stored_as(&self, version: Option<&Version>) -> bool {
        self.listed.map(|listed| &listed.version) == version
    }

    /// It has CRLF on disk, and git stores it without.
    fn is_converted(&self) -> bool {
        let (Some(content), Some(listed)) = (&self.content, self.listed) else {
            return false;
        };
        content.bytes.len() as u64 > listed.size && content::has_returns(&content.bytes)
    }
}

/// Turns stored versions into files as they would be on disk.
struct Checkout<'a> {
    repo: &'a Repo,
    exact: ExactFacts,
    blobs: HashMap<String, Vec<u8>>,
    /// The paths that git changes by more than their line ends.
    filtered: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    From,
    To,
}

impl<'a> Checkout<'a> {
    fn new(
        repo: &'a Repo,
        exact: ExactFacts,
        files: &BTreeMap<PathBuf, Vec<Step>>,
    ) -> Result<Self> {
        let filtered = repo.filtered(files.keys().map(PathBuf::as_path))?;
        let mut ids = Vec::new();
        for (path, steps) in files {
            let versions = steps
                .iter()
                .flat_map(|step| [&step.from, &step.to])
                .flatten();
            ids.extend(versions.map(|version| exact.id(path, version)));
        }
        let blobs = repo.blobs(ids.into_iter(), SIZE_LIMIT)?;
        Ok(Self {
            repo,
            exact,
            blobs,
            filtered,
        })
    }

    fn slot(&self, file: &Current, version: Option<&Version>, end: End) -> Result<Slot> {
        let Some(version) = version else {
            return Ok(None);
        };
        if end == End::From && file.is_stored_as(Some(version)) {
            return Ok(file.content.clone());
        }
        Ok(Some(Content {
            mode: self.mode(file, version, end),
            bytes: self.bytes(file, version, end)?,
        }))
    }

    fn bytes(&self, file: &Current, version: &Version, end: End) -> Result<Vec<u8>> {
        let id = self.exact.id(file.path, version);
        let stored = self.blobs.get(id).ok_or_else(too_large)?;
        let is_verbatim = id != version.id;
        if version.is_link() || is_verbatim {
            return Ok(stored.clone());
        }
        if self.filtered.contains(file.path) {
            return self.repo.smudged(file.path, version);
        }
        // An exact snapshot would have noted CRLF in it, and nobody has edited the file since.
        let had_no_returns = end == End::To && self.exact.has_any && file.is_stored_as(file.origin);
        if file.is_converted() && !had_no_returns {
            return Ok(content::with_returns(stored));
        }
        Ok(stored.clone())
    }

    fn mode(&self, file: &Current, version: &Version, end: End) -> Option<u32> {
        if version.is_link() {
            return None;
        }
        if end == End::From
            && let Some(now) = file.mode()
            && is_executable(now) == is_executable(version.usual_mode())
        {
            return Some(now);
        }
        Some(self.exact.mode(file.path, version, file.mode()))
    }
}

impl Plan {
    /// `exact` are snapshots that may know more of the files than the moves' own do. A later one
    /// beats an earlier.
    pub fn of<'a>(
        repo: &Repo,
        moves: &[Move],
        exact: impl Iterator<Item = &'a Snapshot>,
    ) -> Result<Self> {
        let mut plan = Self::default();
        let files = steps_by_file(repo, moves, &mut plan.left)?;
        let exact = ExactFacts::of(repo, exact)?;
        let listing = repo.listing(&repo.unkept_snapshot()?.tree)?;
        let size: u64 = files
            .keys()
            .filter_map(|path| listing.get(path))
            .map(|listed| listed.size)
            .sum();
        if size > SIZE_LIMIT as u64 {
            return Err(too_large());
        }
        let checkout = Checkout::new(repo, exact, &files)?;
        for (path, steps) in &files {
            let listed = listing.get(path);
            if is_unsaved(&repo.root, path, listed) {
                plan.left.insert(path.clone());
                continue;
            }
            let file = Current {
                path,
                content: Content::read(&repo.root, path)?,
                listed,
                origin: steps[0].from.as_ref(),
            };
            let mut changes = Vec::new();
            for step in steps {
                changes.push(Swap {
                    from: checkout.slot(&file, step.from.as_ref(), End::From)?,
                    to: checkout.slot(&file, step.to.as_ref(), End::To)?,
                });
            }
            plan.carry(repo, path, file.content, changes)?;
        }
        Ok(plan.without_blocked(&repo.root))
    }
}
