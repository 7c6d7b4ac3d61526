//! Taking a hunk or a file of the sheet back in the work tree, and undoing that.

use super::sheets;
use crate::git::{Change, Repo, Snapshot, Version};
use crate::problem::{Problem, Result};
use crate::review::{FILE_LIMIT, Hunk, Sheet};
use crate::runtime::Project;
use crate::undo::{About, History, Move, Plan};
use crate::{t, text};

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

fn home(project: &Project, sheet: &Sheet) -> Result<Project> {
    let run = sheets::run_of(project, &sheet.scope)?;
    run.map_or(Some(project.clone()), |run| project.tree_of(&run))
        .ok_or_else(|| Problem::new(t!("worktree.none")))
}

pub(super) fn revert(
    project: &Project,
    sheet: &Sheet,
    change: &Change,
    hunk: Option<Hunk>,
) -> Result<String> {
    let (home, Some((_, shown))) = (home(project, sheet)?, &sheet.trees) else {
        return Err(sheets::nothing_in(sheet));
    };
    let (repo, path) = (home.git()?, change.path.as_str());
    if change
        .paths()
        .any(|path| path.contains(char::REPLACEMENT_CHARACTER))
    {
        return Err(Problem::new(t!("review.odd_name")));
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
        tree: repo.edited(shown, &edits)?,
        left_out: Vec::new(),
        exact: None,
    };
    let plan = Plan::of(
        repo,
        &[Move {
            from: shown,
            to: &wanted,
        }],
        std::iter::empty(),
    )?;
    if !plan.conflicts().is_empty() || !plan.left().is_empty() {
        return Err(Problem::new(t!(
            "review.cannot_revert",
            file = text::one_line(path)
        )));
    }
    if plan.preview().is_empty() {
        return Ok(t!("review.reverted_before"));
    }
    reverts(&home).perform(
        &plan,
        &repo.root,
        About {
            run: String::new(),
            visits: None,
        },
        &repo.root,
    )?;
    Ok(t!(key, file = text::one_line(path)))
}

/// Apart from the rewinds, and each work tree's apart from another's.
fn reverts(home: &Project) -> History {
    History {
        folder: home
            .repo
            .as_ref()
            .map_or(home.state.clone(), |repo| repo.git_dir.join("devdeck"))
            .join("reverts"),
    }
}

pub(super) fn undo(project: &Project, sheet: &Sheet) -> Result<String> {
    let home = home(project, sheet)?;
    let entry = History::open(
        reverts(&home)
            .entries()
            .pop()
            .ok_or_else(|| Problem::new(t!("review.nothing_to_undo")))?,
    )?;
    let plan = entry.plan(home.git()?)?;
    let saved = entry.take_back(&plan, &home.git()?.root, &project.conflicts("revert")?)?;
    Ok([
        vec![t!("review.undone", files = text::listed(&plan.preview()))],
        project.name_saved(saved),
    ]
    .concat()
    .join(" "))
}
