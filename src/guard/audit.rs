//! The log of every decision.

use crate::base::{Problem, Result};
use crate::sys::files::MIB;
use jiff::Timestamp;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Past this size the log takes the place of the one before it.
const SIZE_LIMIT: u64 = 16 * MIB as u64;

pub fn append(state: &Path, entry: &Value) -> Result<()> {
    let file = state.join("audit.jsonl");
    let is_full = file.metadata().is_ok_and(|meta| meta.len() > SIZE_LIMIT);
    // Another process may have just moved it. A log that grows is better than a lost entry.
    if is_full && let Err(error) = fs::rename(&file, state.join("audit-before.jsonl")) {
        tracing::warn!(%error, "cannot set the full audit log aside");
    }
    let open = File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&file);
    open.and_then(|mut log| log.write_all(format!("{entry}\n").as_bytes()))
        .map_err(|error| Problem::io("io.write", &file, &error))
}

/// The latest `limit` entries from that moment on, oldest first.
pub fn since(state: &Path, moment: u64, limit: usize) -> Vec<Value> {
    let log = match fs::read_to_string(state.join("audit.jsonl")) {
        Ok(log) => log,
        Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
        // It only reminds an agent of its own calls. No decision rests on it.
        Err(error) => {
            tracing::warn!(%error, "cannot read the audit log");
            return Vec::new();
        }
    };
    let mut entries = Vec::new();
    for line in log.lines().rev() {
        // A crash can leave half a line.
        let Ok(entry) = serde_json::from_str::<Value>(line) else {
            tracing::debug!("skipped a damaged line of the audit log");
            continue;
        };
        let is_later = time(&entry).is_some_and(|at| at.as_millisecond() >= moment.cast_signed());
        if !is_later || entries.len() == limit {
            break;
        }
        entries.push(entry);
    }
    entries.reverse();
    entries
}

fn time(entry: &Value) -> Option<Timestamp> {
    entry["at"].as_str()?.parse().ok()
}
