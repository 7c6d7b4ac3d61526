//! Making a plan's commits, all or none, and taking the last batch back.

use super::{Changes, Plan};
use crate::git::{Edit, Repo, Tree};
use crate::problem::{Problem, Result};
use crate::sys::{Lock, lines};
use crate::text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
const RECORD: &str = "last-commits.json";
const INDEX: &str = "last-commits.index";
const KEEPER: &str = "before-commits";

/// Stored after each commit, so that a batch that was killed can be taken back too.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    branch: Option<String>,
    before: Option<String>,
    commits: Vec<String>,
    /// Of the commit that git was last asked for, which may exist though devdeck never heard so.
    asked: Option<Tree>,
    /// As the batch left it. Absent until it has ended.
    staged: Option<Tree>,
}

/// A commit that is about to be made.
pub struct Step {
    /// With its trailers.
    pub message: String,
    pub files: Vec<String>,
    pub from: Tree,
    pub to: Tree,
    edits: Vec<Edit>,
    restaged: Vec<Edit>,
}

#[derive(Debug, Default)]
pub struct Made {
    pub commit: String,
    pub said: String,
    /// The files that a hook changed in it.
    pub rewritten: Vec<String>,
}

impl Made {
    /// On a line of its own, if there is one.
    pub fn warning(&self) -> String {
        if self.rewritten.is_empty() {
            String::new()
        } else {
            format!(
                "\n{}",
                crate::t!("commit.rewritten", files = text::listed(&self.rewritten))
            )
        }
    }
}

/// Touches nothing of the user's.
pub fn steps(
    repo: &Repo,
    changes: &Changes,
    plan: &Plan,
    trailers: &[String],
) -> Result<Vec<Step>> {
    let mut steps: Vec<Step> = Vec::new();
    for (at, message) in plan.messages.iter().enumerate() {
        if message.trim().is_empty() {
            return Err(Problem::new(format!("commit {} has no message", at + 1)).hint("write one"));
        }
        let (mut edits, mut restaged) = (Vec::new(), Vec::new());
        for (_, item) in plan.items_of(changes, Some(at)) {
            let stored = item
                .unstored
                .as_ref()
                .map(|path| {
                    repo.version_of(path)
                        .map(|version| vec![(path.clone(), version)])
                })
                .transpose()?;
            edits.extend(stored.clone().unwrap_or_else(|| item.edits.clone()));
            restaged.extend(stored.unwrap_or_else(|| item.restaged.clone()));
        }
        let from = steps.last().map_or(&changes.base, |last| &last.to).clone();
        let (to, message) = (
            repo.tree_with(&from, edits.iter())?,
            repo.with_trailers(message, trailers)?,
        );
        steps.push(Step {
            message,
            files: plan.files_of(changes, at),
            from,
            to,
            edits,
            restaged,
        });
    }
    Ok(steps)
}

impl Record {
    fn read(state: &Path) -> Result<Option<Self>> {
        let mut stored = None;
        if state.join(RECORD).exists() {
            lines::read(
                &state.join(RECORD),
                "record of commits",
                VERSION,
                |record| stored = Some(record),
            )?;
        }
        Ok(stored)
    }

    /// HEAD, if it is the batch's last commit and not somebody else's.
    fn own_head(&self, repo: &Repo) -> Option<String> {
        let head = repo.head().ok().filter(|head| {
            Some(head) != self.before.as_ref() && self.branch == repo.named_branch()
        })?;
        let was_asked = self.staged.is_none() && repo.tree_of(&head).ok() == self.asked;
        (self.commits.last() == Some(&head) || was_asked).then_some(head)
    }
}

/// Its commits are there and the index does not know them, so that would look like a staged revert.
pub fn refuse_half_made(repo: &Repo, state: &Path) -> Result<()> {
    match Record::read(state)
        .ok()
        .flatten()
        .filter(|record| record.staged.is_none())
        .and_then(|record| record.own_head(repo))
    {
        Some(_) => Err(Problem::new("devdeck's last commits were not all made")
            .hint("take them back with `devdeck commit --undo`")),
        None => Ok(()),
    }
}

fn alone(state: &Path) -> Result<Lock> {
    Lock::take(&state.join("commit.lock"), "")?
        .map_err(|_| Problem::new("another devdeck is committing here").hint("wait for it"))
}

fn moved() -> Problem {
    Problem::new("HEAD or the index has changed since the plan was made").hint("plan again")
}

