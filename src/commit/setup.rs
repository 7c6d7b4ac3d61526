//! What `git-agent init` writes, from the repository alone: scopes and ignore rules.

use super::message::parse_title;
use crate::git::Repo;
use crate::problem::Result;
use crate::sys::files::{self, MIB};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// git-agent's own marks, so that either tool finds the other's block.
const BEGIN: &str = "### git-agent auto-generated — DO NOT EDIT this block ###";
const END: &str = "### end git-agent ###";
const SCOPES_LIMIT: usize = 10;
/// These hold the parts of a project, and are none themselves.
const CONTAINERS: [&str; 8] = [
    "src", "lib", "packages", "crates", "apps", "internal", "pkg", "cmd",
];

/// Those that the history uses, then the largest folders.
pub fn scopes(repo: &Repo, commits: usize) -> Result<Value> {
    let mut found = BTreeMap::<String, (usize, usize, String)>::new();
    for (_, title) in repo.log("HEAD", commits).unwrap_or_default() {
        if let Some((Some(scope), _)) = parse_title(&title) {
            found
                .entry(scope.to_owned())
                .or_insert((0, 0, format!("as in \"{title}\"")))
                .0 += 1;
        }
    }
    for file in repo.files()?.iter().filter(|file| !file.starts_with('.')) {
        let folder = match file.split('/').collect::<Vec<_>>()[..] {
            [outer, inner, _, ..] if CONTAINERS.contains(&outer) => format!("{outer}/{inner}"),
            [outer, _, ..] => outer.to_owned(),
            _ => continue,
        };
        let name = crate::text::slug(folder.rsplit('/').next().unwrap_or_default());
        let (_, files, description) = found.entry(name).or_default();
        (*files, *description) = (*files + 1, format!("files in {folder}/"));
    }
    let mut ranked: Vec<_> = found
        .into_iter()
        .filter(|(name, _)| !name.is_empty() && name.is_ascii())
        .collect();
    ranked.sort_by_key(|(_, (uses, files, _))| std::cmp::Reverse((*uses, *files)));
    Ok(ranked
        .into_iter()
        .take(SCOPES_LIMIT)
        .map(|(name, (.., description))| json!({"name": name, "description": description}))
        .collect())
}

/// The user's own lines stay, after the block, where they win. So do the rules that a block already has.
pub fn write_ignore_rules(repo: &Repo) -> Result<()> {
    let kinds: toml::Table = include_str!("../../assets/ignore.toml")
        .parse()
        .expect("the rules are tested");
    let (files, path) = (repo.files()?, repo.root.join(".gitignore"));
    let is_here = |marks: &str| {
        marks == "*"
            || marks
                .split(' ')
                .any(|mark| files.iter().any(|file| file.ends_with(mark)))
    };
    let wanted = kinds
        .iter()
        .filter(|(marks, _)| is_here(marks))
        .flat_map(|(_, rules)| rules.as_array())
        .flatten()
        .filter_map(|rule| rule.as_str());
    let old = if path.exists() {
        files::read_text(&path, MIB)?
    } else {
        String::new()
    };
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
