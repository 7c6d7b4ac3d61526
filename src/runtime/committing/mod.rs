//! From changes to commits: gathering, planning, checking, committing and verifying.

mod drafting;
mod hooks;
mod pane;

pub(super) use pane::in_app;

use super::transcript::Recorder;
use super::{Project, Ui, Workspace, blocking, shell};
use crate::commit::batch::{self, Made, Step};
use crate::commit::{Changes, Plan, Scope, credit};
use crate::config::git_agent::Options;
use crate::git::{Repo, Snapshot};
use crate::messages::Channel;
use crate::problem::{Problem, Result};
use crate::undo::{About, Move};
use crate::workflow::Run;
use crate::{t, text};
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct Wish {
    pub scope: Scope,
    pub intent: String,
    /// With one, no model is asked.
    pub message: Option<String>,
    pub amends: bool,
    pub verifies: bool,
    pub trailers: Vec<String>,
    /// The model that wrote the code.
    pub author: Option<String>,
    /// Held-back files that the user has agreed to.
    pub included: Vec<String>,
    /// With a `base_url`, that provider drafts in place of the agent.
    pub options: Options,
}

pub enum Failure {
    /// By one of git-agent's `hook`s.
    Blocked(Problem),
    Other(Problem),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

impl From<Failure> for Problem {
    fn from((Failure::Blocked(problem) | Failure::Other(problem)): Failure) -> Self {
        problem
    }
}

pub struct Committer {
    workspace: Workspace,
    ui: Ui,
    repo: Repo,
    cancel: CancellationToken,
    pub wish: Wish,
    pub changes: Arc<Changes>,
}

impl Wish {
    pub fn new(project: &Project) -> Result<Self> {
        let (intent, message, amends, verifies, trailers, author, included) = Default::default();
        let options = Options::load(&project.git_places())?;
        Ok(Self {
            scope: Scope::Everything,
            intent,
            message,
            amends,
            verifies,
            trailers,
            author,
            included,
            options,
        })
    }

    /// git-agent's provider is for when devdeck has no agent.
    pub fn prefer_agent(&mut self, workspace: &Workspace) {
        if workspace.agent(drafting::ROLE, None).is_ok() {
            (self.options.base_url, self.options.model) = (None, None);
        }
    }

    /// Only what the run's agents changed, for the reasons that it was given.
    pub fn of_run(self, run: &Run) -> Result<Self> {
        if run.start.worktree.is_some() && run.fate != Some(crate::workflow::Fate::Applied) {
            return Err(Problem::new("that run works in a worktree")
                .hint("use `devdeck worktree keep`, or apply it first"));
        }
        let (base, last) = run
            .touched
            .base
            .clone()
            .zip(run.last_tree().cloned())
            .ok_or_else(|| Problem::new(t!("commit.nothing")))?;
        let scope = Scope::Run {
            base,
            last,
            paths: run.touched.paths.clone(),
        };
        Ok(Self {
            scope,
            intent: format!(
                "{}\n\n{}",
                self.intent,
                text::head(&run.start.request, 20_000)
            )
            .trim()
            .to_owned(),
            ..self
        })
    }
}

impl Project {
    /// git-agent keeps its files at the repository's root.
    pub fn git_places(&self) -> crate::config::Places {
        let root = self
            .repo
            .as_ref()
            .map_or(&self.places.root, |repo| &repo.root)
            .clone();
        crate::config::Places {
            root,
            ..self.places.clone()
        }
    }

    pub fn undo_commits(&self) -> Result<String> {
        batch::undo(self.git()?, &self.state_folder("")?)
            .map(|count| t!("commit.undone", count = count))
    }
}

pub async fn push(project: &Project, ui: &Ui) -> Result<String> {
    let (repo, ui) = (project.git()?.clone(), ui.clone());
    blocking(move || {
        let _aside = ui.step_aside(t!("commit.pushing"));
        repo.push().map(|place| t!("commit.pushed", place = place))
    })
    .await
}

impl Committer {
    pub async fn gather(
        workspace: Workspace,
        ui: &Ui,
        mut wish: Wish,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let (repo, options) = (workspace.project.git()?.clone(), &wish.options);
        let author = wish
            .author
            .as_ref()
            .filter(|_| options.auto_model_co_author != Some(false) && !options.no_model_co_author);
        wish.trailers
            .extend(author.map(|model| credit::trailer(model)));
        if wish.amends {
            repo.head()?;
            wish.trailers.splice(
                ..0,
                repo.of_head("%(trailers:only,unfold)")?
                    .lines()
                    .map(String::from),
            );
        }
        if options.require_model_co_author
            && !wish
                .trailers
                .iter()
                .any(|own| credit::credits_model(own, &options.model_co_author_domains))
        {
            return Err(
                Problem::new("`require_model_co_author` is set, and no model is credited")
                    .hint("add --co-author \"NAME <noreply@DOMAIN>\""),
            );
        }
        batch::refuse_half_made(&repo, &workspace.project.state)?;
        let (own, scope, secrets) = (
            repo.clone(),
            wish.scope.clone(),
            workspace.settings.secrets(),
        );
        let changes = blocking(move || Changes::gather(&own, &scope, &secrets)).await?;
        if let Some(path) = wish
            .included
            .iter()
            .find(|path| changes.items.iter().all(|item| item.change.path != **path))
        {
            return Err(Problem::new(format!("{path} is not among the changes"))
                .hint("give its path from the repository's root"));
        }
        Ok(Self {
            workspace,
            ui: ui.clone(),
            repo,
            cancel: cancel.clone(),
            wish,
            changes: Arc::new(changes),
        })
    }

