//! Making a run's worktree, and setting it up.

use crate::base::{Problem, Result, msg, text};
use crate::check::{self, Interruption};
use crate::git::{Head, Repo, Tree};
use crate::project::{Project, Worktree};
use crate::protocol::EventSink;
use crate::runner::active::ActiveRun;
use crate::sys::{blocking, files};
use crate::undo::Watch;
use crate::workflow::Task;
use crate::workflow::engine::Input;
use crate::workflow::{Run, Start, WorktreeOutcome, WorktreePlace};

/// In the worktree's own git directory, once it is set up.
const READY: &str = "devdeck-ready";

/// Where the worktree of a new run will be. Without a `base`, it begins at the last commit.
pub(in crate::runner) fn plan(
    project: &Project,
    start: &Start,
    base: Option<String>,
    events: &EventSink,
) -> Result<WorktreePlace> {
    let repo = project.git()?;
    let name = format!("{}-{}", text::slug(&start.title), start.run);
    let Worktree { folder, branch, .. } =
        Worktree::new(project, &start.run, name.trim_start_matches('-'))?;
    let base = if let Some(base) = base {
        base
    } else {
        let head = repo.head()?;
        if repo.unkept_snapshot()?.tree != repo.tree_of(&head)? {
            events.notice(msg!("worktree.without_edits"));
        }
        head
    };
    Ok(WorktreePlace {
        folder,
        branch,
        base,
    })
}

/// The project at work where `run` works. A worktree that is not there is made, with the run's
/// last snapshot in it.
pub fn enter(project: &Project, run: &Run, events: &EventSink) -> Result<Project> {
    if let Some(outcome) = run.worktree_outcome {
        let hint = if outcome == WorktreeOutcome::Applied {
            "rewind.after_apply"
        } else {
            "hint.new_run"
        };
        return Err(Problem::new(msg!("error.worktree_gone", id = run.id())).hint(msg!(hint)));
    }
    let (Some(worktree), Some(place)) = (Worktree::of_run(project, run), &run.start.worktree)
    else {
        return Ok(project.clone());
    };
    worktree.refuse_foreign()?;
    if let Some(inside) = worktree.open() {
        return Ok(inside);
    }
    if let Some(remains) = worktree.set_aside_remains()? {
        events.notice(remains);
    }
    if let Some(rescued) = worktree.rescue_last_head()? {
        events.notice(rescued);
    }
    let files = files_to_restore(project.git()?, run, &place.branch)?;
    let inside = worktree.create(&place.base, files.as_ref())?;
    // A race's first worktree has its winner's files.
    let key = if run.last_tree().is_some() && !(run.is_race() && run.visits.is_empty()) {
        "worktree.restored"
    } else {
        "worktree.made"
    };
    events.notice(msg!(
        key,
        folder = place.folder.display(),
        branch = place.branch
    ));
    Ok(inside)
}

/// The run's last snapshot, with what the user has committed on `branch` since. Without that, the
/// next commit would revert theirs.
fn files_to_restore(repo: &Repo, run: &Run, branch: &str) -> Result<Option<Tree>> {
    let Some(last) = run.last_tree() else {
        return Ok(None);
    };
    let seen = run
        .turns_since(0)
        .rev()
        .find_map(|turn| turn.after.as_ref().or(turn.before.as_ref())?.head.as_ref());
    if let Some(Head { commit, .. }) = seen.filter(|_| run.rebased.is_none())
        && let Ok(tip) = repo.commit_of(&format!("refs/heads/{branch}"))
        && tip != *commit
        && let Ok(base) = repo.tree_of(commit)
    {
        let committed = repo.tree_of(&tip)?;
        let merged = repo.merge_trees(&base, last, &committed)?;
        return repo
            .restrict(&merged.tree, &committed, &merged.conflicts, run.id())
            .map(Some);
    }
    Ok(Some(last.clone()))
}

/// A parent gets its worktree only once its children are done, so that its branch can move until then.
pub(in crate::runner) fn enter_to_work(
    project: &Project,
    run: &Run,
    events: &EventSink,
) -> Result<Project> {
    if run.due == Task::Children && run.worktree_outcome.is_none() {
        Ok(project.clone())
    } else {
        enter(project, run, events)
    }
}

pub(in crate::runner) async fn move_in(active: &mut ActiveRun) -> Result<()> {
    let project = active.workspace.project.users_own();
    let run = active.run().clone();
    let events = active.events().clone();
    active.workspace.project = blocking(move || enter(&project, &run, &events)).await?;
    active.record.project = active.workspace.project.clone();
    Ok(())
}

/// Gives the worktree the files that the journal says it has, unless that is done.
pub(in crate::runner) async fn fill(active: &mut ActiveRun) -> Result<()> {
    let Some(rebase) = active.run().unfilled().cloned() else {
        return Ok(());
    };
    let users_own = active.workspace.project.users_own();
    active
        .git(move |repo, _| {
            repo.replace_files(&rebase.from, &rebase.tree, users_own.git()?)?;
            repo.reset_to(&rebase.commit)
        })
        .await?;
    active.feed(Input::Filled)
}

/// Copies in what the project needs and runs its set-up command, unless that is done.
pub(in crate::runner) async fn set_up(active: &mut ActiveRun) -> Result<()> {
    let project = &active.workspace.project;
    let Some(worktree) = Worktree::of_run(&project.users_own(), active.run()) else {
        return Ok(());
    };
    let ready = project.git()?.git_dir.join(READY);
    if ready.exists() {
        return Ok(());
    }
    let settings = active.workspace.settings.worktree.clone();
    let is_configured = settings.setup.is_some();
    if let Some(command) = blocking(move || worktree.equip(&settings)).await? {
        active.feed(Input::SettingUp(command.clone()))?;
        let home = active.workspace.project.users_own();
        let watch = Watch::of_install(home.git()?)?;
        let ran = check::run_command(&mut active.site(None)?, &command).await;
        let lost = watch.end(|| home.conflicts(active.run().id()))?;
        if let Some(notice) = Watch::describe(&lost) {
            active.events().notice(notice);
        }
        let result = match ran {
            Ok(result) => result,
            Err(Interruption::Cancelled) => return Ok(()),
            Err(Interruption::Broke(problem)) => return Err(problem),
        };
        active.feed(Input::SetUp(
            (!result.has_passed()).then(|| result.detail.clone()),
        ))?;
        // The tests may do without one that was only inferred. The baseline will tell.
        if !result.has_passed() && is_configured {
            let why = msg!(
                "error.setup_failed",
                detail = result.detail,
                output = text::tail(&result.output, 1000)
            );
            return Err(Problem::new(why).hint(msg!("hint.correct_setup")));
        }
    }
    files::write_atomic(&ready, b"")
}
