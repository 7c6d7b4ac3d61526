//! Taking files and run back to before a step, and taking that back.

use super::context::Context;
use super::record::{self, Record};
use super::worktrees;
use crate::base::{Message, Problem, Result, msg, text};
use crate::git::{Change, Repo};
use crate::project::{Checkpoints, Project, RunFolder, Workspace};
use crate::sys::{self, Lock};
use crate::turn::SubAgentResult;
use crate::undo::{self, About, Entry, History, Plan};
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::{Event, Run};

/// The first stay in `step`, which is an id or `WORKFLOW:STEP`.
pub fn find(run: &Run, step: &str) -> Result<usize> {
    let wanted = step.trim();
    let mut names = Vec::new();
    for (at, visit) in run.stays() {
        let name = visit.position.name_from(&run.start.workflow);
        if name.eq_ignore_ascii_case(wanted) || visit.position.step.eq_ignore_ascii_case(wanted) {
            return Ok(at);
        }
        names.push(name);
    }
    Err(Problem::new(msg!("error.never_in_step", id = run.id(), step = step)).among(step, names))
}

/// The latest stay in which an agent has worked, before the one that the run is in.
pub fn previous(run: &Run) -> Option<usize> {
    let has_turn = |at: &usize| {
        run.activities
            .iter()
            .any(|activity| activity.visit == Some(*at) && activity.turn().is_some())
    };
    let finished = run.stays().filter(|(_, visit)| visit.left.is_some());
    finished.map(|(at, _)| at).rfind(has_turn)
}

pub(super) fn plan(project: &Project, run: &Run, visit: usize) -> Result<Plan> {
    if run.start.graph.is_some() || run.rebased.is_some() {
        return Err(Problem::new(msg!("graph.no_rewind"))
            .hint(msg!("graph.discard_instead", run = run.id())));
    }
    let repo = project.git()?;
    let mut turns = Vec::new();
    for turn in run.turns_since(visit) {
        // What a reviewer's turn shows may be the user's, and stays.
        let (false, Some(before)) = (turn.reviews, turn.before.clone()) else {
            continue;
        };
        turns.push(match turn.measured() {
            Some(measured) => measured,
            None => undo::turn::measure(
                repo,
                run.id(),
                before,
                record::end_of_open_turn(project, run),
            )?,
        });
    }
    let snapshots = run
        .activities
        .iter()
        .filter_map(|activity| activity.turn()?.before.as_ref());
    Plan::taking_back(repo, &turns, snapshots.rev())
}

pub struct Rewound {
    /// Each version that had to be saved, and the files that stayed if all did.
    pub lines: Vec<Message>,
    /// There were files to take back, and not one could be.
    pub all_stayed: bool,
}

/// Whoever calls this holds the run's work tree. Gives what to tell the user.
pub(super) fn rewind_record(record: &mut Record, visit: usize) -> Result<Vec<Message>> {
    Ok(perform(record, visit)?.lines)
}

fn perform(record: &mut Record, visit: usize) -> Result<Rewound> {
    if let Some(cut) = record.end_of_turn(TurnResult::Interrupted)? {
        record.feed(cut)?;
    }
    let repo = record.project.git()?;
    let run = &record.run;
    let about = About {
        applied: None,
        run: run.id().to_owned(),
        visits: Some(run.visits.len()),
    };
    let plan = plan(&record.project, run, visit)?;
    let mut lines = undo::withholding(repo, &plan, || record.project.perform(&plan, repo, about))?;
    let staying = plan.left();
    let all_stayed = plan.changes_nothing() && !staying.is_empty();
    if all_stayed {
        lines.push(msg!("rewind.all_stayed", files = text::listed(&staying)));
    }
    if staying.iter().any(|path| plan.waits_for(path)) {
        lines.push(msg!("rewind.rest_later"));
    }
    let files = changes_left(repo, run.clone(), visit)?;
    record.feed(Input::Rewind { visit, files })?;
    Ok(Rewound { lines, all_stayed })
}

/// What remains of the run's changes, now that the files are rewound.
fn changes_left(repo: &Repo, mut run: Run, visit: usize) -> Result<Vec<Change>> {
    run.apply_event(&Event::Rewound { visit }, sys::now());
    let Some(base) = &run.touched.base else {
        return Ok(Vec::new());
    };
    let now = repo.snapshot(run.id())?.tree;
    repo.changes(
        base,
        &repo.restrict(base, &now, &run.touched.paths, run.id())?,
    )
}

