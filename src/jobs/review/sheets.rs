//! From a scope to its sheet: the two trees that it compares, and the files that differ.

use super::{notes, proof};
use crate::base::{Problem, Result, msg, t, text};
use crate::git::{Change, Repo, Snapshot, Tree};
use crate::project::{self, Project, Workspace};
use crate::review::{FILE_LIMIT, Scope, Sheet};
use crate::sys::files;
use crate::workflow::{Activity, Run};
use std::collections::BTreeSet;
use std::path::Path;

/// What keeps the trees of the last two looks.
fn keeper(project: &Project) -> String {
    format!("review-{}", project.places.tag())
}

/// What says that this version of a file has been viewed.
pub fn mark_of(change: &Change) -> (String, String) {
    let version = change.new.as_ref().map_or("", |version| &version.id);
    (change.path.clone(), version.to_owned())
}

pub fn run_of(project: &Project, scope: &Scope) -> Result<Option<Run>> {
    match scope.run() {
        Some(id) => Ok(Some(project.runs.find(Some(id))?.read()?)),
        None => Ok(None),
    }
}

/// The latest run's files are shown as they are now, with the user's later edits.
fn run_trees(project: &Project, run: &Run) -> Result<Option<(Tree, Tree)>> {
    let (Some(base), Some(last)) = (&run.touched.base, run.last_tree()) else {
        return Ok(None);
    };
    let is_latest = run.start.worktree.is_some() || project.runs.find(None)?.id() == run.id();
    let now = match project::work_tree_of(project, run) {
        Some(home) if is_latest => home.git()?.unkept_snapshot()?.tree,
        _ => last.clone(),
    };
    let repo = project.git()?;
    let mut paths = run.touched.paths.clone();
    // What a turn has changed is journalled only at its end.
    if let Some(before) = run.open_turn().and_then(|turn| turn.before.as_ref())
        && project.runs.is_live(run.id())
    {
        let so_far = repo.changes(&before.tree, &now)?;
        paths.extend(so_far.iter().flat_map(Change::paths).cloned());
    }
    let touched = repo.restrict(base, &now, &paths, run.id())?;
    Ok(Some((base.clone(), touched)))
}

fn turn_trees(repo: &Repo, run: &Run, activities: &[Activity]) -> Result<Option<(Tree, Tree)>> {
    let turns = || activities.iter().filter_map(Activity::turn);
    let before = turns().find_map(|turn| turn.before.as_ref());
    let after = turns().rev().find_map(|turn| turn.after.as_ref());
    let paths: BTreeSet<String> = turns()
        .flat_map(|turn| &turn.changes)
        .flat_map(Change::paths)
        .cloned()
        .collect();
    let (Some(before), Some(after)) = (before, after) else {
        return Ok(None);
    };
    let touched = repo.restrict(&before.tree, &after.tree, &paths, run.id())?;
    Ok(Some((before.tree.clone(), touched)))
}

/// Gives the tree of the last look that differed from `now`.
fn record_look(project: &Project, repo: &Repo, now: &Tree) -> Result<Option<Tree>> {
    project.notebook(|book| {
        if book.looked[0].as_ref() != Some(now) {
            book.looked = [Some(now.clone()), book.looked[0].take()];
            repo.keep_only(book.looked.iter().flatten(), &keeper(project))?;
        }
        Ok(book.looked[1].clone())
    })
}

/// Lets git collect the files as they were at those looks.
pub fn forget_looks(project: &Project, repo: &Repo) -> Result<()> {
    project.notebook(|book| {
        book.looked = [None, None];
        repo.release(&keeper(project))
    })
}

/// `is_seen` if a person is about to look at it.
pub fn build(project: &Project, scope: Scope, is_seen: bool) -> Result<Sheet> {
    let run = run_of(project, &scope)?;
    let work_tree = run
        .as_ref()
        .and_then(|run| project::work_tree_of(project, run));
    let home = work_tree.as_ref().unwrap_or(project);
    let root = home.repo.as_ref().map_or(home.root(), |repo| &repo.root);
    let mut sheet = Sheet {
        root: root.to_owned(),
        scope: scope.clone(),
        ..Sheet::default()
    };
    match (&scope, &run) {
        (Scope::Document(path, _), _) => show_document(&mut sheet, project, path)?,
        (_, Some(run)) => compare_run(&mut sheet, project, run)?,
        (Scope::Commit(revision), _) => compare_commit(&mut sheet, project.git()?, revision)?,
        (Scope::Last(count), _) => compare_last(&mut sheet, project.git()?, *count)?,
        (Scope::Files(path), _) => show_files(&mut sheet, project, path)?,
        (Scope::Branch(base), _) => compare_branch(&mut sheet, project.git()?, base)?,
        _ => compare_work_tree(&mut sheet, project, is_seen)?,
    }
    if is_seen
        && let Some(repo) = &project.repo
        && let Some(run) = &run
    {
        if run.start.worktree.is_none() {
            record_look(project, repo, &visible_files(repo)?.tree)?;
        }
        sheet.left_out.clone_from(&run.left_out);
    }
    if let Some((from, to)) = &sheet.trees {
        sheet.files = project.git()?.changes(from, to)?;
    }
    sheet
        .files
        .sort_by(|a, b| a.folder_and_name().cmp(&b.folder_and_name()));
    notes::add_to(project, &mut sheet, run.as_ref())?;
    sheet.proof = proof::marks(project, &sheet, run.as_ref())?;
    let marks: BTreeSet<_> = project.notebook(|book| Ok(book.viewed.iter().cloned().collect()))?;
    sheet.viewed = sheet
        .files
        .iter()
        .filter(|change| marks.contains(&mark_of(change)))
        .map(|change| change.path.clone())
        .collect();
    Ok(sheet)
}

