//! A plan from the differences between snapshots.

use super::renames::Names;
use super::spellings::Going;
use super::{MERGE_LIMIT, Plan};
use crate::base::{Problem, Result, msg, text};
use crate::git::{self, Listed, Repo, RuleFiles, Snapshot, Tree, Version};
use crate::undo::bytes::{Bytes, Spool};
use crate::undo::content::{self, Content, Slot, Swap};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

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
    folder_modes: BTreeMap<String, u32>,
    has_any: bool,
}

impl ExactFacts {
    fn of<'a>(
        repo: &Repo,
        snapshots: impl Iterator<Item = &'a Snapshot>,
        plan: &Plan,
    ) -> Result<Self> {
        let mut facts = Self::default();
        for snapshot in snapshots {
            let Some(exact) = &snapshot.exact else {
                continue;
            };
            facts.has_any = true;
            for (path, stored, on_disk) in repo.changed_paths(&snapshot.tree, &exact.verbatim)? {
                if let (Some(stored), Some(on_disk)) = (stored, on_disk) {
                    let place = plan.place_of(&path).to_owned();
                    facts.verbatim.insert((place, stored.id), on_disk.id);
                }
            }
            facts.folder_modes.extend(exact.folder_modes.clone());
            for (path, mode) in &exact.modes {
                facts
                    .modes
                    .insert(plan.place_of(path.as_ref()).into(), *mode);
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

/// Each file's steps, under the name that it has in `now`. The plan is told of the files that were
/// moved, and of those that must not be touched, which have no steps.
fn steps_by_file(
    repo: &Repo,
    moves: &[Move],
    now: &Tree,
    plan: &mut Plan,
) -> Result<BTreeMap<PathBuf, Vec<Step>>> {
    let Plan { left, moved, .. } = plan;
    let mut files: BTreeMap<PathBuf, Vec<Step>> = BTreeMap::new();
    let mut names = Names::as_in(now);
    for Move { from, to } in moves {
        let changed = repo.changed_paths(from, &to.tree)?;
        let places = names.across(repo, from, &to.tree, &changed)?;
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
        for ((path, old, new), place) in changed.into_iter().zip(places) {
            let is_submodule = old.iter().chain(&new).any(Version::is_submodule);
            if is_submodule || left.contains(&path) {
                left.insert(place.clone());
            }
            if place != path {
                moved.insert(path, place.clone());
            }
            let steps = files.entry(place).or_default();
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
        content.bytes.len() > listed.size
            && content
                .bytes
                .load(MERGE_LIMIT)
                .is_some_and(|bytes| content::has_returns(&bytes))
    }
}

/// Turns stored versions into files as they would be on disk.
struct Checkout<'a> {
    repo: &'a Repo,
    exact: ExactFacts,
    spool: Spool,
    /// Where each blob is in the spool.
    blobs: HashMap<String, Range<u64>>,
    /// The paths that git changes by more than their line ends.
    filtered: BTreeSet<PathBuf>,
    /// The `.gitattributes` files that the plan brings, and the paths that those give a filter.
    coming: Option<(RuleFiles<'a>, BTreeSet<PathBuf>)>,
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
        last: Option<&Move>,
    ) -> Result<Self> {
        let paths = || files.keys().map(PathBuf::as_path);
        let filtered = repo.filtered(paths())?;
        let mut coming = None;
        if let Some(last) = last.filter(|_| paths().any(|path| path.ends_with(".gitattributes"))) {
            let rules = RuleFiles::of(repo, &last.to.tree, ".gitattributes")?;
            let filtered = rules.filtered(paths())?;
            coming = Some((rules, filtered));
        }
        let mut ids = Vec::new();
        for (path, steps) in files {
            let versions = steps
                .iter()
                .flat_map(|step| [&step.from, &step.to])
                .flatten();
            ids.extend(versions.map(|version| exact.id(path, version)));
        }
        let spool = Spool::new(repo)?;
        let blobs = repo.blobs_into(ids.into_iter(), &spool.file)?;
        Ok(Self {
            repo,
            exact,
            spool,
            blobs,
            filtered,
            coming,
        })
    }

    fn slot(&self, file: &Current, version: Option<&Version>, end: End) -> Result<Slot> {
        let Some(version) = version else {
            return Ok(None);
        };
        let is_current = end == End::From && file.is_stored_as(Some(version));
        // A filter may strip a part, such as a notebook's outputs. That part is the user's edit.
        if is_current && !self.filtered.contains(file.path) {
            return Ok(file.content.clone());
        }
        match self.bytes(file, version, end) {
            Ok(bytes) => Ok(Some(Content {
                mode: self.mode(file, version, end),
                bytes,
            })),
            Err(_) if is_current => Ok(file.content.clone()),
            Err(problem) => Err(problem),
        }
    }

    fn bytes(&self, file: &Current, version: &Version, end: End) -> Result<Bytes> {
        let id = self.exact.id(file.path, version);
        let Some(place) = self.blobs.get(id) else {
            return Err(Problem::new(msg!("error.version_gone")));
        };
        let stored = self.spool.part(place.clone());
        let is_verbatim = id != version.id;
        if version.is_link() || is_verbatim {
            return Ok(stored);
        }
        if self.filtered.contains(file.path) {
            return self
                .spool
                .add_with(|spool| self.repo.smudge_into(file.path, version, spool));
        }
        // The turn may have taken away the attribute that made git store a pointer.
        if let Some(pointer) = stored.load(git::POINTER_LIMIT)
            && let Some(object) = self.repo.lfs_content(&pointer, version)?
            && let Ok(meta) = object.metadata()
        {
            return Ok(Bytes::File(object, meta.len()));
        }
        if let Some((rules, filtered)) = &self.coming
            && end == End::To
            && filtered.contains(file.path)
        {
            return self
                .spool
                .add_with(|spool| rules.smudge_into(file.path, version, spool));
        }
        // An exact snapshot would have noted CRLF in it, and nobody has edited the file since.
        let had_no_returns = end == End::To && self.exact.has_any && file.is_stored_as(file.origin);
        if !had_no_returns
            && file.is_converted()
            && let Some(text) = stored.load(MERGE_LIMIT)
        {
            return self.spool.add(&content::with_returns(&text));
        }
        Ok(stored)
    }

    fn swaps(&self, file: &Current, steps: &[Step]) -> Result<Vec<Swap>> {
        let mut swaps = Vec::new();
        for step in steps {
            let from = self.slot(file, step.from.as_ref(), End::From)?;
            let to = self.slot(file, step.to.as_ref(), End::To)?;
            swaps.push(Swap { from, to });
        }
        Ok(swaps)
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
        let now = repo.unkept_snapshot()?.tree;
        let files = steps_by_file(repo, moves, &now, &mut plan)?;
        let mut exact = ExactFacts::of(repo, exact, &plan)?;
        plan.folder_modes = std::mem::take(&mut exact.folder_modes);
        let listing = repo.listing(&now)?;

        let checkout = Checkout::new(repo, exact, &files, moves.last())?;
        let is_deleted = |(path, steps): &(&PathBuf, &Vec<Step>)| {
            listing.contains_key(*path) && steps.last().is_some_and(|step| step.to.is_none())
        };
        let deleted = files.iter().filter(is_deleted);
        plan.going = Going::of(&repo.root, deleted.map(|(path, _)| path.as_path()));
        for (path, steps) in &files {
            let listed = listing.get(path);
            let is_respelled =
                listed.is_none() && plan.going.other_spelling(&repo.root, path).is_some();
            if !is_respelled && is_unsaved(&repo.root, path, listed) {
                plan.left.insert(path.clone());
                continue;
            }
            let file = Current {
                path,
                content: Content::read(&repo.root, path)?.filter(|_| !is_respelled),
                listed,
                origin: steps[0].from.as_ref(),
            };
            match checkout.swaps(&file, steps) {
                Ok(swaps) => plan.carry(repo, &checkout.spool, path, file.content, swaps)?,
                // One file whose filter fails must not keep the others from coming back.
                Err(problem) => plan.spare(
                    path,
                    msg!(
                        "rewind.unrestorable",
                        why = text::headline(&problem.message.to_string(), 200)
                    ),
                ),
            }
        }
        Ok(plan.finished(repo))
    }
}
