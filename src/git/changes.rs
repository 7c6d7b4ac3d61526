//! What differs between two snapshots.

use super::{Repo, Snapshot, Tree};
use crate::problem::{Problem, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed,
}

impl ChangeKind {
    pub fn letter(self) -> char {
        match self {
            ChangeKind::Added => 'A',
            ChangeKind::Modified => 'M',
            ChangeKind::Deleted => 'D',
            ChangeKind::Renamed => 'R',
        }
    }
}

/// A file as one tree holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub mode: String,
    pub id: String,
}

impl Version {
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self {
            mode: mode.to_owned(),
            id: id.to_owned(),
        })
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    /// The old path of a renamed file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Lines added and removed; absent for a binary file.
    pub lines: Option<(u64, u64)>,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl Change {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.path).chain(&self.from)
    }

    pub fn folder_and_name(&self) -> (&str, &str) {
        self.path.rsplit_once('/').unwrap_or(("", &self.path))
    }

    /// The path on one line, after the old one if the file was renamed.
    pub fn label(&self) -> String {
        crate::text::one_line(&self.from.as_ref().map_or_else(
            || self.path.clone(),
            |from| format!("{from} → {}", self.path),
        ))
    }

    /// `+40 −3`, without a side that is zero.
    pub fn counts(&self) -> (String, String) {
        let (added, removed) = self.lines.unwrap_or_default();
        let signed = |sign, count| {
            if count > 0 {
                format!("{sign}{count}")
            } else {
                String::new()
            }
        };
        (signed('+', added), signed('−', removed))
    }
}

impl Repo {
    pub fn changes(&self, from: &Tree, to: &Tree) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let output = self
            .git(&[
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--raw",
                "--numstat",
                &from.0,
                &to.0,
            ])
            .bytes()?;
        parse_changes(&String::from_utf8_lossy(&output)).ok_or_else(|| {
            Problem::new("git listed the changes in an unknown form").hint("use git 2.30 or later")
        })
    }

    /// What changed between two snapshots. A file that outgrew the size limit was not deleted.
    pub fn changes_since(&self, before: &Tree, after: &Snapshot) -> Result<Vec<Change>> {
        let mut changes = self.changes(before, &after.tree)?;
        changes.retain(|change| after.left_out.binary_search(&change.path).is_err());
        Ok(changes)
    }

    pub fn patch(&self, from: &Tree, to: &Tree) -> Result<String> {
        let output = self
            .git(&["diff-tree", "-r", "-M", "--patch", &from.0, &to.0])
            .bytes()?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// `base`, with only `paths` as they are in `now`. Compared with `base`, it shows the agents' work
    /// without what the user or a test command wrote between their turns.
    pub fn restrict(
        &self,
        base: &Tree,
        now: &Tree,
        paths: &BTreeSet<String>,
        keeper: &str,
    ) -> Result<Tree> {
        if paths.is_empty() || base == now {
            return Ok(base.clone());
        }
        let raw = self
            .git(&["diff-tree", "-r", "-z", "--no-renames", &base.0, &now.0])
            .bytes()?;
        let fields: Vec<&[u8]> = raw.split(|byte| *byte == 0).collect();
        let mut reverted = Vec::new();
        for [header, path] in fields.as_chunks().0 {
            let header = String::from_utf8_lossy(header);
            if let [mode, _, id, ..] = header
                .trim_start_matches(':')
                .split(' ')
                .collect::<Vec<_>>()[..]
                && !paths.contains(String::from_utf8_lossy(path).as_ref())
            {
                reverted.extend([format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat());
            }
        }
        if reverted.is_empty() {
            return Ok(now.clone());
        }
        let index = self.scratch_index()?;
        self.git(&["read-tree", &now.0])
            .index(&index.path)
            .bytes()?;
        self.git(&["update-index", "-z", "--index-info"])
            .index(&index.path)
            .feed(&reverted)?;
        self.write_tree(&index, keeper)
    }
}

/// git lists every raw record, then every line count in the same order.
fn parse_changes(output: &str) -> Option<Vec<Change>> {
    let mut fields = output.split('\0').peekable();
    let mut changes = Vec::new();
    while let Some(header) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, new_mode, old_id, new_id, status] =
            header[1..].split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let kind = match status.chars().next()? {
            'A' => ChangeKind::Added,
            'D' => ChangeKind::Deleted,
            'R' => ChangeKind::Renamed,
            _ => ChangeKind::Modified,
        };
        let from = if kind == ChangeKind::Renamed {
            Some(fields.next()?.to_owned())
        } else {
            None
        };
        let (old, new) = (
            Version::parse(old_mode, old_id),
            Version::parse(new_mode, new_id),
        );
        changes.push(Change {
            path: fields.next()?.to_owned(),
            kind,
            from,
            lines: None,
            old,
            new,
        });
    }
    for change in &mut changes {
        let mut counts = fields.next()?.split('\t').map(|count| count.parse().ok());
        change.lines = counts.next()?.zip(counts.next()?);
        if change.from.is_some() {
            fields.nth(1);
        }
    }
    Some(changes)
}
