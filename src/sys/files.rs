//! Reading text as people save it, and writing so that a crash leaves the old file or the new one.

use crate::base::{Problem, Result, msg};
use serde::Serialize;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use tempfile::NamedTempFile;

pub const MIB: usize = 1 << 20;

/// UTF-8 text without a byte order mark and with `\n` line ends, of at most `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::io("io.read", path, &error))?;
    if bytes.len() > limit {
        let message = msg!(
            "error.file_too_large",
            path = path.display(),
            limit = limit / MIB
        );
        return Err(Problem::new(message).hint(msg!("hint.shorten_file")));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = 1 + bytes[..error.valid_up_to()]
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        Problem::new(msg!("error.not_utf8"))
            .at(&path.display().to_string(), line)
            .hint(msg!("hint.save_as_utf8"))
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// [`read_text`], for a file that is empty until it is first written.
pub fn read_text_or_empty(path: &Path, limit: usize) -> Result<String> {
    if path.exists() {
        read_text(path, limit)
    } else {
        Ok(String::new())
    }
}

/// [`read_text`], for a file that the caller can do without. A failure is logged.
pub fn read_text_if_possible(path: &Path, limit: usize) -> Option<String> {
    // Opening a pipe, such as a password manager's `.env`, could wait for ever.
    if !path.is_file() {
        return None;
    }
    match read_text(path, limit) {
        Ok(text) => Some(text),
        Err(problem) => {
            tracing::warn!(%problem, "going on without a file");
            None
        }
    }
}

/// [`entries`], for a caller that goes on with as much as can be read. A failure is logged.
pub fn readable_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let named = folder.to_owned();
    let report = move |error: io::Error| {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            tracing::warn!(folder = %named.display(), %error, "cannot list a folder");
        }
    };
    let mut listing = folder.read_dir().map_err(&report).ok();
    std::iter::from_fn(move || {
        let entry = listing.as_mut()?.next()?.map_err(&report).ok()?;
        Some(entry.path())
    })
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Problem::io("io.create", path, &error))
}

pub fn is_disk_full(path: &Path) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0)
}

/// Replaces `path` in one step. The file is readable by its owner only.
pub fn write_atomic(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_dir(folder)?;
    let write = || {
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| Problem::io("io.write", path, &error))
}

/// [`write_atomic`], of a value as JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json =
        serde_json::to_vec(value).map_err(|error| Problem::io("io.write", path, &error.into()))?;
    write_atomic(path, &json)
}

/// For a file that holds a key.
pub fn read_private(path: &Path) -> Result<String> {
    let mode = path
        .metadata()
        .map_err(|error| Problem::io("io.read", path, &error))?
        .permissions()
        .mode();
    if mode & 0o077 != 0 {
        let problem = Problem::new(msg!("error.open_to_others", path = path.display()));
        return Err(problem.hint(msg!("hint.chmod", path = path.display())));
    }
    read_text(path, MIB)
}

/// Replaces a file of the user's in one step. It keeps its mode and owner, and a link to it stays a
/// link.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let written = match path.canonicalize() {
        Ok(real) => replace_existing(&real, content),
        Err(_) => write_new(path, content),
    };
    written.map_err(|error| Problem::io("io.write", path, &error))
}

fn write_new(path: &Path, content: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, content)
}

fn replace_existing(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = path.metadata()?;
    if !old.is_file() || old.permissions().readonly() {
        return Err(io::Error::other("it is read-only, or not a file"));
    }
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    // Only root can give a file away, and for anyone else there is seldom a need.
    if let Err(error) = fchown(file.as_file(), Some(old.uid()), Some(old.gid())) {
        tracing::debug!(path = %path.display(), %error, "cannot keep a file's owner");
    }
    file.as_file().set_permissions(old.permissions())?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// [`replace`], with the byte order mark and the line ends that the file has now.
pub fn rewrite(path: &Path, text: &str) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(MIB as u64).read_to_end(&mut start));
        read.map_err(|error| Problem::io("io.read", path, &error))?;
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
    if marker.is_symlink() {
        remove(&marker)?;
    }
    fs::write(&marker, "*\n").map_err(|error| Problem::io("io.write", &marker, &error))
}

