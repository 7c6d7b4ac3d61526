//! Applying, keeping or discarding a run's worktree.

use super::entering::enter;
use super::keeping::keep;
use crate::base::ToMessage;
use crate::base::{Message, Problem, Result, msg, text};
use crate::git::{Repo, Snapshot, Tree};
use crate::project::{
    self, Applied, Branch, Merge, Project, RunFolder, Stock, Workspace, Worktree,
};
use crate::runner::context::Context;
use crate::runner::record::Record;
use crate::undo::{self, About, Plan};
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::family;
use crate::workflow::{Run, WorktreeOutcome, summary};
use std::collections::BTreeSet;
use std::path::PathBuf;

fn is_waiting(run: &Run) -> bool {
    run.start.worktree.is_some() && run.worktree_outcome.is_none()
}

/// Its worktree waits for a decision, or was applied and that has been taken back.
pub fn can_apply(project: &Project, folder: &RunFolder) -> bool {
    folder.read().is_ok_and(|run| {
        is_waiting(&run) || matches!(Applied::taken_back(project, &run), Ok(Some(_)))
    })
}

/// The latest run whose worktree can have `outcome`, unless `id` names one.
fn find(project: &Project, id: Option<&str>, outcome: WorktreeOutcome) -> Result<RunFolder> {
    if id.is_some() {
        return project.runs.find(id);
    }
    let fits = |folder: &RunFolder| match outcome {
        WorktreeOutcome::Applied => can_apply(project, folder),
        _ => folder.read().is_ok_and(|run| is_waiting(&run)),
    };
    let latest = project.runs.top_level()?.into_iter().find(fits);
    latest.ok_or_else(no_worktree)
}

fn no_worktree() -> Problem {
    Problem::new(msg!("error.no_worktree")).hint(msg!("hint.make_worktree"))
}

/// Applies, keeps or discards a run's worktree, and says what was done.
pub fn settle(
    workspace: &Workspace,
    context: &Context,
    id: Option<&str>,
    outcome: WorktreeOutcome,
) -> Result<Message> {
    settle_with(workspace, context, id, outcome, None)
}

/// [`settle`], with the user's own `message` for the commit of a worktree that is kept.
pub fn settle_with(
    workspace: &Workspace,
    context: &Context,
    id: Option<&str>,
    outcome: WorktreeOutcome,
    message: Option<&str>,
) -> Result<Message> {
    let project = &workspace.project;
    let folder = find(project, id, outcome)?;
    let _work_tree = project.take_tree_of(&folder.start()?)?;
    let mut record = Record::open(project, context, &folder)?;
    let mut lines = if outcome == WorktreeOutcome::Applied
        && let Some(applied) = Applied::taken_back(project, &record.run)?
    {
        let plan = apply(project, &folder, &applied, &[])?;
        let done = msg!("worktree.applied_again", count = plan.preview().len());
        [vec![done], plan.followed()].concat()
    } else {
        settle_folder(workspace, &mut record, outcome, message)?
    };
    lines.extend(settle_children(workspace, context, &record.run, outcome));
    let settled = project::read_run(project, &folder)?;
    workspace.write_receipt(&settled)?;
    if let Some(ending) = &settled.ending
        && !settled.evidence.stale.is_empty()
    {
        lines.extend(ending.reasons.last().cloned());
    }
    Ok(Message::Lines(lines))
}

/// Children's worktrees go with a parent that is discarded, or that has its winner. Others hold
/// work that has not landed, and are named.
fn settle_children(
    workspace: &Workspace,
    context: &Context,
    parent: &Run,
    outcome: WorktreeOutcome,
) -> Vec<Message> {
    let is_over = outcome == WorktreeOutcome::Discarded || parent.children.winner.is_some();
    let mut lines = Vec::new();
    for line in family::children(parent, false) {
        let Some(id) = &line.child.run else { continue };
        let child = workspace
            .project
            .runs
            .find(Some(id))
            .and_then(|folder| folder.read());
        if !child.is_ok_and(|child| is_waiting(&child)) {
            // Nobody may have been watching when it landed.
            lines.extend(workspace.project.name_saved_for(id));
            continue;
        }
        let said = if is_over {
            settle(workspace, context, Some(id), WorktreeOutcome::Discarded)
                .unwrap_or_else(|problem| problem.to_message())
        } else {
            msg!("graph.worktree_stays", run = id)
        };
        lines.push(msg!("error.about", subject = line.node.id, why = said));
    }
    lines
}

