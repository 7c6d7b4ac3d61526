//! Taking files and run back to before a step, and taking that back.

use super::record::Record;
use super::{Project, Ui, Workspace, launch, worktrees};
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::undo::{About, History, Move, Plan};
use crate::workflow::Run;
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::journal::RunFolder;
use crate::{sys, t};
use std::path::PathBuf;

/// The first stay in `step`, which is an id or `WORKFLOW:STEP`.
pub fn find(run: &Run, step: &str) -> Result<usize> {
    let ids = run.stays().map(|(at, visit)| {
        (
            at,
            visit.position.name_from(&run.start.workflow),
            &visit.position.step,
        )
    });
    let found = ids.clone().find(|(_, id, own)| {
        [id, *own]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(step.trim()))
    });
    let missing = || {
        Problem::new(format!(
            "the run {} has not been in a step `{step}`",
            run.id()
        ))
        .among(step, ids.clone().map(|(_, id, _)| id))
    };
    found.map(|(at, ..)| at).ok_or_else(missing)
}

/// The latest stay in which an agent has worked, before the one that the run is in.
pub fn previous(run: &Run) -> Option<usize> {
    let has_turn = |at: &usize| {
        run.activities
            .iter()
            .any(|activity| activity.visit == Some(*at) && activity.turn().is_some())
    };
    run.stays()
        .filter(|(_, visit)| visit.left.is_some())
        .map(|(at, _)| at)
        .rfind(has_turn)
}

/// What a reviewer's turn shows may be the user's, and stays.
pub(super) fn plan(repo: &Repo, run: &Run, visit: usize) -> Result<Plan> {
    let now = repo.glance()?.tree;
    let turns = run.turns_since(visit).rev().filter(|turn| !turn.reviews);
    let moves = turns.filter_map(|turn| {
        Some(Move {
            from: turn.after.as_ref().unwrap_or(&now),
            to: turn.before.as_ref()?,
        })
    });
    let all = run
        .activities
        .iter()
        .filter_map(|activity| activity.turn()?.before.as_ref());
    Plan::of(repo, &moves.collect::<Vec<_>>(), all.rev())
}

impl Project {
    pub(super) fn rewinds(&self) -> History {
        History {
            folder: self.state.join("rewinds"),
        }
    }

    pub(super) fn conflicts(&self, run: &str) -> Result<PathBuf> {
        self.output(&format!(
            "{}/conflicts/{}-{run}",
            Self::OUTPUT,
            sys::local_time(sys::now(), "%Y%m%d-%H%M%S")
        ))
    }

    /// Gives a line for each version that had to be saved.
    pub(super) fn perform(&self, plan: &Plan, repo: &Repo, about: About) -> Result<Vec<String>> {
        let conflicts = self.conflicts(&about.run)?;
        self.rewinds()
            .perform(plan, &repo.root, about, &conflicts)
            .map(|saved| self.name_saved(saved))
    }

    pub(super) fn name_saved(&self, saved: Vec<PathBuf>) -> Vec<String> {
        let name = |file: PathBuf| {
            crate::text::one_line(
                &file
                    .strip_prefix(&self.places.root)
                    .unwrap_or(&file)
                    .to_string_lossy(),
            )
        };
        saved
            .into_iter()
            .map(|file| t!("rewind.saved", file = name(file)))
            .collect()
    }
}

impl Record {
    /// Whoever calls this holds the run's lock.
    pub fn rewind(&mut self, visit: usize) -> Result<Vec<String>> {
        self.end_of_turn(TurnResult::Interrupted)?
            .into_iter()
            .try_for_each(|cut| self.feed(cut))?;
        let (repo, run) = (self.project.git()?.clone(), &self.run);
        let about = About {
            run: run.id().to_owned(),
            visits: Some(run.visits.len()),
        };
        let saved = self
            .project
            .perform(&plan(&repo, run, visit)?, &repo, about)?;
        let mut rewound = run.clone();
        rewound.apply_event(&crate::workflow::Event::Rewound { visit }, sys::now());
        let left = |base| {
            repo.changes(
                base,
                &repo.restrict(
                    base,
                    &repo.snapshot(run.id())?.tree,
                    &rewound.touched.paths,
                    run.id(),
                )?,
            )
        };
        let files = rewound
            .touched
            .base
            .as_ref()
            .map(left)
            .transpose()?
            .unwrap_or_default();
        self.feed(Input::Rewind { visit, files }).map(|()| saved)
    }

    fn reopen_outside_turn(&mut self) -> Result<()> {
        self.start_of_outside_turn()?
            .into_iter()
            .try_for_each(|turn| self.feed(turn))
    }
}

fn open(workspace: &Workspace, ui: &Ui, folder: &RunFolder) -> Result<(sys::Lock, Record)> {
    let lock = launch::take_tree_of(&workspace.project, &folder.read()?.start)?;
    let opened = folder.open(&workspace.project.runs.pen()?)?;
    Ok((
        lock,
        Record::new(&worktrees::enter(workspace, &opened.1, ui)?, ui, opened),
    ))
}

/// A line for each file. The run may still be going.
pub fn preview(workspace: &Workspace, ui: &Ui, run: &Run, visit: usize) -> Result<Vec<String>> {
    Ok(plan(worktrees::enter(workspace, run, ui)?.git()?, run, visit)?.preview())
}

/// Gives a line for each version that had to be saved.
pub fn rewind(
    workspace: &Workspace,
    ui: &Ui,
    folder: &RunFolder,
    visit: usize,
) -> Result<Vec<String>> {
    let (_lock, mut record) = open(workspace, ui, folder)?;
    let saved = record.rewind(visit)?;
    record.reopen_outside_turn()?;
    workspace.write_receipt(&record.run).map(|()| saved)
}

/// Takes back the latest rewind, or the latest worktree that was applied, and says what was done.
pub fn undo(workspace: &Workspace, ui: &Ui) -> Result<Vec<String>> {
    let project = &workspace.project;
    let nothing =
        || Problem::new("there is no rewind to take back").hint("`devdeck rewind STEP` makes one");
    let entry = History::open(project.rewinds().entries().pop().ok_or_else(nothing)?)?;
    let About { run, visits } = entry.about().clone();
    let (_lock, mut record) = match visits {
        Some(_) => open(workspace, ui, &project.runs.find(Some(&run))?)
            .map(|(lock, record)| (lock, Some(record)))?,
        None => (launch::take_work_tree(project, &run)?, None),
    };
    let repo = record
        .as_ref()
        .map_or(project, |record| &record.project)
        .git()?
        .clone();
    let plan = entry.plan(&repo)?;
    let saved =
        project.name_saved(entry.take_back(&plan, &repo.root, &project.conflicts(&run)?)?);
    let key = match record.as_mut().zip(visits) {
        None => {
            super::powers::saves::mark_applied(project, &run, false).map(|()| "rewind.unapplied")?
        }
        Some((record, visits)) if record.run.can_undo_rewind(visits) => {
            record.feed(Input::UndoRewind)?;
            record.reopen_outside_turn()?;
            workspace.write_receipt(&record.run)?;
            "rewind.undone"
        }
        Some(_) => "rewind.files_undone",
    };
    Ok([plan.preview(), saved, vec![t!(key, run = run)]].concat())
}
