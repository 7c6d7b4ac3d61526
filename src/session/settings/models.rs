//! `/model`: choosing the main agent's model.

use super::SettingsCommands;
use super::configured::{builtin_models, is_blank, is_unlisted, providers_in_use};
use crate::base::form::Choice;
use crate::base::{Result, msg, t};
use crate::config::AgentSpec;
use crate::config::models::ModelChoice;
use crate::config::saving::Setting;
use crate::project::Workspace;
use crate::protocol::Meter;

/// In a longer list the search comes first, where it is seen.
const SHORT_LIST: usize = 8;

/// An option that is marked if it is the `current` one.
pub(super) fn marked(name: &str, current: Option<&str>) -> Choice {
    let choice = Choice::new(name.to_owned());
    if current == Some(name) {
        choice.note(t!("models.current"))
    } else {
        choice
    }
}

impl SettingsCommands {
    /// Lets the user pick from `models`, or type a part of a name to see fewer, or a name that is not listed.
    pub(super) async fn pick_model(
        &self,
        models: &[String],
        current: Option<&str>,
        mut typed: String,
    ) -> Option<String> {
        loop {
            let part = typed.to_lowercase();
            let matching: Vec<&String> = models
                .iter()
                .filter(|model| model.to_lowercase().contains(&part))
                .collect();
            if !typed.is_empty() {
                if matching.is_empty() || models.contains(&typed) {
                    return Some(typed);
                }
                if let [only] = matching[..] {
                    return Some(only.clone());
                }
            }
            let mut options = Vec::new();
            for model in matching {
                options.push((marked(model, current), Some(model)));
            }
            let search =
                Choice::new(t!("models.search")).typing(t!("models.search_placeholder"), "");
            let position = if options.len() > SHORT_LIST {
                0
            } else {
                options.len()
            };
            options.insert(position, (search, None));
            let picking =
                self.dialogs()
                    .pick("models.title", t!("models.which"), String::new(), options);
            match picking.await? {
                (Some(model), _) => return Some(model.clone()),
                (None, text) => typed = text,
            }
        }
    }

    pub async fn model(&self, words: &[&str]) -> Result<()> {
        let workspace = self.workspace()?;
        let settings = &workspace.settings;
        let typed = words.join("/");
        let (is_builtin, model_choice) = match workspace.configured_agent(Workspace::MAIN, None) {
            Ok(agent) => (agent.spec.is_builtin(), agent.model_choice),
            // With no agent to ask, the choice is among the built-in agent's models.
            Err(_) if is_blank(settings) && providers_in_use(settings).next().is_some() => {
                let offered = builtin_models(settings, None);
                return match self.pick_model(&offered, None, typed).await {
                    Some(model) => self.adopt_builtin(model).await,
                    None => Ok(()),
                };
            }
            // Starting the agent meets the same problem, and reports it.
            Err(_) => (false, ModelChoice::default()),
        };
        let identity = match self.configure_agent(model_choice.clone()).await {
            Ok(identity) => identity,
            // A model that the agent refuses is what this command mends.
            Err(_) => self.configure_agent(ModelChoice::default()).await?,
        };
        let current = identity.full_model();
        let offered = if is_builtin {
            builtin_models(settings, current.clone())
        } else {
            identity.models
        };
        let Some(model) = self.pick_model(&offered, current.as_deref(), typed).await else {
            return Ok(());
        };
        // Nothing is saved unless the agent takes it.
        let wanted = ModelChoice {
            model: Some(model.clone()),
            ..model_choice
        };
        let taken = self.configure_agent(wanted).await?.full_model();
        let unlisted = if is_builtin {
            is_unlisted(settings, &model)?
        } else {
            !offered.is_empty()
                && !offered.contains(&model)
                && taken.is_some_and(|name| !offered.contains(&name))
        };
        self.project.choose(|choices| {
            choices.model = Some(model.clone());
            choices.tier = None;
        });
        self.save(vec![
            (vec!["model"], model.as_str().into()),
            (vec!["tier"], Setting::Absent),
        ])?;
        if let Some(tier) = &settings.models.tier {
            self.events().notice(msg!("models.tier_off", tier = tier));
        }
        if unlisted {
            self.events().notice(msg!("models.unlisted", model = model));
        }
        self.apply_saved().await
    }

    pub(super) async fn adopt_builtin(&self, model: String) -> Result<()> {
        if is_unlisted(&self.workspace()?.settings, &model)? {
            self.events().notice(msg!("models.unlisted", model = model));
        }
        self.adopt(AgentSpec::BUILTIN, Some(model))?;
        self.apply_saved().await
    }

    /// A model's name is of use only to the agent that it was chosen for.
    pub(super) fn adopt(&self, agent: &str, model: Option<String>) -> Result<()> {
        let setting = model.as_deref().map_or(Setting::Absent, Setting::from);
        self.save(vec![
            (vec!["agent"], agent.into()),
            (vec!["model"], setting),
            (vec!["tier"], Setting::Absent),
        ])?;
        self.project.choose(|choices| {
            choices.agent = Some(agent.to_owned());
            choices.model = model;
            choices.tier = None;
        });
        let asks = self
            .workspace()?
            .configured_agent(Workspace::MAIN, None)?
            .asks();
        self.events().meter(
            Workspace::MAIN,
            Meter::Agent {
                name: agent.to_owned(),
                asks,
            },
        );
        self.events().tell(t!("setup.done", name = agent));
        Ok(())
    }
}
