//! What a person has noted in this work tree, and what standalone reviews found.

use super::{Note, Spot, State};
use crate::base::Result;
use crate::git::Tree;
use crate::sys::files::{self, MIB};
use crate::sys::{Lock, lines};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
const FILE: &str = "notes.json";
/// The oldest marks and closed notes past these are forgotten. An open note never is.
const VIEWED_KEPT: usize = 5000;
const CLOSED_KEPT: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Notebook {
    version: u32,
    count: usize,
    pub notes: Vec<Stored>,
    /// Each path, with the id of its content when it was marked.
    pub viewed: Vec<(String, String)>,
    /// The work tree at the latest look, and at the last one before it that differed.
    pub looked: [Option<Tree>; 2],
    /// Of each standalone review, by its key.
    pub summaries: BTreeMap<String, String>,
    /// A comment that was begun and not finished.
    pub draft: String,
    pub draft_at: Option<Spot>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub note: Note,
    /// The key of the sheet that it was made on.
    pub key: String,
    /// The name of the text that its lines count in.
    pub anchor: Option<String>,
    pub sent: Option<Sending>,
    /// The last run that it was sent to.
    pub run: Option<String>,
    /// Some of the files of the change that a finding was made on.
    pub files: Vec<String>,
}

/// The stay of a run that has a note to deal with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sending {
    pub run: String,
    pub visit: usize,
}

impl Notebook {
    /// Another app may write it too, so it is read, changed and written under one lock.
    pub fn change<T>(folder: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = Lock::wait(&folder.join("notes.lock"))?;
        let file = folder.join(FILE);
        let mut book: Self = lines::read_single(&file, "notebook", VERSION)?.unwrap_or_default();
        book.version = VERSION;
        book.folder = folder.to_owned();
        let before = book.clone();
        let result = change(&mut book)?;
        if book != before {
            book.forget_oldest();
            lines::Appender::create(&file, &book)?;
            book.drop_unused_texts();
        }
        Ok(result)
    }

    fn forget_oldest(&mut self) {
        self.viewed
            .drain(..self.viewed.len().saturating_sub(VIEWED_KEPT));
        let is_closed = |stored: &Stored| stored.note.state >= State::Fixed;
        let mut surplus = self
            .notes
            .iter()
            .filter(|stored| is_closed(stored))
            .count()
            .saturating_sub(CLOSED_KEPT);
        self.notes.retain(|stored| {
            let is_forgotten = surplus > 0 && is_closed(stored);
            if is_forgotten {
                surplus -= 1;
            }
            !is_forgotten
        });
    }

    fn drop_unused_texts(&self) {
        for file in files::readable_entries(&self.folder.join("texts")) {
            let name = file.file_name().and_then(|name| name.to_str());
            if self
                .notes
                .iter()
                .all(|stored| stored.anchor.as_deref() != name)
            {
                files::remove_leftover(&file);
            }
        }
    }

    pub fn new_id(&mut self, letter: char) -> String {
        self.count += 1;
        format!("{letter}{}", self.count)
    }

    /// `text` is the file that its lines count in.
    pub fn put(&mut self, mut note: Note, key: &str, text: Option<&str>) -> Result<()> {
        let anchor = text.map(|text| format!("{:x}", Sha256::digest(text)));
        if let (Some(text), Some(name), Some(spot)) = (text, &anchor, &note.spot) {
            note.quote = spot.quote(text);
            let file = self.folder.join("texts").join(name);
            if !file.exists() {
                files::write_atomic(&file, text.as_bytes())?;
            }
        }
        self.notes.retain(|old| old.note.id != note.id);
        self.notes.push(Stored {
            note,
            key: key.to_owned(),
            anchor,
            sent: None,
            run: None,
            files: Vec::new(),
        });
        Ok(())
    }

    /// The file that a note's lines count in. Without it, the note stays at the lines that it has.
    pub fn text_of(&self, stored: &Stored) -> Option<String> {
        let file = self.folder.join("texts").join(stored.anchor.as_ref()?);
        files::read_text_if_possible(&file, 16 * MIB)
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Stored> {
        self.notes.iter_mut().find(|stored| stored.note.id == id)
    }
}
