//! From a scope to its files, with every note moved to where its lines are now.

use crate::git::{Change, Repo, Tree};
use crate::problem::{Problem, Result};
use crate::review::{FILE_LIMIT, Note, Notebook, Scope, Sheet, Spot, State, Stored, follow};
use crate::runtime::Project;
use crate::sys::files;
use crate::workflow::{Activity, Run, Status};
use crate::{t, text};
use std::collections::BTreeSet;

/// What keeps the trees of the last two looks.
const KEEPER: &str = "review";

pub(super) fn mark_of(change: &Change) -> (String, String) {
    (
        change.path.clone(),
        change
            .new
            .as_ref()
            .map(|version| version.id.clone())
            .unwrap_or_default(),
    )
}

/// The project at work where the sheet's files are.
pub(super) fn home_of(project: &Project, run: Option<&Run>) -> Project {
    run.and_then(|run| project.tree_of(run))
        .unwrap_or_else(|| project.clone())
}

pub(super) fn run_of(project: &Project, scope: &Scope) -> Result<Option<Run>> {
    scope
        .run()
        .map(|id| project.runs.find(Some(id))?.read())
        .transpose()
}

/// The latest run's files are shown as they are now, with the user's later edits.
fn run_trees(project: &Project, run: &Run) -> Result<Option<(Tree, Tree)>> {
    let Some((base, last)) = run.touched.base.as_ref().zip(run.last_tree()) else {
        return Ok(None);
    };
    let is_latest = run.start.worktree.is_some()
        || project
            .runs
            .find(None)
            .is_ok_and(|latest| latest.id() == run.id());
    let now = project
        .tree_of(run)
        .filter(|_| is_latest)
        .map(|home| home.git()?.glance())
        .transpose()?;
    let now = now.as_ref().map_or(last, |now| &now.tree);
    Ok(Some((
        base.clone(),
        project
            .git()?
            .restrict(base, now, &run.touched.paths, run.id())?,
    )))
}

fn turn_trees(repo: &Repo, run: &Run, activities: &[Activity]) -> Result<Option<(Tree, Tree)>> {
    let turns = || activities.iter().filter_map(Activity::turn);
    let (before, after) = (
        turns().find_map(|turn| turn.before.as_ref()),
        turns().rev().find_map(|turn| turn.after.as_ref()),
    );
    let paths: BTreeSet<String> = turns()
        .flat_map(|turn| &turn.changes)
        .flat_map(Change::paths)
        .cloned()
        .collect();
    before
        .zip(after)
        .map(|(before, after)| {
            Ok((
                before.tree.clone(),
                repo.restrict(&before.tree, after, &paths, run.id())?,
            ))
        })
        .transpose()
}

/// Gives the tree of the last look that differed from `now`.
fn look(project: &Project, repo: &Repo, now: &Tree) -> Result<Option<Tree>> {
    project.notebook(|book| {
        if book.looked[0].as_ref() != Some(now) {
            book.looked = [Some(now.clone()), book.looked[0].take()];
            repo.keep_only(
                book.looked.iter().flatten(),
                &format!("{KEEPER}-{}", project.places.tag()),
            )?;
        }
        Ok(book.looked[1].clone())
    })
}

