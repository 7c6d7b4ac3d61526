//! One file or link as it is on disk.

use crate::problem::{Problem, Result};
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    /// Absent for a link, whose bytes are its target.
    pub mode: Option<u32>,
    pub bytes: Vec<u8>,
}

/// The folders of `path` that are files or links instead. Nothing is read or written through them.
pub fn obstacles<'a>(root: &Path, path: &'a Path) -> impl Iterator<Item = &'a Path> {
    let folders = path.ancestors().skip(1).filter(|folder| *folder != "");
    folders.filter(|folder| {
        root.join(folder)
            .symlink_metadata()
            .is_ok_and(|meta| !meta.is_dir())
    })
}

impl Content {
    pub fn read(root: &Path, path: &Path) -> Result<Option<Self>> {
        let file = root.join(path);
        let read = match file
            .symlink_metadata()
            .ok()
            .filter(|_| obstacles(root, path).next().is_none())
        {
            Some(meta) if meta.is_symlink() => file.read_link().map(|to| Self {
                mode: None,
                bytes: to.into_os_string().into_vec(),
            }),
            Some(meta) if meta.is_file() => fs::read(&file).map(|bytes| Self {
                mode: Some(meta.permissions().mode() & 0o7777),
                bytes,
            }),
            _ => return Ok(None),
        };
        read.map(Some)
            .map_err(|error| Problem::io("read", &file, &error))
    }

    /// In one step, and in place of a link, not through it.
    pub fn write(&self, file: &Path) -> Result<()> {
        let folder = file.parent().unwrap_or(file);
        let write = || {
            fs::create_dir_all(folder)?;
            let Some(mode) = self.mode else {
                let link =
                    |at: &Path| std::os::unix::fs::symlink(OsStr::from_bytes(&self.bytes), at);
                return Ok(tempfile::Builder::new()
                    .make_in(folder, link)?
                    .persist(file)?);
            };
            let mut new = tempfile::NamedTempFile::new_in(folder)?;
            new.write_all(&self.bytes)?;
            new.as_file()
                .set_permissions(fs::Permissions::from_mode(mode))?;
            Ok(new.persist(file).map(drop)?)
        };
        write().map_err(|error| Problem::io("write", file, &error))
    }
}

/// Every line of it ends in CRLF.
pub fn has_returns(bytes: &[u8]) -> bool {
    let mut lines = bytes
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .peekable();
    lines.peek().is_some() && lines.all(|line| line.ends_with(b"\r\n"))
}

pub fn with_returns(bytes: &[u8]) -> Vec<u8> {
    let line = |line: &[u8]| match line.strip_suffix(b"\n") {
        Some(text) if !text.ends_with(b"\r") => [text, b"\r\n"].concat(),
        _ => line.to_vec(),
    };
    bytes
        .split_inclusive(|byte| *byte == b'\n')
        .flat_map(line)
        .collect()
}
