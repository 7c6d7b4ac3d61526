//! Transcripts: everything goes to disk, and a bounded part of it to the screen.

use super::journal::RunFolder;
use crate::agent::ToolStatus;
use crate::base::text::Tail;
use crate::base::{Message, Problem, ToMessage, msg, t, text};
use crate::evidence::results::Counts;
use crate::protocol::{Channel, Event, EventSink, TranscriptItem};
use crate::sys::files::{self, MIB};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Format 1 has sentences where this one has messages, and reads the same way.
const VERSION_LINE: &str = "{\"version\":2}\n";
/// How much of one prompt, diff or tool output the screen gets.
const SHOWN_LIMIT: usize = 32 * 1024;
/// How much of a stored transcript is loaded, from its end.
const LOADED_LIMIT: u64 = 4 * MIB as u64;

/// Of what the commands of one transcript print, this much of the start and of the end is always stored.
const OUTPUT_END: usize = MIB;
/// More of the start is, for as long as the transcript's folder is smaller than this.
const FOLDER_TOTAL: usize = 48 * MIB;

pub struct Recorder {
    events: EventSink,
    channel: Channel,
    path: PathBuf,
    file: Option<File>,
    /// Of the file.
    length: u64,
    has_failed: bool,
    /// How much the commands have printed.
    printed: usize,
    /// How much of that is stored as it comes. It is worked out once there is much.
    room: Option<usize>,
    /// The end of that, once it is too much. It is stored last.
    overflow: Tail,
    /// A tool was called since the user last spoke.
    pub acted: bool,
}

impl Recorder {
    pub fn new(events: &EventSink, channel: Channel, path: PathBuf) -> Self {
        Self {
            events: events.clone(),
            channel,
            path,
            file: None,
            length: 0,
            has_failed: false,
            printed: 0,
            room: None,
            overflow: Tail::new(OUTPUT_END),
            acted: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn record(&mut self, item: TranscriptItem) {
        match item {
            TranscriptItem::Tool(_) => self.acted = true,
            TranscriptItem::User(_) => self.acted = false,
            _ => {}
        }
        // The work itself matters more than its record, so it goes on.
        if let Err(error) = self.store(&item)
            && !self.has_failed
        {
            self.has_failed = true;
            self.events
                .error(Problem::io("io.write", &self.path, &error));
        }
        self.events
            .say_stored(self.channel, abridge(item, &self.path), Some(self.length))
            .await;
    }

    /// Shows how many tests have finished. Only the end is stored, in the journal.
    pub fn count(&self, counts: Counts) {
        self.events.emit(Event::Counted(counts));
    }

    pub async fn notice(&mut self, notice: Message) {
        self.record(TranscriptItem::Notice(notice)).await;
    }

    pub async fn error(&mut self, error: Message) {
        self.record(TranscriptItem::Error(error)).await;
    }

    fn store(&mut self, item: &TranscriptItem) -> io::Result<()> {
        match item {
            // A gate's output is stored as it is, so that people and agents can open it.
            TranscriptItem::Output(output) => {
                if self.room.is_none() && self.printed + output.len() > OUTPUT_END {
                    self.room = Some(room_beside(&self.path));
                }
                let room = self.room.unwrap_or(OUTPUT_END);
                let start = text::head(output, room.saturating_sub(self.printed));
                self.printed += output.len();
                self.overflow.push(&output[start.len()..]);
                self.append("", start)
            }
            TranscriptItem::Pulse(_) => Ok(()),
            // Each update of a running call repeats all its output so far.
            TranscriptItem::Tool(call)
                if call.status == ToolStatus::Running && !call.output.is_empty() =>
            {
                Ok(())
            }
            item => self.append(VERSION_LINE, &(serde_json::to_string(item)? + "\n")),
        }
    }

    fn append(&mut self, header: &str, text: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => {
                let mut file = File::options().create(true).append(true).open(&self.path)?;
                // A chat goes on in its old file, whose last line a crash may have torn.
                let opening = if file.metadata()?.len() == 0 {
                    header
                } else {
                    "\n"
                };
                file.write_all(opening.as_bytes())?;
                self.length = file.metadata()?.len();
                closed.insert(file)
            }
        };
        file.write_all(text.as_bytes())?;
        self.length += text.len() as u64;
        Ok(())
    }
}

fn room_beside(transcript: &Path) -> usize {
    let entries = files::readable_entries(transcript.parent().unwrap_or(transcript));
    let sizes = entries.filter_map(|file| Some(file.metadata().ok()?.len()));
    let used = usize::try_from(sizes.sum::<u64>()).unwrap_or(usize::MAX);
    FOLDER_TOTAL.saturating_sub(used).max(OUTPUT_END)
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let mut end = self.overflow.as_str().to_owned();
        if end.is_empty() {
            return;
        }
        let skipped = self
            .printed
            .saturating_sub(self.room.unwrap_or(0) + OUTPUT_END);
        if skipped > 0 {
            end.insert_str(
                0,
                &format!(
                    "\n{}\n",
                    t!("transcript.skipped", size = skipped.div_ceil(MIB))
                ),
            );
        }
        if let Err(error) = self.append("", &end) {
            tracing::warn!(%error, "the end of a command's output was not stored");
        }
    }
}

