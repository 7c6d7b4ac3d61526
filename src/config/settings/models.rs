//! The model and the thinking level that the settings give a tier or a role.

use super::Settings;
use crate::base::{Problem, Result, msg};
use crate::config::models::{ModelChoice, ModelSettings, Target, parse_tier};
use crate::config::providers::Provider;

fn provider_of(model: &str) -> Option<&str> {
    model.split_once('/').map(|(provider, _)| provider)
}

impl Settings {
    /// `provider/model`. The model need not be listed anywhere.
    pub fn target(&self, id: &str) -> Result<Target> {
        let parts = id.trim().split_once('/');
        let Some((provider, name)) = parts.filter(|(_, name)| !name.is_empty()) else {
            let problem = Problem::new(msg!("error.model_without_provider", id = id));
            return Err(problem.hint(msg!("hint.write_as", form = "provider/model")));
        };
        let provider = self.provider_named(provider)?;
        Ok(Target {
            model: provider.models().remove(name).unwrap_or_default(),
            provider: provider.clone(),
            name: name.to_owned(),
        })
    }

    fn provider_named(&self, name: &str) -> Result<&Provider> {
        self.providers
            .get(name)
            .ok_or_else(|| self.unknown_entry("provider", name, self.providers.keys()))
    }

    /// A tier gives a model of the current provider if it has one, else the first that has its key.
    pub fn tier_model(&self, tier: &str) -> Result<String> {
        let models = self
            .models
            .tiers
            .get(tier)
            .map_or(&[][..], |tier| &tier.models);
        let current = self.models.model.as_deref().and_then(provider_of);
        let same_provider = models
            .iter()
            .find(|model| current.is_some() && provider_of(model) == current);
        let chosen = same_provider
            .or_else(|| models.iter().find(|model| !self.lacks_key(model)))
            .or(models.first());
        chosen.cloned().ok_or_else(|| {
            Problem::new(msg!("error.empty_tier", tier = tier))
                .hint(msg!("hint.fill_tier", tier = tier))
        })
    }

    /// A model that is not of devdeck's own providers is an agent's, which has its own keys.
    fn lacks_key(&self, model: &str) -> bool {
        self.target(model)
            .is_ok_and(|target| target.provider.key().is_err())
    }

    fn tier_thinking(&self, tier: Option<&str>) -> Option<&str> {
        self.models.tiers.get(tier?)?.thinking.as_deref()
    }

    pub fn tier_choice(&self, typed: &str) -> Result<ModelChoice> {
        let tier = parse_tier(typed)?;
        Ok(ModelChoice {
            model: Some(self.tier_model(&tier)?),
            thinking: self.tier_thinking(Some(&tier)).map(String::from),
        })
    }

    /// What a role asks its agent for. The defaults are for the main agent, and mean nothing to
    /// another.
    pub fn model_choice(&self, role: &str, on_main_agent: bool) -> Result<ModelChoice> {
        let role = self.roles.get(role).cloned().unwrap_or_default();
        let no_defaults = ModelSettings::default();
        let defaults = if on_main_agent {
            &self.models
        } else {
            &no_defaults
        };
        let mut tier = role.tier.as_deref();
        if tier.is_none() && role.model.is_none() {
            tier = defaults.tier.as_deref();
        }
        let model = match (role.model, tier) {
            (Some(model), _) => Some(model),
            (None, Some(tier)) => Some(self.tier_model(tier)?),
            (None, None) => defaults.model.clone(),
        };
        let of_model = model
            .as_ref()
            .and_then(|model| self.models.thinking_by_model.get(model));
        let thinking = role
            .thinking
            .as_deref()
            .or(self.tier_thinking(role.tier.as_deref()))
            .or(defaults.session_thinking.as_deref())
            .or(of_model.map(String::as_str))
            .or(self.tier_thinking(tier))
            .or(defaults.thinking.as_deref());
        Ok(ModelChoice {
            model,
            thinking: thinking.map(String::from),
        })
    }
}
