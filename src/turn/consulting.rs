//! One read-only turn of a role outside any run, for an answer that devdeck reads.

use super::approval::{Approver, Rights};
use super::conversation::{Conversation, Halt, Observed};
use super::services::Services;
use super::tools::agent_tools;
use crate::agent::Session;
use crate::base::reply::Rejection;
use crate::base::usage::Usage;
use crate::base::{Message, Result, msg, text};
use crate::config::role::Role;
use crate::guard::Access;
use crate::project::Workspace;
use crate::project::transcript::Recorder;
use crate::protocol::{Channel, Meter};
use crate::sys::{blocking, files};
use crate::undo::{Watch, Watched};
use std::path::PathBuf;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const USUAL_TIMEOUT_MS: u64 = 600_000;

pub enum Answer<T> {
    Given(T),
    /// The agent failed, ran out of time, or twice gave a reply that could not be read.
    Missing(Message),
    Cancelled,
}

pub struct Consultation<'a> {
    pub workspace: &'a Workspace,
    pub services: &'a Services,
    pub role: &'a str,
    /// In place of the configured main agent.
    pub agent: Option<&'a str>,
    /// What the agent is told that its step is.
    pub step: &'a str,
    pub channel: Channel,
    pub hides_text: bool,
    pub cancel: &'a CancellationToken,
    /// Of the transcript, without its extension.
    pub file: PathBuf,
    pub usage: Usage,
}

impl Consultation<'_> {
    fn timeout_ms(&self) -> Result<u64> {
        let of_file = Role::load(&self.workspace.assets, self.role)?.timeout;
        let configured = self
            .workspace
            .settings
            .roles
            .get(self.role)
            .and_then(|role| role.timeout);
        Ok(configured.or(of_file).unwrap_or(USUAL_TIMEOUT_MS))
    }

    /// Not every agent can be kept from writing. While a run has the work tree, what changes is the run's.
    async fn watch(&self) -> Result<Option<Watch>> {
        let project = &self.workspace.project;
        let Some(repo) = project
            .repo
            .clone()
            .filter(|_| project.runs.live().is_none())
        else {
            return Ok(None);
        };
        project.name_losses_after_kill(&self.services.events)?;
        let begin = move || Watch::begin(&repo, &repo.unkept_snapshot()?, Watched::everything());
        blocking(begin).await.map(Some)
    }

    pub async fn ask<T>(
        &mut self,
        prompt: String,
        parse: fn(&str) -> std::result::Result<T, Rejection>,
    ) -> Result<Answer<T>> {
        let workspace = self.workspace;
        let events = &self.services.events;
        let agent = workspace.agent(self.role, self.agent)?;
        let follow_up = workspace.follow_up_template()?;
        let timeout_ms = self.timeout_ms()?;
        let approver = Approver::new(
            workspace,
            self.services,
            Rights::Fixed(Access::Inspect),
            self.role,
        )?;
        let transcript = self.file.with_extension("jsonl");
        files::remove(&transcript)?;

        events.meter(
            self.role,
            Meter::Agent {
                name: agent.spec.name.clone(),
                asks: agent.asks(),
            },
        );
        let launch = workspace.place(
            agent.launch(workspace.project.root()),
            "",
            self.step,
            self.role,
        );
        let watch = self.watch().await?;
        let mut tools = agent_tools();
        let mut session = Session::start(
            tools.equip(agent)?,
            launch,
            self.file.with_extension("stderr.log"),
        );
        let mut conversation = Conversation {
            session: &mut session,
            tools: &mut tools,
            recorder: &mut Recorder::new(events, self.channel, transcript),
            role: self.role,
            approver,
            follow_up: &follow_up,
            inbox: None,
            holds: None,
            cancel: self.cancel,
            budget_stop: None,
            time: Some(Duration::from_millis(timeout_ms)),
            wants_answer: true,
            hides_text: self.hides_text,
            observe: &mut |observed| {
                if let Observed::Used(usage) = observed {
                    self.usage.add(&usage);
                }
            },
        };
        let answer = conversation.typed(workspace.hide_keys(prompt), parse).await;
        session.close().await;
        if let Some(watch) = watch {
            let project = workspace.project.clone();
            let step = self.step.to_owned();
            let lost = blocking(move || watch.end(|| project.conflicts(&step))).await?;
            if let Some(loss) = Watch::describe(&lost) {
                events.error(loss);
            }
        }
        Ok(match answer {
            Ok(Ok(value)) => Answer::Given(value),
            Ok(Err(why)) | Err(Halt::Failed(why)) => Answer::Missing(why),
            Err(Halt::TimedOut) => {
                Answer::Missing(msg!("agent.timed_out", limit = text::duration(timeout_ms)))
            }
            Err(Halt::Cancelled { .. }) => Answer::Cancelled,
        })
    }
}
