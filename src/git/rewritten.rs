//! What has become of a commit that the user may have amended, rebased or dropped.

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

/// What a commit hands on when it is rewritten. A squash keeps the tree, and an amend or a rebase
/// keeps the author and the date.
struct Mark {
    commit: String,
    tree: String,
    authored: String,
    subject: String,
}

impl Repo {
    /// `None` if the user still has `commit`, and has at most gone to another branch.
    pub fn successor_of(&self, commit: &str) -> Result<Option<Successor>> {
        if self.is_ancestor(commit, "HEAD") {
            return Ok(None);
        }
        let branch = self.branch_that_dropped(commit)?;
        let elsewhere = [&["rev-list", "-1", commit, "--not"], &USERS_BRANCHES[..]].concat();
        let is_dropped = branch.is_some() || !self.git(&elsewhere).line()?.is_empty();
        let is_pushed = self.is_pushed(commit)?;
        if is_pushed && !is_dropped {
            return Ok(None);
        }
        for tip in branch.as_deref().into_iter().chain(["HEAD"]) {
            let mut old = self.marks_only_in(commit, tip)?;
            // Another branch may have a copy of one of its ancestors.
            old.retain(|mark| is_dropped || mark.commit == commit);
            if let Some(twin) = twin_among(&self.marks_only_in(tip, commit)?, &old) {
                return Ok(Some(Successor {
                    commit: twin.commit.clone(),
                    is_rewritten: true,
                }));
            }
        }
        if is_pushed || !is_dropped {
            return Ok(None);
        }
        let tip = self.commit_of(branch.as_deref().unwrap_or("HEAD"))?;
        // After a squash merge, the work that it built on is in there.
        let commit = if self.is_pushed(&tip)? {
            tip
        } else {
            self.merge_base(commit, &tip)?
        };
        Ok(Some(Successor {
            commit,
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

    /// Newest first.
    fn marks_only_in(&self, one: &str, other: &str) -> Result<Vec<Mark>> {
        let log = [
            "log",
            "--no-show-signature",
            "--format=%H%x00%T%x00%ae %at%x00%s%x00",
        ];
        let range = [COMMITS_LIMIT, one, "--not", other, "--"];
        let mut marks = Vec::new();
        for line in self.git(&[&log[..], &range].concat()).line()?.lines() {
            if let [commit, tree, authored, subject, _] = line.split('\0').collect::<Vec<_>>()[..] {
                marks.push(Mark {
                    commit: commit.to_owned(),
                    tree: tree.to_owned(),
                    authored: authored.to_owned(),
                    subject: subject.to_owned(),
                });
            }
        }
        Ok(marks)
    }
}

/// The one of `new` that was made from the latest of `old` that has such a twin. Both are newest first.
fn twin_among<'m>(new: &'m [Mark], old: &[Mark]) -> Option<&'m Mark> {
    old.iter().enumerate().find_map(|(at, mark)| {
        let mut alike: Vec<&Mark> = new.iter().rev().collect();
        if let Some(same) = alike.iter().find(|other| other.tree == mark.tree) {
            return Some(*same);
        }
        alike.retain(|other| other.authored == mark.authored);
        // A script makes several commits in one second.
        let earlier = old[at + 1..].iter();
        let place = earlier.filter(|it| it.authored == mark.authored).count();
        let named_alike = alike.iter().find(|other| other.subject == mark.subject);
        named_alike.or(alike.get(place)).copied()
    })
}
