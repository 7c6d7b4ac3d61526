//! What a host says outside any transcript, kept for whoever follows the run from its start.

use crate::base::Result;
use crate::project::RunFolder;
use crate::protocol::{Channel, ChildRow, Event, TranscriptItem};
use crate::sys::lines::{Appender, Reader};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Notice {
    version: u32,
    /// How long the journal was when it was said.
    pub after: u64,
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Said(TranscriptItem),
    ChildEnded(Box<ChildRow>),
}

impl Notice {
    /// `None` for an event that is stored elsewhere, or is not worth it.
    pub(super) fn of(event: &Event, after: u64) -> Option<Self> {
        let content = match event {
            Event::Said {
                channel: Channel::Chat,
                item,
            } => Content::Said(item.clone()),
            Event::Child(row) if row.ended_at.is_some() => Content::ChildEnded(row.clone()),
            _ => return None,
        };
        Some(Self {
            version: VERSION,
            after,
            content,
        })
    }

    pub fn into_event(self) -> Event {
        match self.content {
            Content::Said(item) => Event::Said {
                channel: Channel::Chat,
                item,
            },
            Content::ChildEnded(row) => Event::Child(row),
        }
    }

    pub(super) fn store(&self, folder: &RunFolder, file: &mut Option<Appender>) -> Result<()> {
        if let Some(file) = file {
            return file.append(self);
        }
        if !folder.notices().exists() {
            *file = Some(Appender::create(&folder.notices(), self)?);
            return Ok(());
        }
        let mut earlier = reader(folder);
        earlier.read_to(u64::MAX, |_: Notice, _| {})?;
        file.insert(Appender::open(&folder.notices(), earlier.offset())?)
            .append(self)
    }
}

pub fn reader(folder: &RunFolder) -> Reader {
    Reader::new(&folder.notices(), "journal", VERSION)
}