fn abridge(item: TranscriptItem, whole: &Path) -> TranscriptItem {
    let where_the_rest_is = || t!("transcript.cut", path = whole.display());
    let shorten = |text: String| {
        if text.len() <= SHOWN_LIMIT {
            return text;
        }
        format!(
            "{}\n{}",
            text::head(&text, SHOWN_LIMIT),
            where_the_rest_is()
        )
    };
    match item {
        TranscriptItem::Prompt(prompt) => TranscriptItem::Prompt(shorten(prompt)),
        TranscriptItem::Tool(mut call) => {
            if call.output.len() > SHOWN_LIMIT {
                call.output = format!(
                    "{}\n{}",
                    where_the_rest_is(),
                    text::tail(&call.output, SHOWN_LIMIT)
                );
            }
            call.diff = call.diff.map(shorten);
            call.arguments = None;
            TranscriptItem::Tool(call)
        }
        item => item,
    }
}

/// The stored transcript of a turn, or the output of a gate.
pub fn load(run: &RunFolder, activity: usize) -> Vec<TranscriptItem> {
    load_file(&file_of(run, activity))
}

/// The same for one that is still being written, as it was at the length `end`.
pub fn load_start(run: &RunFolder, activity: usize, end: u64) -> Vec<TranscriptItem> {
    load_to(&file_of(run, activity), end)
}

fn file_of(run: &RunFolder, activity: usize) -> PathBuf {
    let turn = run.activity_file(activity, "jsonl");
    if turn.exists() {
        turn
    } else {
        run.activity_file(activity, "log")
    }
}

/// Gives `take` each item that a turn's transcript has after `offset`, and moves that on.
pub fn read_on(
    path: &Path,
    offset: &mut u64,
    mut take: impl FnMut(TranscriptItem),
) -> io::Result<()> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(*offset))?;
    let mut reader = BufReader::new(file);
    loop {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Ok(());
        }
        *offset += line.len() as u64;
        if let Some(item) = parse(&String::from_utf8_lossy(&line)) {
            take(item);
        }
    }
}

/// The version line, and one that a crash or the cut has torn, hold no item.
fn parse(line: &str) -> Option<TranscriptItem> {
    serde_json::from_str(line).ok()
}

/// With nothing cut, however long it is.
pub fn all_items(path: &Path) -> crate::base::Result<impl Iterator<Item = TranscriptItem>> {
    let file = File::open(path).map_err(|error| Problem::io("io.read", path, &error))?;
    let lines = BufReader::new(file).split(b'\n').map_while(io::Result::ok);
    Ok(lines.filter_map(|line| parse(&String::from_utf8_lossy(&line))))
}

/// For a title. Opening the transcript says why there is none.
pub fn first_item(path: &Path) -> Option<TranscriptItem> {
    let start = BufReader::new(File::open(path).ok()?.take(LOADED_LIMIT));
    start
        .lines()
        .map_while(Result::ok)
        .find_map(|line| parse(&line))
}

/// What leads up to `end`, and how many bytes come before that.
fn read_end(path: &Path, end: u64) -> io::Result<(String, u64)> {
    let mut file = File::open(path)?;
    let end = end.min(file.metadata()?.len());
    let skipped = end.saturating_sub(LOADED_LIMIT);
    file.seek(SeekFrom::Start(skipped))?;
    let mut bytes = Vec::new();
    file.take(end - skipped).read_to_end(&mut bytes)?;
    Ok((String::from_utf8_lossy(&bytes).into_owned(), skipped))
}

pub fn load_file(path: &Path) -> Vec<TranscriptItem> {
    let mut items = load_to(path, u64::MAX);
    if !items.is_empty() {
        items.push(TranscriptItem::End);
    }
    items
}

fn load_to(path: &Path, end: u64) -> Vec<TranscriptItem> {
    let (text, skipped) = match read_end(path, end) {
        Ok(end) => end,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Vec::new(),
        Err(error) => {
            return vec![TranscriptItem::Error(
                Problem::io("io.read", path, &error).to_message(),
            )];
        }
    };
    let mut items = Vec::new();
    if skipped > 0 {
        items.push(TranscriptItem::Notice(msg!(
            "transcript.cut",
            path = path.display()
        )));
    }
    if path
        .extension()
        .is_some_and(|extension| extension == "jsonl")
    {
        items.extend(
            text.lines()
                .filter_map(parse)
                .map(|item| abridge(item, path)),
        );
    } else {
        items.push(TranscriptItem::Output(text));
    }
    items
}
