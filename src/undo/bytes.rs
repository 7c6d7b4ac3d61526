//! A file's bytes, left on disk until they are compared or copied.

use crate::base::{Problem, Result};
use crate::git::{Repo, Tree};
use crate::sys::files;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug, Clone)]
pub enum Bytes {
    /// A link's target.
    Small(Vec<u8>),
    Part(Arc<File>, Range<u64>),
    /// A whole file, with the length that it had when it was looked at.
    File(PathBuf, u64),
}

/// Holds the versions that a plan is made of. It has no name, so a kill leaves nothing behind.
pub struct Spool {
    pub file: Arc<File>,
    folder: PathBuf,
}

struct PartReader<'a> {
    file: &'a File,
    left: Range<u64>,
}

impl Read for PartReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left =
            usize::try_from(self.left.end.saturating_sub(self.left.start)).unwrap_or(usize::MAX);
        let wanted = buffer.len().min(left);
        let count = self.file.read_at(&mut buffer[..wanted], self.left.start)?;
        self.left.start += count as u64;
        Ok(count)
    }
}

impl Bytes {
    pub fn len(&self) -> u64 {
        match self {
            Self::Small(bytes) => bytes.len() as u64,
            Self::Part(_, range) => range.end.saturating_sub(range.start),
            Self::File(_, length) => *length,
        }
    }

    fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::Small(bytes) => Box::new(bytes.as_slice()),
            Self::Part(file, range) => Box::new(PartReader {
                file,
                left: range.clone(),
            }),
            Self::File(path, _) => Box::new(File::open(path)?),
        })
    }

    /// Fails if a file has changed its length since it was looked at.
    pub fn copy_to(&self, target: &mut impl Write) -> io::Result<()> {
        let mut source = io::BufReader::with_capacity(256 * 1024, self.reader()?);
        if io::copy(&mut source, target)? != self.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    /// `None` if they are more than `limit`, or cannot be read. Such bytes are neither merged nor converted.
    pub fn load(&self, limit: usize) -> Option<Vec<u8>> {
        if self.len() > limit as u64 {
            return None;
        }
        let mut bytes = Vec::new();
        self.copy_to(&mut bytes).ok()?;
        Some(bytes)
    }
}

/// What cannot be read is like nothing else, and so is never taken for replaceable.
impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.len() != other.len() => false,
            (Self::File(ours, _), Self::File(theirs, _)) if ours == theirs => true,
            (Self::Part(ours, here), Self::Part(theirs, there))
                if Arc::ptr_eq(ours, theirs) && here == there =>
            {
                true
            }
            _ => {
                let compare = || files::same_bytes(self.reader()?, other.reader()?);
                compare().is_ok_and(|is_same| is_same)
            }
        }
    }
}

impl Spool {
    /// Beside the repository, since the temporary folder may be in memory.
    pub fn new(repo: &Repo) -> Result<Self> {
        let folder = repo.git_dir.clone();
        let file = tempfile::tempfile_in(&folder)
            .map_err(|error| Problem::io("io.write_in", &folder, &error))?;
        Ok(Self {
            file: Arc::new(file),
            folder,
        })
    }

    pub fn part(&self, range: Range<u64>) -> Bytes {
        Bytes::Part(self.file.clone(), range)
    }

    fn length(&self) -> Result<u64> {
        let meta = self
            .file
            .metadata()
            .map_err(|error| Problem::io("io.write_in", &self.folder, &error))?;
        Ok(meta.len())
    }

    /// Gives what `append` has added to the file.
    pub fn add_with(&self, append: impl FnOnce(&File) -> Result<()>) -> Result<Bytes> {
        let start = self.length()?;
        append(&self.file)?;
        Ok(self.part(start..self.length()?))
    }

    /// The file that git would write for `path` in `tree`.
    pub fn checked_out(&self, repo: &Repo, tree: &Tree, path: &Path) -> Result<Bytes> {
        self.add_with(|file| repo.smudge_file_into(tree, path, file))
    }

    pub fn add(&self, bytes: &[u8]) -> Result<Bytes> {
        self.add_with(|mut file| {
            file.write_all(bytes)
                .map_err(|error| Problem::io("io.write_in", &self.folder, &error))
        })
    }
}
