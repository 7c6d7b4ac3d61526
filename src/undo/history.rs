//! What each plan replaced, stored before it is performed so that even half of one can be taken back.

use super::content::Content;
use super::plan::{Plan, Slot};
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::sys::{self, files, lines};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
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
    /// How many visits the run had before it was rewound. Absent if its worktree was applied instead.
    pub visits: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    about: About,
    /// Each path's bytes, and its file before and after.
    swaps: Vec<(Vec<u8>, Option<Stored>, Option<Stored>)>,
}

/// A part of the contents.
#[derive(Serialize, Deserialize)]
struct Stored {
    mode: Option<u32>,
    bytes: std::ops::Range<usize>,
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
        let newest = self
            .entries()
            .last()
            .and_then(|folder| folder.file_name()?.to_str()?.parse::<u64>().ok());
        let folder = self.folder.join(format!(
            "{:013}",
            sys::now().max(newest.map_or(0, |newest| newest + 1))
        ));
        let mut contents = Vec::new();
        let mut store = |slot: &Slot| {
            let (start, file) = (contents.len(), slot.as_ref()?);
            contents.extend(&file.bytes);
            Some(Stored {
                mode: file.mode,
                bytes: start..contents.len(),
            })
        };
        let swaps = plan
            .swaps
            .iter()
            .map(|(path, (was, is))| (path.as_os_str().as_bytes().to_vec(), store(was), store(is)))
            .collect();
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
        plan.perform(root).map(|()| saved)
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<PathBuf> {
        let folders = self
            .folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        folders
            .filter(|folder| folder.join(RECORD).exists())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub fn open(folder: PathBuf) -> Result<Entry> {
        let mut record = None;
        lines::read(&folder.join(RECORD), "rewind", VERSION, |stored| {
            record = Some(stored)
        })?;
        Ok(Entry {
            record: record.ok_or_else(|| {
                lines::damaged(&folder.join(RECORD), 1, "rewind", "it has no beginning")
            })?,
            folder,
        })
    }
}

impl Entry {
    pub fn about(&self) -> &About {
        &self.record.about
    }

    /// What takes it back.
    pub fn plan(&self, repo: &Repo) -> Result<Plan> {
        let file = self.folder.join(CONTENTS);
        let contents = std::fs::read(&file).map_err(|error| Problem::io("read", &file, &error))?;
        let slot = |stored: &Option<Stored>| -> Result<Slot> {
            let Some(Stored { mode, bytes }) = stored else {
                return Ok(None);
            };
            let short = || Problem::io("read", &file, &std::io::ErrorKind::UnexpectedEof.into());
            Ok(Some(Content {
                mode: *mode,
                bytes: contents.get(bytes.clone()).ok_or_else(short)?.to_vec(),
            }))
        };
        let mut plan = Plan::default();
        for (path, was, became) in &self.record.swaps {
            let path = Path::new(OsStr::from_bytes(path));
            plan.carry(
                repo,
                path,
                Content::read(&repo.root, path)?,
                vec![(slot(became)?, slot(was)?)],
            )?;
        }
        Ok(plan.give_way(&repo.root))
    }

    /// The entry stays until the end, so this can be done again after a crash.
    pub fn take_back(self, plan: &Plan, root: &Path, conflicts: &Path) -> Result<Vec<PathBuf>> {
        let saved = plan.save_conflicts(conflicts)?;
        plan.perform(root)?;
        std::fs::remove_dir_all(&self.folder)
            .map_err(|error| Problem::io("delete", &self.folder, &error))?;
        Ok(saved)
    }
}
