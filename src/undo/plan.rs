//! What is to happen to each file, worked out before anything is touched.

use super::content::{self, Content};
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::{t, text};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A file that is not there is `None`.
pub type Slot = Option<Content>;

#[derive(Debug, Default)]
pub struct Plan {
    /// Each file as it is, and as it will be.
    pub(super) swaps: BTreeMap<PathBuf, (Slot, Slot)>,
    /// Those in which a later edit is kept.
    merged: BTreeSet<PathBuf>,
    /// Those in which it cannot be, with each version that would be lost.
    pub(super) conflicts: BTreeMap<PathBuf, Vec<Content>>,
    /// Ignored or very large files, and submodules.
    pub(super) left: BTreeSet<PathBuf>,
}

/// `now`, with what changed from `from` to `to`. `None` if that conflicts with what else changed in it.
fn carried(repo: &Repo, now: &Slot, from: &Slot, to: &Slot) -> Result<Option<Slot>> {
    let (now, from, to) = match (now, from, to) {
        _ if now == from || now == to => return Ok(Some(to.clone())),
        (Some(now), Some(from), Some(to))
            if [now, from, to].iter().all(|file| file.mode.is_some()) =>
        {
            (now, from, to)
        }
        _ => return Ok(None),
    };
    let bytes = match (&now.bytes, &from.bytes, &to.bytes) {
        (now, from, to) if now == from || now == to => Some(to.clone()),
        (now, from, to) if from == to => Some(now.clone()),
        (now, from, to) => repo.merged(now, from, to)?,
    };
    Ok(bytes.map(|bytes| {
        Some(Content {
            mode: if now.mode == from.mode {
                to.mode
            } else {
                now.mode
            },
            bytes,
        })
    }))
}

impl Plan {
    /// Takes the file, which is `now` on disk, through each change in turn.
    pub(super) fn carry(
        &mut self,
        repo: &Repo,
        path: &Path,
        now: Slot,
        changes: Vec<(Slot, Slot)>,
    ) -> Result<()> {
        let mut file = now.clone();
        for (from, to) in changes {
            let next = carried(repo, &file, &from, &to)?;
            match &next {
                None => self
                    .conflicts
                    .entry(path.to_owned())
                    .or_default()
                    .extend(file),
                Some(next) => self.merged.extend((*next != to).then(|| path.to_owned())),
            }
            file = next.unwrap_or(to);
        }
        if file != now {
            self.swaps.insert(path.to_owned(), (now, file));
        }
        Ok(())
    }

    /// A file cannot go where a folder with other files in it is, nor below another file. It is saved instead.
    pub(super) fn give_way(mut self, root: &Path) -> Self {
        let goes = |path: &Path| self.swaps.get(path).is_some_and(|(_, to)| to.is_none());
        let is_blocked = |path: &Path, now: &Slot| match content::obstacles(root, path).last() {
            Some(obstacle) => !goes(obstacle),
            None => now.is_none() && !is_emptied(root, path, &goes),
        };
        let blocked = self
            .swaps
            .iter()
            .filter(|(path, (now, to))| to.is_some() && is_blocked(path, now));
        for path in blocked.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            let wanted = self.swaps.remove(&path).and_then(|(_, to)| to);
            self.conflicts.entry(path).or_default().extend(wanted);
        }
        self
    }

    pub fn conflicts(&self) -> Vec<String> {
        self.conflicts
            .keys()
            .map(|path| path.display().to_string())
            .collect()
    }

    pub fn left(&self) -> Vec<String> {
        self.left
            .iter()
            .map(|path| path.display().to_string())
            .collect()
    }

    /// A line for each file.
    pub fn preview(&self) -> Vec<String> {
        let paths: BTreeSet<&PathBuf> = self
            .swaps
            .keys()
            .chain(self.conflicts.keys())
            .chain(&self.left)
            .collect();
        let line = |path: &PathBuf| {
            let letter = match self.swaps.get(path) {
                None => '!',
                Some((None, _)) => 'A',
                Some((_, None)) => 'D',
                Some(_) => 'M',
            };
            let note = match self.conflicts.get(path) {
                _ if self.left.contains(path) => t!("rewind.left"),
                Some(_) if letter == '!' => t!("rewind.blocked"),
                Some(versions) if versions.is_empty() => t!("rewind.was_deleted"),
                Some(_) => t!("rewind.conflict"),
                None if self.merged.contains(path) => t!("rewind.merged"),
                None => String::new(),
            };
            format!(
                "{letter} {}  {note}",
                text::one_line(&path.to_string_lossy())
            )
            .trim_end()
            .to_owned()
        };
        paths.into_iter().map(line).collect()
    }

    /// Writes each version that would be lost below `folder`, and gives where.
    pub(super) fn save_conflicts(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut saved = Vec::new();
        for (path, versions) in &self.conflicts {
            for version in versions {
                let is_free = |at: &PathBuf| {
                    at.join(path).symlink_metadata().is_err()
                        && content::obstacles(at, path).next().is_none()
                };
                let free = std::iter::once(folder.to_owned())
                    .chain((2..).map(|n| folder.with_extension(n.to_string())))
                    .find(is_free);
                let file = free.unwrap_or_default().join(path);
                version.write(&file)?;
                saved.push(file);
            }
        }
        Ok(saved)
    }

    pub(super) fn perform(&self, root: &Path) -> Result<()> {
        for (path, _) in self.swaps.iter().filter(|(_, (_, to))| to.is_none()) {
            std::fs::remove_file(root.join(path))
                .map_err(|error| Problem::io("delete", path, &error))?;
            let folders = path.ancestors().skip(1).filter(|folder| *folder != "");
            let _ = folders
                .map(|folder| root.join(folder))
                .try_for_each(std::fs::remove_dir);
        }
        for (path, content) in self
            .swaps
            .iter()
            .filter_map(|(path, (_, to))| Some((root.join(path), to.as_ref()?)))
        {
            if path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
                remove_empty(&path).map_err(|error| Problem::io("delete", &path, &error))?;
            }
            content.write(&path)?;
        }
        Ok(())
    }
}

/// Nothing is at `path`, or only folders and files that go.
fn is_emptied(root: &Path, path: &Path, goes: &dyn Fn(&Path) -> bool) -> bool {
    match root.join(path).symlink_metadata() {
        Ok(meta) if meta.is_dir() => root.join(path).read_dir().is_ok_and(|mut entries| {
            entries.all(|entry| {
                entry.is_ok_and(|entry| is_emptied(root, &path.join(entry.file_name()), goes))
            })
        }),
        Ok(_) => goes(path),
        Err(_) => true,
    }
}

fn remove_empty(folder: &Path) -> std::io::Result<()> {
    folder
        .read_dir()?
        .try_for_each(|entry| remove_empty(&entry?.path()))?;
    std::fs::remove_dir(folder)
}
