//! `read`: a file's lines, an image, a folder's entries, or the lines that match a pattern.

use super::{OUTPUT_BYTES, OUTPUT_LINES, Output, Tools, shell};
use crate::provider::{Image, ToolSpec};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read as _};
use std::path::Path;
use std::time::Duration;

/// Five million characters of base64, which is the most that Anthropic takes.
const IMAGE_LIMIT: u64 = 3_750_000;
const LINE_LIMIT: u64 = 4000;

#[derive(Deserialize)]
pub struct Read {
    pub path: String,
    offset: Option<usize>,
    limit: Option<usize>,
    pub pattern: Option<String>,
}

pub fn spec() -> ToolSpec {
    let description = "Read a text file or an image, or list a folder. With `pattern`, search the file or the whole folder instead. \
                       Gives at most 2000 lines or 50 KB at a time.";
    let properties = json!({
        "path": {"type": "string", "description": "Relative to the project, or absolute"},
        "offset": {"type": "integer", "description": "The first line to read, counting from 1"},
        "limit": {"type": "integer", "description": "How many lines to read"},
        "pattern": {"type": "string", "description": "A POSIX extended regular expression"},
    });
    super::spec("read", description, &["path"], properties)
}

fn media_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => Some("image/webp"),
        _ => None,
    }
}

impl Read {
    pub async fn run(self, tools: &Tools, overflow: &Path) -> Output {
        let path = tools.folder.join(&self.path);
        let failed = |error: io::Error| format!("Cannot read {}: {error}.", self.path);
        let kind = path.metadata().map_err(failed)?;
        match self
            .pattern
            .as_deref()
            .filter(|pattern| !pattern.is_empty())
        {
            // Opening a pipe or a device could wait for ever.
            _ if !kind.is_file() && !kind.is_dir() => {
                Err(format!("{} is neither a file nor a folder.", self.path))
            }
            Some(pattern) => search(tools, &path, pattern, overflow)
                .await
                .map(|found| (found, Vec::new())),
            None if kind.is_dir() => Ok((
                self.lines(listing(&path).map_err(failed)?.as_bytes())
                    .map_err(failed)?,
                Vec::new(),
            )),
            None => self.file(&path, kind.len()).map_err(failed),
        }
    }

    fn file(&self, path: &Path, size: u64) -> io::Result<(String, Vec<Image>)> {
        let mut reader = BufReader::new(File::open(path)?);
        let start = reader.fill_buf()?;
        match media_type(start) {
            Some(_) if size > IMAGE_LIMIT => Err(io::Error::other(format!(
                "the image has {size} bytes, and the limit is {IMAGE_LIMIT}"
            ))),
            Some(media_type) => {
                let image = Image {
                    media_type: media_type.into(),
                    base64: BASE64_STANDARD.encode(std::fs::read(path)?),
                };
                Ok((
                    format!("{} is an image ({media_type}).", self.path),
                    vec![image],
                ))
            }
            None if start.contains(&0) => {
                Err(io::Error::other("it is binary, or text that is not UTF-8"))
            }
            None => Ok((self.lines(reader)?, Vec::new())),
        }
    }

    /// Memory follows what is given, not the size of the file.
    fn lines(&self, mut reader: impl BufRead) -> io::Result<String> {
        let first = self.offset.unwrap_or(1).max(1);
        let skipped = (1..first).try_fold(0, |count, _| match reader.skip_until(b'\n') {
            Ok(0) | Err(_) => Err(count),
            Ok(_) => Ok(count + 1),
        });
        let (mut text, mut next) = (String::new(), first);
        let wanted = self
            .limit
            .filter(|limit| *limit > 0)
            .unwrap_or(OUTPUT_LINES)
            .min(OUTPUT_LINES);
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
            text.extend([line, if cut { "[…this line is cut]\n" } else { "\n" }]);
            next += 1;
        }
        match skipped {
            Err(count) | Ok(count) if text.is_empty() && count > 0 => {
                Err(io::Error::other(format!("it has only {count} lines")))
            }
            _ => Ok(if text.is_empty() {
                "[It is empty.]".into()
            } else {
                text
            }),
        }
    }
}

fn listing(folder: &Path) -> io::Result<String> {
    let name = |entry: std::fs::DirEntry| {
        format!(
            "{}{}\n",
            entry.file_name().to_string_lossy(),
            if entry.path().is_dir() { "/" } else { "" }
        )
    };
    let mut names: Vec<String> = folder.read_dir()?.flatten().map(name).collect();
    names.sort();
    Ok(names.concat())
}

/// git searches outside a repository too. It follows no link, and skips ignored and binary files.
async fn search(
    tools: &Tools,
    path: &Path,
    pattern: &str,
    overflow: &Path,
) -> Result<String, String> {
    let (folder, within) = match (
        path.strip_prefix(&tools.folder),
        path.parent().zip(path.file_name()),
    ) {
        (Ok(inside), _) if !inside.as_os_str().is_empty() => {
            (tools.folder.as_path(), inside.as_os_str())
        }
        (Err(_), Some(file)) if path.is_file() => file,
        _ => (path, ".".as_ref()),
    };
    let git = [
        "git",
        "--literal-pathspecs",
        "-c",
        "core.quotePath=false",
        "grep",
        "--no-index",
        "--exclude-standard",
        "-nIE",
        "-e",
        pattern,
        "--",
    ];
    let command = git
        .into_iter()
        .map(String::from)
        .chain([within.to_string_lossy().into_owned()])
        .collect();
    let launch = crate::sys::process::Launch {
        folder: folder.to_owned(),
        ..tools.launch(command)
    };
    match shell::capture(launch, Duration::from_secs(60), overflow, &mut |_| {}).await? {
        (Some(exit), found) if exit.success() => Ok(found),
        (Some(_), said) if said.is_empty() => Ok("[Nothing matches.]".into()),
        (_, said) => Err(format!("The search failed or took too long. {said}")),
    }
}
