//! What a running editor, database or agent keeps beside a file. It is nobody's work, it may hold the
//! content of a secret file, and replacing it does harm. So it is treated as if it were ignored.

use super::secret_paths::is_secret_path;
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
    /// It may be all that there is of text that was never saved.
    Swap,
    /// An editor's copy of the version before the last save.
    Backup,
    /// An agent's record of its chats.
    History,
    /// It may have a database's latest rows.
    Journal,
}

/// As Vim, Emacs, Kate, LibreOffice and JetBrains' editors name their swap, undo and lock files.
fn of_editor(name: &str) -> Option<Kind> {
    const SWAPS: [&str; 4] = [".swp", ".swo", ".swn", ".kate-swp"];
    let is_hidden_with = |ending: &&str| name.starts_with('.') && name.ends_with(ending);
    let is_autosave = name.len() > 2 && name.starts_with('#') && name.ends_with('#');
    if is_autosave || SWAPS.iter().any(is_hidden_with) {
        return Some(Kind::Swap);
    }
    let is_passing = [".swx", ".un~"].iter().any(is_hidden_with)
        || name.starts_with(".#")
        || name.starts_with(".~lock.")
        || name.ends_with("___jb_tmp___");
    is_passing.then_some(Kind::Passing)
}

/// Vim marks that in the first block of its file. The others write theirs only for such text.
fn has_unsaved_text(swap: &Path) -> bool {
    const VIM_MARK: usize = 1007;
    let bytes = std::fs::read(swap).unwrap_or_default();
    !bytes.starts_with(b"b0VIM") || bytes.get(VIM_MARK) == Some(&b'U')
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
    if path.iter().any(is_cache) {
        return Some(Kind::Passing);
    }
    if let Some(kind) = of_editor(&name) {
        return Some(kind);
    }
    let is_database = |it: PathBuf| {
        DATABASES
            .iter()
            .any(|end| it.to_string_lossy().ends_with(end))
    };
    let kind = if HISTORIES.contains(&&*name) {
        Kind::History
    } else if name.ends_with('~') && !is_secret_path(path) {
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

/// A copy of the project has no use for it.
pub fn is_private_to_its_program(path: &Path) -> bool {
    !matches!(kind_of(path), None | Some(Kind::Journal))
}

/// Whether its program makes the file at `path` all the time, so that it is not worth a word.
pub fn is_made_routinely(root: &Path, path: &Path, size: u64) -> bool {
    let has_original = || {
        root.join(path.to_string_lossy().trim_end_matches('~'))
            .exists()
    };
    match kind_of(path) {
        Some(Kind::Passing | Kind::Swap | Kind::History) => true,
        Some(Kind::Backup) => has_original(),
        Some(Kind::Journal) => size == 0,
        None => false,
    }
}

/// The same for a change that loses nothing. `earlier` is a copy, and a deleted file has no `size`.
pub fn is_changed_routinely(path: &Path, earlier: &Path, size: Option<u64>) -> bool {
    let earlier_size = || earlier.metadata().map_or(0, |meta| meta.len());
    match kind_of(path) {
        Some(Kind::Passing) => true,
        Some(Kind::Swap) => size.is_some() || !has_unsaved_text(earlier),
        Some(Kind::Backup) => size.is_some(),
        Some(Kind::History) => size.is_some_and(|size| size >= earlier_size()),
        Some(Kind::Journal) | None => false,
    }
}
