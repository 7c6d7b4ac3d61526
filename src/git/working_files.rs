//! What a running editor, database or agent keeps beside a file. It is nobody's work, it may hold the
//! content of a secret file, and replacing it does harm. So it is treated as if it were ignored.

use super::ChangeKind;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// What SQLite adds to a database's name.
const SIDES: [&str; 3] = ["-wal", "-shm", "-journal"];
const DATABASES: [&str; 4] = [".db", ".db3", ".sqlite", ".sqlite3"];
const HISTORIES: [&str; 2] = [".aider.chat.history.md", ".aider.input.history"];
/// Here such a file is a test's input.
const FIXTURES: [&str; 3] = ["fixtures", "testdata", "__fixtures__"];

enum Kind {
    /// It means nothing once its program has ended.
    Passing,
    /// An editor's copy of the version before the last save, or an agent's record of its chats.
    Backup,
    /// It may have a database's latest rows.
    Journal,
}

/// As Vim, Emacs, Kate, LibreOffice and JetBrains' editors name their swap, undo and lock files.
fn is_editors(name: &str) -> bool {
    const SWAPS: [&str; 6] = [".swp", ".swo", ".swn", ".swx", ".un~", ".kate-swp"];
    (name.starts_with('.') && SWAPS.iter().any(|ending| name.ends_with(ending)))
        || name.starts_with(".#")
        || name.starts_with(".~lock.")
        || (name.len() > 2 && name.starts_with('#') && name.ends_with('#'))
        || name.ends_with("___jb_tmp___")
}

/// The database whose journal `path` would be.
pub fn database_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let database = SIDES.iter().find_map(|side| name.strip_suffix(side))?;
    Some(path.with_file_name(database))
}

fn kind_of(path: &Path) -> Option<Kind> {
    let name = path.file_name()?.to_string_lossy();
    let is_cache = |part: &OsStr| part.as_encoded_bytes().starts_with(b".aider.tags.cache");
    if is_editors(&name) || path.iter().any(is_cache) {
        return Some(Kind::Passing);
    }
    let is_database = |it: PathBuf| {
        DATABASES
            .iter()
            .any(|end| it.to_string_lossy().ends_with(end))
    };
    let kind = if name.ends_with('~') || HISTORIES.contains(&&*name) {
        Kind::Backup
    } else if !database_of(path).is_some_and(is_database) {
        return None;
    } else if name.ends_with("-shm") {
        Kind::Passing
    } else {
        Kind::Journal
    };
    let is_fixture = path
        .iter()
        .any(|part| FIXTURES.iter().any(|it| part == *it));
    (!is_fixture).then_some(kind)
}

pub fn is_working_file(path: &Path) -> bool {
    kind_of(path).is_some()
}

/// Its program does that to it all the time, and nothing is lost by it.
pub fn is_routine(path: &Path, change: ChangeKind) -> bool {
    match kind_of(path) {
        Some(Kind::Passing) => true,
        Some(Kind::Backup) => change != ChangeKind::Deleted,
        Some(Kind::Journal) => change == ChangeKind::Added,
        None => false,
    }
}
