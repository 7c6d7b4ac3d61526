//! What to commit, why, and with which of git-agent's options.

use crate::base::{Problem, Result, msg, text};
use crate::commit::{Scope, credit};
use crate::config::git_agent::Options;
use crate::git::unheld::Why;
use crate::git::working_files::is_working_file;
use crate::git::{ChangeKind, Repo};
use crate::project::{Project, Workspace, paths_of_work};
use crate::undo::turn::edited_only_in_pauses;
use crate::workflow::{Run, WorktreeOutcome, summary};
use std::collections::BTreeSet;

/// The role that drafts a plan.
pub(super) const ROLE: &str = "committer";

pub struct CommitRequest {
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
    /// New files of the run's that no snapshot holds.
    pub left_out: Vec<String>,
    /// Those that changed during the run only while its agent had no tool at work.
    pub users_files: Vec<String>,
    /// New files that the user may have saved while a command or a hook of the agent's was at work.
    pub doubtful: Vec<String>,
    /// With a `base_url`, that provider drafts in place of the agent.
    pub options: Options,
}

impl CommitRequest {
    pub fn new(project: &Project) -> Result<Self> {
        Ok(Self {
            scope: Scope::Everything,
            intent: String::new(),
            message: None,
            amends: false,
            verifies: false,
            trailers: Vec::new(),
            author: None,
            included: Vec::new(),
            left_out: Vec::new(),
            users_files: Vec::new(),
            doubtful: Vec::new(),
            options: Options::load(&project.git_places())?,
        })
    }

    /// git-agent's provider is for when devdeck has no agent.
    pub fn prefer_agent(&mut self, workspace: &Workspace) {
        if workspace.agent(ROLE, None).is_ok() {
            self.options.base_url = None;
            self.options.model = None;
        }
    }

    /// Only what the run's agents changed, for the reasons that it was given.
    pub fn of_run(mut self, repo: &Repo, run: &Run) -> Result<Self> {
        if run.start.worktree.is_some() && run.worktree_outcome != Some(WorktreeOutcome::Applied) {
            let problem = Problem::new(msg!("error.run_in_worktree"));
            return Err(problem.hint(msg!("hint.keep_or_apply")));
        }
        // What that turn has changed is not yet counted as the run's.
        if run.open_turn().is_some_and(|turn| !turn.reviews) {
            let problem = Problem::new(msg!("error.run_in_turn"));
            return Err(problem.hint(msg!("hint.finish_run", run = run.id())));
        }
        let (Some(base), Some(last)) = (&run.touched.base, run.last_tree()) else {
            return Err(Problem::new(msg!("commit.nothing")));
        };
        self.scope = Scope::Run {
            base: base.clone(),
            last: last.clone(),
            paths: paths_of_work(repo, run)?,
        };
        let mut unheld = summary::unheld(run);
        unheld.retain(|change| {
            let is_left_out = change.why == Why::LeftOut || is_working_file(&change.file());
            is_left_out && change.kind == ChangeKind::Added
        });
        let turns = run.measured_turns();
        let doubtful = turns
            .iter()
            .flat_map(|it| &it.after.in_pauses.under_long_calls);
        let doubtful: BTreeSet<&String> = doubtful.collect();
        let new = run.files.iter().filter(|it| it.kind == ChangeKind::Added);
        self.doubtful = new
            .map(|it| it.path.clone())
            .filter(|it| doubtful.contains(it))
            .collect();
        self.left_out = unheld.into_iter().map(|change| change.path).collect();
        self.users_files = Vec::from_iter(edited_only_in_pauses(repo, &turns)?);
        let request = run.request_as_it_stands();
        let task = text::head(&request, 20_000);
        self.intent = format!("{}\n\n{task}", self.intent).trim().to_owned();
        Ok(self)
    }

    /// Credits the model that wrote the code, and keeps the trailers of a commit that is amended.
    pub(super) fn complete_trailers(&mut self, repo: &Repo) -> Result<()> {
        let options = &self.options;
        let credits_model =
            options.auto_model_co_author != Some(false) && !options.no_model_co_author;
        if credits_model && let Some(model) = &self.author {
            self.trailers.push(credit::trailer(model));
        }
        if self.amends {
            // This says in plain words that there is no commit to amend.
            repo.head()?;
            let earlier = repo.of_head("%(trailers:only,unfold)")?;
            self.trailers.splice(..0, earlier.lines().map(String::from));
        }
        let domains = &options.model_co_author_domains;
        let is_credited = self
            .trailers
            .iter()
            .any(|trailer| credit::credits_model(trailer, domains));
        if options.require_model_co_author && !is_credited {
            let problem = Problem::new(msg!("error.no_model_credited"));
            return Err(problem.hint(msg!("hint.add_co_author")));
        }
        Ok(())
    }
}
