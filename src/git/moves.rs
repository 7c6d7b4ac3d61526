//! Where HEAD, the stash and an unfinished merge stand, and what a move between two such states dropped.

use super::command::split_paths;
use super::{ChangedPath, Dropped, Head, Repo, Tree, Version};
use crate::base::Result;
use crate::sys;
use crate::sys::files::{self, MIB};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// More moves of HEAD than this in one turn are not looked through.
pub(super) const REFLOG_LIMIT: &str = "--max-count=2000";
/// While git waits for a conflict to be resolved, one of these names the commit that it is applying.
const INCOMING: [&str; 4] = [
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
];
const AUTOSTASHES: [&str; 3] = [
    "rebase-merge/autostash",
    "rebase-apply/autostash",
    "MERGE_AUTOSTASH",
];
/// How the reflog's entries begin for commands that carry a commit's work over to a new one.
const REWRITES: [&str; 3] = ["commit", "rebase", "pull"];
const MESSAGE_LIMIT: usize = 16 * MIB;

impl Repo {
    /// `None` before the first commit.
    pub fn head_now(&self) -> Option<Head> {
        let commit = self.head().ok()?;
        let stashes = self
            .git(&["rev-list", "--walk-reflogs", "refs/stash", "--"])
            .answer()
            .unwrap_or_default();
        let mut stashes = stashes.lines().map(String::from);
        Some(Head {
            incoming: self.incoming(&commit),
            autostash: AUTOSTASHES.iter().find_map(|name| {
                let id = files::read_text_if_possible(&self.git_dir.join(name), MIB)?;
                self.commit_of(id.trim()).ok()
            }),
            commit,
            stash: stashes.next(),
            older_stashes: stashes.collect(),
            dropped: Vec::new(),
            at: sys::now(),
        })
    }

    /// `head` is the commit that HEAD is at.
    fn incoming(&self, head: &str) -> Option<String> {
        // After `--squash`, only the message names the commits, the newest first.
        let message = files::read_text_if_possible(&self.git_dir.join("SQUASH_MSG"), MESSAGE_LIMIT);
        let mut lines = message.iter().flat_map(|text| text.lines());
        if let Some(newest) = lines.find_map(|line| line.strip_prefix("commit "))
            && let Ok(commit) = self.commit_of(newest)
        {
            return Some(format!("{head}...{commit}"));
        }
        let mut names = INCOMING.iter();
        let name = names.find(|name| self.git_dir.join(name).exists())?;
        let commit = self.commit_of(name).ok()?;
        Some(match *name {
            "MERGE_HEAD" => format!("{head}...{commit}"),
            "REVERT_HEAD" => format!("{commit}..{commit}~"),
            _ => format!("{commit}~..{commit}"),
        })
    }

    /// The files of a merge, rebase or the like that was begun, finished or aborted between the two.
    pub fn incoming_between(&self, from: &Head, to: &Head) -> BTreeSet<PathBuf> {
        let mut paths = BTreeSet::new();
        if let Some(stash) = from.autostash.as_ref().filter(|_| to.autostash.is_none()) {
            let edits = self.changes_of_stashing(stash).unwrap_or_default();
            paths.extend(edits.into_iter().map(|(path, ..)| path));
        }
        if from.incoming == to.incoming {
            return paths;
        }
        for range in [&from.incoming, &to.incoming].into_iter().flatten() {
            let list = ["diff", "--name-only", "--no-renames", "-z", range, "--"];
            // A first commit has no parent, and an old one may have been pruned.
            let names = self.git(&list).bytes().unwrap_or_default();
            paths.extend(split_paths(&names).map(PathBuf::from));
        }
        paths
    }

    /// What putting its edits aside did to the files.
    pub(super) fn changes_of_stashing(&self, stash: &str) -> Result<Vec<ChangedPath>> {
        self.changed_paths(&self.tree_of(stash)?, &self.tree_before(stash, 1)?)
    }

    /// The files of a stash entry, with the untracked ones.
    pub fn stashed_paths(&self, stash: &str) -> Result<Vec<PathBuf>> {
        let changes = self.changes_of_stashing(stash)?.into_iter();
        let mut paths: Vec<PathBuf> = changes.map(|(path, ..)| path).collect();
        if let Ok(untracked) = self.tree_of(&format!("{stash}^3")) {
            paths.extend(self.paths_in(&untracked)?);
        }
        Ok(paths)
    }

    /// The name and the files of each branch that the user has been on since `from`, and has left.
    pub fn branches_left_since(&self, from: &Head) -> Result<Vec<(String, Tree)>> {
        let visited = self.visited_since(from);
        let mut branches = Vec::new();
        for (name, tip) in self.tips()? {
            if visited.contains(&tip) && !self.is_ancestor(&tip, "HEAD") {
                let name = name.trim_start_matches("refs/heads/").to_owned();
                branches.push((name, self.tree_of(&tip)?));
            }
        }
        Ok(branches)
    }

