//! Reading text as people save it, and writing so that a crash leaves the old file or the new one.

use crate::problem::{Problem, Result};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

pub const MIB: usize = 1 << 20;

/// UTF-8 text without a byte order mark and with `\n` line ends, of at most `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::io("read", path, &error))?;
    if bytes.len() > limit {
        let message = format!("{} is larger than {} MiB", path.display(), limit / MIB);
        return Err(
            Problem::new(message).hint("shorten it, or check that it is the file you meant")
        );
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = 1 + bytes[..error.valid_up_to()]
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        Problem::new("this is not UTF-8 text")
            .at(&path.display().to_string(), line)
            .hint("save the file as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Problem::io("create", path, &error))
}

pub fn is_disk_full(path: &Path) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0)
}

/// Replaces `path` in one step. The file is readable by its owner only.
pub fn write_atomic(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_dir(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| Problem::io("write", path, &error))
}

/// For a file that holds a key.
pub fn read_private(path: &Path) -> Result<String> {
    let mode = path
        .metadata()
        .map_err(|error| Problem::io("read", path, &error))?
        .permissions()
        .mode();
    if mode & 0o077 != 0 {
        let problem = Problem::new(format!("other users can open {}", path.display()));
        return Err(problem.hint(format!("run `chmod 600 {}`", path.display())));
    }
    read_text(path, MIB)
}

/// Replaces a file of the user's in one step. It keeps its mode and owner, and a link to it stays a link.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let Ok(real) = path.canonicalize() else {
            path.parent().map(fs::create_dir_all).transpose()?;
            return fs::write(path, content);
        };
        let old = real.metadata()?;
        if !old.is_file() || old.permissions().readonly() {
            return Err(std::io::Error::other("it is read-only, or not a file"));
        }
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        file.write_all(content)?;
        // Only root can give a file away, and for anyone else there is seldom a need.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
        file.as_file().sync_data()?;
        Ok(file.persist(real).map(drop)?)
    };
    write().map_err(|error| Problem::io("write", path, &error))
}

/// [`replace`], with the byte order mark and the line ends that the file has now.
pub fn rewrite(path: &Path, text: &str) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(MIB as u64).read_to_end(&mut start));
        read.map_err(|error| Problem::io("read", path, &error))?;
    }
    let start = String::from_utf8_lossy(&start);
    let mark = if start.starts_with('\u{feff}') && !text.starts_with('\u{feff}') {
        "\u{feff}"
    } else {
        ""
    };
    let uses_returns = start
        .split_inclusive('\n')
        .next()
        .is_some_and(|line| line.ends_with("\r\n"));
    let text = if uses_returns {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text.to_owned()
    };
    replace(path, format!("{mark}{text}").as_bytes())
}

/// Creates a folder that git never lists.
pub fn create_ignored_dir(path: &Path) -> Result<()> {
    create_dir(path)?;
    let marker = path.join(".gitignore");
    if fs::read(&marker).is_ok_and(|rules| !rules.is_empty()) {
        return Ok(());
    }
    fs::write(&marker, "*\n").map_err(|error| Problem::io("write", &marker, &error))
}

/// The permissions that new files do not get. Asking by system call would change it for other threads.
pub fn umask() -> u32 {
    static MASK: std::sync::LazyLock<Option<u32>> = std::sync::LazyLock::new(|| {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        u32::from_str_radix(
            status
                .lines()
                .find_map(|line| line.strip_prefix("Umask:"))?
                .trim(),
            8,
        )
        .ok()
    });
    MASK.unwrap_or(0o022)
}

/// A file, a link or a whole folder. What is at `to` already stays.
pub fn copy_new(from: &Path, to: &Path) -> std::io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    fs::create_dir_all(if kind.is_dir() {
        to
    } else {
        to.parent().unwrap_or(to)
    })?;
    match kind {
        _ if kind.is_dir() => from.read_dir()?.try_for_each(|entry| {
            entry.and_then(|entry| copy_new(&entry.path(), &to.join(entry.file_name())))
        }),
        _ if to.symlink_metadata().is_ok() => Ok(()),
        _ if kind.is_symlink() => std::os::unix::fs::symlink(from.read_link()?, to),
        _ if kind.is_file() => fs::copy(from, to).map(drop),
        _ => Ok(()),
    }
}