/// The copies from before a turn that a kill cut off last only once that turn has been measured.
fn end_cut_turn(record: &mut Record, inside: &Project) -> Result<Vec<Message>> {
    let own = std::mem::replace(&mut record.project, inside.clone());
    let cut = record.end_of_turn(TurnResult::Interrupted);
    record.project = own;
    let Some(cut) = cut? else {
        return Ok(Vec::new());
    };
    record.feed(cut)?;
    let mut lines = summary::unheld_lines(&record.run);
    lines.extend(summary::dropped_lines(&record.run));
    Ok(lines.into_iter().map(Message::literal).collect())
}

fn settle_folder(
    workspace: &Workspace,
    record: &mut Record,
    outcome: WorktreeOutcome,
    message: Option<&str>,
) -> Result<Vec<Message>> {
    let project = &workspace.project;
    let events = record.context.events().clone();
    let place = record.run.start.worktree.clone().ok_or_else(no_worktree)?;
    let worktree = Worktree::of_run(project, &record.run).ok_or_else(no_worktree)?;
    let inside = enter(project, &record.run, &events)?;
    let mut lines = end_cut_turn(record, &inside)?;
    if let Some(rebase) = record.run.unfilled() {
        inside
            .git()?
            .replace_files(&rebase.from, &rebase.tree, project.users_own().git()?)?;
    }
    let run = &record.run;
    let last = inside.git()?.exact_snapshot(run.id())?;
    let mut stock = Stock::of(&worktree, Some(&last))?;
    if outcome != WorktreeOutcome::Discarded {
        stock.refuse_work_in_submodules()?;
    }
    if matches!(outcome, WorktreeOutcome::Applied | WorktreeOutcome::Kept)
        && let Err(mut problem) = inside.git()?.refuse_unfinished()
    {
        let folder = place.folder.display();
        problem.message = msg!("error.about", subject = folder, why = problem.message);
        return Err(problem);
    }
    if outcome == WorktreeOutcome::Discarded {
        stock.add(written_by_the_user(inside.git()?, run, &last.tree)?);
    }
    lines.extend(match outcome {
        WorktreeOutcome::Applied => {
            let folder = &record.journal.folder;
            apply_folder(project, folder, inside.git()?, run, last, &mut stock)?
        }
        WorktreeOutcome::Kept => {
            let repo = inside.git()?;
            let lines = keep(workspace, &events, repo, run, &place, &last.tree, message)?;
            stock.add(uncommitted(repo, &last.tree)?);
            lines
        }
        WorktreeOutcome::Landed => {
            let mut left = uncommitted(inside.git()?, &last.tree)?;
            // No commit is made here if another task has landed the same work.
            left.retain(|path| {
                let path = path.to_string_lossy();
                !run.touched.paths.contains(&*path) && !run.is_test_report(&path)
            });
            stock.add(left);
            Vec::new()
        }
        WorktreeOutcome::Discarded => vec![msg!(
            "worktree.discarded",
            base = place.base,
            tree = last.tree.0
        )],
    });
    lines.extend(stock.save_and_name(run.id())?);

    record.feed(Input::Settle(outcome))?;
    let main = project.git()?;
    let tip = record
        .run
        .children
        .tip
        .as_ref()
        .filter(|tip| main.commit_of(&place.branch).as_ref() == Ok(*tip));
    // All that it has is a commit which the user has amended, perhaps to take a secret out.
    let is_outdated = outcome != WorktreeOutcome::Kept
        && main.commit_of(&place.branch).as_ref() == Ok(&place.base)
        && matches!(main.successor_of(&place.base), Ok(Some(it)) if it.is_rewritten);
    let branch = if outcome == WorktreeOutcome::Kept || tip.is_some() || is_outdated {
        Branch::Stays
    } else {
        Branch::Goes
    };
    lines.extend(stock.remove(branch)?);
    // Those commits are devdeck's own, and nobody has added to them.
    let is_in_use = main.branch().as_ref() == Some(&place.branch);
    if let Some(tip) = tip.filter(|_| outcome != WorktreeOutcome::Kept && !is_in_use) {
        main.delete_branch(&place.branch)?;
        lines.push(msg!("graph.commits_were", commit = format!("{tip:.12}")));
    } else if is_outdated {
        main.delete_branch(&place.branch)?;
    }
    Ok(lines)
}

