//! `related`: the repository's co-change history, kept up to date in a cache, and questions to it.

use super::cochange::{self, Commit, History, Partner};
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::sys::files;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

const VERSION: u32 = 1;
/// Older commits would count for next to nothing.
const COMMITS_LIMIT: usize = 20_000;
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "spec", "__tests__", "testing"];

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    version: u32,
    head: String,
    history: History,
}

pub struct Query {
    pub depth: u32,
    pub top: usize,
    pub min_count: u32,
    pub only_tests: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Related {
    pub path: String,
    pub coupling_count: u32,
    pub coupling_strength: f64,
    score: f64,
    seed_matches: usize,
    pub related_to: Vec<String>,
    depth: u32,
    pub commits: Vec<Shared>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Shared {
    pub sha: String,
    pub subject: String,
    ts: i64,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            depth: 1,
            top: 20,
            min_count: cochange::USUAL_MIN_COUNT,
            only_tests: false,
        }
    }
}

impl Related {
    /// `62% · 14 commits`.
    pub fn evidence(&self) -> String {
        format!(
            "{:.0}% · {}",
            self.coupling_strength * 100.0,
            crate::t!("related.commits", count = self.coupling_count)
        )
    }
}

fn is_test(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    ["_test.", ".test.", ".spec.", "_spec."]
        .iter()
        .any(|mark| name.contains(mark))
        || ["test_", "spec_"]
            .iter()
            .any(|start| name.starts_with(start))
        || folders
            .split('/')
            .any(|folder| TEST_FOLDERS.contains(&folder))
}

/// Paths as they were typed in `here`, from the root. A folder gives its files, and no path gives what has changed.
pub fn seeds(repo: &Repo, here: &Path, typed: &[String]) -> Result<Vec<String>> {
    let mut seeds = if typed.is_empty() {
        repo.dirty_paths()?
    } else {
        Vec::new()
    };
    for path in typed {
        let mut whole = PathBuf::new();
        here.join(path).components().for_each(|part| {
            if part == Component::ParentDir {
                _ = whole.pop()
            } else {
                whole.push(part)
            }
        });
        let real = if whole.starts_with(&repo.root) {
            whole
        } else {
            whole.canonicalize().unwrap_or(whole)
        };
        let outside =
            |_| Problem::new(format!("{path} is outside the repository")).hint("name a file in it");
        let inner = real.strip_prefix(&repo.root).map_err(outside)?;
        match real.is_dir() {
            true => seeds.extend(
                repo.files()?
                    .into_iter()
                    .filter(|file| Path::new(file).starts_with(inner)),
            ),
            false => seeds.push(inner.display().to_string()),
        }
    }
    Ok(seeds
        .into_iter()
        .filter(|seed| !seed.starts_with(".git-agent/") && !seed.starts_with(".claude/"))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect())
}

impl Index {
    fn file(repo: &Repo) -> PathBuf {
        repo.git_dir.join("devdeck/cochange.json")
    }

    fn stored(repo: &Repo) -> Option<Self> {
        let index: Self =
            serde_json::from_str(&std::fs::read_to_string(Self::file(repo)).ok()?).ok()?;
        let History {
            names,
            ids,
            commits,
            ..
        } = &index.history;
        let is_sound = commits
            .iter()
            .flat_map(|commit| &commit.3)
            .chain(ids.values())
            .all(|id| *id < names.len());
        (index.version == VERSION && is_sound).then_some(index)
    }

    /// It is only a cache: one that cannot be read is made again, and one that cannot be written is done without.
    pub fn open(repo: &Repo, anew: bool) -> Result<Self> {
        let Ok(head) = repo.head() else {
            return Ok(Self::default());
        };
        let stored = Self::stored(repo)
            .filter(|old| !anew && (old.head == head || repo.is_ancestor(&old.head, &head)));
        let mut index = stored.unwrap_or_default();
        if index.head != head {
            let range = if index.head.is_empty() {
                head.clone()
            } else {
                format!("{}..{head}", index.head)
            };
            let log = repo.file_log(&cochange::LOG, &range, COMMITS_LIMIT)?;
            cochange::parse(&String::from_utf8_lossy(&log))
                .iter()
                .for_each(|logged| index.history.learn(logged));
            (index.version, index.head) = (VERSION, head);
            let _ = files::write_atomic(
                &Self::file(repo),
                &serde_json::to_vec(&index).unwrap_or_default(),
            );
        }
        Ok(index)
    }