    pub async fn steps(&self, plan: &Plan) -> Result<Vec<Step>> {
        let (repo, changes, plan, trailers) = (
            self.repo.clone(),
            self.changes.clone(),
            plan.clone(),
            self.wish.trailers.clone(),
        );
        blocking(move || batch::steps(&repo, &changes, &plan, &trailers)).await
    }

    async fn check_and_apply(&self, plan: &Plan) -> Result<Vec<Made>> {
        let steps = self.steps(plan).await?;
        self.check(&steps).await?;
        self.apply(steps).await
    }

    /// If it fails, HEAD, the index and the files are as they were.
    pub async fn apply(&self, steps: Vec<Step>) -> Result<Vec<Made>> {
        if self.wish.verifies && !self.workspace.settings.commands.contains_key("test") {
            return Err(Problem::new(t!("run.no_command", name = "test")));
        }
        let (project, changes, ui, amends) = (
            self.workspace.project.clone(),
            self.changes.clone(),
            self.ui.clone(),
            self.wish.amends,
        );
        let made = blocking(move || {
            let (repo, before) = (
                project.git()?,
                project.git()?.exact_snapshot("commit-hooks")?,
            );
            let aside = ui.step_aside(t!("commit.working"));
            let made = batch::apply(repo, &project.state_folder("")?, &changes, &steps, amends);
            drop(aside);
            let own = steps
                .iter()
                .flat_map(|step| step.files.iter().cloned())
                .collect();
            let made = made.map_err(|problem| {
                match (repo.head().ok() == changes.head).then(|| put_back(&project, &before, &own))
                {
                    None => problem,
                    Some(Ok(files)) if files.is_empty() => problem.hint(t!("commit.nothing_done")),
                    Some(Ok(files)) => {
                        problem.hint(t!("commit.hook_edits_undone", files = text::listed(&files)))
                    }
                    Some(Err(other)) => problem.hint(other.in_one_line()),
                }
            });
            repo.release("commit-hooks").and(made)
        });
        let made = made.await?;
        if self.wish.verifies
            && let Err(problem) = self.verify(&made).await
        {
            self.workspace.project.undo_commits()?;
            return Err(problem.hint(t!("commit.nothing_done")));
        }
        Ok(made)
    }

    /// Each commit as it really is, after its hooks, in a copy away from the user's files.
    async fn verify(&self, made: &[Made]) -> Result<()> {
        let (project, command) = (
            &self.workspace.project,
            self.workspace
                .settings
                .commands
                .get("test")
                .cloned()
                .unwrap_or_default(),
        );
        let log = project.state_folder("")?.join("verify.log");
        let _ = std::fs::remove_file(&log);
        for (one, number) in made.iter().zip(1..) {
            self.ui.notice(t!(
                "commit.verifying",
                number = number,
                count = made.len(),
                command = command
            ));
            let (repo, commit, scratch) = (
                self.repo.clone(),
                one.commit.clone(),
                project.scratch()?.join(".commits"),
            );
            let copy = blocking(move || repo.lay_out(&repo.tree_of(&commit)?, &scratch)).await?;
            let apart = Workspace {
                project: project.in_worktree(
                    "verify",
                    Repo {
                        root: copy,
                        ..self.repo.clone()
                    },
                ),
                ..self.workspace.clone()
            };
            if let (false, output) = shell::run(
                &apart,
                &command,
                &mut Recorder::new(&self.ui, Channel::Hidden, log.clone()),
                &self.cancel,
            )
            .await?
            {
                return Err(Problem::new(t!(
                    "commit.test_failed",
                    number = number,
                    command = command,
                    output = text::tail(&output, 4000)
                )));
            }
        }
        Ok(())
    }
}

/// Takes back what failed hooks did to the commits' `own` files, in a way that `rewind --undo` can restore.
fn put_back(project: &Project, before: &Snapshot, own: &BTreeSet<String>) -> Result<Vec<String>> {
    let repo = project.git()?;
    let now = repo.restrict(&before.tree, &repo.glance()?.tree, own, "commit-hooks")?;
    // An agent may be the one at work.
    if now == before.tree || project.runs.live().is_some() {
        return Ok(Vec::new());
    }
    let plan = crate::undo::Plan::of(
        repo,
        &[Move {
            from: &now,
            to: before,
        }],
        [before].into_iter(),
    )?;
    project
        .perform(
            &plan,
            repo,
            About {
                run: "hooks".into(),
                visits: None,
            },
        )
        .map(|_| plan.preview())
}