/// What the worktree's commits have left out of `files`, for whatever reason.
fn uncommitted(inside: &Repo, files: &Tree) -> Result<Vec<PathBuf>> {
    let committed = inside.tree_before("HEAD", 0)?;
    let mut paths = Vec::new();
    for (path, _, version) in inside.changed_paths(&committed, files)? {
        let is_there = inside.root.join(&path).symlink_metadata().is_ok();
        if version.is_some_and(|it| !it.is_submodule()) && is_there {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// The uncommitted files that changed between the run's turns or after them, and not by its gates.
fn written_by_the_user(inside: &Repo, run: &Run, now: &Tree) -> Result<Vec<PathBuf>> {
    let mut changed = BTreeSet::new();
    let mut left = None;
    for turn in run.activities.iter().filter_map(|it| it.turn()?.measured()) {
        if let Some(left) = &left {
            changed.extend(inside.changed_names(left, turn.before.taken_tree())?);
        }
        left = Some(turn.after.tree);
    }
    if let Some(left) = left.as_ref().or(run.last_tree()) {
        changed.extend(inside.changed_names(left, now)?);
    }
    for path in run.gates.iter().flat_map(|gate| &gate.wrote) {
        changed.remove(path);
    }
    let mut paths = inside.changed_names(&inside.tree_before("HEAD", 0)?, now)?;
    paths.retain(|path| changed.contains(path) && inside.root.join(path).is_file());
    Ok(paths.into_iter().map(PathBuf::from).collect())
}

/// Commits that both trees have had since `start`, as from a pull, are not the worktree's work.
fn shared_base(main: &Repo, inside: &Repo, start: &str) -> String {
    match inside
        .head()
        .and_then(|head| main.merge_base(&head, "HEAD"))
    {
        Ok(shared) if main.is_ancestor(start, &shared) => shared,
        // The user has gone to an older or unrelated branch.
        _ => start.to_owned(),
    }
}

/// Carries the worktree's own work over, without what it has pulled.
fn apply_folder(
    project: &Project,
    folder: &RunFolder,
    inside: &Repo,
    run: &Run,
    last: Snapshot,
    stock: &mut Stock,
) -> Result<Vec<Message>> {
    let place = run.start.worktree.as_ref().ok_or_else(no_worktree)?;
    let start = shared_base(project.git()?, inside, &place.base);
    // The branches of unfinished tasks have the landed commits too, which would make those look pulled.
    let pulled = if run.children.tip.is_some() {
        Vec::new()
    } else {
        inside.pulled_commits(&start, &place.branch)?
    };
    let base = inside.tree_with_commits(&start, &pulled)?;
    inside.keep(&base, folder.id())?;
    let too_large = inside.too_large(&last)?;
    let plan = apply(project, folder, &Applied::new(base, last), &too_large)?;
    let count = plan.preview().len() + stock.carry_secrets()?;
    let mut lines = vec![msg!("worktree.applied", count = count)];
    lines.extend(plan.followed());
    for commit in pulled {
        lines.push(msg!("worktree.pulled", commit = format!("{commit:.12}")));
    }
    Ok(lines)
}

/// Nothing is touched unless all of the files fit. Gives what was done.
fn apply(
    project: &Project,
    folder: &RunFolder,
    applied: &Applied,
    too_large: &[String],
) -> Result<Plan> {
    let repo = project.git()?;
    let _work_tree = project.take_work_tree(folder.id())?;
    let merge = Merge::into_tree(repo, &applied.base, &applied.last)?;
    let mut open = merge.conflicts.clone();
    open.retain(|path| merge.plan.waits_for(path));
    let obstacles = [
        ("worktree.database_open", open.as_slice()),
        ("worktree.conflict", &merge.conflicts),
        ("worktree.ignored_here", &merge.ignored),
        ("worktree.not_in_snapshot", too_large),
    ];
    if let Some((key, files)) = obstacles.iter().find(|(_, files)| !files.is_empty()) {
        return Err(
            Problem::new(msg!(key, files = text::listed(files))).hint(msg!("hint.keep_and_merge"))
        );
    }
    applied.store(folder)?;
    let about = About {
        applied: Some((applied.base.0.clone(), applied.last.tree.clone())),
        run: folder.id().to_owned(),
        visits: None,
    };
    let plan = &merge.plan;
    undo::withholding(repo, plan, || project.perform(plan, repo, about))?;
    Ok(merge.plan)
}
