//! Taking a hunk or a file of the sheet back in the work tree, and undoing that.

use super::sheets;
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::git::{Change, Repo, Snapshot, Version};
use crate::project::{self, Project};
use crate::review::{FILE_LIMIT, Hunk, Sheet};
use crate::undo::{About, History, Move, Plan, withholding};

/// The new version, with the hunk's lines as they were.
fn without_hunk(repo: &Repo, old: &Version, new: &Version, hunk: &Hunk) -> Result<Version> {
    let blobs = repo.blobs(
        [old, new].into_iter().map(|version| version.id.as_str()),
        FILE_LIMIT,
    )?;
    let lines = |version: &Version| {
        blobs
            .get(&version.id)
            .into_iter()
            .flat_map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n'))
    };
    let restored = lines(old).take(hunk.old.end).skip(hunk.old.start);
    let bytes: Vec<u8> = lines(new)
        .take(hunk.new.start)
        .chain(restored)
        .chain(lines(new).skip(hunk.new.end))
        .flatten()
        .copied()
        .collect();
    Ok(Version {
        id: repo.store(&bytes)?,
        ..new.clone()
    })
}

/// The project at work where the sheet's files are.
fn home(project: &Project, sheet: &Sheet) -> Result<Project> {
    let Some(run) = sheets::run_of(project, &sheet.scope)? else {
        return Ok(project.clone());
    };
    project::work_tree_of(project, &run).ok_or_else(|| Problem::new(msg!("worktree.none")))
}

pub fn revert(
    project: &Project,
    sheet: &Sheet,
    change: &Change,
    hunk: Option<Hunk>,
) -> Result<String> {
    let home = home(project, sheet)?;
    let Some((_, shown)) = &sheet.trees else {
        return Err(sheets::nothing_in(sheet));
    };
    let repo = home.git()?;
    let path = change.path.as_str();
    if change
        .paths()
        .any(|path| path.contains(char::REPLACEMENT_CHARACTER))
    {
        return Err(Problem::new(msg!("review.odd_name")));
    }
    let (edits, key) = match (&change.old, &change.new, hunk) {
        (Some(old), Some(new), Some(hunk)) if !old.is_link() && !new.is_link() => (
            vec![(path, Some(without_hunk(repo, old, new, &hunk)?))],
            "review.reverted_hunk",
        ),
        _ => (
            vec![
                (path, None),
                (change.from.as_deref().unwrap_or(path), change.old.clone()),
            ],
            "review.reverted_file",
        ),
    };
    let wanted = Snapshot {
        working_files: Vec::new(),
        tree: repo.edited(shown, &edits)?,
        left_out: Vec::new(),
        exact: None,
        head: None,
        as_taken: None,
        in_pauses: crate::git::InPauses::default(),
    };
    let back = Move {
        from: shown,
        to: &wanted,
    };
    let plan = Plan::of(repo, &[back], std::iter::empty())?;
    if !plan.conflicts().is_empty() || !plan.left().is_empty() {
        return Err(Problem::new(msg!(
            "review.cannot_revert",
            file = text::one_line(path)
        )));
    }
    if plan.preview().is_empty() {
        return Ok(t!("review.reverted_before"));
    }
    let about = About {
        applied: None,
        run: String::new(),
        visits: None,
    };
    withholding(repo, &plan, || {
        reverts(repo).perform(&plan, repo, about, &repo.root)
    })?;
    Ok(t!(key, file = text::one_line(path)))
}

/// Apart from the rewinds, and each work tree's apart from another's.
fn reverts(repo: &Repo) -> History {
    History {
        folder: repo.git_dir.join("devdeck/reverts"),
    }
}

pub fn undo(project: &Project, sheet: &Sheet) -> Result<String> {
    let nothing = || Problem::new(msg!("review.nothing_to_undo"));
    let repo = home(project, sheet)?.repo.ok_or_else(nothing)?;
    let latest = reverts(&repo).entries().pop().ok_or_else(nothing)?;
    let entry = History::open(latest)?;
    let plan = entry.plan(&repo)?;
    let conflicts = project.conflicts("revert")?;
    let saved = withholding(&repo, &plan, || {
        entry.take_back(&plan, &repo.root, &conflicts)
    })?;
    let mut sentences = vec![msg!("review.undone", files = text::listed(&plan.preview()))];
    sentences.extend(project.name_saved(&saved));
    Ok(Message::join(&sentences, " "))
}
