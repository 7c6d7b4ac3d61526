//! What is to happen to each file, worked out before anything is touched.

mod databases;
mod elsewhere;
pub mod moves;
mod renames;
pub(super) mod spellings;
mod turns;
mod unheld;

use super::bytes::Spool;
use super::content::{self, Content, Slot, Swap};
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::git::Repo;
use crate::sys::files::MIB;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Debug, Default)]
pub struct Plan {
    /// Each file as it is, and as it will be.
    pub(super) swaps: BTreeMap<PathBuf, Swap>,
    /// Those in which a later edit is kept.
    merged: BTreeSet<PathBuf>,
    /// Those in which it cannot be, with each version that would be lost.
    pub(super) conflicts: BTreeMap<PathBuf, Vec<Content>>,
    /// Ignored or very large files, and submodules.
    pub(super) left: BTreeSet<PathBuf>,
    /// Where each file is now that the user has moved, by its name in the snapshots.
    moved: BTreeMap<PathBuf, PathBuf>,
    /// Other files that stay as they are, and why.
    spared: BTreeMap<PathBuf, Message>,
    /// Those of them whose change is in the stash or on another branch, and the open databases.
    waiting: BTreeSet<PathBuf>,
    /// Versions that are saved although nothing conflicts, since they may be the user's.
    doubtful: BTreeSet<PathBuf>,
    /// What the user should know before the list of files.
    warnings: Vec<Message>,
    pub(super) going: spellings::Going,
    /// For the folders that it has to make, or that taking it back has to.
    pub(super) folder_modes: BTreeMap<String, u32>,
}

/// Larger files are not merged.
const MERGE_LIMIT: usize = 16 * MIB;

enum Carried {
    To(Slot),
    /// The change conflicts with what else changed in the file.
    Conflict,
}

/// `now`, with `change` made to it.
fn carried(repo: &Repo, spool: &Spool, now: &Slot, change: &Swap) -> Result<Carried> {
    if *now == change.from || *now == change.to {
        return Ok(Carried::To(change.to.clone()));
    }
    let (Some(now), Some(from), Some(to)) = (now, &change.from, &change.to) else {
        return Ok(Carried::Conflict);
    };
    if now.is_link() || from.is_link() || to.is_link() {
        return Ok(Carried::Conflict);
    }
    let bytes = if now.bytes == from.bytes || now.bytes == to.bytes {
        to.bytes.clone()
    } else if from.bytes == to.bytes {
        now.bytes.clone()
    } else if let [Some(now), Some(from), Some(to)] =
        [now, from, to].map(|file| file.bytes.load(MERGE_LIMIT))
        && let Some(merged) = repo.merged(&now, &from, &to)?
    {
        spool.add(&merged)?
    } else {
        return Ok(Carried::Conflict);
    };
    let mode = if now.mode == from.mode {
        to.mode
    } else {
        now.mode
    };
    Ok(Carried::To(Some(Content { mode, bytes })))
}

impl Plan {
    /// Takes the file, which is `now` on disk, through each change in turn.
    pub(super) fn carry(
        &mut self,
        repo: &Repo,
        spool: &Spool,
        path: &Path,
        now: Slot,
        changes: Vec<Swap>,
    ) -> Result<()> {
        let mut file = now.clone();
        for change in changes {
            match carried(repo, spool, &file, &change)? {
                Carried::To(next) => {
                    if next != change.to {
                        self.merged.insert(path.to_owned());
                    }
                    file = next;
                }
                Carried::Conflict => {
                    self.add_conflict(path, file);
                    file = change.to;
                }
            }
        }
        if file != now {
            self.swaps.insert(
                path.to_owned(),
                Swap {
                    from: now,
                    to: file,
                },
            );
        }
        Ok(())
    }

    /// Once every file is planned.
    pub(super) fn finished(mut self, repo: &Repo) -> Self {
        self.spare_databases(&repo.root);
        self.save_blocked(&repo.root);
        // A folder goes with its last file, and may be needed again.
        let modes = repo.folder_modes(self.swaps.keys().map(PathBuf::as_path));
        self.folder_modes.extend(modes);
        self
    }

