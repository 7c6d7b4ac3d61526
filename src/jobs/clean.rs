//! Pruning old runs with their snapshots and worktrees. Work that is nowhere else stays.

mod only_copies;

use crate::base::{Message, Result, msg, text};
use crate::devflow::selection::Selection;
use crate::git::Snapshot;
use crate::project::{Branch, Checkpoints, Project, RunFolder, Stock, Worktree};
use crate::sys::{self, files, supervisor};
use crate::turn::SubAgentResult;
use crate::undo::History;
use crate::undo::turn::{self, End, Measured};
use crate::workflow::{Run, WorktreeOutcome};
use std::collections::BTreeSet;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Cleaned {
    pub removed: Vec<String>,
    /// Old enough to go, and kept for the work in them.
    pub refused: Vec<Message>,
    /// Newer worktrees with such work, and what stays of a run that went.
    pub waiting: Vec<Message>,
}

/// What the run's worktree holds, or last held, and its branch does not.
fn unsaved(project: &Project, run: &Run) -> Result<Vec<String>> {
    let (Some(worktree), Some(place), None) = (
        Worktree::of_run(project, run),
        &run.start.worktree,
        run.worktree_outcome,
    ) else {
        return Ok(Vec::new());
    };
    let (tree, mut files) = match worktree.open() {
        Some(inside) => {
            let now = inside.git()?.unkept_snapshot()?;
            let files = Stock::of(&worktree, Some(&now))?.names();
            (Some(now.tree), files)
        }
        None => (run.last_tree().cloned(), Vec::new()),
    };
    let repo = project.git()?;
    let saved = match worktree.committed_tree() {
        Some(saved) => saved,
        None => repo.tree_of(&place.base)?,
    };
    if let Some(tree) = tree {
        files.extend(repo.changed_names(&saved, &tree)?);
    }
    Ok(files)
}

/// Says what of it stays. Its files are saved already, or [`unsaved`] has found none.
fn remove_worktree(project: &Project, run: &Run) -> Result<Vec<Message>> {
    let Some(worktree) = Worktree::of_run(project, run) else {
        return Ok(Vec::new());
    };
    let _work_tree = project.take_tree_of(&run.start)?;
    let is_kept = run.worktree_outcome == Some(WorktreeOutcome::Kept);
    let stays =
        Stock::of(&worktree, None)?.remove(if is_kept { Branch::Stays } else { Branch::Goes })?;
    let lock = project.runs.in_tree(Some(run.id())).lock_path();
    files::remove_leftover(&supervisor::death_mark(&lock));
    files::remove_leftover(&lock);
    Ok(stays)
}

/// Removes the snapshots, rewinds and copies of a run or a chat. Says what of them stays.
fn release(project: &Project, owner: &str, turns: &[Measured]) -> Result<Vec<Message>> {
    for entry in project.rewinds().entries() {
        if History::open(entry.clone()).is_ok_and(|stored| stored.about().run == owner) {
            files::remove(&entry)?;
        }
    }
    let Some(repo) = &project.repo else {
        return Ok(Vec::new());
    };
    let stays = only_copies::release(repo, owner, turns)?;
    repo.release(owner)?;
    Ok(stays)
}

/// Says what [`release`] would leave.
fn preview(project: &Project, owner: &str, turns: &[Measured]) -> Result<Vec<Message>> {
    match &project.repo {
        Some(repo) => only_copies::preview(repo, owner, turns),
        None => Ok(Vec::new()),
    }
}

/// Adds the turn that began from `open`, if a kill cut one off. It may have deleted the user's work.
fn with_cut_turn(
    project: &Project,
    owner: &str,
    mut turns: Vec<Measured>,
    open: Option<Snapshot>,
) -> Result<Vec<Measured>> {
    if let (Some(repo), Some(before)) = (&project.repo, open)
        && repo.tree_of(&before.tree.0).is_ok()
    {
        let end = End::Killed {
            at: None,
            others: None,
        };
        turns.push(turn::measure(repo, owner, before, end)?);
    }
    Ok(turns)
}

fn turns_of_run(project: &Project, run: &Run) -> Result<Vec<Measured>> {
    let turns = run.activities.iter().filter_map(|it| it.turn());
    let turns = turns.filter_map(|turn| turn.measured()).collect();
    let open = run.open_turn().filter(|_| run.start.worktree.is_none());
    let open = open.and_then(|turn| turn.before.clone());
    with_cut_turn(project, run.id(), turns, open)
}

