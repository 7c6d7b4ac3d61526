//! The commands that change settings. This file holds what they share: saving, and reaching the main
//! agent. Each file below it holds one family of commands.

mod adding;
mod capabilities;
pub mod configured;
mod models;
mod permissions;
pub mod pi_import;
mod preferences;
mod providers;
mod thinking;
mod tiers;

use super::chat::ChatRequest;
use super::dialogs::Dialogs;
use super::launched::Launched;
use crate::agent::Identity;
use crate::base::{Problem, Result, msg, t};
use crate::config::Settings;
use crate::config::models::ModelChoice;
use crate::config::saving::{self, Setting};
use crate::project::{Project, Workspace};
use crate::protocol::{EventSink, SettingsCommand};
use crate::runner::Context;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

pub struct SettingsCommands {
    pub project: Project,
    pub context: Context,
    pub chat: mpsc::UnboundedSender<ChatRequest>,
    /// Cancelled unless the main agent is replying.
    pub turn: watch::Receiver<CancellationToken>,
}

impl SettingsCommands {
    pub async fn perform(&self, command: SettingsCommand, argument: &str) -> Result<Launched> {
        self.dialogs().refuse_keys(argument)?;
        let words: Vec<&str> = argument.split_whitespace().collect();
        match command {
            SettingsCommand::Setup => return self.setup().await,
            SettingsCommand::Model => self.model(&words).await?,
            SettingsCommand::Tier => self.tier(&words).await?,
            SettingsCommand::TierAdd => self.tier_add(&words).await?,
            SettingsCommand::TierRemove => self.tier_remove(&words).await?,
            SettingsCommand::TierSetThinking => self.tier_set_thinking(&words).await?,
            SettingsCommand::Thinking => self.thinking(&words).await?,
            SettingsCommand::Provider => self.provider(&words).await?,
            SettingsCommand::Theme => self.theme(&words).await?,
            SettingsCommand::Mouse => self.mouse()?,
            SettingsCommand::Reload => self.reload(t!("command.reloaded"))?,
            SettingsCommand::Autonomy(level) => self.set_autonomy(level)?,
            SettingsCommand::AutoModel => self.auto_model(argument).await?,
            SettingsCommand::AutoInstructions => self.auto_instructions(argument).await?,
            SettingsCommand::Permissions => self.permissions().await?,
            SettingsCommand::Note => self.note(argument)?,
            SettingsCommand::Mcp => self.mcp().await?,
            SettingsCommand::ResumeChat => return self.resume().await,
        }
        Ok(Launched::Nothing)
    }

    fn events(&self) -> &EventSink {
        self.context.events()
    }

    fn dialogs(&self) -> Dialogs<'_> {
        Dialogs {
            project: &self.project,
            events: self.events(),
        }
    }

    /// The settings as they are now.
    fn workspace(&self) -> Result<Workspace> {
        Workspace::open(&self.project)
    }

    fn ask_chat(&self, request: ChatRequest) {
        // The chat ends only when the app quits.
        let _ = self.chat.send(request);
    }

    fn save(&self, changes: Vec<(Vec<&str>, Setting)>) -> Result<()> {
        saving::save(&self.project.places, changes)
    }

    /// What the main agent runs with, once it has been asked for `model_choice`. It waits for a turn that is going.
    async fn configure_agent(&self, model_choice: ModelChoice) -> Result<Identity> {
        if !self.turn.borrow().is_cancelled() {
            self.events().notice(msg!("models.queued"));
        }
        let (answer, answered) = oneshot::channel();
        self.ask_chat(ChatRequest::Configure(model_choice, answer));
        self.dialogs()
            .wait(answered)
            .await
            .map_err(|_| Problem::new(msg!("agent.gone")))?
    }

    /// Applies a model or tier that was just saved, and says if the next start will have another.
    async fn apply_saved(&self) -> Result<()> {
        let now = self.workspace()?;
        let next_start = Workspace {
            settings: Settings::load(&self.project.places)?,
            ..now.clone()
        };
        // `apply` reports an agent that is wrongly configured.
        let agent_and_model = |workspace: &Workspace| {
            let agent = workspace.configured_agent(Workspace::MAIN, None).ok()?;
            Some((agent.spec.name, agent.model_choice.model))
        };
        let lasts = agent_and_model(&now) == agent_and_model(&next_start);
        self.apply(if lasts {
            "models.saved"
        } else {
            "models.shadowed"
        })
        .await
    }

    fn main_model_choice(&self) -> Result<ModelChoice> {
        let agent = self.workspace()?.configured_agent(Workspace::MAIN, None)?;
        Ok(agent.model_choice)
    }

    /// Brings the main agent in line with the settings, and says what it then runs with.
    async fn apply(&self, note_key: &str) -> Result<()> {
        let model_choice = self.main_model_choice()?;
        let identity = self.configure_agent(model_choice.clone()).await?;
        let thinking = match (identity.thinking.clone(), model_choice.thinking) {
            (Some(applied), Some(wished)) if applied != wished => {
                t!("models.nearest", level = applied, wished = wished)
            }
            (Some(applied), _) => t!("models.thinking", level = applied),
            (None, Some(_)) => t!("models.no_thinking"),
            (None, None) => String::new(),
        };
        let model = identity.full_model().unwrap_or_else(|| t!("models.own"));
        self.events().tell(format!(
            "{} {thinking} {}",
            t!("models.using", model = model),
            t!(note_key)
        ));
        Ok(())
    }
}