    /// A file cannot go where a folder with other files in it is, nor below another file. It is
    /// saved instead.
    fn save_blocked(&mut self, root: &Path) {
        let blocked: Vec<PathBuf> = self
            .swaps
            .iter()
            .filter(|(path, swap)| self.is_blocked(root, path, swap))
            .map(|(path, _)| path.clone())
            .collect();
        for path in blocked {
            if let Some(swap) = self.swaps.remove(&path) {
                self.add_conflict(&path, swap.to);
            }
        }
    }

    fn add_conflict(&mut self, path: &Path, lost: Slot) {
        let versions = self.conflicts.entry(path.to_owned()).or_default();
        if let Some(content) = lost
            && !versions.contains(&content)
        {
            versions.push(content);
        }
    }

    fn is_blocked(&self, root: &Path, path: &Path, swap: &Swap) -> bool {
        if swap.to.is_none() {
            return false;
        }
        match content::obstacles(root, path).last() {
            Some(obstacle) => !self.deletes(obstacle),
            None => swap.from.is_none() && !self.empties(root, path),
        }
    }

    fn deletes(&self, path: &Path) -> bool {
        self.swaps.get(path).is_some_and(|swap| swap.to.is_none())
    }

    /// Nothing is at `path`, or only folders, and files that the plan deletes.
    fn empties(&self, root: &Path, path: &Path) -> bool {
        let Ok(meta) = root.join(path).symlink_metadata() else {
            return true;
        };
        if !meta.is_dir() {
            return self.deletes(self.going.other_spelling(root, path).unwrap_or(path));
        }
        // A folder that cannot be listed may hold anything.
        let Ok(mut entries) = root.join(path).read_dir() else {
            return false;
        };
        entries
            .all(|entry| entry.is_ok_and(|entry| self.empties(root, &path.join(entry.file_name()))))
    }

