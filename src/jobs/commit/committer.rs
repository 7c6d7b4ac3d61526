//! The changes that are to be committed, with all that is needed to plan and make their commits.

mod applying;
mod drafting;
mod hooks;
mod left_behind;

use super::request::CommitRequest;
use crate::base::{Problem, Result, msg};
use crate::commit::batch::{self, Step};
use crate::commit::{Changes, Plan};
use crate::config::{git_agent, untrusted};
use crate::git::Repo;
use crate::project::Workspace;
use crate::sys::blocking;
use crate::turn::Services;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct Committer {
    workspace: Workspace,
    services: Services,
    repo: Repo,
    pub cancel: CancellationToken,
    pub request: CommitRequest,
    pub changes: Arc<Changes>,
}

impl Committer {
    pub async fn gather(
        workspace: Workspace,
        services: &Services,
        mut request: CommitRequest,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let repo = workspace.project.git()?.clone();
        if let Some(hook) = untrusted::hooks(&workspace.project.places)?.first()
            && !repo.is_users_own(&workspace.project.places.root.join(git_agent::FOLDER))?
        {
            return Err(hook.refusal());
        }
        workspace.project.name_losses_after_kill(&services.events)?;
        request.complete_trailers(&repo)?;
        batch::refuse_half_made(&repo, &workspace.project.state)?;
        let mut changes = {
            let repo = repo.clone();
            let scope = request.scope.clone();
            let secrets = workspace.settings.secrets();
            blocking(move || Changes::gather(&repo, &scope, &secrets)).await?
        };
        changes.respect_removals();
        for path in &request.included {
            if !changes.items.iter().any(|item| item.change.path == *path) {
                let problem = Problem::new(msg!("error.not_among_changes", path = path));
                return Err(problem.hint(msg!("hint.name_held_file")));
            }
        }
        Ok(Self {
            workspace,
            services: services.clone(),
            repo,
            cancel: cancel.clone(),
            request,
            changes: Arc::new(changes),
        })
    }

    pub async fn steps(&self, plan: &Plan) -> Result<Vec<Step>> {
        let repo = self.repo.clone();
        let changes = self.changes.clone();
        let plan = plan.clone();
        let trailers = self.request.trailers.clone();
        blocking(move || batch::steps(&repo, &changes, &plan, &trailers)).await
    }
}