/// Says what of it stays.
fn remove(project: &Project, folder: RunFolder, run: &Run) -> Result<Vec<Message>> {
    let mut stays = remove_worktree(project, run)?;
    stays.extend(release(project, run.id(), &turns_of_run(project, run)?)?);
    // `clean` catches no signal, so Ctrl+C ends a wait by ending the process.
    let lock = folder.write_lock(&CancellationToken::new())?;
    folder.remove(&lock)?;
    Ok(stays)
}

/// Names the runs and chats of other work trees whose snapshots stay. A mirror push sends those too.
fn kept_elsewhere(project: &Project) -> Result<Option<Message>> {
    let Some(repo) = &project.repo else {
        return Ok(None);
    };
    let is_foreign = |keeper: &String| match Checkpoints::owned_by(project, keeper) {
        Some(chat) => !chat.file().exists(),
        None => is_run_id(keeper) && project.runs.find(Some(keeper)).is_err(),
    };
    let keepers: Vec<String> = repo.keepers()?.into_iter().filter(is_foreign).collect();
    Ok((!keepers.is_empty()).then(|| msg!("clean.elsewhere", ids = text::listed(&keepers))))
}

fn is_run_id(name: &str) -> bool {
    name.len() == 8 && name.chars().all(|c| c.is_ascii_hexdigit())
}

/// A run that is going, selected or damaged is never pruned, nor one with a task that stays.
pub fn clean(project: &Project, age_ms: u64, is_rehearsal: bool) -> Result<Cleaned> {
    let is_old = |moment: u64| sys::now().saturating_sub(moment) >= age_ms;
    let selection = Selection::read(project)?;
    let mut cleaned = Cleaned::default();
    if !is_rehearsal {
        cleaned.waiting.extend(project.end_cut_watches()?);
    }
    let mut needed = BTreeSet::new();
    // The newest come first, so each task comes before its parent.
    for folder in project.runs.list()? {
        let Ok(run) = folder.read() else { continue };
        let parent = run.start.parent.as_ref().map(|parent| parent.run.clone());
        if project.runs.is_live(folder.id()) || selection.names(&folder) {
            needed.extend(parent);
            continue;
        }
        if let Some(Err(problem)) = Worktree::of_run(project, &run).map(|it| it.refuse_foreign()) {
            cleaned.waiting.push(problem.message);
            needed.extend(parent);
            continue;
        }
        let files = unsaved(project, &run)?;
        if !files.is_empty() || !is_old(run.updated_at) {
            needed.extend(parent);
        }
        if !files.is_empty() {
            let list = if is_old(run.updated_at) {
                &mut cleaned.refused
            } else {
                &mut cleaned.waiting
            };
            list.push(msg!(
                "clean.unsaved",
                run = run.id(),
                files = text::listed(&files)
            ));
        } else if is_old(run.updated_at) && !needed.contains(run.id()) {
            cleaned.removed.push(format!(
                "{}  {}",
                run.id(),
                text::one_line(&run.start.title)
            ));
            let stays = if is_rehearsal {
                preview(project, run.id(), &turns_of_run(project, &run)?)?
            } else {
                remove(project, folder, &run)?
            };
            cleaned.waiting.extend(stays);
        }
    }
    cleaned.removed.reverse();
    for chat in Checkpoints::all(project)? {
        let written = chat.file().metadata().and_then(|file| file.modified());
        let age = written.ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age.as_millis() >= age_ms.into())
            && let Ok(turns) = chat.turns()
        {
            let owner = chat.owner();
            let turns = with_cut_turn(project, owner, turns, chat.open_turn()?)?;
            if is_rehearsal {
                cleaned.waiting.extend(preview(project, owner, &turns)?);
            } else {
                cleaned.waiting.extend(release(project, owner, &turns)?);
                files::remove(&chat.file())?;
            }
        }
    }
    for result in SubAgentResult::all(project)? {
        if !is_old(result.began_at) {
            continue;
        }
        let task = text::headline(&result.task, 60);
        if result.has_unapplied_work() {
            cleaned.waiting.push(match result.remains() {
                Some(folder) => msg!("clean.remains", id = result.id, folder = folder.display()),
                None => msg!("clean.unapplied", id = result.id, task = task),
            });
            continue;
        }
        cleaned.removed.push(format!("{}  {task}", result.id));
        if !is_rehearsal {
            result.delete(project)?;
        }
    }
    if age_ms == 0 {
        if let Some(repo) = project.repo.as_ref().filter(|_| !is_rehearsal) {
            super::review::sheets::forget_looks(project, repo)?;
            // A kill during the hooks leaves it behind.
            repo.release(crate::commit::batch::HOOKS_KEEPER)?;
        }
        cleaned.waiting.extend(kept_elsewhere(project)?);
    }
    if !is_rehearsal && project.runs.live().is_none() {
        project.remove_scratch();
    }
    Ok(cleaned)
}
