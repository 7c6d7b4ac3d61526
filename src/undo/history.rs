//! What each plan replaced, stored before it is performed so that even half of one can be taken
//! back.

use super::bytes::{Bytes, Spool};
use super::content::{Content, Slot, Swap};
use super::plan::Plan;
use super::plan::spellings::Going;
use crate::base::{Problem, Result, msg, text};
use crate::git::{Repo, Tree};
use crate::sys::{self, files, lines};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const VERSION: u32 = 1;
const RECORD: &str = "record.json";
const CONTENTS: &str = "contents";

pub struct History {
    pub folder: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct About {
    pub run: String,
    /// How many visits the run had before it was rewound. Absent if its worktree was applied
    /// instead.
    pub visits: Option<usize>,
    /// What a worktree that was applied began from, and the tree that it ended with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied: Option<(String, Tree)>,
}

impl About {
    /// In the place of a run, for what a failed hook did to the files.
    pub const HOOKS: &str = "hooks";

    /// It is about applying the worktree of `run`.
    pub fn applies(&self, run: &str) -> bool {
        self.applied.is_some() && self.run == run
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    about: About,
    swaps: Vec<StoredSwap>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    folder_modes: BTreeMap<String, u32>,
    /// The one that was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
}

/// A path's bytes, and its file before and after.
#[derive(Serialize, Deserialize)]
struct StoredSwap(Vec<u8>, Option<Stored>, Option<Stored>);

/// A part of the contents.
#[derive(Serialize, Deserialize)]
struct Stored {
    mode: Option<u32>,
    bytes: Range<u64>,
}

/// Appends each version to `contents`, and gives where it is.
fn store_swaps(plan: &Plan, contents: &File) -> io::Result<Vec<StoredSwap>> {
    let mut writer = BufWriter::new(contents);
    let mut length = 0;
    let mut store = |slot: &Slot| -> io::Result<Option<Stored>> {
        let Some(file) = slot else { return Ok(None) };
        file.bytes.copy_to(&mut writer)?;
        let start = length;
        length += file.bytes.len();
        Ok(Some(Stored {
            mode: file.mode,
            bytes: start..length,
        }))
    };
    let mut swaps = Vec::new();
    for (path, swap) in &plan.swaps {
        swaps.push(StoredSwap(
            path.as_os_str().as_bytes().to_vec(),
            store(&swap.from)?,
            store(&swap.to)?,
        ));
    }
    writer.flush()?;
    contents.sync_data()?;
    Ok(swaps)
}

pub struct Entry {
    folder: PathBuf,
    record: Record,
}

impl History {
    /// Gives the files below `conflicts` that hold what could not be kept.
    pub fn perform(
        &self,
        plan: &Plan,
        repo: &Repo,
        about: About,
        conflicts: &Path,
    ) -> Result<Vec<PathBuf>> {
        let folder = self.next_folder();
        files::create_private_dir(&folder)?;
        let contents = folder.join(CONTENTS);
        let swaps = File::create(&contents)
            .and_then(|file| store_swaps(plan, &file))
            .map_err(|error| {
                files::remove_leftover(&folder);
                Problem::io("io.write", &contents, &error)
            })?;
        lines::Appender::create(
            &folder.join(RECORD),
            &Record {
                version: VERSION,
                about,
                swaps,
                folder_modes: plan.folder_modes.clone(),
                branch: repo.named_branch(),
            },
        )?;
        let saved = plan.save_conflicts(conflicts, &folder)?;
        plan.perform(&repo.root, &folder)?;
        Ok(saved)
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = files::readable_entries(&self.folder)
            .filter(|folder| folder.join(RECORD).exists())
            .collect();
        folders.sort();
        folders
    }

    /// Named by the time, but after the newest even if the clock was set back.
    fn next_folder(&self) -> PathBuf {
        let mut number = sys::now();
        if let Some(folder) = self.entries().last()
            && let Some(name) = folder.file_name()
            && let Ok(newest) = name.to_string_lossy().parse::<u64>()
        {
            number = number.max(newest + 1);
        }
        self.folder.join(format!("{number:013}"))
    }

    pub fn open(folder: PathBuf) -> Result<Entry> {
        let file = folder.join(RECORD);
        match lines::read_single(&file, "rewind", VERSION)? {
            Some(record) => Ok(Entry { folder, record }),
            None => Err(lines::damaged(&file, 1, "rewind", "it has no beginning")),
        }
    }
}

impl Entry {
    pub fn about(&self) -> &About {
        &self.record.about
    }

    /// What takes it back.
    pub fn plan(&self, repo: &Repo) -> Result<Plan> {
        let file = self.folder.join(CONTENTS);
        let unreadable = |error| Problem::io("io.read", &file, &error);
        let contents = Arc::new(File::open(&file).map_err(unreadable)?);
        let length = contents.metadata().map_err(unreadable)?.len();
        let slot = |stored: &Option<Stored>| -> Result<Slot> {
            let Some(Stored { mode, bytes }) = stored else {
                return Ok(None);
            };
            if bytes.end > length {
                return Err(unreadable(io::ErrorKind::UnexpectedEof.into()));
            }
            Ok(Some(Content {
                mode: *mode,
                bytes: Bytes::Part(contents.clone(), bytes.clone()),
            }))
        };
        let spool = Spool::new(repo)?;
        let mut plan = Plan::default();
        plan.folder_modes.clone_from(&self.record.folder_modes);
        let made = self.record.swaps.iter().filter(|swap| swap.1.is_none());
        plan.going = Going::of(
            &repo.root,
            made.map(|swap| Path::new(OsStr::from_bytes(&swap.0))),
        );
        for StoredSwap(path, before, after) in &self.record.swaps {
            let path = Path::new(OsStr::from_bytes(path));
            let is_respelled =
                after.is_none() && plan.going.other_spelling(&repo.root, path).is_some();
            let now = Content::read(&repo.root, path)?.filter(|_| !is_respelled);
            let back = Swap {
                from: slot(after)?,
                to: slot(before)?,
            };
            plan.carry(repo, &spool, path, now, vec![back])?;
        }
        let plan = plan.finished(repo);
        self.refuse_on_another_branch(repo, &plan)?;
        Ok(plan)
    }

    /// What conflicts there is that branch's own version of a file, and no edit to be set aside.
    fn refuse_on_another_branch(&self, repo: &Repo, plan: &Plan) -> Result<()> {
        let Some(branch) = &self.record.branch else {
            return Ok(());
        };
        let conflicts = plan.conflicts();
        if conflicts.is_empty()
            || repo.named_branch().as_ref() == Some(branch)
            || !repo.has_branch(branch)
        {
            return Ok(());
        }
        let files = text::listed(&conflicts);
        let why = msg!("rewind.other_branch", branch = branch, files = files);
        Err(Problem::new(why).hint(msg!("rewind.switch_back", branch = branch)))
    }

    /// The entry stays until the end, so this can be done again after a crash.
    pub fn take_back(self, plan: &Plan, root: &Path, conflicts: &Path) -> Result<Vec<PathBuf>> {
        let saved = plan.save_conflicts(conflicts, &self.folder)?;
        plan.perform(root, &self.folder)?;
        files::remove(&self.folder.join(RECORD))?;
        // The plan still has a file open in it, which on a network's disk keeps the folder there.
        files::remove_leftover(&self.folder);
        Ok(saved)
    }
}