/// `is_seen` if a person is about to look at it.
pub fn build(project: &Project, scope: Scope, is_seen: bool) -> Result<Sheet> {
    let run = run_of(project, &scope)?;
    let home = home_of(project, run.as_ref());
    let mut sheet = Sheet {
        root: home
            .repo
            .as_ref()
            .map_or(home.root(), |repo| &repo.root)
            .to_owned(),
        scope,
        ..Sheet::default()
    };
    let titled = |run: &Run| format!("{} · {}", run.start.workflow, run.start.title);
    (sheet.title, sheet.key, sheet.trees) = match (&sheet.scope, &run) {
        (Scope::Document(path, _), _) => {
            sheet.root.clone_from(&project.places.root);
            let text = files::read_text(&sheet.root.join(path), FILE_LIMIT)?;
            sheet.document = Some(project.open()?.settings.secrets().hide(text).into());
            (path.clone(), path.clone(), None)
        }
        (
            Scope::Turns {
                activities, title, ..
            },
            Some(run),
        ) => {
            let trees = turn_trees(
                project.git()?,
                run,
                run.activities.get(activities.clone()).unwrap_or_default(),
            )?;
            (
                format!("{title} · {}", titled(run)),
                run.id().to_owned(),
                trees,
            )
        }
        (_, Some(run)) => (titled(run), run.id().to_owned(), run_trees(project, run)?),
        (Scope::Commit(revision), _) => {
            let (repo, commit) = (project.git()?, project.git()?.commit_of(revision)?);
            let title = repo
                .log(&commit, 1)?
                .into_iter()
                .map(|(id, subject)| format!("{id} {subject}"))
                .collect();
            (
                title,
                commit.clone(),
                Some((repo.tree_before(&commit, 1)?, repo.tree_of(&commit)?)),
            )
        }
        (Scope::Last(count), _) => {
            let (repo, head) = (project.git()?, project.git()?.head()?);
            let key = if *count == 1 {
                head.clone()
            } else {
                format!("{head}~{count}")
            };
            (
                t!("scope.last", count = count),
                key,
                Some((repo.tree_before(&head, *count)?, repo.tree_of(&head)?)),
            )
        }
        (Scope::Branch(base), _) => {
            let (repo, branch) = (project.git()?, project.git()?.branch().unwrap_or_default());
            let trees = (
                repo.tree_of(&repo.merge_base(base, "HEAD")?)?,
                repo.tree_of("HEAD")?,
            );
            (
                t!("scope.branch", branch = branch, base = base),
                format!("{base}...{branch}"),
                Some(trees),
            )
        }
        (scope, _) => {
            let repo = project.git()?;
            let (head, now) = (repo.tree_of(&repo.head()?)?, repo.glance()?);
            sheet.left_out = now.left_out;
            let before = is_seen
                .then(|| look(project, repo, &now.tree))
                .transpose()?
                .flatten();
            match scope {
                Scope::SinceLooked => (
                    t!("scope.since"),
                    String::new(),
                    Some((before.unwrap_or(head), now.tree)),
                ),
                _ => (
                    t!("scope.uncommitted"),
                    String::new(),
                    Some((head, now.tree)),
                ),
            }
        }
    };
    if let (Some(repo), Some(run)) = (project.repo.as_ref().filter(|_| is_seen), &run) {
        run.start
            .worktree
            .is_none()
            .then(|| look(project, repo, &repo.glance()?.tree))
            .transpose()?;
        sheet.left_out.clone_from(&run.left_out);
    }
    sheet.files = sheet
        .trees
        .as_ref()
        .map(|(from, to)| project.git()?.changes(from, to))
        .transpose()?
        .unwrap_or_default();
    sheet
        .files
        .sort_by(|a, b| a.folder_and_name().cmp(&b.folder_and_name()));
    add_notes(project, &mut sheet, run.as_ref())?;
    Ok(sheet)
}

/// The same files, with the notes as they are now.
pub(super) fn with_notes(project: &Project, mut sheet: Sheet) -> Result<Sheet> {
    add_notes(project, &mut sheet, None).map(|()| sheet)
}

/// The version of the spot's file that the sheet shows.
pub(super) fn shown_text(project: &Project, sheet: &Sheet, spot: &Spot) -> Option<String> {
    if let Some(document) = sheet.document.as_ref().filter(|_| sheet.key == spot.file) {
        return Some(document.to_string());
    }
    let ((from, to), change) = (sheet.trees.as_ref()?, sheet.file_named(&spot.file)?);
    let (tree, path) = if spot.is_old {
        (from, change.from.as_ref().unwrap_or(&change.path))
    } else {
        (to, &change.path)
    };
    Some(
        project
            .open()
            .ok()?
            .settings
            .secrets()
            .hide(project.repo.as_ref()?.text_in(tree, path, FILE_LIMIT)?),
    )
}

/// `anchor` is the text that the note's lines count in.
fn placed(
    project: &Project,
    sheet: &Sheet,
    mut note: Note,
    anchor: impl FnOnce(&str) -> Option<String>,
) -> Note {
    let Some(spot) = &mut note.spot else {
        return note;
    };
    spot.file = sheet
        .file_named(&spot.file)
        .map_or(spot.file.clone(), |change| change.path.clone());
    if let Some((lines, anchor)) = spot
        .lines
        .and_then(|lines| Some((lines, anchor(&spot.file)?)))
    {
        let shown = shown_text(project, sheet, spot);
        spot.lines = Some(
            shown
                .as_ref()
                .map_or(lines, |shown| follow(lines, &anchor, shown).0),
        );
        note.quote = spot.quote(&shown.unwrap_or(anchor));
    }
    note
}

