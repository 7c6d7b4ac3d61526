//! Files of JSON lines that are only appended to. A torn last line is dropped, and other damage is
//! reported.

use super::{files, map_on_all_cores};
use crate::base::{Problem, Result, msg, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// So many bytes of lines are parsed side by side.
const BATCH_SIZE: usize = files::MIB;

#[derive(Debug)]
pub struct Appender {
    file: File,
    path: PathBuf,
    length: u64,
}

fn encode(value: &impl Serialize, path: &Path) -> Result<Vec<u8>> {
    let mut line =
        serde_json::to_vec(value).map_err(|error| Problem::io("io.write", path, &error.into()))?;
    line.push(b'\n');
    Ok(line)
}

impl Appender {
    /// The file appears with its first line in it, or not at all.
    pub fn create(path: &Path, first: &impl Serialize) -> Result<Self> {
        let line = encode(first, path)?;
        files::write_atomic(path, &line)?;
        Self::open(path, line.len() as u64)
    }

    /// `whole` is what [`read`] returned.
    pub fn open(path: &Path, whole: u64) -> Result<Self> {
        let failed = |error| Problem::io("io.write", path, &error);
        let file = File::options().append(true).open(path).map_err(failed)?;
        if file.metadata().map_err(failed)?.len() != whole {
            file.set_len(whole).map_err(failed)?;
        }
        Ok(Self {
            file,
            path: path.to_owned(),
            length: whole,
        })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Another process has appended since this one read or wrote.
    pub fn is_behind(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|file| file.len() != self.length)
    }

    pub fn append(&mut self, value: &impl Serialize) -> Result<()> {
        let line = encode(value, &self.path)?;
        let failed = |error| Problem::io("io.write", &self.path, &error);
        let length_before = self.file.metadata().map_err(failed)?.len();
        let written = self
            .file
            .write_all(&line)
            .and_then(|()| self.file.sync_data());
        if let Err(error) = written {
            // Half a line in the middle of the file would be damage.
            if let Err(error) = self.file.set_len(length_before) {
                tracing::warn!(path = %self.path.display(), %error, "cannot remove half a line");
            }
            return Err(failed(error));
        }
        self.length += line.len() as u64;
        Ok(())
    }
}

/// Gives each line to `take`, and returns the length of the whole lines. Each has a `version`, up
/// to `newest`.
pub fn read<T: DeserializeOwned + Send>(
    path: &Path,
    noun: &str,
    newest: u32,
    mut take: impl FnMut(T),
) -> Result<u64> {
    let mut reader = Reader::new(path, noun, newest);
    reader.read_to(u64::MAX, |value, _| take(value))?;
    Ok(reader.offset)
}

/// The value of a file that holds one line and is replaced whole. `None` if there is none.
pub fn read_single<T: DeserializeOwned + Send>(
    path: &Path,
    noun: &str,
    newest: u32,
) -> Result<Option<T>> {
    let mut last = None;
    if path.exists() {
        read(path, noun, newest, |value| last = Some(value))?;
    }
    Ok(last)
}

/// Reads a file as it grows, each whole line once.
#[derive(Debug, Clone)]
pub struct Reader {
    path: PathBuf,
    noun: String,
    newest: u32,
    offset: u64,
    lines: usize,
}

impl Reader {
    pub fn new(path: &Path, noun: &str, newest: u32) -> Self {
        Self {
            path: path.to_owned(),
            noun: noun.to_owned(),
            newest,
            offset: 0,
            lines: 0,
        }
    }

    /// The length of the lines that have been read.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Passes over a line that the caller has written itself.
    pub fn skip_line_to(&mut self, offset: u64) {
        self.offset = offset;
        self.lines += 1;
    }

    /// Gives `take` each new line that ends by `end`, with the offset at which it does.
    pub fn read_to<T: DeserializeOwned + Send>(
        &mut self,
        end: u64,
        take: impl FnMut(T, u64),
    ) -> Result<()> {
        self.read_some(usize::MAX, end, take)
    }

    /// [`Reader::read_to`], of at most `count` lines.
    pub fn read_some<T: DeserializeOwned + Send>(
        &mut self,
        count: usize,
        end: u64,
        mut take: impl FnMut(T, u64),
    ) -> Result<()> {
        let path = &self.path;
        let unreadable = |error| Problem::io("io.read", path, &error);
        let mut file = File::open(path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(self.offset))
            .map_err(unreadable)?;
        let mut reader = BufReader::new(file.take(end.saturating_sub(self.offset)));
        let mut bytes = Vec::new();
        let mut batch = Vec::new();
        for number in 1.. {
            let start = bytes.len();
            reader.read_until(b'\n', &mut bytes).map_err(unreadable)?;
            let is_whole = bytes[start..].ends_with(b"\n");
            if is_whole {
                batch.push(start..bytes.len());
            }
            let is_last = !is_whole || number == count;
            if is_last || bytes.len() > BATCH_SIZE {
                let newest = self.newest;
                let values =
                    map_on_all_cores(&batch, |line| parse_line(&bytes[line.clone()], newest));
                for (value, line) in values.into_iter().zip(&batch) {
                    let value =
                        value.map_err(|fault| fault.at(path, self.lines + 1, &self.noun))?;
                    self.lines += 1;
                    self.offset += line.len() as u64;
                    take(value, self.offset);
                }
                bytes.clear();
                batch.clear();
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }
}

/// Why a whole line cannot be used.
enum Fault {
    Damaged(serde_json::Error),
    NewerFormat(u32),
    /// It is whole and has a known version, but holds something that this release has no name for.
    Unknown(serde_json::Error),
}

impl Fault {
    fn at(self, path: &Path, line: usize, noun: &str) -> Problem {
        let message = match self {
            Self::Damaged(error) => return damaged(path, line, noun, &error.to_string()),
            Self::NewerFormat(version) => {
                msg!("error.newer_format", noun = noun, version = version)
            }
            Self::Unknown(error) => {
                let why = text::headline(&error.to_string(), 80);
                msg!("error.unknown_content", noun = noun, why = why)
            }
        };
        Problem::new(message)
            .at(&path.display().to_string(), line)
            .hint(msg!("hint.upgrade"))
    }
}

fn parse_line<T: DeserializeOwned>(line: &[u8], newest: u32) -> std::result::Result<T, Fault> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    // Parsing each line twice would slow a long journal, and devdeck writes the version first.
    let starts_with_known_version = matches!(
        line.strip_prefix(b"{\"version\":"),
        Some([digit @ b'0'..=b'9', b',', ..]) if u32::from(digit - b'0') <= newest
    );
    if starts_with_known_version && let Ok(value) = serde_json::from_slice(line) {
        return Ok(value);
    }
    let Versioned { version } = serde_json::from_slice(line).map_err(Fault::Damaged)?;
    if version > newest {
        return Err(Fault::NewerFormat(version));
    }
    serde_json::from_slice(line).map_err(Fault::Unknown)
}

pub fn damaged(path: &Path, line: usize, noun: &str, why: &str) -> Problem {
    Problem::new(msg!(
        "error.damaged",
        noun = noun,
        why = text::head(why, 200)
    ))
    .at(&path.display().to_string(), line)
    .hint(msg!("hint.repair_lines"))
}
