//! Chats on disk: each has a transcript, and a state that lets it be taken up again.

use crate::base::{Result, text};
use crate::guard::Phase;
use crate::guard::contract::Progress;
use crate::project::{Project, transcript};
use crate::protocol::TranscriptItem;
use crate::session::stored;
use crate::sys::{self, files};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

pub(super) const FOLDER: &str = "chats";
const INTENT_LIMIT: usize = 6000;
const INTENT_MESSAGES: usize = 15;
const INTENT_MESSAGE_LIMIT: usize = 1500;

/// Which of the agent's own conversations a chat is, and how far its plan has come.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ChatState {
    pub agent: String,
    pub session: Option<String>,
    #[serde(default)]
    pub phase: Phase,
    #[serde(default)]
    pub progress: Progress,
    /// What the agent has yet to hear about changes that were taken back.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub untold: String,
}

/// The files of one chat, which differ only in their extension.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ChatFiles {
    stem: PathBuf,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SavedChat {
    /// When its transcript was last written, in milliseconds.
    pub written_at: u64,
    pub files: ChatFiles,
}

/// Newest first.
pub fn list(project: &Project) -> Result<Vec<SavedChat>> {
    let mut chats = Vec::new();
    for file in files::entries(&project.state.join(FOLDER))? {
        if file
            .extension()
            .is_some_and(|extension| extension == "jsonl")
            && let Some(written_at) = written_at(&file)
        {
            let files = ChatFiles {
                stem: file.with_extension(""),
            };
            chats.push(SavedChat { written_at, files });
        }
    }
    chats.sort_by(|a, b| b.cmp(a));
    Ok(chats)
}

pub fn latest(project: &Project) -> Result<Option<SavedChat>> {
    Ok(list(project)?.into_iter().next())
}

/// `None` for a file that has gone since its folder was listed.
pub fn written_at(file: &Path) -> Option<u64> {
    let modified = file.metadata().ok()?.modified().ok()?;
    Some(modified.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
}

impl ChatFiles {
    pub(super) fn new(project: &Project) -> Self {
        let name = format!("{}-{}", sys::now(), std::process::id());
        Self {
            stem: project.state.join(FOLDER).join(name),
        }
    }

    pub(super) fn name(&self) -> String {
        let name = self.stem.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    pub(super) fn transcript(&self) -> PathBuf {
        self.stem.with_extension("jsonl")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.stem.with_extension("json")
    }

    pub(super) fn agent_log(&self) -> PathBuf {
        self.stem.with_extension("stderr.log")
    }

    pub(super) fn has_begun(&self) -> bool {
        self.transcript().exists()
    }

    /// A chat in which the user only ran commands has no state yet.
    pub(super) fn read_state(&self) -> Result<ChatState> {
        Ok(stored::read(&self.state(), "chat")?.unwrap_or_default())
    }

    pub(super) fn write_state(&self, state: &ChatState) -> Result<()> {
        stored::write(&self.state(), state)
    }

    pub fn title(&self) -> String {
        match transcript::first_item(&self.transcript()) {
            Some(TranscriptItem::User(message)) => text::headline(&message, 70),
            _ => String::new(),
        }
    }

    /// What the user has asked for, oldest first. What does not fit is the oldest.
    pub fn intent(&self) -> String {
        let items = transcript::load_file(&self.transcript());
        let mut kept = Vec::new();
        let mut length = 0;
        for item in items.iter().rev() {
            let TranscriptItem::User(message) = item else {
                continue;
            };
            if message.starts_with(['!', '/']) {
                continue;
            }
            let message = text::head(message, INTENT_MESSAGE_LIMIT);
            length += message.len();
            if length > INTENT_LIMIT || kept.len() == INTENT_MESSAGES {
                break;
            }
            kept.push(message);
        }
        kept.reverse();
        kept.join("\n\n")
    }
}