    /// The autostash of `from`, if one of its edits is now neither aside nor in the files of `now`.
    pub fn lost_autostash(&self, from: &Head, to: &Head, now: &Tree) -> Result<Option<Dropped>> {
        let Some(stash) = &from.autostash else {
            return Ok(None);
        };
        if to.stashes().chain(&to.autostash).any(|kept| kept == stash) {
            return Ok(None);
        }
        let uncommitted = self.changed_set(&self.tree_of(&to.commit)?, now)?;
        let not_as_stashed = self.changed_set(&self.tree_of(stash)?, now)?;
        let is_lost = self.changes_of_stashing(stash)?.iter().any(|(path, ..)| {
            let path = path.to_string_lossy();
            not_as_stashed.contains(&*path) && !uncommitted.contains(&*path)
        });
        Ok(is_lost.then(|| self.described(stash, true)))
    }

    /// Since `from`, HEAD has moved only by the user's own commits, amends and rebases.
    fn is_only_rewritten(&self, from: &Head) -> bool {
        let log = ["log", "-g", "--no-show-signature", REFLOG_LIMIT];
        let reflog = self.git(&[&log[..], &["--format=%H %gs"]].concat());
        let reflog = reflog.answer().unwrap_or_default();
        let moves = reflog.lines().filter_map(|line| line.split_once(' '));
        let mut since = moves
            .take_while(|(commit, _)| *commit != from.commit)
            .peekable();
        since.peek().is_some()
            && since.all(|(_, action)| REWRITES.iter().any(|start| action.starts_with(start)))
    }

    /// The latest of the commits that HEAD has been at since `from`, newest first.
    pub fn visited_since(&self, from: &Head) -> Vec<String> {
        let since = format!("--since=@{}", from.at / 1000);
        let log = ["log", "-g", "-50", "--no-show-signature", "--format=%H"];
        let commits = self.git(&[&log[..], &[&since, "HEAD", "--"]].concat());
        let commits = commits.answer().unwrap_or_default();
        commits.lines().map(String::from).collect()
    }

    /// Neither HEAD, which is at `now`, nor any branch, tag or remote has the commit of `from`.
    pub fn is_left_behind(&self, from: &Head, now: &Head) -> bool {
        from.commit != now.commit
            && !self.is_ancestor(&from.commit, &now.commit)
            && self
                .commits_only_in(&from.commit, "")
                .is_ok_and(|count| count > 0)
    }

    /// All work trees share the stash, so this also tells of what an agent in a worktree did to it.
    pub fn dropped_between(&self, from: &Head, to: &Head) -> Vec<Dropped> {
        let mut dropped = Vec::new();
        if self.is_left_behind(from, to) && !self.is_only_rewritten(from) {
            dropped.push(self.described(&from.commit, false));
        }
        for stash in from.stashes_not_in(to) {
            dropped.push(self.described(stash, true));
        }
        dropped
    }

    fn described(&self, commit: &str, is_stash: bool) -> Dropped {
        // It is named even if git has pruned it already.
        let latest = self.log(commit, 1).unwrap_or_default().pop();
        Dropped {
            commit: commit.to_owned(),
            subject: latest.map(|(_, subject)| subject).unwrap_or_default(),
            is_stash,
            repository: None,
        }
    }

    /// Where each branch and tag points, but for the branches of devdeck's runs, which come and go.
    pub fn tips(&self) -> Result<BTreeMap<String, String>> {
        let format = "--format=%(objectname) %(refname)";
        let listing = self
            .git(&["for-each-ref", format, "refs/heads", "refs/tags"])
            .line()?;
        let tips = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(tips
            .filter(|(_, name)| !name.starts_with("refs/heads/devdeck/"))
            .map(|(commit, name)| (name.to_owned(), commit.to_owned()))
            .collect())
    }

    /// The commits of those `earlier` tips that are gone and took work with them, apart from
    /// that of `head`. A branch that was only moved still has its reflog.
    pub fn deleted_tips(
        &self,
        earlier: &BTreeMap<String, String>,
        head: &Head,
    ) -> Result<Vec<Dropped>> {
        let now = self.tips()?;
        let mut dropped = Vec::new();
        for (name, commit) in earlier {
            if !now.contains_key(name)
                && *commit != head.commit
                && !self.is_ancestor(commit, "HEAD")
                && !matches!(self.commits_only_in(commit, ""), Ok(0))
            {
                dropped.push(self.described(commit, false));
            }
        }
        Ok(dropped)
    }

    /// Whether a branch has got `version` of `path` since that moment.
    pub fn was_committed_since(&self, path: &Path, version: &Version, moment_ns: i64) -> bool {
        let since = format!("--max-age={}", moment_ns / 1_000_000_000 - 1);
        let object = format!("--find-object={}", version.id);
        let log = ["log", "-1", "--no-show-signature", "--format=%H"];
        let log = self.git(&[&log[..], &[&since, &object, "--branches", "--"]].concat());
        let log = log.variable("GIT_LITERAL_PATHSPECS", "1").path(path);
        log.line().is_ok_and(|commit| !commit.is_empty())
    }

    /// The files whose committed version differs between two places of HEAD.
    pub fn committed_between(&self, from: &Head, to: &Head) -> Result<BTreeSet<PathBuf>> {
        let changed =
            self.changed_paths(&self.tree_of(&from.commit)?, &self.tree_of(&to.commit)?)?;
        Ok(changed.into_iter().map(|(path, ..)| path).collect())
    }
}
