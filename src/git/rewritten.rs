//! What has become of an unpushed commit that the user may have amended, rebased or dropped.

use super::Repo;
use crate::base::Result;

/// Those of devdeck's runs hold on to whatever they began on.
const USERS_BRANCHES: [&str; 2] = ["--exclude=devdeck/*", "--branches"];
const COMMITS_LIMIT: &str = "--max-count=2000";

pub struct Successor {
    pub commit: String,
    /// It is a rewritten version, and not just the latest commit that is left.
    pub is_rewritten: bool,
}

impl Repo {
    /// `None` if `commit` is pushed, or the user still has it and has at most gone to another branch.
    pub fn successor_of(&self, commit: &str) -> Result<Option<Successor>> {
        if self.is_ancestor(commit, "HEAD") || self.is_pushed(commit)? {
            return Ok(None);
        }
        let branch = self.branch_that_dropped(commit)?;
        for tip in branch.as_deref().into_iter().chain(["HEAD"]) {
            if let Some(commit) = self.twin_in(tip, commit)? {
                return Ok(Some(Successor {
                    commit,
                    is_rewritten: true,
                }));
            }
        }
        let held = [&["rev-list", "-1", commit, "--not"], &USERS_BRANCHES[..]].concat();
        if branch.is_none() && self.git(&held).line()?.is_empty() {
            return Ok(None);
        }
        Ok(Some(Successor {
            commit: self.merge_base(commit, branch.as_deref().unwrap_or("HEAD"))?,
            is_rewritten: false,
        }))
    }

    /// One that was once at `commit`, and has it no more.
    fn branch_that_dropped(&self, commit: &str) -> Result<Option<String>> {
        let log = ["log", "-g", "--no-show-signature", "--format=%H %gD"];
        let moves = self.git(&[&log[..], &USERS_BRANCHES, &["--"]].concat());
        let moves = moves.line()?;
        let entries = moves.lines().filter_map(|line| line.strip_prefix(commit));
        let mut branches = entries.filter_map(|entry| entry.trim().split("@{").next());
        let branch = branches.find(|branch| !self.is_ancestor(commit, branch));
        Ok(branch.map(String::from))
    }

    /// The latest commit of `tip`'s that was made from one of `old`'s. An amend or a rebase hands on
    /// the author and the date.
    fn twin_in(&self, tip: &str, old: &str) -> Result<Option<String>> {
        let only_in = |one: &str, other: &str| {
            let log = ["log", "--no-show-signature", "--format=%H %ae %at"];
            let range = [COMMITS_LIMIT, one, "--not", other, "--remotes", "--"];
            self.git(&[&log[..], &range].concat()).line()
        };
        let new = only_in(tip, old)?;
        for line in only_in(old, tip)?.lines() {
            let identity = line.split_once(' ').map(|(_, identity)| identity);
            let mut oldest_first = new.lines().rev().filter_map(|it| it.split_once(' '));
            if let Some((twin, _)) = oldest_first.find(|(_, other)| Some(*other) == identity) {
                return Ok(Some(twin.to_owned()));
            }
        }
        Ok(None)
    }
}
