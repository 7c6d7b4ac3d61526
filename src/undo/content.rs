//! One file or link as it is on disk.

use crate::base::{Problem, Result};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    /// Absent for a link, whose bytes are its target.
    pub mode: Option<u32>,
    pub bytes: Vec<u8>,
}

/// A file that is not there is `None`.
pub type Slot = Option<Content>;

/// One thing at a path in place of another.
#[derive(Debug)]
pub struct Swap {
    pub from: Slot,
    pub to: Slot,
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
    /// `None` if no file or link is at `path`.
    pub fn read(root: &Path, path: &Path) -> Result<Slot> {
        if obstacles(root, path).next().is_some() {
            return Ok(None);
        }
        let file = root.join(path);
        let unreadable = |error| Problem::io("io.read", &file, &error);
        match file.symlink_metadata() {
            Ok(meta) if meta.is_symlink() => {
                let target = file.read_link().map_err(unreadable)?;
                Ok(Some(Self {
                    mode: None,
                    bytes: target.into_os_string().into_vec(),
                }))
            }
            Ok(meta) if meta.is_file() => Ok(Some(Self {
                mode: Some(meta.permissions().mode() & 0o7777),
                bytes: fs::read(&file).map_err(unreadable)?,
            })),
            _ => Ok(None),
        }
    }

    pub fn is_link(&self) -> bool {
        self.mode.is_none()
    }

    /// In one step, and in place of a link, not through it.
    pub fn write(&self, file: &Path) -> Result<()> {
        self.persist(file)
            .map_err(|error| Problem::io("io.write", file, &error))
    }

    fn persist(&self, file: &Path) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)?;
        if let Some(mode) = self.mode {
            let mut new = tempfile::NamedTempFile::new_in(folder)?;
            new.write_all(&self.bytes)?;
            new.as_file()
                .set_permissions(fs::Permissions::from_mode(mode))?;
            new.persist(file)?;
        } else {
            let target = OsStr::from_bytes(&self.bytes);
            let new = tempfile::Builder::new().make_in(folder, |at| symlink(target, at))?;
            new.persist(file)?;
        }
        Ok(())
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
