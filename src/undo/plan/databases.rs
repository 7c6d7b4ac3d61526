//! A SQLite database and its journal change together or not at all. One version's journal beside
//! another version of the database corrupts it, and so does replacing either while it is open.

use super::Plan;
use crate::base::msg;
use crate::git::working_files::database_of;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const OPEN: &str = "rewind.database_open";
const HEADER: &[u8; 16] = b"SQLite format 3\0";

fn is_database(file: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    file.is_file()
        && File::open(file).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        && start == *HEADER
}

/// SQLite removes the journal when its last user closes the database.
fn is_open(file: &Path) -> bool {
    let mut journal = file.as_os_str().to_owned();
    journal.push("-wal");
    Path::new(&journal).exists()
}

impl Plan {
    pub(super) fn spare_databases(&mut self, root: &Path) {
        let mut staying: Vec<(PathBuf, &str)> = Vec::new();
        for path in self.swaps.keys() {
            let database = database_of(path).unwrap_or_else(|| path.clone());
            let file = root.join(&database);
            let why = if is_open(&file) {
                OPEN
            } else if !self.swaps.contains_key(&database) {
                "rewind.journal_alone"
            } else {
                continue;
            };
            if is_database(&file) {
                staying.push((path.clone(), why));
            }
        }
        for (path, why) in staying {
            let other = self.swaps.remove(&path).and_then(|swap| swap.to);
            self.spare(&path, msg!(why));
            self.add_conflict(&path, other);
            if why == OPEN {
                self.waiting.insert(path);
            }
        }
    }
}
