//! The record of the latest batch of commits, by which it can be taken back.

use super::Failure;
use crate::base::{Problem, Result, msg, text};
use crate::git::{Repo, Tree};
use crate::sys::lines;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const VERSION: u32 = 1;
pub const RECORD: &str = "last-commits.json";

/// Stored after each commit, so that a batch that was killed can be taken back too.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub branch: Option<String>,
    pub before: Option<String>,
    pub commits: Vec<String>,
    /// Of the commit that git was last asked for, which may exist though devdeck never heard so.
    pub asked: Option<Tree>,
    /// That commit's title, which stays the same if a hook changes its files.
    #[serde(default)]
    pub title: Option<String>,
    /// As the batch left it. Absent until it has ended.
    pub staged: Option<Tree>,
}

/// `None` before the first commit.
pub fn head_of(repo: &Repo) -> Option<String> {
    repo.head().ok()
}

impl Record {
    pub fn read(state: &Path) -> Result<Option<Self>> {
        lines::read_single(&state.join(RECORD), "record of commits", VERSION)
    }

    pub fn write(&self, state: &Path) -> Result<()> {
        lines::Appender::create(&state.join(RECORD), self)?;
        Ok(())
    }

    /// Takes back the commits of a batch that failed with `failure`, and gives what to report.
    pub fn roll_back(&self, repo: &Repo, failure: Failure) -> Result<Failure> {
        if let Some(head) = self.head_if_ours(repo) {
            repo.move_head(&head, self.before.as_deref())?;
        } else if head_of(repo) != self.before {
            return self.overtaken(repo).map(Failure::Other);
        }
        Ok(failure)
    }

    /// The other commit was made from an index that did not know the batch's commits yet.
    fn overtaken(&self, repo: &Repo) -> Result<Problem> {
        let count = self.commits.len();
        let problem = Problem::new(msg!("commit.overtaken", count = count));
        let Some(last) = self
            .commits
            .last()
            .filter(|last| repo.is_ancestor(last, "HEAD"))
        else {
            return Ok(problem);
        };
        let now = repo.tree_of("HEAD")?;
        let committed = repo.listing(&now)?;
        let staged = repo.listing(&repo.staged_tree()?)?;
        let mut reverted = Vec::new();
        let mut stale = Vec::new();
        let before = repo.tree_before(last, count as u32)?;
        for (path, old, _) in repo.changed_paths(&before, &repo.tree_of(last)?)? {
            let [committed, staged] =
                [&committed, &staged].map(|files| Some(files.get(&path)?.version.clone()));
            if committed == old {
                reverted.push(path.display().to_string());
            } else if staged == old {
                stale.push((path, committed));
            }
        }
        repo.stage(&stale, &now)?;
        if reverted.is_empty() {
            return Ok(problem);
        }
        Ok(problem.hint(msg!("commit.reverted", files = text::listed(&reverted))))
    }

    /// Where it has left HEAD.
    pub fn latest(&self) -> Option<&String> {
        self.commits.last().or(self.before.as_ref())
    }

    /// HEAD, if it is the batch's last commit and not somebody else's.
    pub fn head_if_ours(&self, repo: &Repo) -> Option<String> {
        let head = head_of(repo)?;
        if Some(&head) == self.before.as_ref() || self.branch != repo.named_branch() {
            return None;
        }
        let is_next = || {
            let parent = repo.commit_of("HEAD~").ok();
            parent.as_ref() == self.latest() && repo.of_head("%s").ok() == self.title
        };
        let was_asked =
            self.staged.is_none() && (repo.tree_of(&head).ok() == self.asked || is_next());
        (self.commits.last() == Some(&head) || was_asked).then_some(head)
    }

    /// How many commits it has made, given that `head` is its last.
    pub fn count_up_to(&self, head: &str) -> usize {
        let is_recorded = self.commits.last().is_some_and(|last| last == head);
        self.commits.len() + usize::from(!is_recorded)
    }

    /// Its commits are there and the index does not know them, which would look like a staged revert.
    /// That the record has no end is not enough, since a full disk may have kept that from being stored.
    pub fn is_half_made(&self, repo: &Repo) -> Result<bool> {
        let (None, Some(head)) = (&self.staged, self.head_if_ours(repo)) else {
            return Ok(false);
        };
        let now = repo.tree_of(&head)?;
        let before = repo.tree_before(&head, self.count_up_to(&head) as u32)?;
        let committed = repo.changed_set(&before, &now)?;
        let staged = repo.changed_names(&now, &repo.staged_tree()?)?;
        Ok(staged.iter().any(|path| committed.contains(path)))
    }
}
