//! Making a plan's commits, all or none, and taking the last batch back.

use super::record::{RECORD, Record, VERSION, head_of};
use super::{Changes, Failure, HookSite, Plan, hooks_edits};
use crate::base::{Problem, Result, msg, t, text};
use crate::git::unheld::Stamp;
use crate::git::{Attempt, Edit, Repo, Tree, Version};
use crate::sys::{Lock, files, helpers};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

const INDEX: &str = "last-commits.index";
/// The index from before a batch, until that has succeeded.
const PENDING_INDEX: &str = "last-commits.new";
const KEEPER: &str = "before-commits";
/// What keeps the snapshot from before git's hooks ran.
pub const HOOKS_KEEPER: &str = "commit-hooks";

/// One formatter's fix can call for another's.
const ATTEMPTS: usize = 3;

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

impl Step {
    pub fn paths(&self) -> BTreeSet<&Path> {
        self.edits.iter().map(|(path, _)| path.as_path()).collect()
    }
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
                t!("commit.rewritten", files = text::listed(&self.rewritten))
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
            return Err(Problem::new(msg!("error.no_message", at = at + 1))
                .hint(msg!("hint.write_message")));
        }
        let mut edits = Vec::new();
        let mut restaged = Vec::new();
        for (_, item) in plan.items_of(changes, Some(at)) {
            if let Some(path) = &item.unstored {
                let edit = (path.clone(), repo.version_of(path)?);
                edits.push(edit.clone());
                restaged.push(edit);
            } else {
                edits.extend_from_slice(&item.edits);
                restaged.extend_from_slice(&item.restaged);
            }
        }
        let from = steps.last().map_or(&changes.base, |last| &last.to).clone();
        let to = repo.tree_with(&from, edits.iter())?;
        let message = repo.with_trailers(message, trailers)?;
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

pub fn refuse_half_made(repo: &Repo, state: &Path) -> Result<()> {
    match Record::read(state) {
        Ok(Some(record)) if record.is_half_made(repo)? => {
            return Err(Problem::new(msg!("error.half_committed")).hint(msg!("hint.commit_undo")));
        }
        Ok(_) => {}
        // It must not keep the user from ever committing: the next batch replaces it.
        Err(problem) => tracing::warn!(%problem, "cannot read the record of the last commits"),
    }
    Ok(())
}

fn lock(state: &Path) -> Result<Lock> {
    Lock::take(&state.join("commit.lock"), "")?
        .map_err(|_| Problem::new(msg!("error.commit_busy")).hint(msg!("hint.wait")))
}

fn plan_outdated() -> Problem {
    Problem::new(msg!("error.plan_outdated")).hint(msg!("hint.plan_again"))
}

/// Gives what git said. Many hooks fix a file and then fail, so that the commit is tried again.
fn commit(
    repo: &Repo,
    state: &Path,
    step: &Step,
    mut tree: Tree,
    site: &HookSite,
    amends: bool,
    record: &mut Record,
) -> std::result::Result<String, Failure> {
    let mut attempts = 0;
    loop {
        if head_of(repo).as_ref() != record.latest() {
            return Err(plan_outdated().into());
        }
        attempts += 1;
        record.asked = Some(tree.clone());
        record.title = step.message.lines().next().map(String::from);
        record.write(state)?;
        let problem = match repo.commit_tree(&tree, &step.message, amends)? {
            Attempt::Made(said) => return Ok(said),
            Attempt::MessageRefused(problem) => return Err(Failure::BadMessage(problem)),
            Attempt::FilesRefused(problem) => problem,
        };
        let planned = repo.tree_with(&tree, step.edits.iter())?;
        let fixed = hooks_edits::taken_in(repo, &planned, &step.paths(), site)?;
        if fixed == tree || attempts == ATTEMPTS || helpers::is_hurried() {
            return Err(problem.into());
        }
        tree = fixed;
    }
}

/// What the index is to hold of a file that a hook has made `committed` and not `planned`. A change
/// of the user's own in `staged` stays staged.
fn with_rewrite(
    repo: &Repo,
    staged: Option<Version>,
    planned: Option<&Version>,
    committed: Option<&Version>,
) -> Result<Option<Version>> {
    match (staged, planned, committed) {
        (Some(staged), Some(planned), Some(committed)) if staged != *planned => Ok(repo
            .merged_version(&staged, planned, committed)?
            .or(Some(staged))),
        _ => Ok(committed.cloned()),
    }
}

