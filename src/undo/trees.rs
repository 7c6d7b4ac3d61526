//! A plan from the differences between snapshots.

use super::content::{self, Content};
use super::plan::{Plan, Slot};
use crate::git::{Repo, Snapshot, Tree, Version};
use crate::problem::{Problem, Result};
use crate::sys::files::MIB;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

/// The files are held in memory while they are worked on.
const SIZE_LIMIT: usize = 1024 * MIB;

/// What differs between the two is to be carried onto the work tree.
pub struct Move<'a> {
    pub from: &'a Tree,
    pub to: &'a Snapshot,
}

/// One file's way through the moves. Those that follow on from each other are one.
type Way = Vec<(Option<Version>, Option<Version>)>;

/// What the exact snapshots know of files.
#[derive(Default)]
struct Known {
    /// The id of the bytes on disk, by the path and the id that git gave them.
    verbatim: HashMap<(PathBuf, String), String>,
    modes: HashMap<PathBuf, u32>,
    has_any: bool,
}

impl Known {
    fn of<'a>(repo: &Repo, snapshots: impl Iterator<Item = &'a Snapshot>) -> Result<Self> {
        let mut known = Self::default();
        for (snapshot, exact) in
            snapshots.filter_map(|snapshot| Some((snapshot, snapshot.exact.as_ref()?)))
        {
            let converted = repo
                .changed_paths(&snapshot.tree, &exact.verbatim)?
                .into_iter();
            known.verbatim.extend(
                converted.filter_map(|(path, stored, real)| Some(((path, stored?.id), real?.id))),
            );
            known.has_any = true;
            known.modes.extend(
                exact
                    .modes
                    .iter()
                    .map(|(path, mode)| (PathBuf::from(path), *mode)),
            );
        }
        Ok(known)
    }

    fn id<'a>(&'a self, path: &Path, version: &'a Version) -> &'a str {
        self.verbatim
            .get(&(path.to_owned(), version.id.clone()))
            .unwrap_or(&version.id)
    }

    /// No more than the file has now, unless it is known to have had them.
    fn mode(&self, path: &Path, version: &Version, now: Option<u32>) -> u32 {
        let (usual, now) = (version.usual_mode(), now.unwrap_or(0o777));
        let had = self
            .modes
            .get(path)
            .filter(|mode| **mode & 0o100 == usual & 0o100);
        had.copied().unwrap_or(usual & (now | (now & 0o444) >> 2))
    }
}

fn ways(repo: &Repo, moves: &[Move], plan: &mut Plan) -> Result<BTreeMap<PathBuf, Way>> {
    let mut ways: BTreeMap<PathBuf, Way> = BTreeMap::new();
    for Move { from, to } in moves {
        let changed = repo.changed_paths(from, &to.tree)?;
        // A file that was only ignored or too large before looks new, and is not.
        let going = changed
            .iter()
            .filter(|(_, _, new)| new.is_none())
            .map(|(path, ..)| path.as_path());
        if changed
            .iter()
            .any(|(path, ..)| path.ends_with(".gitignore"))
        {
            plan.left.extend(repo.ignored_in(&to.tree, going.clone())?);
        }
        plan.left.extend(
            going
                .filter(|path| to.left_out.iter().any(|out| path.starts_with(out)))
                .map(Path::to_path_buf),
        );
        for (path, old, new) in changed {
            plan.left.extend(
                [&old, &new]
                    .into_iter()
                    .flatten()
                    .any(Version::is_submodule)
                    .then(|| path.clone()),
            );
            let way = ways.entry(path).or_default();
            match way.last_mut() {
                Some((_, reached)) if *reached == old => *reached = new,
                _ => way.push((old, new)),
            }
        }
    }
    ways.values_mut()
        .for_each(|way| way.retain(|(from, to)| from != to));
    ways.retain(|path, way| !way.is_empty() && !plan.left.contains(path));
    Ok(ways)
}

impl Plan {
    /// `exact` are snapshots that may know more of the files than the moves' own do. A later one beats an earlier.
    pub fn of<'a>(
        repo: &Repo,
        moves: &[Move],
        exact: impl Iterator<Item = &'a Snapshot>,
    ) -> Result<Self> {
        let mut plan = Self::default();
        let (ways, known) = (ways(repo, moves, &mut plan)?, Known::of(repo, exact)?);
        let (seen, filtered) = (
            repo.listing(&repo.glance()?.tree)?,
            repo.filtered(ways.keys().map(PathBuf::as_path))?,
        );
        let too_large = || {
            Problem::new(format!(
                "the changed files are larger than {} MiB",
                SIZE_LIMIT / MIB
            ))
            .hint("use git for them; the snapshots are under refs/devdeck/")
        };
        if ways
            .keys()
            .filter_map(|path| seen.get(path))
            .map(|(_, size)| *size)
            .sum::<u64>()
            > SIZE_LIMIT as u64
        {
            return Err(too_large());
        }
        let versions = ways.iter().flat_map(|(path, way)| {
            way.iter()
                .flat_map(|(from, to)| [from, to])
                .flatten()
                .map(move |version| (path, version))
        });
        let blobs = repo.blobs(
            versions.map(|(path, version)| known.id(path, version)),
            SIZE_LIMIT,
        )?;
        for (path, way) in &ways {
            let seen = seen.get(path);
            let is_there = repo
                .root
                .join(path)
                .symlink_metadata()
                .is_ok_and(|meta| !meta.is_dir());
            if seen.is_none() && is_there && content::obstacles(&repo.root, path).next().is_none() {
                plan.left.insert(path.clone());
                continue;
            }
            let now = Content::read(&repo.root, path)?;
            let mode = now.as_ref().and_then(|now| now.mode);
            let is_converted = now.as_ref().zip(seen).is_some_and(|(now, (_, size))| {
                now.bytes.len() as u64 > *size && content::has_returns(&now.bytes)
            });
            let slot = |version: &Option<Version>, is_start: bool| -> Result<Slot> {
                let Some(version) = version else {
                    return Ok(None);
                };
                if is_start && seen.is_some_and(|(seen, _)| seen == version) {
                    return Ok(now.clone());
                }
                let id = known.id(path, version);
                let stored = blobs.get(id).ok_or_else(too_large)?;
                let bytes = match version {
                    _ if version.is_link() || id != version.id => stored.clone(),
                    _ if filtered.contains(path) => repo.smudged(path, version)?,
                    _ if is_converted
                        && (is_start
                            || !known.has_any
                            || seen.is_some_and(|(seen, _)| way[0].0.as_ref() != Some(seen))) =>
                    {
                        content::with_returns(stored)
                    }
                    _ => stored.clone(),
                };
                let kept =
                    mode.filter(|mode| is_start && mode & 0o100 == version.usual_mode() & 0o100);
                Ok(Some(Content {
                    mode: (!version.is_link())
                        .then(|| kept.unwrap_or(known.mode(path, version, mode))),
                    bytes,
                }))
            };
            let changes = way
                .iter()
                .map(|(from, to)| Ok((slot(from, true)?, slot(to, false)?)))
                .collect::<Result<_>>()?;
            plan.carry(repo, path, now, changes)?;
        }
        Ok(plan.give_way(&repo.root))
    }
}
