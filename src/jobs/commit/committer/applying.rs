//! Making a plan's commits, testing each, and leaving nothing behind if that fails.

use super::Committer;
use super::drafting::{ATTEMPTS, Rejected};
use crate::base::{Message, Problem, Result, ToMessage, msg, t, text};
use crate::commit::batch::{self, Made, Step};
use crate::commit::{Failure, HookSite, Plan, changes_words};
use crate::git::{Repo, Snapshot};
use crate::jobs::commit::afterwards::{name_losses, undo_commits};
use crate::project::transcript::Recorder;
use crate::project::{Project, Workspace};
use crate::protocol::Channel;
use crate::sys::helpers::Shield;
use crate::sys::process::Launch;
use crate::sys::{blocking, files};
use crate::turn::shell;
use crate::undo::{self, About, Move, Watch};
use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::Path;

impl Committer {
    pub async fn check_and_apply(&self, plan: &Plan) -> Result<Vec<Made>> {
        let steps = self.steps(plan).await?;
        self.check(&steps).await?;
        Ok(self.apply(steps).await?)
    }

    /// Applies a plan that was just drafted. If git's hook refuses a model's message, the model
    /// hears why, and tries again.
    pub async fn apply_drafted(
        &self,
        mut plan: Plan,
        mut steps: Vec<Step>,
    ) -> std::result::Result<(Plan, Vec<Made>), Failure> {
        for _ in 1..ATTEMPTS {
            let problem = match self.apply(steps).await {
                Err(Failure::BadMessage(problem)) if self.request.message.is_none() => problem,
                made => return Ok((plan, made?)),
            };
            let mut lines = vec![msg!("commit.message_refused")];
            lines.extend(problem.hint.clone());
            self.services.events.notice(Message::Lines(lines));
            let rejected = Rejected { plan, problem };
            let Ok(again) = self.propose(Some(&rejected)).await else {
                return Err(Failure::BadMessage(rejected.problem));
            };
            plan = again;
            steps = self.steps(&plan).await?;
            self.check(&steps).await?;
            self.keep(&plan)?;
        }
        Ok((plan, self.apply(steps).await?))
    }

    /// If it fails, HEAD, the index and the files are as they were.
    async fn apply(&self, steps: Vec<Step>) -> std::result::Result<Vec<Made>, Failure> {
        if !self.request.verifies {
            return self.make_commits(steps).await;
        }
        let Some(command) = self.workspace.settings.commands.get("test") else {
            return Err(Problem::new(msg!("run.no_command", name = "test")).into());
        };
        let made = self.make_commits(steps).await?;
        if let Err(problem) = self.verify(&made, command).await {
            let state = match undo_commits(&self.workspace.project) {
                Ok(_) => msg!("commit.nothing_done"),
                Err(other) => msg!("commit.stay", why = other.message),
            };
            return Err(problem.hint(state).into());
        }
        Ok(made)
    }

    async fn make_commits(&self, steps: Vec<Step>) -> std::result::Result<Vec<Made>, Failure> {
        let project = self.workspace.project.clone();
        let changes = self.changes.clone();
        let events = self.services.events.clone();
        let amends = self.request.amends;
        blocking(move || {
            let repo = project.git()?;
            let before = repo.exact_snapshot(batch::HOOKS_KEEPER)?;
            let mut watch = Watch::of_hooks(repo, || Ok(before.clone()))?;
            // Files and commits are put back after Ctrl+C, which reaches a hook directly.
            let _shield = Shield::raise();
            let aside = events.step_aside(t!("commit.working"));
            let state = project.state_folder("")?;
            let had_terminal = std::io::stderr().is_terminal();
            let site = HookSite {
                files: &before.tree,
                is_users: !project.is_in_worktree(),
            };
            let made = batch::apply(repo, &state, &changes, &steps, &site, amends);
            drop(aside);
            // Nobody would read of a loss now.
            let is_hung_up = had_terminal && !std::io::stderr().is_terminal();
            if let Some(watch) = watch.take_if(|_| is_hung_up) {
                watch.leave_for_later();
            }
            let made = match made {
                // Before the first commit there is no HEAD, on either side.
                Err(failure) if repo.head().ok() == changes.head => {
                    // Another try would go on past an edit that is about to be taken back.
                    let failure = match failure {
                        Failure::BadMessage(problem) if has_edits(repo, &site, &steps) => {
                            problem.into()
                        }
                        failure => failure,
                    };
                    Err(failure.map(|it| after_failure(it, &project, &before, &steps, watch)))
                }
                made => {
                    let asked = steps.last().filter(|_| made.is_ok()).map(|step| &step.to);
                    // The commits stay whatever becomes of this, and a later command tries again.
                    events.report(name_losses(&project, &events, watch, asked));
                    made
                }
            };
            // A ref that stays does no harm, and must not make commits that were made look failed.
            if let Err(problem) = repo.release(batch::HOOKS_KEEPER) {
                tracing::warn!(%problem, "the snapshot from before the hooks stays");
            }
            Ok(made)
        })
        .await?
    }