fn open(workspace: &Workspace, context: &Context, folder: &RunFolder) -> Result<(Lock, Record)> {
    let project = &workspace.project;
    let work_tree = project.take_tree_of(&folder.start()?)?;
    let mut record = Record::open(project, context, folder)?;
    record.project = worktrees::enter(project, &record.run, context.events())?;
    Ok((work_tree, record))
}

/// An outside agent goes on from the files as they now are.
fn close(workspace: &Workspace, record: &mut Record) -> Result<()> {
    if let Some(turn) = record.start_of_outside_turn()? {
        record.feed(turn)?;
    }
    workspace.write_receipt(&record.run)
}

/// A line for each file. The run may still be going.
pub fn preview(
    workspace: &Workspace,
    context: &Context,
    run: &Run,
    visit: usize,
) -> Result<Vec<String>> {
    let tree = worktrees::enter(&workspace.project, run, context.events())?;
    Ok(plan(&tree, run, visit)?.preview())
}

pub fn rewind(
    workspace: &Workspace,
    context: &Context,
    folder: &RunFolder,
    visit: usize,
) -> Result<Rewound> {
    let (_work_tree, mut record) = open(workspace, context, folder)?;
    let losses = workspace.project.end_cut_watches()?;
    let mut rewound = perform(&mut record, visit)?;
    rewound.lines.extend(losses);
    close(workspace, &mut record)?;
    Ok(rewound)
}

/// Gives a line for each file.
fn take_back(project: &Project, entry: Entry, repo: &Repo) -> Result<Vec<Message>> {
    let conflicts = project.conflicts(&entry.about().run)?;
    let mut plan = entry.plan(repo)?;
    // A hook that was cut off may have had the user's edits set aside.
    if entry.about().run == About::HOOKS {
        plan.doubt_all();
    }
    let saved = undo::withholding(repo, &plan, || {
        entry.take_back(&plan, &repo.root, &conflicts)
    })?;
    let files = plan.preview().into_iter().map(Message::literal);
    Ok(files.chain(project.name_saved(&saved)).collect())
}

/// An apply that was killed and done again has an entry for each part.
fn take_back_earlier_parts(project: &Project, run: &str) -> Result<Vec<Message>> {
    let mut lines = Vec::new();
    for folder in project.rewinds().entries().into_iter().rev() {
        if let Ok(entry) = History::open(folder)
            && entry.about().applies(run)
        {
            lines.extend(take_back(project, entry, project.git()?)?);
        }
    }
    Ok(lines)
}

pub fn is_latest_of_a_chat(project: &Project) -> bool {
    let latest = project.rewinds().entries().pop();
    let entry = latest.and_then(|latest| History::open(latest).ok());
    entry.is_some_and(|entry| Checkpoints::owned_by(project, &entry.about().run).is_some())
}

/// Takes back the latest rewind, or the latest worktree that was applied, and says what was done.
pub fn undo(workspace: &Workspace, context: &Context) -> Result<Message> {
    let project = &workspace.project;
    let Some(latest) = project.rewinds().entries().pop() else {
        return Err(Problem::new(msg!("error.no_rewind")).hint(msg!("hint.make_rewind")));
    };
    let entry = History::open(latest)?;
    let About {
        run,
        visits,
        applied,
    } = entry.about().clone();
    let Some(visits) = visits else {
        let _work_tree = project.take_work_tree(&run)?;
        let mut lines = take_back(project, entry, project.git()?)?;
        if applied.is_some() {
            lines.extend(take_back_earlier_parts(project, &run)?);
        }
        if let Some(chat) = Checkpoints::owned_by(project, &run) {
            chat.stand_again()?;
            lines.push(msg!("chat_undo.redone"));
        } else if run == About::HOOKS {
            lines.push(msg!("rewind.hooks_again"));
        } else {
            SubAgentResult::mark_applied(project, &run, false)?;
            lines.push(msg!("rewind.unapplied", run = run));
        }
        if let Some((base, tree)) = applied {
            lines.push(msg!("rewind.still_there", base = base, tree = tree.0));
            if worktrees::can_apply(project, &project.runs.find(Some(&run))?) {
                lines.push(msg!("rewind.apply_again", run = run));
            }
        }
        return Ok(Message::Lines(lines));
    };
    let (_work_tree, mut record) = open(workspace, context, &project.runs.find(Some(&run))?)?;
    let mut lines = take_back(project, entry, record.project.git()?)?;
    if record.run.can_undo_rewind(visits) {
        record.feed(Input::UndoRewind)?;
        close(workspace, &mut record)?;
        lines.push(msg!("rewind.undone", run = run));
    } else {
        lines.push(msg!("rewind.files_undone", run = run));
    }
    Ok(Message::Lines(lines))
}
