//! What `git-agent init` writes, from the repository alone: scopes and ignore rules.

use super::message::parse_title;
use crate::base::{Result, text};
use crate::git::Repo;
use crate::sys::files::{self, MIB};
use crate::undo::links;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// git-agent's own marks, so that either tool finds the other's block.
const BEGIN: &str = "### git-agent auto-generated — DO NOT EDIT this block ###";
const END: &str = "### end git-agent ###";
const SCOPES_LIMIT: usize = 10;
/// These hold the parts of a project, and are none themselves.
const CONTAINERS: [&str; 8] = [
    "src", "lib", "packages", "crates", "apps", "internal", "pkg", "cmd",
];

#[derive(Default)]
struct Candidate {
    /// How many commits have it as their scope.
    uses: usize,
    files: usize,
    description: String,
}

/// The folder that names the part of the project that `file` is in.
fn part_of(file: &str) -> Option<String> {
    let parts: Vec<&str> = file.split('/').collect();
    match parts[..] {
        _ if file.starts_with('.') => None,
        [outer, inner, _, ..] if CONTAINERS.contains(&outer) => Some(format!("{outer}/{inner}")),
        [outer, _, ..] => Some(outer.to_owned()),
        _ => None,
    }
}

/// Those that the history uses, then the largest folders.
pub fn scopes(repo: &Repo, commits: usize) -> Result<Value> {
    let log = repo.log("HEAD", commits).unwrap_or_else(|problem| {
        // There is none before the first commit, and the folders still give scopes.
        tracing::debug!(%problem, "no history to take scopes from");
        Vec::new()
    });
    let mut found = BTreeMap::<String, Candidate>::new();
    for (_, title) in log {
        if let Some((Some(scope), _)) = parse_title(&title) {
            let candidate = found.entry(scope.to_owned()).or_default();
            if candidate.uses == 0 {
                candidate.description = format!("as in \"{title}\"");
            }
            candidate.uses += 1;
        }
    }
    for folder in repo.files()?.iter().filter_map(|file| part_of(file)) {
        let name = text::slug(folder.rsplit('/').next().unwrap_or_default());
        let candidate = found.entry(name).or_default();
        candidate.files += 1;
        candidate.description = format!("files in {folder}/");
    }
    found.retain(|name, _| !name.is_empty() && name.is_ascii());
    let mut ranked: Vec<_> = found.into_iter().collect();
    ranked.sort_by_key(|(_, candidate)| Reverse((candidate.uses, candidate.files)));
    Ok(ranked
        .into_iter()
        .take(SCOPES_LIMIT)
        .map(|(name, candidate)| json!({"name": name, "description": candidate.description}))
        .collect())
}

/// The user's own lines stay, after the block, where they win. So do the rules that a block already
/// has.
pub fn write_ignore_rules(repo: &Repo) -> Result<()> {
    let kinds: toml::Table = include_str!("../../assets/ignore.toml")
        .parse()
        .expect("the rules are tested");
    let files = repo.files()?;
    let path = repo.root.join(".gitignore");
    let is_here = |marks: &str| {
        marks == "*"
            || marks
                .split(' ')
                .any(|mark| files.iter().any(|file| file.ends_with(mark)))
    };
    let wanted = kinds
        .iter()
        .filter(|(marks, _)| is_here(marks))
        .filter_map(|(_, rules)| rules.as_array())
        .flatten()
        .filter_map(|rule| rule.as_str());
    links::refuse_way_out(&repo.root, &path)?;
    let old = files::read_text_or_empty(&path, MIB)?;
    let mut text = if old.contains(BEGIN) && old.contains(END) {
        old
    } else {
        format!("{BEGIN}\n{END}\n\n### custom rules ###\n{old}")
    };
    for rule in wanted {
        if text.lines().all(|line| line.trim() != rule) {
            text = text.replacen(END, &format!("{rule}\n{END}"), 1);
        }
    }
    files::rewrite(&path, &text)
}
