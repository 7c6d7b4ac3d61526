//! What a change did to the tests, as the old and the new lines.

use crate::base::{Result, text};
use crate::config::template::{fenced, plain};
use crate::evidence::Weakening;
use crate::git::{Change, Repo};
use crate::review::{DiffBody, FileDiff, Side, TextDiff};
use crate::sys::Secrets;

const WEAKENINGS_SHOWN: usize = 200;
const FILES_SHOWN: usize = 20;
/// The others follow the file's lines, so that a small screen shows an assertion at once.
const NAMED_FIRST: usize = 2;
/// Of each file.
const LINES_SHOWN: usize = 120;
const LINE_BYTES: usize = 400;
/// Unchanged lines on each side.
const CONTEXT: usize = 1;

/// In Markdown: what was found in each file, and then its lines. Without `repo`, only the first.
pub fn describe(
    repo: Option<&Repo>,
    found: &[Weakening],
    changes: &[Change],
    secrets: &Secrets,
) -> Result<String> {
    let mut found: Vec<&Weakening> = found.iter().take(WEAKENINGS_SHOWN).collect();
    found.sort_by_key(|weakening| &weakening.file);
    let mut parts = Vec::new();
    for (at, in_file) in found.chunk_by(|a, b| a.file == b.file).enumerate() {
        let lines: Vec<String> = in_file
            .iter()
            .map(|weakening| format!("- {}", plain(&weakening.describe().to_string())))
            .collect();
        let (first, others) = lines.split_at(lines.len().min(NAMED_FIRST));
        parts.push(first.join("\n"));
        let is_its = |change: &&Change| change.paths().any(|path| *path == in_file[0].file);
        if at < FILES_SHOWN
            && let Some(repo) = repo
            && let Some(change) = changes.iter().find(is_its)
            && let DiffBody::Text(diff) = FileDiff::load(repo, change.clone(), secrets)?.body
            && let Some(lines) = excerpt(&diff, in_file)
        {
            parts.push(fenced(&lines, "diff"));
        }
        if !others.is_empty() {
            parts.push(others.join("\n"));
        }
    }
    Ok(parts.join("\n\n"))
}

/// Each run of changed lines that took old ones away, and each new line that was pointed out. Tests
/// that are merely new are not what the user is asked about.
fn matters(diff: &TextDiff, found: &[&Weakening]) -> Vec<bool> {
    let mut matters = Vec::new();
    for run in diff
        .lines
        .chunk_by(|a, b| (a.side == Side::Both) == (b.side == Side::Both))
    {
        let replaces = run.iter().any(|line| line.side == Side::Old);
        for line in run {
            let is_named = found
                .iter()
                .any(|weakening| line.new == Some(weakening.line));
            matters.push(replaces || (line.side == Side::New && is_named));
        }
    }
    matters
}

fn excerpt(diff: &TextDiff, found: &[&Weakening]) -> Option<String> {
    let matters = matters(diff, found);
    let is_shown = |at: &usize| {
        matters[at.saturating_sub(CONTEXT)..matters.len().min(at + CONTEXT + 1)].contains(&true)
    };
    let mut lines = Vec::new();
    let mut next = None;
    for at in (0..matters.len()).filter(is_shown) {
        if next.is_some_and(|next| next != at) || lines.len() >= LINES_SHOWN {
            lines.push("…".to_owned());
        }
        if lines.len() > LINES_SHOWN {
            break;
        }
        let (_, sign) = diff.lines[at].side.class_and_sign();
        lines.push(format!(
            "{sign} {}",
            text::reveal(text::head(diff.text(at), LINE_BYTES))
        ));
        next = Some(at + 1);
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}
