//! A conversation on disk: JSON lines that are only ever appended to.

use crate::config::models::Wish;
use crate::problem::{Problem, Result};
use crate::provider::{Message, Outcome, ToolSpec};
use crate::sys::{self, Lock, lines};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;

/// What opens every request. It is fixed with the first message, so that the provider's cache holds.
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

pub struct History {
    pub id: String,
    path: PathBuf,
    /// Absent until there is a message to save.
    file: Option<(lines::Appender, Lock)>,
    pub opening: Opening,
    /// Since the last compaction.
    pub messages: Vec<Message>,
    pub chosen: Wish,
    pub cost: Option<f64>,
}

fn lock(path: &Path) -> Result<Lock> {
    Lock::take(
        &path.with_extension("lock"),
        &std::process::id().to_string(),
    )?
    .map_err(|other| {
        Problem::new(format!("this conversation is open in the process {other}"))
            .hint("close it there, or start a new one")
    })
}

impl History {
    pub fn new(folder: &Path, opening: Opening) -> Self {
        let id = format!("{}-{:08x}", sys::now(), fastrand::u32(..));
        let path = folder.join(format!("{id}.jsonl"));
        Self {
            id,
            path,
            file: None,
            opening,
            messages: Vec::new(),
            chosen: Wish::default(),
            cost: None,
        }
    }

    pub fn reopen(folder: &Path, id: &str, opening: Opening) -> Result<Self> {
        let path = folder.join(format!("{id}.jsonl"));
        if id.contains('/') || !path.is_file() {
            return Err(Problem::new(format!(
                "there is no saved conversation `{id}` in this project"
            ))
            .hint("start a new one"));
        }
        let (lock, mut history) = (
            lock(&path)?,
            Self {
                id: id.to_owned(),
                path: path.clone(),
                ..Self::new(folder, opening)
            },
        );
        let whole = lines::read(&path, "conversation", VERSION, |line: Line| {
            history.apply(line.record)
        })?;
        history.file = Some((lines::Appender::open(&path, whole)?, lock));
        Ok(history)
    }

    fn apply(&mut self, record: Record) {
        match record {
            Record::Began { opening, .. } => self.opening = opening,
            Record::Chose { model, thinking } => self.chosen = Wish { model, thinking },
            Record::Said(message) => self.messages.push(message),
            Record::Compacted(summary) => self.messages = vec![summary],
            Record::Withdrew {} => drop(self.messages.pop()),
            Record::Spent(cost) => self.cost = Some(self.cost.unwrap_or(0.0) + cost),
        }
    }

    fn record(&mut self, record: Record) -> Result<()> {
        let line = Line {
            version: VERSION,
            record,
        };
        self.file
            .iter_mut()
            .try_for_each(|(file, _)| file.append(&line))?;
        self.apply(line.record);
        Ok(())
    }

    pub fn push(&mut self, message: Message) -> Result<()> {
        if self.file.is_none() {
            let record = Record::Began {
                title: crate::text::headline(&message.text(), 80),
                opening: self.opening.clone(),
            };
            self.file = Some((
                lines::Appender::create(
                    &self.path,
                    &Line {
                        version: VERSION,
                        record,
                    },
                )?,
                lock(&self.path)?,
            ));
            self.choose(self.chosen.clone())?;
        }
        self.record(Record::Said(message))
    }

    pub fn choose(&mut self, Wish { model, thinking }: Wish) -> Result<()> {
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
        let asking = self.messages.iter().rev().nth(answered);
        let open: Vec<String> = asking
            .into_iter()
            .flat_map(Message::calls)
            .skip(answered)
            .map(|call| call.id.clone())
            .collect();
        let text = "This call was interrupted. It may have run in part, or not at all.";
        open.into_iter().try_for_each(|call| {
            self.push(Message::Tool(Outcome {
                call,
                text: text.into(),
                failed: true,
                images: Vec::new(),
            }))
        })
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
        let said = |line: Line| {
            if let Record::Said(message) = line.record {
                show(message);
            }
        };
        lines::read(&self.path, "conversation", VERSION, said).map(drop)
    }
}

/// The saved conversations as ACP lists them, newest first.
pub fn list(folder: &Path) -> Vec<Value> {
    let mut paths: Vec<PathBuf> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
    });
    paths.sort();
    let describe = |path: &PathBuf| {
        let first =
            std::io::BufRead::lines(std::io::BufReader::new(std::fs::File::open(path).ok()?))
                .next()?
                .ok()?;
        let Record::Began { title, opening } = serde_json::from_str::<Line>(&first).ok()?.record
        else {
            return None;
        };
        Some(
            json!({"sessionId": path.file_stem()?.to_str()?, "cwd": opening.folder, "title": title}),
        )
    };
    paths.iter().rev().filter_map(describe).collect()
}
