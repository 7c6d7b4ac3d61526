//! What the committer sees of the changes: nothing that is held back, and a fair share of each diff.

use super::{Changes, Item};
use crate::config::git_agent::Options;
use crate::git::{Repo, Tree};
use crate::problem::Result;
use crate::text;
use serde::Serialize;
use std::collections::BTreeMap;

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
    let line = |item: &&Item| format!("{} {}", item.change.kind.letter(), item.change.label());
    let folded = |depth: usize| {
        let mut folders = BTreeMap::<_, Vec<String>>::new();
        for item in items {
            let path = &item.change.path;
            folders
                .entry(
                    path.match_indices('/')
                        .nth(depth)
                        .map_or(path.as_str(), |(at, _)| &path[..=at]),
                )
                .or_default()
                .push(line(item));
        }
        let named = |(folder, mut lines): (&str, Vec<String>)| {
            if lines.len() > 1 {
                format!("{folder} ({} files)", lines.len())
            } else {
                lines.remove(0)
            }
        };
        folders.into_iter().map(named).collect::<Vec<_>>()
    };
    let fitting = [usize::MAX, 4, 3, 2, 1]
        .into_iter()
        .map(folded)
        .find(|lines| lines.len() <= most);
    fitting.unwrap_or_else(|| folded(0).into_iter().take(most).collect())
}

impl Shown {
    /// The staged changes, and the others. `taken` says which items are to be committed.
    pub fn of(
        repo: &Repo,
        changes: &Changes,
        taken: impl Fn(usize) -> bool,
        options: &Options,
    ) -> Result<[Self; 2]> {
        let positive = |limit: Option<i64>| usize::try_from(limit?).ok().filter(|limit| *limit > 0);
        let part = |is_staged: bool, from: &Tree| {
            let own = changes
                .items
                .iter()
                .enumerate()
                .filter(|(at, item)| item.is_staged == is_staged && taken(*at));
            let items: Vec<&Item> = own.map(|(_, item)| item).collect();
            let readable = items
                .iter()
                .filter(|item| item.hold.is_none() && !item.is_opaque)
                .flat_map(|item| &item.edits);
            repo.patch(from, &repo.tree_with(from, readable)?)
                .map(|patch| (items, patch))
        };
        let is_split = changes.items.iter().any(|item| item.is_staged);
        let parts = [
            part(true, &changes.base)?,
            part(
                false,
                if is_split {
                    &changes.staged
                } else {
                    &changes.base
                },
            )?,
        ];
        let files = || {
            parts
                .iter()
                .flat_map(|(_, patch)| patch.split("\ndiff --git "))
        };
        let bytes = share(
            files().map(str::len),
            positive(options.max_diff_bytes).unwrap_or(USUAL_BYTES),
        );
        let lines = share(
            files().map(|file| file.lines().count()),
            positive(options.max_diff_lines).unwrap_or(usize::MAX),
        );
        let cut = |file: &str| {
            let kept: String = text::head(file, bytes)
                .split_inclusive('\n')
                .take(lines)
                .collect();
            if kept.len() < file.len() {
                format!("{}\n[cut]", kept.trim_end())
            } else {
                kept
            }
        };
        Ok(parts.each_ref().map(|(items, patch)| Self {
            files: listed(
                items,
                positive(options.max_plan_files).unwrap_or(USUAL_FILES),
            ),
            diff: patch
                .split("\ndiff --git ")
                .map(cut)
                .collect::<Vec<_>>()
                .join("\ndiff --git "),
        }))
    }
}