    fn place_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.moved.get(path).map_or(path, PathBuf::as_path)
    }

    fn has_line_for(&self, path: &Path) -> bool {
        self.touches(path) || self.left.contains(path) || self.spared.contains_key(path)
    }

    /// The files that it deletes although the user has moved them.
    pub fn moved_and_deleted(&self) -> Vec<String> {
        let places = self.moved.values().filter(|place| self.deletes(place));
        places.map(|place| place.display().to_string()).collect()
    }

    /// Names each file that gets a change which was made under another name.
    pub fn followed(&self) -> Vec<Message> {
        let moved = self.moved.iter().filter(|(_, new)| self.touches(new));
        moved
            .map(|(old, new)| msg!("rewind.followed", old = old.display(), path = new.display()))
            .collect()
    }

    pub fn conflicts(&self) -> Vec<String> {
        self.conflicts
            .keys()
            .map(|path| path.display().to_string())
            .collect()
    }

    /// The files that it cannot change.
    pub fn left(&self) -> Vec<String> {
        self.left
            .iter()
            .chain(self.spared.keys())
            .map(|path| path.display().to_string())
            .collect()
    }

    pub fn changes_ignore_rules(&self) -> bool {
        self.swaps.keys().any(|path| path.ends_with(".gitignore"))
    }

    /// All that it would take back is in the stash or on another branch.
    pub fn only_waits(&self) -> bool {
        self.changes_nothing() && self.conflicts.is_empty() && !self.waiting.is_empty()
    }

    /// Each version that it replaces is saved.
    pub fn doubt_all(&mut self) {
        self.doubtful.extend(self.swaps.keys().cloned());
    }

    pub fn changes_nothing(&self) -> bool {
        self.swaps.is_empty()
    }

    /// A line for each file.
    pub fn preview(&self) -> Vec<String> {
        let paths: BTreeSet<&PathBuf> = self
            .swaps
            .keys()
            .chain(self.conflicts.keys())
            .chain(&self.left)
            .chain(self.spared.keys())
            .collect();
        let old_names: BTreeMap<_, _> = self.moved.iter().map(|(old, new)| (new, old)).collect();
        let mut lines = Message::texts(&self.warnings);
        for path in paths {
            lines.push(self.preview_line(path, old_names.get(path).copied()));
        }
        lines
    }

    /// Leaves the file as it is, whatever was planned for it.
    fn spare(&mut self, path: &Path, why: Message) {
        self.swaps.remove(path);
        self.conflicts.remove(path);
        self.left.remove(path);
        self.spared.insert(path.to_owned(), why);
    }

    fn preview_line(&self, path: &Path, old_name: Option<&PathBuf>) -> String {
        let swap = self.swaps.get(path);
        let letter = match swap {
            None => '!',
            Some(Swap { from: None, .. }) => 'A',
            Some(Swap { to: None, .. }) => 'D',
            Some(_) => 'M',
        };
        let note = match self.conflicts.get(path) {
            _ if let Some(why) = self.spared.get(path) => why.to_string(),
            _ if self.left.contains(path) => t!("rewind.left"),
            Some(_) if swap.is_none() => t!("rewind.blocked"),
            Some(versions) if versions.is_empty() => t!("rewind.was_deleted"),
            Some(_) => t!("rewind.conflict"),
            None if self.merged.contains(path) => t!("rewind.merged"),
            None if self.doubtful.contains(path) && letter != 'A' => t!("rewind.doubtful"),
            None => String::new(),
        };
        let name = match old_name {
            Some(old) => t!("rewind.moved", path = path.display(), old = old.display()),
            None => path.display().to_string(),
        };
        let name = text::one_line(&name);
        format!("{letter} {name}  {note}").trim_end().to_owned()
    }

    /// Writes each version that would be lost below `folder`, and gives where.
    pub(super) fn save_conflicts(&self, folder: &Path, staging: &Path) -> Result<Vec<PathBuf>> {
        let mut versions = Vec::new();
        for (path, lost) in &self.conflicts {
            versions.extend(lost.iter().map(|version| (path, version)));
        }
        for (path, swap) in &self.swaps {
            if let Some(version) = &swap.from
                && self.doubtful.contains(path)
                && !self.conflicts.contains_key(path)
            {
                versions.push((path, version));
            }
        }
        let mut saved = Vec::new();
        for (path, version) in versions {
            let file = free_place(folder, path);
            version.write(&file, staging)?;
            saved.push(file);
        }
        Ok(saved)
    }

    /// Deletions come first, since a new file may need their place.
    pub(super) fn perform(&self, root: &Path, staging: &Path) -> Result<()> {
        for (path, swap) in &self.swaps {
            if swap.to.is_none() {
                std::fs::remove_file(root.join(path))
                    .map_err(|error| Problem::io("io.delete", path, &error))?;
                remove_emptied_parents(root, path);
            }
        }
        for (path, swap) in &self.swaps {
            let Some(content) = &swap.to else { continue };
            let file = root.join(path);
            if file.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
                remove_empty(&file).map_err(|error| Problem::io("io.delete", &file, &error))?;
            }
            let mode_of = |folder: &Path| {
                let name = folder.strip_prefix(root).ok()?.to_str()?;
                self.folder_modes.get(name).copied()
            };
            content::create_folders(&file, mode_of)
                .map_err(|error| Problem::io("io.write", &file, &error))?;
            content.write(&file, staging)?;
        }
        Ok(())
    }
}

/// `folder`, or the first of `folder.2`, `folder.3` and so on in which `path` is free.
pub fn free_place(folder: &Path, path: &Path) -> PathBuf {
    let mut place = folder.to_owned();
    let mut number = 1;
    while place.join(path).symlink_metadata().is_ok()
        || content::obstacles(&place, path).next().is_some()
    {
        number += 1;
        place = folder.with_extension(number.to_string());
    }
    place.join(path)
}

/// Removes the folders above a deleted file, up to the first that still holds something.
fn remove_emptied_parents(root: &Path, path: &Path) {
    // The user's shell is there too, and would be left in no folder. git spares it as well.
    let current = std::env::current_dir().unwrap_or_default();
    for folder in path.ancestors().skip(1) {
        if folder == ""
            || root.join(folder) == current
            || std::fs::remove_dir(root.join(folder)).is_err()
        {
            break;
        }
    }
}

fn remove_empty(folder: &Path) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        remove_empty(&entry?.path())?;
    }
    std::fs::remove_dir(folder)
}