fn make(
    repo: &Repo,
    state: &Path,
    changes: &Changes,
    steps: &[Step],
    amends: bool,
    record: &mut Record,
) -> Result<Vec<Made>> {
    let (mut tree, mut restaged, mut made) = (
        changes.base.clone(),
        BTreeMap::<PathBuf, _>::new(),
        Vec::new(),
    );
    for step in steps {
        let wanted = repo.tree_with(&tree, step.edits.iter())?;
        restaged.extend(step.restaged.iter().cloned());
        if repo.head().ok().as_ref() != record.commits.last().or(record.before.as_ref()) {
            return Err(moved());
        }
        record.asked = Some(wanted.clone());
        lines::Appender::create(&state.join(RECORD), record)?;
        let said = repo.commit_tree(&wanted, &step.message, amends)?;
        record.commits.push(repo.head()?);
        lines::Appender::create(&state.join(RECORD), record)?;
        tree = repo.tree_of("HEAD")?;
        let rewritten = repo.changed_paths(&wanted, &tree)?;
        let names: Vec<String> = rewritten
            .iter()
            .map(|(path, ..)| path.display().to_string())
            .collect();
        if rewritten
            .iter()
            .any(|(path, ..)| step.edits.iter().all(|(own, _)| own != path))
        {
            return Err(Problem::new(format!(
                "a hook put other files into the commit: {}",
                text::listed(&names)
            ))
            .hint("add them to the plan, or correct the hook"));
        }
        restaged.extend(
            rewritten
                .into_iter()
                .map(|(path, _, version)| (path, version)),
        );
        made.push(Made {
            commit: repo.head()?,
            said,
            rewritten: names,
        });
    }
    // What a file replaces goes before it.
    let (removed, put): (Vec<Edit>, Vec<Edit>) = restaged
        .into_iter()
        .partition(|(_, version)| version.is_none());
    repo.stage(&[removed, put].concat(), &tree).map(|()| made)
}

/// If it fails, HEAD and the index are as they were.
pub fn apply(
    repo: &Repo,
    state: &Path,
    changes: &Changes,
    steps: &[Step],
    amends: bool,
) -> Result<Vec<Made>> {
    let _alone = alone(state)?;
    repo.refuse_unfinished()?;
    if (repo.head().ok(), repo.staged_tree()?) != (changes.head.clone(), changes.staged.clone()) {
        return Err(moved());
    }
    let (pending, earlier) = (
        state.join(INDEX).with_extension("new"),
        std::fs::read(state.join(RECORD)),
    );
    repo.save_index(&pending)?;
    let mut record = Record {
        version: VERSION,
        branch: repo.named_branch(),
        before: changes.head.clone(),
        commits: Vec::new(),
        asked: None,
        staged: None,
    };
    let made = make(repo, state, changes, steps, amends, &mut record).or_else(|problem| {
        let problem = match record.own_head(repo) {
            Some(head) => repo
                .move_head(&head, record.before.as_deref())
                .map(|()| problem)?,
            None if repo.head().ok() == record.before => problem,
            None => Problem::new(crate::t!("commit.overtaken", count = record.commits.len())),
        };
        let _ = earlier.map_or_else(
            |_| std::fs::remove_file(state.join(RECORD)),
            |bytes| std::fs::write(state.join(RECORD), bytes),
        );
        Err(problem)
    })?;
    let _ = std::fs::remove_file(state.join(INDEX));
    let _ = std::fs::rename(&pending, state.join(INDEX));
    repo.keep_only([&changes.staged].into_iter(), KEEPER)?;
    record.staged = Some(repo.staged_tree()?);
    lines::Appender::create(&state.join(RECORD), &record).map(|_| made)
}

/// Gives how many commits went. No file changes, and the index stays if it has changed since.
pub fn undo(repo: &Repo, state: &Path) -> Result<usize> {
    let _alone = alone(state)?;
    repo.refuse_unfinished()?;
    let record = Record::read(state)?.ok_or_else(|| {
        Problem::new("there are no commits of devdeck's to take back")
            .hint("`git reset --soft` takes back others")
    })?;
    let elsewhere = || {
        Problem::new("HEAD has moved since devdeck's last commits")
            .hint("`git reset --soft` takes back others")
    };
    let head = record.own_head(repo).ok_or_else(elsewhere)?;
    if repo.is_pushed(record.commits.first().unwrap_or(&head))? {
        return Err(Problem::new("those commits are pushed").hint("use `git revert`"));
    }
    if record.staged == Some(repo.staged_tree()?) {
        repo.restore_index(&state.join(INDEX))?;
    }
    repo.move_head(&head, record.before.as_deref())?;
    let _ = std::fs::remove_file(state.join(RECORD));
    Ok(record.commits.len() + usize::from(record.commits.last() != Some(&head)))
}
