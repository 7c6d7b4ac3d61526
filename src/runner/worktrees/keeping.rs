//! Committing a worktree's changes on its branch.

use crate::base::{Message, Problem, Result, msg, t, text};
use crate::commit::{Changes, Failure, HookSite, Plan, Scope, batch, message, screen_commit};
use crate::git::{Repo, Tree};
use crate::project::{self, Workspace};
use crate::protocol::EventSink;
use crate::workflow::{Run, WorktreePlace, summary};

/// Commits as `devdeck commit` does.
pub(super) fn keep(
    workspace: &Workspace,
    events: &EventSink,
    inside: &Repo,
    run: &Run,
    place: &WorktreePlace,
    work: &Tree,
    own_message: Option<&str>,
) -> Result<Vec<Message>> {
    let branch = place.branch.as_str();
    if inside.branch().as_deref() != Some(branch) {
        return Err(
            Problem::new(msg!("error.worktree_left_branch", branch = branch))
                .hint(msg!("hint.switch_back")),
        );
    }
    let changes = Changes::gather(inside, &Scope::Everything, &workspace.settings.secrets())?;
    let start = &run.start;
    let body = summary::headline(run, false);
    let usual = message::in_style(inside, &place.base, &start.workflow, &start.title, &body);
    let mut plan = Plan::single(&changes, own_message.unwrap_or(&usual));
    let mut held_back = Vec::new();
    let mut reports = Vec::new();
    for (at, item) in changes.items.iter().enumerate() {
        if item.hold.is_some() {
            plan.put(&changes, at, None);
            held_back.push(item.change.path.clone());
        } else if item.change.old.is_none() && run.is_test_report(&item.change.path) {
            reports.push(item.change.path.clone());
            plan.put(&changes, at, None);
        }
    }
    let steps = batch::steps(inside, &changes, &plan.without_empty(), &[])?;
    let mut rewritten = Vec::new();
    if !steps.is_empty() {
        let _terminal_is_free = events.step_aside(t!("commit.working"));
        let site = HookSite {
            files: work,
            is_users: false,
        };
        match batch::apply(inside, &inside.git_dir, &changes, &steps, &site, false) {
            Ok(made) => rewritten.extend(made.into_iter().flat_map(|made| made.rewritten)),
            Err(Failure::BadMessage(problem)) => {
                return Err(problem.hint(msg!("commit.own_message", run = run.id())));
            }
            Err(failure) => return Err(failure.into()),
        }
    }
    let key = if steps.is_empty() {
        "worktree.nothing_new"
    } else {
        "worktree.kept"
    };
    let mut lines = vec![msg!(key, branch = branch)];
    for (key, files) in [
        ("commit.rewritten", rewritten),
        ("worktree.held_back", held_back),
        ("worktree.reports", reports),
    ] {
        if !files.is_empty() {
            lines.push(msg!(key, files = text::listed(&files)));
        }
    }
    lines.extend(cautions_before_push(workspace, run, place)?);
    Ok(lines)
}

/// What a kept branch holds that `keep` itself would not have committed.
fn cautions_before_push(
    workspace: &Workspace,
    run: &Run,
    place: &WorktreePlace,
) -> Result<Vec<Message>> {
    let main = workspace.project.git()?;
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
