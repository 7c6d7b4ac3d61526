//! `read`: a file's lines, an image, or a folder's entries.

use super::context::Context;
use super::output::{OUTPUT_BYTES, OUTPUT_LINES, Output};
use super::spec::tool_spec;
use crate::provider::{Image, ToolSpec};
use crate::sys::files;
use serde::Deserialize;
use serde_json::json;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read as _};
use std::path::Path;

const LINE_LIMIT: u64 = 4000;

#[derive(Deserialize)]
pub struct Read {
    pub path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub fn spec() -> ToolSpec {
    let description = "Read a text file or an image, or list a folder. Gives at most 2000 lines or 50 KB at a time.";
    let properties = json!({
        "path": {"type": "string", "description": "Relative to the project, or absolute"},
        "offset": {"type": "integer", "description": "The first line to read, counting from 1"},
        "limit": {"type": "integer", "description": "How many lines to read"},

    });
    tool_spec("read", description, &["path"], properties)
}

impl Read {
    /// Whether it gives every line of the file.
    pub fn covers(&self, file: &Path) -> bool {
        let text = files::read_text_if_possible(file, OUTPUT_BYTES - 1);
        self.offset.unwrap_or(1) <= 1 && text.is_some_and(|it| it.lines().count() <= self.wanted())
    }

    fn wanted(&self) -> usize {
        let limit = self.limit.filter(|limit| *limit > 0);
        limit.unwrap_or(OUTPUT_LINES).min(OUTPUT_LINES)
    }

    pub fn run(&self, context: &Context) -> Result<Output, String> {
        let path = context.folder.join(&self.path);
        let failed = |error: io::Error| format!("Cannot read {}: {error}.", self.path);
        let kind = path.metadata().map_err(failed)?;
        // Opening a pipe or a device could wait for ever.
        if !kind.is_file() && !kind.is_dir() {
            return Err(format!("{} is neither a file nor a folder.", self.path));
        }

        if kind.is_dir() {
            let names = listing(&path).map_err(failed)?;
            return self
                .lines(names.as_bytes())
                .map(Output::from)
                .map_err(failed);
        }
        self.file(&path, kind.len()).map_err(failed)
    }

    fn file(&self, path: &Path, size: u64) -> io::Result<Output> {
        let mut reader = BufReader::new(File::open(path)?);
        let start = reader.fill_buf()?;
        match Image::media_type(start) {
            Some(_) if size > Image::LIMIT => Err(io::Error::other(format!(
                "the image has {size} bytes, and the limit is {}",
                Image::LIMIT
            ))),
            Some(media_type) => {
                let image = Image::new(media_type, &std::fs::read(path)?);
                Ok(Output {
                    text: format!("{} is an image ({media_type}).", self.path),
                    images: vec![image],
                })
            }
            None if start.contains(&0) => {
                Err(io::Error::other("it is binary, or text that is not UTF-8"))
            }
            None => self.lines(reader).map(Output::from),
        }
    }

    /// Memory follows what is given, not the size of the file.
    fn lines(&self, mut reader: impl BufRead) -> io::Result<String> {
        let first = self.offset.unwrap_or(1).max(1);
        let mut skipped = 0;
        while skipped + 1 < first && reader.skip_until(b'\n')? > 0 {
            skipped += 1;
        }
        let mut text = String::new();
        let mut next = first;
        let wanted = self.wanted();
        while !reader.fill_buf()?.is_empty() {
            let mut bytes = Vec::new();
            reader
                .by_ref()
                .take(LINE_LIMIT)
                .read_until(b'\n', &mut bytes)?;
            let cut = !bytes.ends_with(b"\n") && reader.skip_until(b'\n')? > 1;
            let line = String::from_utf8_lossy(&bytes);
            let line = line
                .trim_start_matches('\u{feff}')
                .trim_end_matches(['\r', '\n']);
            if next - first == wanted || text.len() + line.len() >= OUTPUT_BYTES {
                return Ok(format!(
                    "{text}[Lines {first} to {}. There are more: read on with offset {next}.]",
                    next - 1
                ));
            }
            text += line;
            text += if cut { "[…this line is cut]\n" } else { "\n" };
            next += 1;
        }
        if !text.is_empty() {
            Ok(text)
        } else if skipped > 0 {
            Err(io::Error::other(format!("it has only {skipped} lines")))
        } else {
            Ok("[It is empty.]".into())
        }
    }
}

fn listing(folder: &Path) -> io::Result<String> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let mark = if entry.path().is_dir() { "/" } else { "" };
        names.push(format!("{}{mark}\n", entry.file_name().to_string_lossy()));
    }
    names.sort();
    Ok(names.concat())
}