    /// git-agent's `status`.
    pub fn status(repo: &Repo) -> Value {
        let index = Self::stored(repo);
        let (exists, Self { head, history, .. }) = (index.is_some(), index.unwrap_or_default());
        let pairs = history.commits.iter().flat_map(|Commit(.., files)| {
            files
                .iter()
                .flat_map(move |one| files.iter().map(move |other| (one, other)))
        });
        json!({
            "exists": exists, "last_indexed_commit": head, "commit_count": history.commits.len(), "file_count": history.names.len(),
            "author_count": history.authors.len(), "co_changed_count": pairs.filter(|(one, other)| one < other).collect::<BTreeSet<_>>().len(),
            "db_size_bytes": Self::file(repo).metadata().map_or(0, |meta| meta.len()),
        })
    }

    /// The files that `text` names, by their path or by a name that only one has.
    pub fn named_in(&self, text: &str) -> Vec<String> {
        let words = text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"._-/".contains(c))
            .map(|word| word.trim_end_matches('.'));
        let find = |word: &str| {
            let mut named = self
                .history
                .names
                .iter()
                .filter(|name| Path::new(name).ends_with(word.trim_start_matches("./")));
            named
                .clone()
                .find(|name| *name == word)
                .or(named.next().filter(|_| named.next().is_none()))
                .cloned()
        };
        words
            .filter(|word| word.contains('.') && word.len() > 2)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .take(50)
            .filter_map(find)
            .collect()
    }

    /// The best, and how many there were. A file that is not in the work tree is never among them.
    pub fn related(&self, repo: &Repo, seeds: &[String], query: &Query) -> (Vec<Related>, usize) {
        let History {
            names,
            ids,
            commits,
            ..
        } = &self.history;
        let mut frontier: BTreeSet<usize> = seeds
            .iter()
            .filter_map(|seed| ids.get(seed))
            .copied()
            .collect();
        let (mut seen, mut found) = (frontier.clone(), Vec::new());
        for depth in 1..=query.depth.min(5) {
            let is_there = |partner: &Partner| {
                !names[partner.file].is_empty()
                    && repo
                        .root
                        .join(&names[partner.file])
                        .symlink_metadata()
                        .is_ok_and(|meta| !meta.is_dir())
            };
            let new: Vec<Partner> = self
                .history
                .partners(&frontier, query.min_count)
                .into_iter()
                .filter(|partner| is_there(partner) && seen.insert(partner.file))
                .collect();
            frontier = new
                .iter()
                .take(query.top)
                .map(|partner| partner.file)
                .collect();
            found.extend(
                new.into_iter()
                    .filter(|partner| !query.only_tests || is_test(&names[partner.file]))
                    .map(|partner| (depth, partner)),
            );
        }
        let describe = |(depth, partner): &(u32, Partner)| {
            let is_shared = |Commit(.., files): &&Commit| {
                files.contains(&partner.file)
                    && files
                        .iter()
                        .any(|file| partner.seeds.binary_search(file).is_ok())
            };
            let shared = |Commit(sha, ts, subject, _): &Commit| Shared {
                sha: sha.clone(),
                subject: subject.clone(),
                ts: *ts,
            };
            Related {
                path: names[partner.file].clone(),
                coupling_count: partner.count,
                coupling_strength: partner.strength,
                score: partner.score,
                seed_matches: partner.seeds.len(),
                related_to: partner
                    .seeds
                    .iter()
                    .map(|seed| names[*seed].clone())
                    .collect(),
                depth: *depth,
                commits: commits
                    .iter()
                    .rev()
                    .filter(is_shared)
                    .take(3)
                    .map(shared)
                    .collect(),
            }
        };
        (
            found.iter().take(query.top).map(describe).collect(),
            found.len(),
        )
    }
}
