//! What a host and its clients say to each other: one JSON object on each line.
//!
//! The host's first line is its [`Greeting`]. Either side passes over a line that it does not know,
//! so something new needs no new version. A change to the meaning of what is here does.

use crate::base::{Problem, msg};
use crate::config::Places;
use crate::evidence::results::Counts;
use crate::guard::Autonomy;
use crate::protocol::{Channel, ChildRow, Meter, TranscriptItem};
use crate::runner::{Request, Resume};
use crate::sys::files::MIB;
use crate::turn::Hold;
use crate::workflow::{Entry, Hosting, Reply};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio_util::codec::{FramedRead, LinesCodec};

pub const VERSION: u32 = 1;
/// Room for the largest request, however JSON escapes it.
const LINE_LIMIT: usize = 128 * MIB;

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
}

/// The first line that a new host reads. Its writer is the same binary.
#[derive(Serialize, Deserialize)]
pub struct Commission {
    pub work: Work,
    pub hosting: Hosting,
    /// For the run's first agent.
    pub messages: Vec<String>,
    /// The demo's, whose run ends with its app.
    pub scratch: Option<Places>,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    Start(Box<Request>),
    Resume(Box<Resume>),
    /// Resumes a run whose host died while this question was open.
    Answer {
        run: String,
        id: String,
        reply: Reply,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Gets [`Told::Joined`], and all that happens from then on.
    Follow,
    /// Another process may have written to the journal.
    CatchUp,
    Steer(String),
    Hold(Hold),
    Cancel,
    Answer {
        id: String,
        reply: Reply,
    },
    Autonomy(Autonomy),
    SteerChild(usize, String),
    /// By id, or by `#` and its number. Empty for all.
    StopChildren(String),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Told {
    /// In the place of `Joined`, for whoever started the host.
    Refused(Problem),
    /// The same, if the run had reached its end already.
    Complete,
    Joined(Box<Position>),
    /// Whether the order could be followed.
    Done(bool),
    /// The journal is now this long.
    Moved(u64),
    /// What the journal had no room for.
    Unstored(Entry),
    Said(Channel, TranscriptItem),
    Counted(Counts),
    Meter(String, Meter),
    Child(Box<ChildRow>),
    Blocked(String),
    Branch(Option<String>),
    /// A message that no agent took.
    Returned(String),
    /// The run has stopped, its processes are gone and its locks are free.
    Closed,
}

/// Where a follower comes in. It reads the files up to there, and is told the rest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Position {
    pub run: String,
    pub is_detached: bool,
    pub journal: u64,
    /// The lengths of the latest activities' transcripts.
    pub transcripts: BTreeMap<usize, u64>,
}

/// With its line end.
pub fn encode(value: &impl Serialize) -> String {
    match serde_json::to_string(value) {
        Ok(json) => json + "\n",
        Err(error) => {
            tracing::warn!(%error, "something was not sent");
            String::new()
        }
    }
}

pub struct Incoming(FramedRead<OwnedReadHalf, LinesCodec>);

pub struct Outgoing(OwnedWriteHalf);

pub fn split(stream: UnixStream) -> (Incoming, Outgoing) {
    let (reading, writing) = stream.into_split();
    let lines = FramedRead::new(reading, LinesCodec::new_with_max_length(LINE_LIMIT));
    (Incoming(lines), Outgoing(writing))
}

impl Incoming {
    /// `None` once the other side is gone. Safe to cancel.
    pub async fn line(&mut self) -> Option<String> {
        self.0.next().await?.ok()
    }

    /// As [`Incoming::line`].
    pub async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            match serde_json::from_str(&self.line().await?) {
                Ok(value) => return Some(value),
                Err(error) => tracing::debug!(%error, "passed over a line"),
            }
        }
    }

    pub fn stream(&self) -> &UnixStream {
        self.0.get_ref().as_ref()
    }
}

impl Outgoing {
    /// False if the other side is gone.
    pub async fn write(&mut self, line: &str) -> bool {
        self.0.write_all(line.as_bytes()).await.is_ok()
    }

    pub async fn send(&mut self, value: &impl Serialize) -> bool {
        self.write(&encode(value)).await
    }
}

/// For an answer that comes too late.
pub fn closed(question: &str) -> Problem {
    Problem::new(msg!("inbox.closed", id = question)).hint(msg!("inbox.see_open"))
}
