//! Pruning old runs with their snapshots and worktrees. Work that is nowhere else stays.

use super::powers::saves;
use super::selection::Selection;
use super::{Project, launch};
use crate::problem::{Problem, Result};
use crate::undo::History;
use crate::workflow::journal::RunFolder;
use crate::workflow::{Run, Worktree};
use crate::{sys, t, text};

#[derive(Default)]
pub struct Cleaned {
    pub removed: Vec<String>,
    /// Old enough to go, and kept for the work in them.
    pub refused: Vec<String>,
    /// Newer worktrees with such work.
    pub waiting: Vec<String>,
}

/// What the worktree holds, or last held, and its branch does not.
fn unsaved(project: &Project, run: &Run, worktree: &Worktree) -> Result<Vec<String>> {
    let main = project.git()?;
    let (tree, mut files) = match project.tree_of(run) {
        Some(tree) => tree
            .git()?
            .glance()
            .map(|now| (Some(now.tree), now.left_out))?,
        None => (run.last_tree().cloned(), Vec::new()),
    };
    let saved = main
        .tree_of(&format!("refs/heads/{}", worktree.branch))
        .or_else(|_| main.tree_of(&worktree.base))?;
    let changed = tree
        .map(|tree| main.changed_paths(&saved, &tree))
        .transpose()?
        .unwrap_or_default();
    files.extend(changed.iter().map(|(path, ..)| path.display().to_string()));
    Ok(files)
}

fn remove(project: &Project, folder: RunFolder, run: &Run) -> Result<()> {
    if let Some(Worktree {
        folder,
        branch,
        base,
    }) = &run.start.worktree
    {
        let (repo, _lock) = (project.git()?, launch::take_tree_of(project, &run.start)?);
        let _ = project
            .tree_of(run)
            .map(|tree| tree.scratch().map(std::fs::remove_dir_all));
        repo.remove_worktree(folder)?;
        if run.fate.is_none()
            && repo.tree_of(&format!("refs/heads/{branch}")).ok() == repo.tree_of(base).ok()
        {
            repo.delete_branch(branch)?;
        }
        let _ = std::fs::remove_file(project.runs.in_tree(Some(run.id())).lock_path());
    }
    for entry in project.rewinds().entries() {
        if History::open(entry.clone()).is_ok_and(|stored| stored.about().run == run.id()) {
            std::fs::remove_dir_all(&entry)
                .map_err(|error| Problem::io("delete", &entry, &error))?;
        }
    }
    project
        .repo
        .iter()
        .try_for_each(|repo| repo.release(run.id()))?;
    folder.remove(&project.runs.pen()?)
}

/// A run that is going, selected or damaged is never pruned.
pub fn clean(project: &Project, age_ms: u64, is_rehearsal: bool) -> Result<Cleaned> {
    let (mut cleaned, selected) = (Cleaned::default(), Selection::read(project)?.run);
    for folder in project.runs.list().into_iter().rev() {
        let is_in_use =
            project.runs.is_live(folder.id()) || selected.as_deref() == Some(folder.name());
        let Some(run) = folder.read().ok().filter(|_| !is_in_use) else {
            continue;
        };
        let is_old = sys::now().saturating_sub(run.updated_at) >= age_ms;
        let worktree = run.start.worktree.as_ref().filter(|_| run.fate.is_none());
        let files = worktree
            .map(|worktree| unsaved(project, &run, worktree))
            .transpose()?
            .unwrap_or_default();
        if !files.is_empty() {
            let list = if is_old {
                &mut cleaned.refused
            } else {
                &mut cleaned.waiting
            };
            list.push(t!(
                "clean.unsaved",
                run = run.id(),
                files = text::listed(&files)
            ));
        } else if is_old {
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
    let is_old = |save: &saves::Save| sys::now().saturating_sub(save.began_at) >= age_ms;
    for save in saves::all(project).into_iter().filter(is_old) {
        if save.has_unapplied_work() {
            cleaned.waiting.push(t!(
                "clean.unapplied",
                id = save.id,
                task = text::headline(&save.task, 60)
            ));
        } else {
            cleaned
                .removed
                .push(format!("{}  {}", save.id, text::headline(&save.task, 60)));
            (!is_rehearsal).then(|| save.delete(project)).transpose()?;
        }
    }
    if !is_rehearsal && project.runs.live().is_none() {
        let _ = project.scratch().map(std::fs::remove_dir_all);
    }
    Ok(cleaned)
}
