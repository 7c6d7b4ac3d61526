//! The gates that ask for a file, or for a text in one.

use super::result::CheckResult;
use crate::base::{Message, Result, msg};
use crate::sys::files::{self, MIB};
use std::path::Path;

const SIZE_LIMIT: usize = 64 * MIB;

pub(super) fn judge(root: &Path, path: &str, is_pattern: bool, text: Option<&str>) -> CheckResult {
    if is_pattern {
        judge_pattern(root, path, text)
    } else {
        judge_file(root, path, text)
    }
}

fn holds(file: &Path, text: &str) -> Result<bool> {
    Ok(file.is_file() && files::read_text(file, SIZE_LIMIT)?.contains(text))
}

pub fn judge_file(root: &Path, path: &str, text: Option<&str>) -> CheckResult {
    let file = root.join(path);
    if path.is_empty() || !file.exists() {
        return CheckResult::failed(msg!("gate.no_file", path = path));
    }
    let Some(text) = text else {
        return CheckResult::passed();
    };
    match holds(&file, text) {
        Ok(true) => CheckResult::passed(),
        Ok(false) => CheckResult::failed(msg!("gate.lacks_text", path = path, text = text)),
        Err(problem) => CheckResult::failed(msg!(
            "gate.unreadable",
            path = path,
            reason = problem.message
        )),
    }
}

/// What cannot be read matches nothing: a pattern may well take in binary files.
fn judge_pattern(root: &Path, pattern: &str, text: Option<&str>) -> CheckResult {
    let whole = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
    let mut found = match glob::glob(&whole.to_string_lossy()) {
        Ok(found) => found.flatten().peekable(),
        Err(error) => return CheckResult::failed(Message::literal(error.msg)),
    };
    if found.peek().is_none() {
        return CheckResult::failed(msg!("gate.no_match", path = pattern));
    }
    match text {
        Some(text) if !found.any(|file| holds(&file, text) == Ok(true)) => {
            CheckResult::failed(msg!("gate.none_contains", path = pattern, text = text))
        }
        _ => CheckResult::passed(),
    }
}
