//! An agent's pipes in bounded memory: its log, JSON lines both ways, and its last message.

use crate::base::text::Tail;
use crate::base::{lock, text};
use crate::sys::files::MIB;
use crate::sys::process::TextReader;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

/// A longer protocol message goes to the log unread.
const LINE_LIMIT: usize = 64 * MIB;
/// How much of a final message is kept in memory. It is the end that holds a verdict.
const REPLY_LIMIT: usize = 4 * MIB;

#[derive(Clone)]
pub struct Log(Arc<Mutex<LogFile>>);

struct LogFile {
    path: PathBuf,
    file: Option<File>,
    tail: Tail,
}

impl LogFile {
    fn append(&mut self, text: &str) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                unopened.insert(File::options().create(true).append(true).open(&self.path)?)
            }
        };
        file.write_all(text.as_bytes())
    }
}

/// The task that copies a pipe into a [`Log`].
pub struct Following(JoinHandle<()>);

impl Following {
    /// Waits for the rest of the output, but not for a stray process that holds the pipe open.
    pub async fn finish(self) {
        if tokio::time::timeout(Duration::from_secs(1), self.0)
            .await
            .is_err()
        {
            tracing::debug!("the agent's standard error stayed open after its end");
        }
    }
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
        let mut log = lock(&self.0);
        log.tail.push(text::tail(text, 1000));
        if let Err(error) = log.append(text) {
            tracing::debug!(path = %log.path.display(), %error, "cannot write the agent's log");
        }
    }

    pub fn follow(
        &self,
        mut reader: TextReader<impl AsyncRead + Unpin + Send + 'static>,
    ) -> Following {
        let log = self.clone();
        Following(tokio::spawn(async move {
            while let Some(text) = reader.next().await {
                log.write(&text);
            }
        }))
    }

    /// The end of the log, ready to append to a sentence.
    pub fn last_words(&self) -> String {
        match lock(&self.0).tail.as_str().trim() {
            "" => String::new(),
            words => format!(": {words}"),
        }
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
            self.chunk = self.reader.next().await?;
            self.consumed = 0;
        }
    }
}

/// Writes lines from a task of its own, so that an agent that does not read never blocks its
/// driver. Dropping it closes the agent's input.
pub struct LineWriter {
    lines: mpsc::UnboundedSender<String>,
    _task: AbortOnDropHandle<()>,
}

impl LineWriter {
    pub fn new(mut stdin: ChildStdin) -> Self {
        let (lines, mut queue) = mpsc::unbounded_channel::<String>();
        let task = tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                // The agent is gone, which the reading side reports with its exit status.
                if let Err(error) = stdin.write_all((line + "\n").as_bytes()).await {
                    tracing::debug!(%error, "cannot write to the agent");
                }
            }
        });
        Self {
            lines,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn send(&self, line: String) {
        // The task outlives this writer, unless the runtime is shutting down.
        if self.lines.send(line).is_err() {
            tracing::debug!("dropped a line for the agent");
        }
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
