//! The `/tier` commands: switching to a tier, and changing its models and its thinking level.

use super::SettingsCommands;
use crate::base::form::Choice;
use crate::base::{Problem, Result, msg, t};
use crate::config::Settings;
use crate::config::models::{self, ModelChoice, TIERS};
use crate::config::saving::Setting;
use crate::project::Workspace;

/// What each of [`TIERS`] is for.
const PURPOSES: [&str; 3] = ["models.fast", "models.main", "models.advanced"];

fn usage(form: &str) -> Problem {
    Problem::new(msg!("models.usage", form = form))
}

fn listed(models: &[String]) -> String {
    if models.is_empty() {
        t!("models.empty_tier")
    } else {
        models.join(", ")
    }
}

fn tier_options(settings: &Settings) -> Vec<(Choice, String)> {
    let mut options = Vec::new();
    for (name, purpose) in TIERS.iter().zip(PURPOSES) {
        let tier = settings
            .models
            .tiers
            .get(*name)
            .cloned()
            .unwrap_or_default();
        let mut notes = vec![listed(&tier.models)];
        notes.extend(tier.thinking);
        if settings.models.tier.as_deref() == Some(name) {
            notes.push(t!("models.current"));
        }
        let choice = Choice::new(format!("{name} {}", t!(purpose))).note(notes.join(" · "));
        options.push((choice, (*name).to_owned()));
    }
    options
}

fn remove_model(models: &mut Vec<String>, model: &String, tier: &str) -> Result<()> {
    if models.contains(model) {
        models.retain(|other| other != model);
        return Ok(());
    }
    let problem = Problem::new(msg!("models.not_in_tier", model = model, tier = tier));
    if models.is_empty() {
        Err(problem.hint(msg!("hint.tier_is_empty", tier = tier)))
    } else {
        Err(problem.among(model, models.iter()))
    }
}

impl SettingsCommands {
    pub async fn tier(&self, words: &[&str]) -> Result<()> {
        let settings = self.workspace()?.settings;
        let picked = match words {
            [tier] => Some(models::parse_tier(tier)?),
            [] => {
                self.dialogs()
                    .select(
                        "models.title",
                        t!("models.which_tier"),
                        tier_options(&settings),
                    )
                    .await
            }
            _ => return Err(usage("/tier [L0|L1|L2]")),
        };
        let Some(tier) = picked else { return Ok(()) };
        let wanted = ModelChoice {
            model: Some(settings.tier_model(&tier)?),
            thinking: None,
        };
        self.configure_agent(wanted).await?;
        self.project.choose(|choices| {
            choices.tier = Some(tier.clone());
            choices.thinking = None;
        });
        self.save(vec![(vec!["tier"], tier.as_str().into())])?;
        self.apply_saved().await
    }

    pub async fn tier_add(&self, words: &[&str]) -> Result<()> {
        let (words, level) = match words {
            [words @ .., "--thinking", level] => (words, Some(models::parse_level(level)?)),
            words => (words, None),
        };
        let (tier, model) = match words {
            [tier, model] => (tier, (*model).to_owned()),
            [tier, provider, model] => (tier, format!("{provider}/{model}")),
            _ => return Err(usage("/tier-add TIER PROVIDER/MODEL [--thinking LEVEL]")),
        };
        let workspace = self.workspace()?;
        // Only for the built-in agent can devdeck tell whether a name is right.
        let agent = workspace.configured_agent(Workspace::MAIN, None);
        if agent.is_ok_and(|agent| agent.spec.is_builtin()) {
            workspace.settings.target(&model)?;
        }
        let add = |models: &mut Vec<String>| {
            if !models.contains(&model) {
                models.push(model);
            }
            Ok(())
        };
        self.change_tier(tier, level, add).await
    }

    /// With no model named, it empties the tier.
    pub async fn tier_remove(&self, words: &[&str]) -> Result<()> {
        let [tier, model @ ..] = words else {
            return Err(usage("/tier-remove TIER [PROVIDER/MODEL]"));
        };
        let remove = |models: &mut Vec<String>| {
            if model.is_empty() {
                models.clear();
                return Ok(());
            }
            remove_model(models, &model.join("/"), tier)
        };
        self.change_tier(tier, None, remove).await
    }

    pub async fn tier_set_thinking(&self, words: &[&str]) -> Result<()> {
        let [tier, level] = words else {
            return Err(usage("/tier-set-thinking TIER LEVEL"));
        };
        let level = models::parse_level(level)?;
        self.change_tier(tier, Some(level), |_| Ok(())).await
    }

    async fn change_tier(
        &self,
        tier: &str,
        level: Option<String>,
        change: impl FnOnce(&mut Vec<String>) -> Result<()>,
    ) -> Result<()> {
        let tier = models::parse_tier(tier)?;
        let before = self.workspace()?.settings.models;
        let old = before.tiers.get(&tier).cloned().unwrap_or_default();
        let mut models = old.models.clone();
        change(&mut models)?;
        let is_in_use = before.tier.as_ref() == Some(&tier);
        let mut changes = Vec::new();
        if let Some(level) = &level {
            changes.push((vec!["tiers", &tier, "thinking"], level.as_str().into()));
        }
        if models != old.models {
            changes.push((
                vec!["tiers", &tier, "models"],
                Setting::List(models.clone()),
            ));
        }
        if is_in_use && models.is_empty() {
            changes.push((vec!["tier"], Setting::Absent));
            self.project.choose(|choices| choices.tier = None);
        }
        self.save(changes)?;

        let mut after = self.workspace()?.settings.models;
        let new = after.tiers.remove(&tier).unwrap_or_default();
        if new.models != models || (level.is_some() && new.thinking != level) {
            self.events().notice(msg!("models.overridden"));
        }
        let thinking = match new.thinking {
            Some(level) => t!("models.thinking", level = level),
            None => String::new(),
        };
        self.events()
            .tell(format!("{tier}: {}. {thinking}", listed(&new.models)));
        if is_in_use {
            self.apply("models.saved").await?;
        }
        Ok(())
    }
}
