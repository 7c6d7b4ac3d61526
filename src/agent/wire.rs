//! What every driver needs: its queues, the agent's log, and JSON lines in bounded memory.

use super::report::{REPLY_LIMIT, Report};
use super::session::Order;
use crate::sys::files::MIB;
use crate::sys::process::TextReader;
use crate::text::{self, Tail};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// A longer protocol message goes to the log unread.
const LINE_LIMIT: usize = 64 * MIB;

/// How long an agent may take to start before it counts as hung.
pub const STARTUP_LIMIT: Duration = Duration::from_secs(90);

pub struct Link {
    pub orders: mpsc::UnboundedReceiver<Order>,
    pub reports: mpsc::Sender<Report>,
    pub log: Log,
    pub closing: CancellationToken,
}

/// Why a driver cannot go on.
pub enum Broke {
    /// The agent closed its output. Its exit status and its log say more.
    Gone,
    Because(String),
}

impl Broke {
    pub fn never_started() -> Self {
        let limit = STARTUP_LIMIT.as_secs();
        Broke::Because(format!(
            "it did not answer within {limit}s of starting\n  hint: check its `command` and `protocol` in config.toml"
        ))
    }
}

/// Nobody listens only when the session is closing, and then the report does not matter.
pub async fn tell(reports: &mpsc::Sender<Report>, report: Report) {
    let _ = reports.send(report).await;
}

#[derive(Clone)]
pub struct Log(Arc<Mutex<LogFile>>);

struct LogFile {
    path: PathBuf,
    file: Option<File>,
    tail: Tail,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self(Arc::new(Mutex::new(LogFile {
            path,
            file: None,
            tail: Tail::new(1000),
        })))
    }

    /// A log that cannot be written must not stop the agent; its end is still kept for the error.
    pub fn write(&self, text: &str) {
        let log = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        log.tail.push(text::tail(text, 1000));
        log.file = log.file.take().or_else(|| {
            File::options()
                .create(true)
                .append(true)
                .open(&log.path)
                .ok()
        });
        let _ = log
            .file
            .as_mut()
            .map(|file| file.write_all(text.as_bytes()));
    }

    pub async fn drain(self, mut reader: TextReader<impl AsyncRead + Unpin>) {
        while let Some(text) = reader.next().await {
            self.write(&text);
        }
    }

    /// The end of the log, ready to append to a sentence.
    pub fn last_words(&self) -> String {
        let log = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Some(log.tail.as_str().trim())
            .filter(|words| !words.is_empty())
            .map(|words| format!(": {words}"))
            .unwrap_or_default()
    }
}

/// The lines of an agent's output that can be protocol messages. Banners and babble go to the log.
pub struct JsonLines {
    reader: TextReader<ChildStdout>,
    log: Log,
    chunk: String,
    consumed: usize,
    line: String,
    /// The rest of this line goes to the log.
    skipping: bool,
}

impl JsonLines {
    pub fn new(reader: TextReader<ChildStdout>, log: Log) -> Self {
        Self {
            reader,
            log,
            chunk: String::new(),
            consumed: 0,
            line: String::new(),
            skipping: false,
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Option<String> {
        loop {
            let mut noise = String::new();
            let mut found = None;
            for piece in self.chunk[self.consumed..].split_inclusive('\n') {
                self.consumed += piece.len();
                self.line.push_str(piece);
                let start = self.line.trim_start();
                self.skipping |=
                    self.line.len() > LINE_LIMIT || !(start.is_empty() || start.starts_with('{'));
                let ended = piece.ends_with('\n');
                if self.skipping || start.is_empty() {
                    noise.push_str(&std::mem::take(&mut self.line));
                    self.skipping &= !ended;
                } else if ended {
                    found = Some(std::mem::take(&mut self.line));
                    break;
                }
            }
            if !noise.is_empty() {
                self.log.write(&noise);
            }
            if found.is_some() {
                return found;
            }
            (self.chunk, self.consumed) = (self.reader.next().await?, 0);
        }
    }
}

/// Writes lines from a task of its own, so that an agent that does not read never blocks its driver.
/// Dropping it closes the agent's input.
pub struct LineWriter {
    lines: mpsc::UnboundedSender<String>,
    _task: tokio_util::task::AbortOnDropHandle<()>,
}

impl LineWriter {
    pub fn new(mut stdin: ChildStdin) -> Self {
        let (lines, mut queue) = mpsc::unbounded_channel::<String>();
        let task = tokio::spawn(async move {
            // A write fails when the agent is gone, which the reading side reports with its exit status.
            while let Some(line) = queue.recv().await {
                let _ = stdin.write_all((line + "\n").as_bytes()).await;
            }
        });
        Self {
            lines,
            _task: tokio_util::task::AbortOnDropHandle::new(task),
        }
    }

    pub fn send(&self, line: String) {
        let _ = self.lines.send(line);
    }
}

/// The last message that had words in it. Text before a tool call is not the final answer.
pub struct LastMessage {
    text: Tail,
    ended: bool,
}

impl Default for LastMessage {
    fn default() -> Self {
        Self {
            text: Tail::new(REPLY_LIMIT),
            ended: false,
        }
    }
}

impl LastMessage {
    pub fn push(&mut self, more: &str) {
        if self.ended && !more.trim().is_empty() {
            *self = Self::default();
        }
        self.text.push(more);
    }

    pub fn end(&mut self) {
        self.ended = true;
    }

    pub fn take(&mut self) -> String {
        std::mem::take(self).text.as_str().trim().to_owned()
    }
}