fn make(
    repo: &Repo,
    state: &Path,
    changes: &Changes,
    steps: &[Step],
    site: &HookSite,
    amends: bool,
    record: &mut Record,
) -> std::result::Result<Vec<Made>, Failure> {
    let mut tree = changes.base.clone();
    let mut restaged = BTreeMap::<PathBuf, _>::new();
    let mut made: Vec<Made> = Vec::new();
    let index = repo.git_dir.join("index");
    let index_before = Stamp::at(&index);
    for step in steps {
        let wanted = repo.tree_with(&tree, step.edits.iter())?;
        restaged.extend(step.restaged.iter().cloned());
        // The rest of a file must not take back what a hook did to its first part.
        let earlier = made.iter().flat_map(|made| &made.rewritten);
        let formatted = &earlier.map(Path::new).collect() & &step.paths();
        let asked = hooks_edits::taken_in(repo, &wanted, &formatted, site)?;
        let said = commit(repo, state, step, asked, site, amends, record)?;
        record.commits.push(repo.head()?);
        record.write(state)?;
        tree = repo.tree_of("HEAD")?;
        let mut rewritten: Vec<Edit> = Vec::new();
        for (path, planned, committed) in repo.changed_paths(&wanted, &tree)? {
            let staged = restaged.remove(&path).flatten();
            let staged = with_rewrite(repo, staged, planned.as_ref(), committed.as_ref())?;
            restaged.insert(path.clone(), staged);
            rewritten.push((path, committed));
        }
        hooks_edits::check(repo, &step.edits, &rewritten, &wanted, site.files)?;
        made.push(Made {
            commit: repo.head()?,
            said,
            rewritten: hooks_edits::names_of(&rewritten),
        });
        // A signal to devdeck alone does not reach git or its hooks.
        if helpers::is_hurried() {
            return Err(Problem::new(msg!("error.interrupted", name = "git commit")).into());
        }
    }
    // What the user has staged while the hooks ran stays staged, also through an undo.
    if Stamp::at(&index) != index_before {
        for (path, ..) in repo.changed_paths(&changes.staged, &repo.staged_tree()?)? {
            restaged.remove(&path);
        }
        repo.save_index(&state.join(PENDING_INDEX))?;
    }
    // What a file replaces goes before it.
    let (removed, put): (Vec<Edit>, Vec<Edit>) = restaged
        .into_iter()
        .partition(|(_, version)| version.is_none());
    repo.stage(&[removed, put].concat(), &tree)?;
    Ok(made)
}

/// If it fails, HEAD and the index are as they were.
pub fn apply(
    repo: &Repo,
    state: &Path,
    changes: &Changes,
    steps: &[Step],
    site: &HookSite,
    amends: bool,
) -> std::result::Result<Vec<Made>, Failure> {
    let _lock = lock(state)?;
    repo.refuse_unfinished()?;
    if repo.staged_tree()? != changes.staged || head_of(repo) != changes.head {
        return Err(plan_outdated().into());
    }
    let pending = state.join(PENDING_INDEX);
    let earlier_record = fs::read(state.join(RECORD));
    repo.save_index(&pending)?;
    let mut record = Record {
        version: VERSION,
        branch: repo.named_branch(),
        before: changes.head.clone(),
        commits: Vec::new(),
        asked: None,
        title: None,
        staged: None,
    };
    let made = match make(repo, state, changes, steps, site, amends, &mut record) {
        Ok(made) => made,
        Err(failure) => {
            files::remove_leftover(&pending);
            let failure = record.roll_back(repo, failure)?;
            restore_record(state, earlier_record);
            return Err(failure);
        }
    };
    // The commits are made, whatever becomes of the index that `undo` would restore.
    files::remove_leftover(&state.join(INDEX));
    if pending.exists()
        && let Err(error) = fs::rename(&pending, state.join(INDEX))
    {
        tracing::warn!(%error, "cannot keep the index from before the commits");
    }
    let mut complete_record = || {
        repo.keep_only([&publishable_staged(repo, changes)?].into_iter(), KEEPER)?;
        record.staged = Some(repo.staged_tree()?);
        record.write(state)
    };
    if let Err(problem) = complete_record() {
        tracing::warn!(%problem, "`undo` will take the commits back, and leave the index as it is");
    }
    Ok(made)
}

/// What was staged, for a ref to keep. `git push --mirror` would publish what is held back, which
/// the index itself goes on keeping.
fn publishable_staged(repo: &Repo, changes: &Changes) -> Result<Tree> {
    let items = changes.items.iter();
    let held = items.filter(|item| item.is_staged && item.hold.is_some());
    let removals: Vec<_> = held.map(|item| (item.change.path.as_str(), None)).collect();
    repo.edited(&changes.staged, &removals)
}

/// Lets the batch before a failed one be taken back again. The failure is what the user is told.
fn restore_record(state: &Path, earlier: io::Result<Vec<u8>>) {
    let file = state.join(RECORD);
    let Ok(bytes) = earlier else {
        files::remove_leftover(&file);
        return;
    };
    if let Err(error) = fs::write(&file, bytes) {
        tracing::warn!(%error, "cannot restore the record of the last commits");
    }
}

/// Gives how many commits went. No file changes, and the index stays if it has changed since.
pub fn undo(repo: &Repo, state: &Path) -> Result<usize> {
    let _lock = lock(state)?;
    repo.refuse_unfinished()?;
    let record = Record::read(state)?.ok_or_else(|| {
        Problem::new(msg!("error.nothing_to_uncommit")).hint(msg!("hint.reset_soft"))
    })?;
    let elsewhere = || Problem::new(msg!("error.head_moved")).hint(msg!("hint.reset_soft"));
    let head = record.head_if_ours(repo).ok_or_else(elsewhere)?;
    if repo.is_pushed(record.commits.first().unwrap_or(&head))? {
        return Err(Problem::new(msg!("error.commits_pushed")).hint(msg!("hint.git_revert")));
    }
    if record.staged == Some(repo.staged_tree()?) {
        repo.restore_index(&state.join(INDEX))?;
    }
    repo.move_head(&head, record.before.as_deref())?;
    files::remove_leftover(&state.join(RECORD));
    files::remove_leftover(&state.join(PENDING_INDEX));
    Ok(record.count_up_to(&head))
}
