//! Landing a child's work with a message that the repository's hooks accept.

use super::landing::{Landing, Stopped};
use crate::base::{Problem, Result, msg};
use crate::commit::{Failure, message};
use crate::jobs::commit::{CommitRequest, Committer};
use crate::project::Workspace;
use crate::runner::{Context, worktrees};
use crate::sys::blocking;
use crate::workflow::Run;

/// What a commit is to say.
pub struct Wording {
    /// It gives the type of a Conventional Commit.
    pub workflow: String,
    pub title: String,
    pub body: String,
    pub trailer: String,
}

/// The work of the run `child`, on its way to the commit `tip`.
pub struct Lander<'a> {
    pub workspace: &'a Workspace,
    pub context: &'a Context,
    pub parent: &'a Run,
    pub child: &'a str,
    pub tip: &'a str,
}

impl Lander<'_> {
    pub async fn land(&self, wording: &Wording) -> Result<Landing> {
        let Wording {
            workflow,
            title,
            body,
            trailer,
        } = wording;
        let usual = message::in_style(
            self.workspace.project.git()?,
            self.tip,
            workflow,
            title,
            body,
        );
        let refusal = match self.land_with(&usual, trailer).await {
            Err(Failure::BadMessage(refusal)) => refusal,
            landing => return Ok(landing?),
        };
        let landing = match self.reworded(&usual, refusal.clone()).await {
            Ok(message) => self.land_with(&message, trailer).await,
            Err(problem) => {
                tracing::warn!(%problem, "a refused message was not written anew");
                Err(Failure::BadMessage(refusal))
            }
        };
        landing.map_err(|failure| match failure {
            Failure::BadMessage(refusal) if self.parent.start.graph.is_some() => {
                refusal.hint(msg!("graph.say_what_message", run = self.parent.id()))
            }
            failure => failure.into(),
        })
    }

    async fn land_with(
        &self,
        message: &str,
        trailer: &str,
    ) -> std::result::Result<Landing, Failure> {
        let message = format!("{}\n\n{trailer}", message.trim_end());
        let workspace = self.workspace.clone();
        let events = self.context.events().clone();
        let child = self.child.to_owned();
        let tip = self.tip.to_owned();
        blocking(move || {
            let stopped = Stopped::open(&workspace.project, &child, &events)?;
            Ok(stopped.land(&workspace, &tip, &message))
        })
        .await?
    }

    /// The `committer` hears what the user has told the parent, which is how they can name a ticket.
    async fn reworded(&self, refused: &str, refusal: Problem) -> Result<String> {
        let project = &self.workspace.project;
        let child = project.runs.find(Some(self.child))?.read()?;
        let workspace = Workspace {
            project: worktrees::enter(project, &child, self.context.events())?,
            ..self.workspace.clone()
        };
        let mut request = CommitRequest::new(project)?;
        request.prefer_agent(&workspace);
        let said = self.parent.said_for_person().join("\n");
        request.intent = format!("All of this is one commit.\n\n{said}");
        let Context {
            services, cancel, ..
        } = self.context;
        let committer = Committer::gather(workspace, services, request, cancel).await?;
        committer.reworded(refused, refusal).await
    }
}
