//! A run's worktree: entering it, setting it up, and what becomes of it.

use super::active::ActiveRun;
use super::context::Context;
use super::record::Record;
use crate::base::ToMessage;
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::check::{self, Interruption};
use crate::commit::{Changes, Plan, Scope, batch, screen_commit};
use crate::git::{Head, Repo, Snapshot, Tree};
use crate::project::{
    self, Applied, Branch, Merge, Project, RunFolder, Stock, Workspace, Worktree,
};
use crate::protocol::EventSink;
use crate::sys::{blocking, files};
use crate::undo::{self, About};
use crate::workflow::Task;
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::family;
use crate::workflow::{Run, Start, WorktreeOutcome, WorktreePlace, summary};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// In the worktree's own git directory, once it is set up.
const READY: &str = "devdeck-ready";

/// Where the worktree of a new run will be. Without a `base`, it begins at the last commit.
pub(super) fn plan(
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
    if run.worktree_outcome.is_some() {
        return Err(
            Problem::new(msg!("error.worktree_gone", id = run.id())).hint(msg!("hint.new_run"))
        );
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
pub(super) fn enter_to_work(project: &Project, run: &Run, events: &EventSink) -> Result<Project> {
    if run.due == Task::Children && run.worktree_outcome.is_none() {
        Ok(project.clone())
    } else {
        enter(project, run, events)
    }
}

pub(super) async fn move_in(active: &mut ActiveRun) -> Result<()> {
    let project = active.workspace.project.users_own();
    let run = active.run().clone();
    let events = active.events().clone();
    active.workspace.project = blocking(move || enter(&project, &run, &events)).await?;
    active.record.project = active.workspace.project.clone();
    Ok(())
}

/// Gives the worktree the files that the journal says it has, unless that is done.
pub(super) async fn fill(active: &mut ActiveRun) -> Result<()> {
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
pub(super) async fn set_up(active: &mut ActiveRun) -> Result<()> {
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
        let result = match check::run_command(&mut active.site(None)?, &command).await {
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
    let project = &workspace.project;
    let folder = find(project, id, outcome)?;
    let _work_tree = project.take_tree_of(&folder.start()?)?;
    let mut record = Record::open(project, context, &folder)?;
    let mut lines = if outcome == WorktreeOutcome::Applied
        && let Some(applied) = Applied::taken_back(project, &record.run)?
    {
        let count = apply(project, &folder, &applied, &[])?;
        vec![msg!("worktree.applied_again", count = count)]
    } else {
        settle_folder(workspace, &mut record, outcome)?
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
        WorktreeOutcome::Kept => keep(
            workspace,
            &events,
            inside.git()?,
            run,
            &last.tree,
            &mut stock,
        )?,
        WorktreeOutcome::Landed => Vec::new(),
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
    if let Some(tip) = tip.filter(|_| outcome != WorktreeOutcome::Kept) {
        main.delete_branch(&place.branch)?;
        lines.push(msg!("graph.commits_were", commit = format!("{tip:.12}")));
    } else if is_outdated {
        main.delete_branch(&place.branch)?;
    }
    Ok(lines)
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
    let count = apply(project, folder, &Applied::new(base, last), &too_large)?;
    let count = count + stock.carry_secrets()?;
    let mut lines = vec![msg!("worktree.applied", count = count)];
    for commit in pulled {
        lines.push(msg!("worktree.pulled", commit = format!("{commit:.12}")));
    }
    Ok(lines)
}

/// Nothing is touched unless all of the files fit. Gives how many changed.
fn apply(
    project: &Project,
    folder: &RunFolder,
    applied: &Applied,
    too_large: &[String],
) -> Result<usize> {
    let repo = project.git()?;
    let _work_tree = project.take_work_tree(folder.id())?;
    let merge = Merge::into_tree(repo, &applied.base, &applied.last)?;
    let obstacles = [
        ("worktree.conflict", merge.conflicts.as_slice()),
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
    Ok(plan.preview().len())
}

/// Commits as `devdeck commit` does. What that holds back joins `stock`.
fn keep(
    workspace: &Workspace,
    events: &EventSink,
    inside: &Repo,
    run: &Run,
    work: &Tree,
    stock: &mut Stock,
) -> Result<Vec<Message>> {
    let branch = run
        .start
        .worktree
        .as_ref()
        .map_or("", |place| &place.branch);
    if inside.branch().as_deref() != Some(branch) {
        return Err(
            Problem::new(msg!("error.worktree_left_branch", branch = branch))
                .hint(msg!("hint.switch_back")),
        );
    }
    let changes = Changes::gather(inside, &Scope::Everything, &workspace.settings.secrets())?;
    let mut plan = Plan::single(
        &changes,
        &format!("{}\n\n{}", run.start.title, summary::headline(run, false)),
    );
    let mut held_back = Vec::new();
    for (at, item) in changes.items.iter().enumerate() {
        if item.hold.is_some() {
            plan.put(&changes, at, None);
            held_back.push(item.change.path.clone());
        }
    }
    let steps = batch::steps(inside, &changes, &plan.without_empty(), &[])?;
    if !steps.is_empty() {
        let _terminal_is_free = events.step_aside(t!("commit.working"));
        batch::apply(inside, &inside.git_dir, &changes, &steps, work, false)?;
    }
    let key = if steps.is_empty() {
        "worktree.nothing_new"
    } else {
        "worktree.kept"
    };
    let mut lines = vec![msg!(key, branch = branch)];
    if !held_back.is_empty() {
        lines.push(msg!("worktree.held_back", files = text::listed(&held_back)));
    }
    lines.extend(cautions_before_push(workspace, run)?);
    stock.add(
        held_back
            .into_iter()
            .map(PathBuf::from)
            .filter(|path| inside.root.join(path).is_file()),
    );
    Ok(lines)
}

/// What a kept branch holds that `keep` itself would not have committed.
fn cautions_before_push(workspace: &Workspace, run: &Run) -> Result<Vec<Message>> {
    let main = workspace.project.git()?;
    let place = run.start.worktree.as_ref().ok_or_else(no_worktree)?;
    let tip = format!("refs/heads/{}", place.branch);
    let mut lines = Vec::new();
    let made = [&tip, "--not", "--remotes", &place.base].map(String::from);
    let secrets = workspace.settings.secrets();
    for commit in main.latest_changes(&made)? {
        let held = screen_commit(main, &commit, &secrets)?.held;
        if !held.is_empty() {
            let commit = format!("{commit:.7}");
            let files = text::listed(&held);
            lines.push(msg!(
                "worktree.commit_holds",
                commit = commit,
                files = files
            ));
        }
    }
    if let Some(users) = project::users_commit_below(main, run, &tip)
        && let Ok(Some(successor)) = main.successor_of(users)
    {
        let [old, new] = [users, &successor.commit].map(|commit| format!("{commit:.7}"));
        lines.push(msg!(
            "worktree.on_old_commit",
            old = old,
            new = new,
            branch = place.branch
        ));
    }
    Ok(lines)
}