/// The permissions that new files do not get. Asking by system call would change it for other
/// threads.
///
/// It can only be read by setting it, so `main` calls this before there is another thread.
pub fn umask() -> u32 {
    static MASK: LazyLock<u32> = LazyLock::new(|| {
        let mask = rustix::process::umask(rustix::fs::Mode::RWXO);
        rustix::process::umask(mask);
        #[allow(clippy::useless_conversion, reason = "it has 16 bits on macOS")]
        mask.as_raw_mode().into()
    });
    *MASK
}

/// A file, a link or a whole folder. What is at `to` already stays.
pub fn copy_new(from: &Path, to: &Path) -> io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir_all(to)?;
        for entry in from.read_dir()? {
            let entry = entry?;
            copy_new(&entry.path(), &to.join(entry.file_name()))?;
        }
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    if kind.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else if kind.is_file() {
        // A part would pass for the whole at the next try.
        fs::copy(from, to).inspect_err(|_| remove_leftover(to))?;
    }
    Ok(())
}

pub fn link_if_absent(target: &Path, link: &Path) -> Result<()> {
    match symlink(target, link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked.map_err(|error| Problem::io("io.create", link, &error)),
    }
}

/// What is in a folder. One that does not exist yet is empty.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|error| Problem::io("io.read", folder, &error)),
    }
}

/// Removes a file, or a folder with all in it. What is not there needs no removing.
pub fn remove(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|meta| meta.is_dir());
    let removed = if is_folder {
        remove_folder(path)
    } else {
        fs::remove_file(path)
    };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(|error| Problem::io("io.delete", path, &error)),
    }
}

/// [`remove`], for a leftover of devdeck's own that does no harm if it stays.
pub fn remove_leftover(path: &Path) {
    if let Err(problem) = remove(path) {
        tracing::warn!(%problem, "a leftover stays");
    }
}

/// Also one with read-only folders in it, as Go's module cache has.
fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            make_writable(folder)?;
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Whether two sources give the same bytes, in bounded memory.
pub fn same_bytes(mut one: impl Read, mut other: impl Read) -> io::Result<bool> {
    const PIECE: u64 = 256 * 1024;
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    loop {
        ours.clear();
        theirs.clear();
        one.by_ref().take(PIECE).read_to_end(&mut ours)?;
        other.by_ref().take(PIECE).read_to_end(&mut theirs)?;
        if ours != theirs || ours.is_empty() {
            return Ok(ours == theirs);
        }
    }
}

/// Two files with the same bytes, or two links with the same target. False if either cannot be read.
pub fn are_alike(one: &Path, other: &Path) -> bool {
    let compare = || {
        let ours = one.symlink_metadata()?;
        let theirs = other.symlink_metadata()?;
        if ours.is_symlink() || theirs.is_symlink() {
            return Ok(one.read_link()? == other.read_link()?);
        }
        if !ours.is_file() || !theirs.is_file() || ours.len() != theirs.len() {
            return Ok(false);
        }
        same_bytes(File::open(one)?, File::open(other)?)
    };
    compare().is_ok_and(|is_same| is_same)
}

/// Creates a folder that only its owner can open.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path);
    created.map_err(|error| Problem::io("io.create", path, &error))
}

/// When it was last written, moved or given another mode. No program can set this time.
pub fn changed_at(meta: &fs::Metadata) -> SystemTime {
    let seconds = Duration::from_secs(meta.ctime().unsigned_abs());
    UNIX_EPOCH + seconds + Duration::from_nanos(meta.ctime_nsec().unsigned_abs())
}

/// Whether it was written, removed or moved after `moment`, alone or with a folder.
pub fn was_touched_since(file: &Path, moment: SystemTime) -> bool {
    let is_later = |meta: &fs::Metadata| changed_at(meta) > moment;
    // A new entry sets both times of a folder, and a move only the one.
    let was_moved = |meta: &fs::Metadata| meta.modified().is_ok_and(|at| at != changed_at(meta));
    // A removal leaves its time only on the folder.
    let mut places = file.ancestors().flat_map(Path::symlink_metadata);
    places.next().is_some_and(|nearest| is_later(&nearest))
        || places.any(|folder| is_later(&folder) && was_moved(&folder))
}
