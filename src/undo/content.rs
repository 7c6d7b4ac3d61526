//! One file or link as it is on disk.

use super::bytes::Bytes;
use crate::base::{Problem, Result};
use crate::sys::files;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, lchown, symlink};
use std::path::Path;
use std::{fs, io};

#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    /// Absent for a link, whose bytes are its target.
    pub mode: Option<u32>,
    pub bytes: Bytes,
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
                    bytes: Bytes::Small(target.into_os_string().into_vec()),
                }))
            }
            Ok(meta) if meta.is_file() => Ok(Some(Self {
                mode: Some(meta.permissions().mode() & 0o7777),
                bytes: Bytes::File(file, meta.len()),
            })),
            _ => Ok(None),
        }
    }

    pub fn is_link(&self) -> bool {
        self.mode.is_none()
    }

    /// In one step, and in place of a link, not through it. It is made in `staging`, so that a kill
    /// leaves nothing among the user's files.
    pub fn write(&self, file: &Path, staging: &Path) -> Result<()> {
        let write = || {
            let owner = owner_for(file)?;
            create_folders(file, |_| None)?;
            match self.move_in(&staging.join("next"), file, owner) {
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                    self.move_in(&file.with_file_name(".devdeck-next"), file, owner)
                }
                moved => moved,
            }
        };
        write().map_err(|error| Problem::io("io.write", file, &error))
    }

    fn move_in(&self, draft: &Path, file: &Path, owner: Owner) -> io::Result<()> {
        files::remove_leftover(draft);
        if let Some(mode) = self.mode {
            let mut new = fs::File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(draft)?;
            self.bytes.copy_to(&mut new)?;
            // A change of owner clears the set-id bits.
            owner.give(draft);
            new.set_permissions(fs::Permissions::from_mode(mode))?;
        } else {
            let mut target = Vec::new();
            self.bytes.copy_to(&mut target)?;
            symlink(OsStr::from_bytes(&target), draft)?;
            owner.give(draft);
        }
        fs::rename(draft, file).inspect_err(|_| files::remove_leftover(draft))
    }
}

#[derive(Clone, Copy)]
struct Owner {
    user: u32,
    group: u32,
}

impl Owner {
    fn give(self, path: &Path) {
        // Only root can give a file away, and for anyone else there is seldom a need.
        if let Err(error) = lchown(path, Some(self.user), Some(self.group)) {
            tracing::debug!(%error, "a file keeps its maker as its owner");
        }
    }
}

/// That of the file, or else of the nearest folder above it.
fn owner_for(file: &Path) -> io::Result<Owner> {
    let nearest = file
        .ancestors()
        .find_map(|path| path.symlink_metadata().ok());
    let meta = nearest.ok_or(io::ErrorKind::NotFound)?;
    Ok(Owner {
        user: meta.uid(),
        group: meta.gid(),
    })
}

/// Those above `file` that are missing, each with its mode if that is known.
pub fn create_folders(file: &Path, mode_of: impl Fn(&Path) -> Option<u32>) -> io::Result<()> {
    let owner = owner_for(file)?;
    let missing: Vec<&Path> = file
        .ancestors()
        .skip(1)
        .take_while(|folder| !folder.exists())
        .collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir_all(folder)?;
        owner.give(folder);
        if let Some(mode) = mode_of(folder) {
            // Files have yet to go into it.
            fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700))?;
        }
    }
    Ok(())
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
