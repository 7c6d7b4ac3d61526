//! The log of every decision.

use crate::problem::{Problem, Result};
use crate::sys::files::MIB;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Past this size the log takes the place of the one before it.
const SIZE_LIMIT: u64 = 16 * MIB as u64;

pub fn append(state: &Path, entry: &serde_json::Value) -> Result<()> {
    let file = state.join("audit.jsonl");
    if file.metadata().is_ok_and(|meta| meta.len() > SIZE_LIMIT) {
        let _ = std::fs::rename(&file, state.join("audit-before.jsonl"));
    }
    let open = std::fs::File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&file);
    open.and_then(|mut log| log.write_all(format!("{entry}\n").as_bytes()))
        .map_err(|error| Problem::io("write", &file, &error))
}

/// The latest `limit` entries from that moment on, oldest first.
pub fn since(state: &Path, moment: u64, limit: usize) -> Vec<serde_json::Value> {
    let log = std::fs::read_to_string(state.join("audit.jsonl")).unwrap_or_default();
    let time = |entry: &serde_json::Value| entry["at"].as_str()?.parse::<jiff::Timestamp>().ok();
    let entries = log
        .lines()
        .rev()
        .filter_map(|line| serde_json::from_str(line).ok());
    let is_later = |entry: &serde_json::Value| {
        time(entry).is_some_and(|at| at.as_millisecond() >= moment.cast_signed())
    };
    let mut later: Vec<_> = entries.take_while(is_later).take(limit).collect();
    later.reverse();
    later
}