/// A note that was sent is fixed once its round has held its gates and changed its lines.
fn settle(project: &Project, book: &Notebook, stored: &Stored) -> Option<State> {
    let sent = stored.sent.as_ref()?;
    let Ok(run) = project
        .runs
        .find(Some(&sent.run))
        .and_then(|folder| folder.read())
    else {
        return Some(State::Open);
    };
    match run.visits.get(sent.visit).and_then(|visit| visit.left) {
        None if project.runs.is_live(run.id()) => return None,
        Some(Status::Passed | Status::Unverified) => {}
        _ => return Some(State::Open),
    }
    let mut turns = run
        .activities
        .iter()
        .filter(|activity| activity.visit == Some(sent.visit))
        .filter_map(Activity::turn);
    let has_changed = |spot: &Spot| {
        let in_tree = || {
            project.repo.as_ref()?.text_in(
                turns.clone().rev().find_map(|turn| turn.after.as_ref())?,
                &spot.file,
                FILE_LIMIT,
            )
        };
        let now = in_tree()
            .or_else(|| files::read_text(&project.places.root.join(&spot.file), FILE_LIMIT).ok())
            .unwrap_or_default();
        let now = project.open().ok()?.settings.secrets().hide(now);
        Some(
            follow(
                spot.lines.filter(|_| !spot.is_old)?,
                &book.text_of(stored)?,
                &now,
            )
            .1,
        )
    };
    let spot = stored.note.spot.as_ref();
    let is_about =
        |change: &Change| spot.is_none_or(|spot| change.paths().any(|path| *path == spot.file));
    let is_fixed = spot
        .and_then(has_changed)
        .unwrap_or_else(|| turns.any(|turn| turn.changes.iter().any(is_about)));
    Some(if is_fixed {
        State::Fixed
    } else {
        State::Unchanged
    })
}

fn add_notes(project: &Project, sheet: &mut Sheet, run: Option<&Run>) -> Result<()> {
    let book = project.notebook(|book| {
        for at in 0..book.notes.len() {
            if let Some(state) = settle(project, book, &book.notes[at]) {
                (book.notes[at].note.state, book.notes[at].sent) = (state, None);
            }
        }
        Ok(book.clone())
    })?;
    let mut notes = Vec::new();
    if let Some(run) = run.filter(|_| sheet.document.is_none()) {
        let groups = [
            (run.findings(), State::Open),
            (run.fixed_findings().collect(), State::Fixed),
            (run.dismissed_findings(), State::Dismissed),
        ];
        for (finding, state) in groups
            .into_iter()
            .flat_map(|(findings, state)| findings.into_iter().map(move |finding| (finding, state)))
        {
            let secrets = project.open()?.settings.secrets();
            let anchor = |path: &str| {
                Some(secrets.hide(project.repo.as_ref()?.text_in(
                    finding.seen_on.as_ref()?,
                    path,
                    FILE_LIMIT,
                )?))
            };
            notes.push(placed(project, sheet, Note::of(finding, state), anchor));
        }
        sheet.summary.clone_from(&run.review_summary);
    }
    for stored in &book.notes {
        let is_shown = stored
            .note
            .spot
            .as_ref()
            .is_some_and(|spot| sheet.file_named(&spot.file).is_some());
        let is_live = stored.note.state < State::Fixed
            && (stored.note.severity.is_none() || sheet.scope.run().is_some());
        let was_sent_here = stored.run.is_some()
            && stored.run.as_deref() == sheet.scope.run()
            && sheet.document.is_none();
        // A finding on uncommitted work leaves with its file. A comment waits for its author.
        let outlasts = stored.note.state < State::Fixed
            && (stored.note.severity.is_none()
                || stored
                    .files
                    .iter()
                    .any(|file| sheet.file_named(file).is_some()));
        if stored.key == sheet.key && (is_shown || !sheet.key.is_empty() || outlasts)
            || (is_shown && (is_live || was_sent_here))
        {
            notes.push(placed(project, sheet, stored.note.clone(), |_| {
                book.text_of(stored)
            }));
        }
    }
    let order = |note: &Note| {
        note.spot.as_ref().map(|spot| {
            (
                sheet
                    .files
                    .iter()
                    .position(|file| file.path == spot.file)
                    .unwrap_or(usize::MAX),
                spot.lines,
            )
        })
    };
    notes.sort_by_cached_key(|note| order(note).unwrap_or((usize::MAX, None)));
    let marks: BTreeSet<&(String, String)> = book.viewed.iter().collect();
    sheet.viewed = sheet
        .files
        .iter()
        .filter(|change| marks.contains(&mark_of(change)))
        .map(|change| change.path.clone())
        .collect();
    sheet.summary = book
        .summaries
        .get(&sheet.key)
        .cloned()
        .unwrap_or(std::mem::take(&mut sheet.summary));
    sheet.notes = notes;
    Ok(())
}

pub fn nothing_in(sheet: &Sheet) -> Problem {
    Problem::new(t!(
        "review.nothing_in",
        scope = text::one_line(&sheet.title)
    ))
}
