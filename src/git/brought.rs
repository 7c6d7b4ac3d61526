//! What a pull, commit, rebase or branch switch brought while an agent worked.

use super::moves::REFLOG_LIMIT;
use super::{ChangedPath, Edit, Head, Repo, Tree, Version};
use crate::base::Result;
use crate::sys::files::MIB;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Agents get this as `GIT_REFLOG_ACTION`, so that the reflog tells their commits from the user's.
pub const AGENT_MARK: &str = "devdeck agent";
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
