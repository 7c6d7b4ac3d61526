//! `related`: the repository's co-change history, kept up to date in a cache, and questions to it.

use super::cochange::{self, Commit, History, Partner};
use crate::base::{Problem, Result, msg, t};
use crate::git::Repo;
use crate::sys::files::{self, MIB};
use crate::sys::paths;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
/// Older commits would count for next to nothing.
const COMMITS_LIMIT: usize = 20_000;
const CACHE_LIMIT: usize = 1024 * MIB;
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
            t!("related.commits", count = self.coupling_count)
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

/// Paths as they were typed in `here`, from the root. A folder gives its files, and no path gives
/// what has changed.
pub fn seeds(repo: &Repo, here: &Path, typed: &[String]) -> Result<Vec<String>> {
    let mut seeds = BTreeSet::new();
    if typed.is_empty() {
        seeds.extend(repo.dirty_paths()?);
    }
    for path in typed {
        let inner = from_root(repo, &here.join(path))?;
        if repo.root.join(&inner).is_dir() {
            let files = repo.files()?.into_iter();
            seeds.extend(files.filter(|file| Path::new(file).starts_with(&inner)));
        } else {
            seeds.insert(inner.display().to_string());
        }
    }
    seeds.retain(|seed| !seed.starts_with(".git-agent/") && !seed.starts_with(".claude/"));
    Ok(seeds.into_iter().collect())
}

/// `file` is absolute.
pub fn from_root(repo: &Repo, file: &Path) -> Result<PathBuf> {
    let real = resolved(&repo.root, file);
    let Ok(inner) = real.strip_prefix(&repo.root) else {
        return Err(
            Problem::new(msg!("error.outside_repository", path = real.display()))
                .hint(msg!("hint.name_file_inside")),
        );
    };
    Ok(inner.to_owned())
}

/// `path` without `..`. Links are followed only if it is not below `root` already.
fn resolved(root: &Path, path: &Path) -> PathBuf {
    let whole = paths::without_dots(path);
    if !whole.starts_with(root)
        && let Ok(real) = whole.canonicalize()
    {
        return real;
    }
    whole
}

impl Index {
    fn file(repo: &Repo) -> PathBuf {
        repo.git_dir.join("devdeck/cochange.json")
    }

    fn stored(repo: &Repo) -> Option<Self> {
        let text = files::read_text_if_possible(&Self::file(repo), CACHE_LIMIT)?;
        let index: Self = match serde_json::from_str(&text) {
            Ok(index) => index,
            Err(error) => {
                tracing::warn!(%error, "the co-change cache is damaged");
                return None;
            }
        };
        let History {
            names,
            ids,
            commits,
            ..
        } = &index.history;
        let is_sound = commits
            .iter()
            .flat_map(|Commit(.., files)| files)
            .chain(ids.values())
            .all(|id| *id < names.len());
        (index.version == VERSION && is_sound).then_some(index)
    }

    /// It is only a cache: one that cannot be read is made again, and one that cannot be written is
    /// done without.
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
            for logged in &cochange::parse(&String::from_utf8_lossy(&log)) {
                index.history.learn(logged);
            }
            index.version = VERSION;
            index.head = head;
            if let Err(problem) = files::write_json(&Self::file(repo), &index) {
                tracing::warn!(%problem, "cannot store the co-change cache");
            }
        }
        Ok(index)
    }

    /// git-agent's `status`.
    pub fn status(repo: &Repo) -> Value {
        let index = Self::stored(repo);
        let exists = index.is_some();
        let Self { head, history, .. } = index.unwrap_or_default();
        let mut pairs = BTreeSet::new();
        for Commit(.., files) in &history.commits {
            for one in files {
                let later = files.iter().filter(|other| one < *other);
                pairs.extend(later.map(|other| (one, other)));
            }
        }
        json!({
            "exists": exists,
            "last_indexed_commit": head,
            "commit_count": history.commits.len(),
            "file_count": history.names.len(),
            "author_count": history.authors.len(),
            "co_changed_count": pairs.len(),
            "db_size_bytes": Self::file(repo).metadata().map_or(0, |meta| meta.len()),
        })
    }

    /// The files that `text` names, by their path or by a name that only one has.
    pub fn named_in(&self, text: &str) -> Vec<String> {
        let words = text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"._-/".contains(c))
            .map(|word| word.trim_end_matches('.'));

        words
            .filter(|word| word.contains('.') && word.len() > 2)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .take(50)
            .filter_map(|word| self.file_called(word))
            .collect()
    }

    fn file_called(&self, word: &str) -> Option<String> {
        let end = word.trim_start_matches("./");
        let names = self.history.names.iter();
        let matching: Vec<&String> = names
            .filter(|name| Path::new(name).ends_with(end))
            .collect();
        match matching[..] {
            [only] => Some(only.clone()),
            _ => matching.into_iter().find(|name| *name == word).cloned(),
        }
    }

    /// The best, and how many there were. A file that is not in the work tree is never among them.
    pub fn related(&self, repo: &Repo, seeds: &[String], query: &Query) -> (Vec<Related>, usize) {
        let History { names, ids, .. } = &self.history;
        let mut frontier: BTreeSet<usize> = seeds
            .iter()
            .filter_map(|seed| ids.get(seed))
            .copied()
            .collect();
        let mut seen = frontier.clone();
        let mut found = Vec::new();
        for depth in 1..=query.depth.min(5) {
            let partners = self.history.partners(&frontier, query.min_count);
            frontier.clear();
            for partner in partners {
                let name = &names[partner.file];
                if !is_in_work_tree(repo, name) || !seen.insert(partner.file) {
                    continue;
                }
                if frontier.len() < query.top {
                    frontier.insert(partner.file);
                }
                if !query.only_tests || is_test(name) {
                    found.push((depth, partner));
                }
            }
        }
        let best = found
            .iter()
            .take(query.top)
            .map(|(depth, partner)| self.describe(partner, *depth))
            .collect();
        (best, found.len())
    }

    fn describe(&self, partner: &Partner, depth: u32) -> Related {
        let History { names, commits, .. } = &self.history;
        let is_seed = |file: &usize| partner.seeds.binary_search(file).is_ok();
        let latest_shared = commits
            .iter()
            .rev()
            .filter(|Commit(.., files)| files.contains(&partner.file) && files.iter().any(is_seed))
            .take(3)
            .map(|Commit(sha, time, subject, _)| Shared {
                sha: sha.clone(),
                subject: subject.clone(),
                ts: *time,
            });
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
            depth,
            commits: latest_shared.collect(),
        }
    }
}

/// The name is empty if another file was renamed over it.
fn is_in_work_tree(repo: &Repo, name: &str) -> bool {
    !name.is_empty()
        && repo
            .root
            .join(name)
            .symlink_metadata()
            .is_ok_and(|meta| !meta.is_dir())
}