    /// Each commit as it really is, after its hooks, in a copy away from the user's files.
    async fn verify(&self, made: &[Made], command: &str) -> Result<()> {
        let events = &self.services.events;
        let log = self.workspace.project.state_folder("")?.join("verify.log");
        files::remove_leftover(&log);
        for (made_commit, number) in made.iter().zip(1_usize..) {
            events.notice(msg!(
                "commit.verifying",
                number = number,
                count = made.len(),
                command = command
            ));
            let copy = self.copy_of(made_commit.commit.clone()).await?;
            let mut recorder = Recorder::new(events, Channel::Hidden, log.clone());
            let finished = shell::run(&copy, command, &mut recorder, &self.cancel).await?;
            if !finished.succeeded {
                return Err(Problem::new(msg!(
                    "commit.test_failed",
                    number = number,
                    command = command,
                    output = text::tail(&finished.output, 4000)
                )));
            }
        }
        Ok(())
    }

    async fn copy_of(&self, commit: String) -> Result<Workspace> {
        let project = &self.workspace.project;
        let repo = self.repo.clone();
        let scratch = project.scratch()?.join(".commits");
        let root = blocking(move || {
            repo.check_out_in(&repo.tree_of(&commit)?, &scratch, &Launch::default())
        })
        .await?;
        let copy = Repo::at(root, self.repo.git_dir.clone());
        Ok(Workspace {
            project: project.in_worktree("verify", copy),
            ..self.workspace.clone()
        })
    }
}

/// Whether the user may have saved one of the commits' files while the hooks ran.
fn has_edits(repo: &Repo, site: &HookSite, steps: &[Step]) -> bool {
    let paths: BTreeSet<&Path> = steps.iter().flat_map(Step::paths).collect();
    let find = || -> Result<bool> {
        for (path, old, new) in repo.changed_paths(site.files, &repo.unkept_snapshot()?.tree)? {
            if let (Some(old), Some(new)) = (old, new)
                && paths.contains(path.as_path())
                && changes_words(repo, &old, &new)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    };
    site.is_users && find().unwrap_or(true)
}

/// Puts the files back, and adds to `problem` how that went.
fn after_failure(
    problem: Problem,
    project: &Project,
    before: &Snapshot,
    steps: &[Step],
    watch: Option<Watch>,
) -> Problem {
    let paths = steps.iter().flat_map(|step| step.files.clone()).collect();
    let state = put_back(project, before, &paths)
        .and_then(|undone| state_of_files(project.git()?, before, &undone));
    // A worktree that was made for the commits goes, and no hint could be followed in it.
    if project.is_in_worktree() {
        return Problem {
            hint: None,
            ..problem
        };
    }
    let mut lines = state.unwrap_or_else(|other| vec![other.to_message()]);
    match watch.map_or(Ok(Vec::new()), |watch| {
        watch.end(|| project.conflicts("hooks"))
    }) {
        Ok(lost) => lines.extend(Watch::describe(&lost)),
        Err(other) => lines.push(other.to_message()),
    }
    if lines.is_empty() {
        lines.push(msg!("commit.nothing_done"));
    }
    problem.hint(Message::Lines(lines))
}

/// Names what was `undone`, and what still differs from `before`.
fn state_of_files(repo: &Repo, before: &Snapshot, undone: &[String]) -> Result<Vec<Message>> {
    let others = repo.changed_names(&before.tree, &repo.unkept_snapshot()?.tree)?;
    let mut lines = Vec::new();
    if !undone.is_empty() {
        let files = text::listed(undone);
        lines.push(msg!("commit.hook_edits_undone", files = files));
    }
    if !others.is_empty() {
        let files = text::listed(&others);
        lines.push(msg!("commit.hook_edits_stay", files = files));
    }
    Ok(lines)
}

/// Takes back what failed hooks did to `paths`, in a way that `rewind --undo` can restore.
fn put_back(project: &Project, before: &Snapshot, paths: &BTreeSet<String>) -> Result<Vec<String>> {
    let repo = project.git()?;
    let now = repo.restrict(
        &before.tree,
        &repo.unkept_snapshot()?.tree,
        paths,
        batch::HOOKS_KEEPER,
    )?;
    // An agent may be the one at work.
    if now == before.tree || project.runs.live().is_some() {
        return Ok(Vec::new());
    }
    let back = Move {
        from: &now,
        to: before,
    };
    let plan = undo::Plan::of(repo, &[back], [before].into_iter())?;
    let about = About {
        applied: None,
        run: About::HOOKS.into(),
        visits: None,
    };
    project.perform(&plan, repo, about)?;
    Ok(plan.preview())
}
