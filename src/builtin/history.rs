//! A conversation on disk: JSON lines that are only ever appended to.

use crate::base::{Problem, Result, msg, text};
use crate::config::models::ModelChoice;
use crate::provider::{Message, Outcome, ToolSpec};
use crate::sys::{self, Lock, lines};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const VERSION: u32 = 1;

/// What opens every request. It is fixed with the first message, so that the provider's cache
/// holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opening {
    pub folder: PathBuf,
    pub system: String,
    /// How much of `system` lists skills.
    pub skills_bytes: usize,
    pub tools: Vec<ToolSpec>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Began {
        title: String,
        opening: Opening,
    },
    Chose {
        model: Option<String>,
        thinking: Option<String>,
    },
    Said(Message),
    /// This message stands for all before it.
    Compacted(Message),
    /// The last message is no longer part of the conversation.
    Withdrew {},
    Spent(f64),
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    record: Record,
}

/// The open file, and the lock that keeps other processes from appending to it.
struct Store {
    file: lines::Appender,
    _lock: Lock,
}

pub struct History {
    pub id: String,
    path: PathBuf,
    /// Absent until there is a message to save.
    store: Option<Store>,
    pub opening: Opening,
    /// Since the last compaction.
    pub messages: Vec<Message>,
    pub chosen: ModelChoice,
    pub cost: Option<f64>,
}

fn lock(path: &Path) -> Result<Lock> {
    match Lock::take(
        &path.with_extension("lock"),
        &std::process::id().to_string(),
    )? {
        Ok(lock) => Ok(lock),
        Err(other) => Err(Problem::new(msg!("error.conversation_open", other = other))
            .hint(msg!("hint.close_conversation"))),
    }
}

impl History {
    pub fn new(folder: &Path, opening: Opening) -> Self {
        let id = format!("{}-{:08x}", sys::now(), fastrand::u32(..));
        let path = folder.join(format!("{id}.jsonl"));
        Self {
            id,
            path,
            store: None,
            opening,
            messages: Vec::new(),
            chosen: ModelChoice::default(),
            cost: None,
        }
    }

    pub fn reopen(folder: &Path, id: &str, opening: Opening) -> Result<Self> {
        let path = folder.join(format!("{id}.jsonl"));
        if id.contains('/') || !path.is_file() {
            return Err(Problem::new(msg!("error.no_conversation", id = id))
                .hint(msg!("hint.new_conversation")));
        }
        let lock = lock(&path)?;
        let mut history = Self {
            id: id.to_owned(),
            path: path.clone(),
            ..Self::new(folder, opening)
        };
        let whole = lines::read(&path, "conversation", VERSION, |line: Line| {
            history.apply(line.record);
        })?;
        history.store = Some(Store {
            file: lines::Appender::open(&path, whole)?,
            _lock: lock,
        });
        Ok(history)
    }

    /// `None` for a conversation that is not saved yet.
    pub fn last_written(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|file| file.modified()).ok()
    }

    fn apply(&mut self, record: Record) {
        match record {
            Record::Began { opening, .. } => self.opening = opening,
            Record::Chose { model, thinking } => self.chosen = ModelChoice { model, thinking },
            Record::Said(message) => self.messages.push(message),
            Record::Compacted(summary) => self.messages = vec![summary],
            Record::Withdrew {} => {
                self.messages.pop();
            }
            Record::Spent(cost) => self.cost = Some(self.cost.unwrap_or(0.0) + cost),
        }
    }

    fn record(&mut self, record: Record) -> Result<()> {
        let line = Line {
            version: VERSION,
            record,
        };
        if let Some(store) = &mut self.store {
            store.file.append(&line)?;
        }
        self.apply(line.record);
        Ok(())
    }

    /// Creates the file, which is named after its first message.
    fn begin(&mut self, first: &Message) -> Result<()> {
        let line = Line {
            version: VERSION,
            record: Record::Began {
                title: text::headline(&first.text(), 80),
                opening: self.opening.clone(),
            },
        };
        self.store = Some(Store {
            file: lines::Appender::create(&self.path, &line)?,
            _lock: lock(&self.path)?,
        });
        self.choose(self.chosen.clone())
    }

    pub fn push(&mut self, message: Message) -> Result<()> {
        if self.store.is_none() {
            self.begin(&message)?;
        }
        self.record(Record::Said(message))
    }

    pub fn choose(&mut self, ModelChoice { model, thinking }: ModelChoice) -> Result<()> {
        self.record(Record::Chose { model, thinking })
    }

    pub fn compact(&mut self, summary: Message) -> Result<()> {
        self.record(Record::Compacted(summary))
    }

    pub fn withdraw(&mut self) -> Result<()> {
        self.record(Record::Withdrew {})
    }

    pub fn spend(&mut self, cost: f64) -> Result<()> {
        self.record(Record::Spent(cost))
    }

    /// Providers refuse a call that has no result, which a cancel or a crash can leave.
    pub fn close_calls(&mut self) -> Result<()> {
        let answered = self
            .messages
            .iter()
            .rev()
            .take_while(|message| matches!(message, Message::Tool(_)))
            .count();
        let Some(asking) = self.messages.iter().rev().nth(answered) else {
            return Ok(());
        };
        let open: Vec<String> = asking
            .calls()
            .skip(answered)
            .map(|call| call.id.clone())
            .collect();
        let text = "This call was interrupted. It may have run in part, or not at all.";
        for call in open {
            self.push(Message::Tool(Outcome {
                call,
                text: text.into(),
                failed: true,
                images: Vec::new(),
            }))?;
        }
        Ok(())
    }

    pub fn has_reply(&self) -> bool {
        self.messages
            .iter()
            .any(|message| matches!(message, Message::Assistant { .. }))
    }

    /// A new file for a command's whole output.
    pub fn output_file(&self) -> PathBuf {
        self.path
            .with_extension(format!("{:08x}.log", fastrand::u32(..)))
    }

    /// Every message there ever was, compacted or not.
    pub fn replay(&self, mut show: impl FnMut(Message)) -> Result<()> {
        lines::read(&self.path, "conversation", VERSION, |line: Line| {
            if let Record::Said(message) = line.record {
                show(message);
            }
        })?;
        Ok(())
    }
}

/// The saved conversations as ACP lists them, newest first.
pub fn list(folder: &Path) -> Result<Vec<Value>> {
    let unreadable = |error| Problem::io("io.read", folder, &error);
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(unreadable(error)),
    };
    let mut paths = Vec::new();
    for entry in entries {
        let path = entry.map_err(unreadable)?.path();
        if path
            .extension()
            .is_some_and(|extension| extension == "jsonl")
        {
            paths.push(path);
        }
    }
    paths.sort();
    let mut listed = Vec::new();
    for path in paths.iter().rev() {
        match describe(path) {
            Ok(conversation) => listed.push(conversation),
            // One damaged file must not hide the others. Opening it names the damage.
            Err(error) => {
                let kind = error.kind();
                tracing::warn!(?path, ?kind, "left a conversation out of the list");
            }
        }
    }
    Ok(listed)
}

fn describe(path: &Path) -> io::Result<Value> {
    let mut first = String::new();
    BufReader::new(File::open(path)?).read_line(&mut first)?;
    let line: Line = serde_json::from_str(&first)?;
    let id = path.file_stem().and_then(|stem| stem.to_str());
    match (id, line.record) {
        (Some(id), Record::Began { title, opening }) => {
            Ok(json!({"sessionId": id, "cwd": opening.folder, "title": title}))
        }
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}
