//! The main agent's own `/` commands.

use super::{Chat, agent_gone};
use crate::agent::{Agent, AgentCommand};
use crate::base::{Problem, Result, msg, text};
use crate::config::Protocol;
use crate::protocol::{Event, Offer};
use std::time::Duration;

/// An agent lists its commands just after its handshake, if it has any.
const LISTING_LIMIT: Duration = Duration::from_secs(2);

pub(super) fn offer<'a>(listed: impl Iterator<Item = &'a AgentCommand>) -> Event {
    let offers = listed.map(|command| Offer {
        name: text::one_line(&command.name),
        description: text::headline(&command.description, 200),
        wizard: None,
    });
    Event::AgentCommands(offers.collect())
}

impl Chat {
    pub(super) fn publish_commands(&self) {
        let listed = self
            .running
            .iter()
            .flat_map(|running| running.session.commands.iter().flatten());
        self.events().emit(offer(listed));
    }

    /// The message as the agent is to get it, if it calls a command. That has to stand alone.
    pub(super) async fn as_command(
        &mut self,
        agent: &Agent,
        message: &str,
    ) -> Result<Option<String>> {
        let Some(call) = message.strip_prefix('/') else {
            return Ok(None);
        };
        let call = call.strip_prefix(Offer::OF_AGENT).unwrap_or(call);
        let name = call.split(char::is_whitespace).next().unwrap_or_default();
        // A second slash makes it a path.
        if name.contains('/') {
            return Ok(None);
        }
        if name == "compact" || self.knows(agent, name).await? {
            return Ok(Some(format!("/{call}")));
        }
        Err(Problem::new(msg!(
            "composer.unknown",
            name = text::headline(name, 30)
        )))
    }

    async fn knows(&mut self, agent: &Agent, name: &str) -> Result<bool> {
        if agent.spec.is_builtin() || agent.spec.protocol == Protocol::Command {
            return Ok(false);
        }
        if self
            .running
            .as_ref()
            .is_some_and(|running| !running.session.has_started())
        {
            self.configure(agent.model_choice.clone()).await?;
        }
        let session = &mut self.running.as_mut().ok_or_else(agent_gone)?.session;
        let listing = async {
            while session.commands.is_none()
                && let Some(report) = session.next().await
            {
                self.tools.note(&report).await;
            }
        };
        // One that never lists any has none.
        let _ = tokio::time::timeout(LISTING_LIMIT, listing).await;
        Ok(session
            .commands
            .iter()
            .flatten()
            .any(|command| command.name == name))
    }
}
