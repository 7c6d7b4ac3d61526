//! The findings and comments that belong on a sheet, each moved to where its lines are now.

use crate::base::Result;
use crate::git::{Change, Tree};
use crate::project::{Project, Workspace};
use crate::review::{FILE_LIMIT, Note, Notebook, Sheet, Spot, State, Stored, follow};
use crate::sys::files;
use crate::workflow::{Activity, Run, Status};

/// A file's text without keys. `None` if `tree` has no such text file.
fn text_in(project: &Project, tree: &Tree, path: &str) -> Result<Option<String>> {
    match project.git()?.text_in(tree, path, FILE_LIMIT) {
        Some(text) => Ok(Some(Workspace::open(project)?.hide_keys(text))),
        None => Ok(None),
    }
}

/// The version of the spot's file that the sheet shows, if it shows one.
pub fn shown_text(project: &Project, sheet: &Sheet, spot: &Spot) -> Result<Option<String>> {
    if let Some(document) = &sheet.document
        && sheet.key == spot.file
    {
        return Ok(Some(document.to_string()));
    }
    let (Some((from, to)), Some(change)) = (&sheet.trees, sheet.file_named(&spot.file)) else {
        return Ok(None);
    };
    if spot.is_old {
        text_in(project, from, change.from.as_ref().unwrap_or(&change.path))
    } else {
        text_in(project, to, &change.path)
    }
}

/// `anchor` gives, for the note's file, the text that its lines count in.
fn placed(
    project: &Project,
    sheet: &Sheet,
    mut note: Note,
    anchor: impl FnOnce(&str) -> Result<Option<String>>,
) -> Result<Note> {
    let Some(spot) = &mut note.spot else {
        return Ok(note);
    };
    if let Some(change) = sheet.file_named(&spot.file) {
        spot.file.clone_from(&change.path);
    }
    if let Some(lines) = spot.lines
        && let Some(anchor) = anchor(&spot.file)?
    {
        let shown = shown_text(project, sheet, spot)?;
        if let Some(shown) = &shown {
            let (moved, _) = follow(lines, &anchor, shown);
            spot.lines = Some(moved);
        }
        note.quote = spot.quote(&shown.unwrap_or(anchor));
    }
    Ok(note)
}

/// The new state of a note that was sent, once its round is over. It is fixed if that round has held
/// its gates and changed its lines.
fn state_after_round(project: &Project, book: &Notebook, stored: &Stored) -> Result<Option<State>> {
    let Some(sent) = &stored.sent else {
        return Ok(None);
    };
    // A run that has been cleaned away, or cannot be read, proves nothing.
    let folder = project.runs.find(Some(&sent.run));
    let Ok(run) = folder.and_then(|folder| folder.read()) else {
        return Ok(Some(State::Open));
    };
    match run.visits.get(sent.visit).and_then(|visit| visit.left) {
        None if project.runs.is_live(run.id()) => return Ok(None),
        Some(Status::Passed | Status::Unverified) => {}
        _ => return Ok(Some(State::Open)),
    }
    let turns: Vec<_> = run
        .activities
        .iter()
        .filter(|activity| activity.visit == Some(sent.visit))
        .filter_map(Activity::turn)
        .collect();
    let spot = stored.note.spot.as_ref();
    let is_fixed = if let Some(spot) = spot
        && !spot.is_old
        && let Some(lines) = spot.lines
        && let Some(before) = book.text_of(stored)
    {
        let last_tree = turns
            .iter()
            .rev()
            .find_map(|turn| Some(&turn.after.as_ref()?.tree));
        let after = text_after_round(project, last_tree, &spot.file)?;
        let (_, has_changed) = follow(lines, &before, &after);
        has_changed
    } else {
        let is_about =
            |change: &Change| spot.is_none_or(|spot| change.paths().any(|path| *path == spot.file));
        turns.iter().any(|turn| turn.changes.iter().any(is_about))
    };
    Ok(Some(if is_fixed {
        State::Fixed
    } else {
        State::Unchanged
    }))
}

/// A plan is in no tree, so it is read from the disk.
fn text_after_round(project: &Project, tree: Option<&Tree>, path: &str) -> Result<String> {
    if let Some(tree) = tree
        && let Some(text) = text_in(project, tree, path)?
    {
        return Ok(text);
    }
    // A file that is gone, or is text no more, has lost the note's lines.
    let text = files::read_text(&project.places.root.join(path), FILE_LIMIT).unwrap_or_default();
    Ok(Workspace::open(project)?.hide_keys(text))
}

fn findings_of(project: &Project, sheet: &Sheet, run: &Run) -> Result<Vec<Note>> {
    let groups = [
        (run.findings(), State::Open),
        (run.fixed_findings().collect(), State::Fixed),
        (run.dismissed_findings(), State::Dismissed),
    ];
    let mut notes = Vec::new();
    for (findings, state) in groups {
        for finding in findings {
            let anchor = |path: &str| match &finding.seen_on {
                Some(tree) => text_in(project, tree, path),
                None => Ok(None),
            };
            notes.push(placed(project, sheet, Note::of(finding, state), anchor)?);
        }
    }
    Ok(notes)
}

fn belongs_on(sheet: &Sheet, stored: &Stored) -> bool {
    let note = &stored.note;
    let is_open = note.state < State::Fixed;
    let is_comment = note.severity.is_none();
    let has_file = |file: &String| sheet.file_named(file).is_some();
    let was_made_here = stored.key == sheet.key;
    if note.spot.as_ref().is_some_and(|spot| has_file(&spot.file)) {
        let run = sheet.scope.run();
        let is_live = is_open && (is_comment || run.is_some());
        let was_sent_here =
            run.is_some() && stored.run.as_deref() == run && sheet.document.is_none();
        return was_made_here || is_live || was_sent_here;
    }
    // A finding on uncommitted work leaves with its file. A comment waits for its author.
    let is_uncommitted = sheet.key.is_empty();
    let outlasts = is_open && (is_comment || stored.files.iter().any(has_file));
    was_made_here && (!is_uncommitted || outlasts)
}

/// Gives the sheet its notes and its summary as they are now, with those of `run`.
pub(super) fn add_to(project: &Project, sheet: &mut Sheet, run: Option<&Run>) -> Result<()> {
    let book = project.notebook(|book| {
        for at in 0..book.notes.len() {
            if let Some(state) = state_after_round(project, book, &book.notes[at])? {
                book.notes[at].note.state = state;
                book.notes[at].sent = None;
            }
        }
        Ok(book.clone())
    })?;
    let mut notes = Vec::new();
    if let Some(run) = run
        && sheet.document.is_none()
    {
        notes = findings_of(project, sheet, run)?;
        sheet.summary.clone_from(&run.review_summary);
    }
    for stored in &book.notes {
        if belongs_on(sheet, stored) {
            let anchor = |_: &str| Ok(book.text_of(stored));
            notes.push(placed(project, sheet, stored.note.clone(), anchor)?);
        }
    }
    // In the order of the files, with the notes on none of them last.
    notes.sort_by_cached_key(|note| match &note.spot {
        Some(spot) => {
            let file = sheet.files.iter().position(|file| file.path == spot.file);
            (file.unwrap_or(usize::MAX), spot.lines)
        }
        None => (usize::MAX, None),
    });
    sheet.notes = notes;
    if let Some(summary) = book.summaries.get(&sheet.key) {
        sheet.summary.clone_from(summary);
    }
    Ok(())
}
