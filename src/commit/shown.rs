//! What the committer sees of the changes: nothing that is held back, and a fair share of each
//! diff.

use super::{Changes, Item};
use crate::base::{Result, text};
use crate::config::git_agent::Options;
use crate::git::{Change, Repo, Tree};
use serde::Serialize;
use std::collections::BTreeMap;

/// What stands between two files' diffs in a patch.
const NEXT_FILE: &str = "\ndiff --git ";
const USUAL_BYTES: usize = 393_216;
const USUAL_FILES: usize = 150;

#[derive(Serialize)]
pub struct Shown {
    files: Vec<String>,
    diff: String,
}

/// The most that each may have, so that together they have at most `room`.
fn share(sizes: impl Iterator<Item = usize>, mut room: usize) -> usize {
    let mut sizes: Vec<usize> = sizes.collect();
    sizes.sort_unstable();
    for (size, left) in sizes.iter().zip((1..=sizes.len()).rev()) {
        if *size > room / left {
            return room / left;
        }
        room -= size;
    }
    usize::MAX
}

/// Past the limit, the deepest folders stand for their files.
fn listed(items: &[&Item], most: usize) -> Vec<String> {
    for depth in [usize::MAX, 4, 3, 2, 1] {
        let lines = folded(items, depth);
        if lines.len() <= most {
            return lines;
        }
    }
    let mut lines = folded(items, 0);
    lines.truncate(most);
    lines
}

/// A line for each item, or for each folder below the first `depth` that holds several.
fn folded(items: &[&Item], depth: usize) -> Vec<String> {
    let mut folders = BTreeMap::<&str, Vec<&Change>>::new();
    for Item { change, .. } in items {
        let folder = match change.path.match_indices('/').nth(depth) {
            Some((at, _)) => &change.path[..=at],
            None => &change.path,
        };
        folders.entry(folder).or_default().push(change);
    }
    let mut lines = Vec::new();
    for (folder, changes) in folders {
        lines.push(match changes[..] {
            [only] => format!("{} {}", only.kind.letter(), only.label()),
            _ => format!("{folder} ({} files)", changes.len()),
        });
    }
    lines
}

/// The diffs that a model may read.
fn readable_patch(repo: &Repo, from: &Tree, items: &[&Item]) -> Result<String> {
    let readable = items
        .iter()
        .filter(|item| item.hold.is_none() && !item.is_opaque);
    let to = repo.tree_with(from, readable.flat_map(|item| &item.edits))?;
    repo.patch(from, &to)
}

/// A limit that is not above zero is no setting.
fn limit_or(configured: Option<i64>, usual: usize) -> usize {
    match configured.map(usize::try_from) {
        Some(Ok(limit @ 1..)) => limit,
        _ => usual,
    }
}

/// `patch`, with each file's diff within these limits.
fn cut(patch: &str, bytes: usize, lines: usize) -> String {
    let mut files = Vec::new();
    for file in patch.split(NEXT_FILE) {
        let kept: String = text::head(file, bytes)
            .split_inclusive('\n')
            .take(lines)
            .collect();
        if kept.len() < file.len() {
            files.push(format!("{}\n[cut]", kept.trim_end()));
        } else {
            files.push(kept);
        }
    }
    files.join(NEXT_FILE)
}

impl Shown {
    /// The staged changes, and the others. `taken` says which items are to be committed.
    pub fn of(
        repo: &Repo,
        changes: &Changes,
        taken: impl Fn(usize) -> bool,
        options: &Options,
    ) -> Result<[Self; 2]> {
        let items = changes
            .items
            .iter()
            .enumerate()
            .filter(|(at, _)| taken(*at))
            .map(|(_, item)| item);
        let (staged, others): (Vec<&Item>, Vec<&Item>) = items.partition(|item| item.is_staged);
        let is_split = changes.items.iter().any(|item| item.is_staged);
        let others_base = if is_split {
            &changes.staged
        } else {
            &changes.base
        };
        let staged_patch = readable_patch(repo, &changes.base, &staged)?;
        let others_patch = readable_patch(repo, others_base, &others)?;

        let files = staged_patch
            .split(NEXT_FILE)
            .chain(others_patch.split(NEXT_FILE));
        let bytes = share(
            files.clone().map(str::len),
            limit_or(options.max_diff_bytes, USUAL_BYTES),
        );
        let lines = share(
            files.map(|file| file.lines().count()),
            limit_or(options.max_diff_lines, usize::MAX),
        );
        let most_files = limit_or(options.max_plan_files, USUAL_FILES);
        let shown = |items: &[&Item], patch: &str| Self {
            files: listed(items, most_files),
            diff: cut(patch, bytes, lines),
        };
        Ok([shown(&staged, &staged_patch), shown(&others, &others_patch)])
    }
}
