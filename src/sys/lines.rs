//! Files of JSON lines that are only appended to. A torn last line is dropped, and other damage is reported.

use super::files;
use crate::problem::{Problem, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Appender {
    file: File,
    path: PathBuf,
    length: u64,
}

fn encode(value: &impl Serialize, path: &Path) -> Result<Vec<u8>> {
    let mut line =
        serde_json::to_vec(value).map_err(|error| Problem::io("write", path, &error.into()))?;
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
        let trim = |file: File| {
            if file.metadata()?.len() == whole {
                Ok(file)
            } else {
                file.set_len(whole).map(|()| file)
            }
        };
        let file = File::options().append(true).open(path).and_then(trim);
        Ok(Self {
            file: file.map_err(|error| Problem::io("write", path, &error))?,
            path: path.to_owned(),
            length: whole,
        })
    }

    /// Another process has appended since this one read or wrote.
    pub fn is_behind(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|file| file.len() != self.length)
    }

    pub fn append(&mut self, value: &impl Serialize) -> Result<()> {
        let line = encode(value, &self.path)?;
        let length = self.file.metadata().map(|file| file.len());
        self.file
            .write_all(&line)
            .and_then(|()| self.file.sync_data())
            .map_err(|error| {
                // Half a line in the middle of the file would be damage.
                let _ = length.and_then(|length| self.file.set_len(length));
                Problem::io("write", &self.path, &error)
            })?;
        self.length += line.len() as u64;
        Ok(())
    }
}

/// Gives each line to `take`, and returns the length of the whole lines. Each has a `version`, up to `newest`.
pub fn read<T: DeserializeOwned + Send>(
    path: &Path,
    noun: &str,
    newest: u32,
    take: impl FnMut(T),
) -> Result<u64> {
    read_first(usize::MAX, path, noun, newest, take)
}

/// [`read`], of at most `count` lines.
pub fn read_first<T: DeserializeOwned + Send>(
    count: usize,
    path: &Path,
    noun: &str,
    newest: u32,
    mut take: impl FnMut(T),
) -> Result<u64> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let usual = format!("{{\"version\":{newest},");
    let parse = |(number, line): &(usize, Vec<u8>)| {
        let broken = |error: serde_json::Error| damaged(path, *number, noun, &error.to_string());
        // Parsing each line twice would slow a long journal.
        let is_usual = line.starts_with(usual.as_bytes());
        let version = if is_usual {
            newest
        } else {
            serde_json::from_slice::<Versioned>(line)
                .map_err(broken)?
                .version
        };
        if version > newest {
            let problem = Problem::new(format!(
                "this {noun} has format {version}, from a newer devdeck"
            ));
            return Err(problem
                .at(&path.display().to_string(), *number)
                .hint("upgrade devdeck"));
        }
        serde_json::from_slice(line).map_err(broken)
    };
    let unreadable = |error| Problem::io("read", path, &error);
    let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut whole, mut batch, mut batch_start) = (0, Vec::new(), 0);
    for number in 1.. {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line).map_err(unreadable)?;
        let is_whole = line.ends_with(b"\n");
        if is_whole {
            whole += line.len();
            batch.push((number, line));
        }
        let is_last = !is_whole || number == count;
        if is_last || whole - batch_start > files::MIB {
            super::map_on_all_cores(&batch, parse)
                .into_iter()
                .try_for_each(|value| value.map(&mut take))?;
            (batch, batch_start) = (Vec::new(), whole);
        }
        if is_last {
            break;
        }
    }
    Ok(whole as u64)
}

pub fn damaged(path: &Path, line: usize, noun: &str, why: &str) -> Problem {
    Problem::new(format!("the {noun} is damaged: {}", crate::text::head(why, 200)))
        .at(&path.display().to_string(), line)
        .hint(
            "nothing was changed; restore the file, or delete this line and all after it to go on from the one before",
        )
}
