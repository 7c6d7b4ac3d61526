//! What a pull, commit, rebase or branch switch brought while an agent worked.

use super::command::split_paths;
use super::{ChangedPath, Dropped, Edit, Head, Repo, Tree, Version};
use crate::base::Result;
use crate::sys;
use crate::sys::files::{self, MIB};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Agents get this as `GIT_REFLOG_ACTION`, so that the reflog tells their commits from the user's.
pub const AGENT_MARK: &str = "devdeck agent";
/// More moves of HEAD than this in one turn are not looked through.
const REFLOG_LIMIT: &str = "--max-count=2000";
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
const MERGE_LIMIT: usize = 16 * MIB;

/// Which commits hold the agent's own work.
#[derive(Clone, Copy, PartialEq)]
pub enum Commits {
    Marked,
    /// An outside agent bears no mark, and commits as the user does.
    All,
}

/// Of an entry in a reflog, and the subject of the commit that it leads to.
fn is_agents_commit(action: &str, subject: &str) -> bool {
    action
        .strip_prefix(AGENT_MARK)
        .and_then(|rest| rest.strip_prefix(": "))
        .is_some_and(|line| subject.starts_with(line))
}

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
        let message = files::read_text_if_possible(&self.git_dir.join("SQUASH_MSG"), MERGE_LIMIT);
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

    /// The commits between which lies the work of others that an `incoming` range brings. A revert
    /// brings none: it is new work, and may be the agent's.
    fn ends_of(&self, incoming: &str) -> Option<(String, String)> {
        if let Some((ours, theirs)) = incoming.split_once("...") {
            return Some((self.merge_base(ours, theirs).ok()?, theirs.to_owned()));
        }
        let (_, commit) = incoming.split_once("~..")?;
        let parent = self.commit_of(&format!("{commit}~")).ok()?;
        Some((parent, commit.to_owned()))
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
    fn changes_of_stashing(&self, stash: &str) -> Result<Vec<ChangedPath>> {
        self.changed_paths(&self.tree_of(stash)?, &self.tree_before(stash, 1)?)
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
        for stash in from.stashes() {
            if to.stashes().all(|kept| kept != stash) {
                dropped.push(self.described(stash, true));
            }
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

    /// The commits that the reflogs show to be an agent's own.
    pub fn agents_commits(&self) -> Result<BTreeSet<String>> {
        let log = [
            "log",
            "-g",
            "--no-show-signature",
            "--format=%H%x00%gs%x00%s",
        ];
        let logs = [REFLOG_LIMIT, "HEAD", "--branches", "--"];
        let mut commits = BTreeSet::new();
        for line in self.git(&[log, logs].concat()).line()?.lines() {
            if let [commit, action, subject] = line.split('\0').collect::<Vec<_>>()[..]
                && is_agents_commit(action, subject)
            {
                commits.insert(commit.to_owned());
            }
        }
        Ok(commits)
    }

    /// The files in the commits that the agent made since HEAD was at `from`, and in those of
    /// earlier turns that it has now merged or left behind. `None` if there is no reflog to say.
    fn committed_by_agent(
        &self,
        from: &Head,
        to: &Head,
        commits: Commits,
    ) -> Result<Option<BTreeSet<PathBuf>>> {
        let format = "--format=%H%x00%gd%x00%gs%x00%s%x00%P";
        let reflog = self
            .git(&[
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--date=unix",
                REFLOG_LIMIT,
                format,
                "HEAD",
                "--",
            ])
            .line()?;
        if reflog.is_empty() {
            return Ok(None);
        }
        let range = format!("{}...{}", from.commit, to.commit);
        let crossed = self
            .git(&["rev-list", REFLOG_LIMIT, &range, "--"])
            .answer()
            .unwrap_or_default();
        let mut has_moved_head = false;
        let mut paths = BTreeSet::new();
        for line in reflog.lines() {
            let [commit, selector, action, subject, parents] =
                line.split('\0').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let seconds = selector
                .trim_start_matches("HEAD@{")
                .trim_end_matches('}')
                .parse::<u64>();
            let is_earlier = seconds.is_ok_and(|seconds| seconds < from.at / 1000);
            if is_earlier && !has_moved_head {
                break;
            }
            has_moved_head |= action.starts_with(AGENT_MARK);
            let is_marked = is_agents_commit(action, subject);
            let is_commit = is_marked || (commits == Commits::All && action.starts_with("commit"));
            // The reflog counts in seconds, so it may show a commit from just before the turn.
            let is_new = || !is_earlier && !self.is_ancestor(commit, &from.commit);
            let is_crossed = is_marked && crossed.contains(commit);
            if is_commit && !parents.contains(' ') && (is_crossed || is_new()) {
                let changed =
                    self.changed_paths(&self.tree_before(commit, 1)?, &self.tree_of(commit)?)?;
                paths.extend(changed.into_iter().map(|(path, ..)| path));
            }
        }
        Ok(Some(paths))
    }

    /// `before`, with what a move of HEAD or an unfinished merge, rebase or cherry-pick brought.
    /// Compared with `after`, it shows the agent's work alone.
    pub fn with_brought(
        &self,
        before: &Tree,
        after: &Tree,
        from: &Head,
        to: &Head,
        commits: Commits,
    ) -> Result<Tree> {
        let mut tree = before.clone();
        // When it comes back it counts as the agent's, whose own edits may be in it too.
        if let (None, Some(stash)) = (&from.autostash, &to.autostash) {
            tree = self.with_changes(
                &tree,
                after,
                self.changes_of_stashing(stash)?,
                &BTreeSet::new(),
            )?;
        }
        tree = self.with_move(&tree, after, from, to, commits)?;
        let range = to
            .incoming
            .as_ref()
            .filter(|_| to.incoming != from.incoming);
        if let Some((base, theirs)) = range.and_then(|range| self.ends_of(range)) {
            let theirs = Head {
                commit: theirs,
                ..to.clone()
            };
            if let Some(by_agent) = self.committed_by_agent(from, &theirs, commits)? {
                let brought =
                    self.changed_paths(&self.tree_of(&base)?, &self.tree_of(&theirs.commit)?)?;
                tree = self.with_changes(&tree, after, brought, &by_agent)?;
            }
        }
        Ok(tree)
    }

    fn with_move(
        &self,
        before: &Tree,
        after: &Tree,
        from: &Head,
        to: &Head,
        commits: Commits,
    ) -> Result<Tree> {
        if from.commit == to.commit {
            return Ok(before.clone());
        }
        // What cannot be told from the agent's work is reviewed as such.
        let Some(by_agent) = self.committed_by_agent(from, to, commits)? else {
            return Ok(before.clone());
        };
        let brought =
            self.changed_paths(&self.tree_of(&from.commit)?, &self.tree_of(&to.commit)?)?;
        self.with_changes(before, after, brought, &by_agent)
    }

    /// `before`, with each of the `brought` changes that can be told from the agent's work.
    fn with_changes(
        &self,
        before: &Tree,
        after: &Tree,
        brought: Vec<ChangedPath>,
        by_agent: &BTreeSet<PathBuf>,
    ) -> Result<Tree> {
        let had = self.listing(before)?;
        let has = self.listing(after)?;
        let mut edits: Vec<Edit> = Vec::new();
        for (path, old, new) in brought {
            let had = had.get(&path).map(|file| &file.version);
            let has = has.get(&path).map(|file| &file.version);
            if had == has || by_agent.contains(&path) {
                continue;
            }
            if had == old.as_ref() || has == new.as_ref() {
                edits.push((path, new));
            } else if let (Some(had), Some(old), Some(new)) = (had, &old, &new) {
                // The user's own change was carried across, as by a merge or `--autostash`.
                edits.extend(
                    self.merged_version(had, old, new)?
                        .map(|merged| (path, Some(merged))),
                );
            }
        }
        // What a file replaces goes before it.
        edits.sort_by_key(|(_, version)| version.is_some());
        self.tree_with(before, edits.iter())
    }

    /// `None` if the two changes conflict.
    pub fn merged_version(
        &self,
        ours: &Version,
        base: &Version,
        theirs: &Version,
    ) -> Result<Option<Version>> {
        let blobs = self.blobs(
            [ours, base, theirs]
                .into_iter()
                .map(|version| version.id.as_str()),
            MERGE_LIMIT,
        )?;
        let [Some(our_bytes), Some(base), Some(theirs)] =
            [ours, base, theirs].map(|version| blobs.get(&version.id))
        else {
            return Ok(None);
        };
        let Some(merged) = self.merged(our_bytes, base, theirs)? else {
            return Ok(None);
        };
        Ok(Some(Version {
            mode: ours.mode.clone(),
            id: self.store(&merged)?,
        }))
    }
}