fn show_document(sheet: &mut Sheet, project: &Project, path: &str) -> Result<()> {
    sheet.root.clone_from(&project.places.root);
    let text = files::read_text(&sheet.root.join(path), FILE_LIMIT)?;
    sheet.document = Some(Workspace::open(project)?.hide_keys(text).into());
    sheet.title = path.to_owned();
    sheet.key = path.to_owned();
    Ok(())
}

fn compare_run(sheet: &mut Sheet, project: &Project, run: &Run) -> Result<()> {
    sheet.title = format!("{} · {}", run.start.workflow, run.start.title);
    sheet.key = run.id().to_owned();
    if let Scope::Turns {
        activities, title, ..
    } = &sheet.scope
    {
        let activities = run.activities.get(activities.clone()).unwrap_or_default();
        sheet.title = format!("{title} · {}", sheet.title);
        sheet.trees = turn_trees(project.git()?, run, activities)?;
    } else {
        sheet.trees = run_trees(project, run)?;
    }
    Ok(())
}

fn compare_commit(sheet: &mut Sheet, repo: &Repo, revision: &str) -> Result<()> {
    let commit = repo.commit_of(revision)?;
    if let Some((id, subject)) = repo.log(&commit, 1)?.first() {
        sheet.title = format!("{id} {subject}");
    }
    sheet.trees = Some((repo.tree_before(&commit, 1)?, repo.tree_of(&commit)?));
    sheet.key = commit;
    Ok(())
}

fn compare_last(sheet: &mut Sheet, repo: &Repo, count: u32) -> Result<()> {
    let head = repo.head()?;
    sheet.title = t!("scope.last", count = count);
    sheet.trees = Some((repo.tree_before(&head, count)?, repo.tree_of(&head)?));
    sheet.key = if count == 1 {
        head
    } else {
        format!("{head}~{count}")
    };
    Ok(())
}

fn compare_branch(sheet: &mut Sheet, repo: &Repo, base: &str) -> Result<()> {
    let branch = repo.branch().unwrap_or_default();
    let fork = repo.merge_base(base, "HEAD")?;
    sheet.title = t!("scope.branch", branch = branch, base = base);
    sheet.key = format!("{base}...{branch}");
    sheet.trees = Some((repo.tree_of(&fork)?, repo.tree_of("HEAD")?));
    Ok(())
}

/// What the user hides from git is not for a reviewer or a report either.
fn visible_files(repo: &Repo) -> Result<Snapshot> {
    let mut now = repo.unkept_snapshot()?;
    now.tree = repo.without_hidden_edits(&now.tree)?;
    Ok(now)
}

/// They show as if they were all new.
fn show_files(sheet: &mut Sheet, project: &Project, typed: &str) -> Result<()> {
    let repo = project.git()?;
    let real = project.root().join(typed).canonicalize().ok();
    let Some(inner) = real
        .as_ref()
        .and_then(|real| real.strip_prefix(&repo.root).ok())
    else {
        let problem = Problem::new(msg!("scope.no_path", path = text::one_line(typed)));
        return Err(problem.hint(msg!("scope.name_path")));
    };
    let now = visible_files(repo)?;
    let listing = repo.listing(&now.tree)?;
    let within = listing.keys().filter(|path| path.starts_with(inner));
    let removals: Vec<_> = within.map(|path| (path.clone(), None)).collect();
    sheet.trees = Some((repo.tree_with(&now.tree, removals.iter())?, now.tree));
    sheet.left_out = now.left_out;
    sheet
        .left_out
        .retain(|path| Path::new(path).starts_with(inner));
    sheet.key = format!("files:{}", inner.display());
    sheet.title = if inner.as_os_str().is_empty() {
        t!("scope.whole")
    } else {
        t!("scope.files", path = inner.display())
    };
    Ok(())
}

fn compare_work_tree(sheet: &mut Sheet, project: &Project, is_seen: bool) -> Result<()> {
    let repo = project.git()?;
    let head = repo.tree_of(&repo.head()?)?;
    let now = visible_files(repo)?;
    let last_look = if is_seen {
        record_look(project, repo, &now.tree)?
    } else {
        None
    };
    if matches!(sheet.scope, Scope::SinceLooked) {
        sheet.title = t!("scope.since");
        sheet.trees = Some((last_look.unwrap_or(head), now.tree));
    } else {
        sheet.title = t!("scope.uncommitted");
        sheet.trees = Some((head, now.tree));
    }
    sheet.left_out = now.left_out;
    Ok(())
}

pub fn nothing_in(sheet: &Sheet) -> Problem {
    Problem::new(msg!(
        "review.nothing_in",
        scope = text::one_line(&sheet.title)
    ))
}
