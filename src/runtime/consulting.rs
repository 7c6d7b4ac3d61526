//! One read-only turn of a role outside any run, for an answer that devdeck reads.

use super::approval::{Approver, Rights};
use super::conversation::{Conversation, Halt, Observed};
use super::powers::Powers;
use super::transcript::Recorder;
use super::{Ui, Workspace};
use crate::agent::Session;
use crate::config::role::Role;
use crate::guard::Access;
use crate::messages::{Channel, Meter};
use crate::problem::Result;
use crate::reply::Rejection;
use crate::usage::Usage;
use crate::{t, text};
use std::path::PathBuf;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const USUAL_TIMEOUT_MS: u64 = 600_000;

type Answer<T> = std::result::Result<T, Rejection>;

pub(super) struct Consultation<'a> {
    pub workspace: &'a Workspace,
    pub ui: &'a Ui,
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
    /// `None` if it was stopped, and else the answer or why there is none.
    pub async fn ask<T>(
        &mut self,
        prompt: String,
        parse: fn(&str) -> Answer<T>,
    ) -> Result<Option<Answer<T>>> {
        let (
            Workspace {
                project,
                settings,
                assets,
            },
            name,
        ) = (self.workspace, self.role);
        let (agent, follow_up) = (
            self.workspace.agent(name, self.agent)?,
            self.workspace.follow_up_template()?,
        );
        let own = Role::load(assets, name)?.timeout;
        let limit = settings
            .roles
            .get(name)
            .and_then(|role| role.timeout)
            .or(own)
            .unwrap_or(USUAL_TIMEOUT_MS);
        self.ui.meter(
            name,
            Meter::Agent {
                name: agent.spec.name.clone(),
                asks: agent.asks(),
            },
        );
        let launch = self
            .workspace
            .place(agent.launch(project.root()), "", self.step, name);
        let mut powers = Powers::default();
        let mut session = Session::start(
            powers.equip(agent)?,
            launch,
            self.file.with_extension("stderr.log"),
        );
        let _ = std::fs::remove_file(self.file.with_extension("jsonl"));
        let mut conversation = Conversation {
            brake: None,
            session: &mut session,
            powers: &mut powers,
            recorder: &mut Recorder::new(self.ui, self.channel, self.file.with_extension("jsonl")),
            role: name,
            approver: Approver::new(
                self.workspace,
                self.ui,
                Rights::Fixed(Access::Inspect),
                name,
            )?,
            follow_up: &follow_up,
            inbox: None,
            cancel: self.cancel,
            time: Some(Duration::from_millis(limit)),
            wants_answer: true,
            hides_text: self.hides_text,
            observe: &mut |observed| {
                if let Observed::Used(usage) = observed {
                    self.usage.add(&usage);
                }
            },
        };
        let answer = conversation
            .typed(settings.secrets().hide(prompt), parse)
            .await;
        session.close().await;
        Ok(match answer {
            Ok(answer) => Some(answer),
            Err(Halt::Cancelled { .. }) => None,
            Err(Halt::TimedOut) => Some(Err(t!("agent.timed_out", limit = text::duration(limit)))),
            Err(Halt::Failed(why)) => Some(Err(why)),
        })
    }
}
