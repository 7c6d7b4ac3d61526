//! Pruning old runs with their snapshots and worktrees. Work that is nowhere else stays.

use crate::base::{Message, Result, msg, text};
use crate::devflow::selection::Selection;
use crate::project::{Project, RunFolder, Worktree};
use crate::sys::{self, files};
use crate::turn::SubAgentResult;
use crate::undo::History;
use crate::workflow::Run;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Cleaned {
    pub removed: Vec<String>,
    /// Old enough to go, and kept for the work in them.
    pub refused: Vec<Message>,
    /// Newer worktrees with such work.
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
            (Some(now.tree), now.left_out)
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

fn remove_worktree(project: &Project, run: &Run) -> Result<()> {
    let (Some(worktree), Some(place)) = (Worktree::of_run(project, run), &run.start.worktree)
    else {
        return Ok(());
    };
    let _work_tree = project.take_tree_of(&run.start)?;
    worktree.remove()?;
    let has_no_work = project
        .git()?
        .tree_of(&place.base)
        .is_ok_and(|base| Some(base) == worktree.committed_tree());
    if run.worktree_outcome.is_none() && has_no_work {
        worktree.delete_branch()?;
    }
    files::remove_leftover(&project.runs.in_tree(Some(run.id())).lock_path());
    Ok(())
}

fn remove(project: &Project, folder: RunFolder, run: &Run) -> Result<()> {
    remove_worktree(project, run)?;
    for entry in project.rewinds().entries() {
        if History::open(entry.clone()).is_ok_and(|stored| stored.about().run == run.id()) {
            files::remove(&entry)?;
        }
    }
    if let Some(repo) = &project.repo {
        repo.release(run.id())?;
    }
    // `clean` catches no signal, so Ctrl+C ends a wait by ending the process.
    let lock = folder.write_lock(&CancellationToken::new())?;
    folder.remove(&lock)
}

/// A run that is going, selected or damaged is never pruned.
pub fn clean(project: &Project, age_ms: u64, is_rehearsal: bool) -> Result<Cleaned> {
    let is_old = |moment: u64| sys::now().saturating_sub(moment) >= age_ms;
    let selection = Selection::read(project)?;
    let mut cleaned = Cleaned::default();
    for folder in project.runs.list()?.into_iter().rev() {
        if project.runs.is_live(folder.id()) || selection.names(&folder) {
            continue;
        }
        let Ok(run) = folder.read() else { continue };
        let files = unsaved(project, &run)?;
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
        } else if is_old(run.updated_at) {
            cleaned.removed.push(format!(
                "{}  {}",
                run.id(),
                text::one_line(&run.start.title)
            ));
            if !is_rehearsal {
                remove(project, folder, &run)?;
            }
        }
    }
    for result in SubAgentResult::all(project)? {
        if !is_old(result.began_at) {
            continue;
        }
        let task = text::headline(&result.task, 60);
        if result.has_unapplied_work() {
            cleaned
                .waiting
                .push(msg!("clean.unapplied", id = result.id, task = task));
            continue;
        }
        cleaned.removed.push(format!("{}  {task}", result.id));
        if !is_rehearsal {
            result.delete(project)?;
        }
    }
    if !is_rehearsal && project.runs.live().is_none() {
        project.remove_scratch();
    }
    Ok(cleaned)
}
