//! What each plan replaced, stored before it is performed so that even half of one can be taken
//! back.

use super::content::{Content, Slot, Swap};
use super::plan::Plan;
use crate::base::{Problem, Result};
use crate::git::Repo;
use crate::sys::{self, files, lines};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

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
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    about: About,
    swaps: Vec<StoredSwap>,
}

/// A path's bytes, and its file before and after.
#[derive(Serialize, Deserialize)]
struct StoredSwap(Vec<u8>, Option<Stored>, Option<Stored>);

/// A part of the contents.
#[derive(Serialize, Deserialize)]
struct Stored {
    mode: Option<u32>,
    bytes: Range<usize>,
}

impl Stored {
    fn append(slot: &Slot, contents: &mut Vec<u8>) -> Option<Self> {
        let file = slot.as_ref()?;
        let start = contents.len();
        contents.extend(&file.bytes);
        Some(Self {
            mode: file.mode,
            bytes: start..contents.len(),
        })
    }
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
        root: &Path,
        about: About,
        conflicts: &Path,
    ) -> Result<Vec<PathBuf>> {
        let folder = self.next_folder();
        let mut contents = Vec::new();
        let mut swaps = Vec::new();
        for (path, swap) in &plan.swaps {
            let before = Stored::append(&swap.from, &mut contents);
            let after = Stored::append(&swap.to, &mut contents);
            swaps.push(StoredSwap(
                path.as_os_str().as_bytes().to_vec(),
                before,
                after,
            ));
        }
        files::write_atomic(&folder.join(CONTENTS), &contents)?;
        lines::Appender::create(
            &folder.join(RECORD),
            &Record {
                version: VERSION,
                about,
                swaps,
            },
        )?;
        let saved = plan.save_conflicts(conflicts)?;
        plan.perform(root)?;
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
        let contents =
            std::fs::read(&file).map_err(|error| Problem::io("io.read", &file, &error))?;
        let slot = |stored: &Option<Stored>| -> Result<Slot> {
            let Some(Stored { mode, bytes }) = stored else {
                return Ok(None);
            };
            let short = || Problem::io("io.read", &file, &std::io::ErrorKind::UnexpectedEof.into());
            Ok(Some(Content {
                mode: *mode,
                bytes: contents.get(bytes.clone()).ok_or_else(short)?.to_vec(),
            }))
        };
        let mut plan = Plan::default();
        for StoredSwap(path, before, after) in &self.record.swaps {
            let path = Path::new(OsStr::from_bytes(path));
            let now = Content::read(&repo.root, path)?;
            let back = Swap {
                from: slot(after)?,
                to: slot(before)?,
            };
            plan.carry(repo, path, now, vec![back])?;
        }
        Ok(plan.without_blocked(&repo.root))
    }

    /// The entry stays until the end, so this can be done again after a crash.
    pub fn take_back(self, plan: &Plan, root: &Path, conflicts: &Path) -> Result<Vec<PathBuf>> {
        let saved = plan.save_conflicts(conflicts)?;
        plan.perform(root)?;
        std::fs::remove_dir_all(&self.folder)
            .map_err(|error| Problem::io("io.delete", &self.folder, &error))?;
        Ok(saved)
    }
}
