//! `/model`, the `/tier` commands and `/thinklev`.

use super::desk::Desk;
use super::{Ui, Workspace};
use crate::agent::Identity;
use crate::config::models::{self, THINKING_LEVELS, TIERS, Wish};
use crate::config::saving::Setting;
use crate::config::{AgentSpec, Settings};
use crate::form::Choice;
use crate::messages::Meter;
use crate::problem::{Problem, Result};
use crate::t;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Model,
    All,
    Tier,
    Session,
}

const SCOPES: [(Scope, &str, &str); 4] = [
    (Scope::Model, "model", "models.scope_model"),
    (Scope::All, "all", "models.scope_all"),
    (Scope::Tier, "tier", "models.scope_tier"),
    (Scope::Session, "session", "models.scope_session"),
];

fn usage(form: &str) -> Problem {
    Problem::new(t!("models.usage", form = form))
}

/// `provider/model`, or the two as separate words.
fn model_from(words: &[&str]) -> Option<String> {
    (1..=2).contains(&words.len()).then(|| words.join("/"))
}

fn marked(label: String, is_current: bool) -> Choice {
    Choice::new(label).note(if is_current {
        t!("models.current")
    } else {
        String::new()
    })
}

/// Neither an agent nor a model has been chosen.
pub(super) fn is_blank(settings: &Settings) -> bool {
    settings.agent.is_none() && settings.models.model.is_none() && settings.models.tier.is_none()
}

/// From the settings, since the list of a running agent is as old as its last change of model.
fn builtin_models(settings: &Settings, current: Option<String>) -> Vec<String> {
    let providers = settings.providers.values();
    let listed = providers.flat_map(|provider| {
        provider
            .models()
            .into_keys()
            .map(|name| format!("{}/{name}", provider.name))
    });
    let named = settings
        .models
        .tiers
        .values()
        .flat_map(|tier| tier.models.clone())
        .chain(current);
    listed
        .chain(named.filter(|model| settings.target(model).is_ok()))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// False too if the provider has no list to go by.
fn is_unlisted(settings: &Settings, model: &str) -> Result<bool> {
    let target = settings.target(model)?;
    let listed = target.provider.models();
    Ok(!listed.is_empty() && !listed.contains_key(&target.name))
}

/// Tells the HUD what the built-in agent will run with. Another agent has to start before that is known.
pub(super) fn announce(workspace: &Workspace, ui: &Ui) {
    let Ok(agent) = workspace.configured_agent(Workspace::MAIN, None) else {
        return;
    };
    let model = agent.wish.model.filter(|_| agent.spec.is_builtin());
    let Some(target) = model.and_then(|model| workspace.settings.target(&model).ok()) else {
        return;
    };
    let thinking = agent
        .wish
        .thinking
        .and_then(|level| models::nearest_level(&level, target.thinking_levels()));
    let (thinking, provider, model) = (
        thinking.map(String::from),
        Some(target.provider.name),
        Some(target.name),
    );
    ui.meter(
        Workspace::MAIN,
        Meter::Identity(Identity {
            provider,
            model,
            thinking,
            ..Identity::default()
        }),
    );
}

impl Desk {
    /// Lets the user pick from `models`, or type a part of a name to see fewer, or a name that is not listed.
    pub(super) async fn pick_model(
        &self,
        models: &[String],
        current: Option<&str>,
        mut typed: String,
    ) -> Option<String> {
        loop {
            let matching: Vec<&String> = models
                .iter()
                .filter(|model| model.to_lowercase().contains(&typed.to_lowercase()))
                .collect();
            match matching[..] {
                _ if typed.is_empty() => {}
                _ if matching.is_empty() || models.contains(&typed) => return Some(typed),
                [only] => return Some(only.clone()),
                _ => {}
            }
            let mut options: Vec<_> = matching
                .into_iter()
                .map(|model| {
                    (
                        marked(model.clone(), current == Some(model)),
                        Some(model.clone()),
                    )
                })
                .collect();
            let search = (
                Choice::new(t!("models.search")).typing(t!("models.search_placeholder"), ""),
                None,
            );
            options.insert(if options.len() > 8 { 0 } else { options.len() }, search);
            match self
                .pick("models.title", t!("models.which"), String::new(), options)
                .await?
            {
                (Some(model), _) => return Some(model),
                (None, text) => typed = text,
            }
        }
    }

    pub async fn model(&self, words: &[&str]) -> Result<()> {
        let workspace = self.project.open()?;
        let (settings, agent) = (
            &workspace.settings,
            workspace.configured_agent(Workspace::MAIN, None),
        );
        if agent.is_err()
            && is_blank(settings)
            && super::providers::in_use(settings).next().is_some()
        {
            return self.first_model(settings, words.join("/")).await;
        }
        let (is_builtin, wish) = agent
            .map(|agent| (agent.spec.is_builtin(), agent.wish))
            .unwrap_or_default();
        let identity = match self.tune(wish.clone()).await {
            Ok(identity) => identity,
            Err(_) => self.tune(Wish::default()).await?,
        };
        let current = identity.full_model();
        let offered = if is_builtin {
            builtin_models(settings, current.clone())
        } else {
            identity.models
        };
        let Some(model) = self
            .pick_model(&offered, current.as_deref(), words.join("/"))
            .await
        else {
            return Ok(());
        };
        // Nothing is saved unless the agent takes it.
        let taken = self
            .tune(Wish {
                model: Some(model.clone()),
                ..wish
            })
            .await?
            .full_model();
        let unlisted = match is_builtin {
            true => is_unlisted(settings, &model)?,
            false => {
                !offered.is_empty()
                    && !offered.contains(&model)
                    && taken.is_some_and(|name| !offered.contains(&name))
            }
        };
        self.project
            .choose(|choices| (choices.model, choices.tier) = (Some(model.clone()), None));
        self.save(vec![
            (vec!["model"], model.as_str().into()),
            (vec!["tier"], Setting::Absent),
        ])?;
        settings
            .models
            .tier
            .iter()
            .for_each(|tier| self.ui.notice(t!("models.tier_off", tier = tier)));
        if unlisted {
            self.ui.notice(t!("models.unlisted", model = model));
        }
        self.apply_saved().await
    }

    /// With no agent to ask, the choice is among the built-in agent's models.
    async fn first_model(&self, settings: &Settings, typed: String) -> Result<()> {
        let Some(model) = self
            .pick_model(&builtin_models(settings, None), None, typed)
            .await
        else {
            return Ok(());
        };
        self.adopt_builtin(model).await
    }

    pub(super) async fn adopt_builtin(&self, model: String) -> Result<()> {
        if is_unlisted(&self.project.open()?.settings, &model)? {
            self.ui.notice(t!("models.unlisted", model = model));
        }
        self.adopt(AgentSpec::BUILTIN, Some(model))?;
        self.apply_saved().await
    }

    pub async fn tier(&self, words: &[&str]) -> Result<()> {
        let settings = self.project.open()?.settings;
        let tier = match words {
            [tier] => models::parse_tier(tier)?,
            [] => {
                let option = |(name, purpose): (&&str, &str)| {
                    let tier = settings
                        .models
                        .tiers
                        .get(*name)
                        .cloned()
                        .unwrap_or_default();
                    let models = if tier.models.is_empty() {
                        t!("models.empty_tier")
                    } else {
                        tier.models.join(", ")
                    };
                    let current = (settings.models.tier.as_deref() == Some(name))
                        .then(|| t!("models.current"));
                    let note: Vec<String> = [Some(models), tier.thinking, current]
                        .into_iter()
                        .flatten()
                        .collect();
                    (
                        Choice::new(format!("{name} {}", t!(purpose))).note(note.join(" · ")),
                        (*name).to_owned(),
                    )
                };
                let options = TIERS
                    .iter()
                    .zip(["models.fast", "models.main", "models.advanced"])
                    .map(option)
                    .collect();
                let Some((tier, _)) = self
                    .pick(
                        "models.title",
                        t!("models.which_tier"),
                        String::new(),
                        options,
                    )
                    .await
                else {
                    return Ok(());
                };
                tier
            }
            _ => return Err(usage("/tier [L0|L1|L2]")),
        };
        self.tune(Wish {
            model: Some(settings.tier_model(&tier)?),
            thinking: None,
        })
        .await?;
        self.project
            .choose(|choices| (choices.tier, choices.thinking) = (Some(tier.clone()), None));
        self.save(vec![(vec!["tier"], tier.as_str().into())])?;
        self.apply_saved().await
    }

    pub async fn tier_add(&self, words: &[&str]) -> Result<()> {
        let misused = || usage("/tier-add TIER PROVIDER/MODEL [--thinking LEVEL]");
        let (words, level) = match words {
            [words @ .., "--thinking", level] => (words, Some(models::parse_level(level)?)),
            words => (words, None),
        };
        let (tier, model) = words
            .split_first()
            .and_then(|(tier, model)| Some((tier, model_from(model)?)))
            .ok_or_else(misused)?;
        let workspace = self.project.open()?;
        if workspace
            .configured_agent(Workspace::MAIN, None)
            .is_ok_and(|agent| agent.spec.is_builtin())
        {
            workspace.settings.target(&model)?;
        }
        self.change_tier(tier, level, |models| {
            models.extend((!models.contains(&model)).then_some(model.clone()));
            Ok(())
        })
        .await
    }

    pub async fn tier_remove(&self, words: &[&str]) -> Result<()> {
        let (tier, rest) = words
            .split_first()
            .ok_or_else(|| usage("/tier-remove TIER [PROVIDER/MODEL]"))?;
        self.change_tier(tier, None, |models| match rest.join("/") {
            model if model.is_empty() || models.contains(&model) => {
                models.retain(|other| !model.is_empty() && *other != model);
                Ok(())
            }
            model if models.is_empty() => {
                Err(
                    Problem::new(t!("models.not_in_tier", model = model, tier = tier)).hint(
                        format!("the tier is empty; /tier-add {tier} PROVIDER/MODEL fills it"),
                    ),
                )
            }
            model => Err(
                Problem::new(t!("models.not_in_tier", model = model, tier = tier))
                    .among(&model, models.iter()),
            ),
        })
        .await
    }

    pub async fn tier_set_thinking(&self, words: &[&str]) -> Result<()> {
        let [tier, level] = words else {
            return Err(usage("/tier-set-thinking TIER LEVEL"));
        };
        self.change_tier(tier, Some(models::parse_level(level)?), |_| Ok(()))
            .await
    }

    async fn change_tier(
        &self,
        tier: &str,
        level: Option<String>,
        change: impl FnOnce(&mut Vec<String>) -> Result<()>,
    ) -> Result<()> {
        let (tier, before) = (models::parse_tier(tier)?, self.project.open()?.settings);
        let old = before.models.tiers.get(&tier).cloned().unwrap_or_default();
        let mut models = old.models.clone();
        change(&mut models)?;
        let in_use = before.models.tier.as_ref() == Some(&tier);
        let mut changes: Vec<_> = level
            .iter()
            .map(|level| (vec!["tiers", &tier, "thinking"], level.as_str().into()))
            .collect();
        changes.extend((models != old.models).then(|| {
            (
                vec!["tiers", &tier, "models"],
                Setting::List(models.clone()),
            )
        }));
        if in_use && models.is_empty() {
            changes.push((vec!["tier"], Setting::Absent));
            self.project.choose(|choices| choices.tier = None);
        }
        self.save(changes)?;
        let now = self
            .project
            .open()?
            .settings
            .models
            .tiers
            .remove(&tier)
            .unwrap_or_default();
        if now.models != models || level.is_some_and(|level| now.thinking != Some(level)) {
            self.ui.notice(t!("models.overridden"));
        }
        let listed = if now.models.is_empty() {
            t!("models.empty_tier")
        } else {
            now.models.join(", ")
        };
        let thinking = now
            .thinking
            .map(|level| t!("models.thinking", level = level))
            .unwrap_or_default();
        self.ui.tell(format!("{tier}: {listed}. {thinking}"));
        if in_use {
            self.apply("models.saved").await
        } else {
            Ok(())
        }
    }

    pub async fn thinking(&self, words: &[&str]) -> Result<()> {
        let workspace = self.project.open()?;
        let (wish, tier) = (
            workspace.configured_agent(Workspace::MAIN, None)?.wish,
            workspace.settings.models.tier,
        );
        let subject = |scope| match scope {
            Scope::Model => wish.model.clone(),
            Scope::Tier => tier.clone(),
            Scope::All | Scope::Session => Some(String::new()),
        };
        let scopes = || {
            SCOPES.into_iter().filter_map(|(scope, word, label)| {
                Some((scope, word, t!(label, name = subject(scope)?)))
            })
        };
        let (level, scope) = match words {
            [level] => (
                models::parse_level(level)?,
                scopes().next().map_or(Scope::All, |(scope, ..)| scope),
            ),
            [level, wanted] => {
                let unknown = || {
                    Problem::new(t!("models.no_scope", scope = wanted))
                        .among(wanted, scopes().map(|(_, word, _)| word))
                };
                (
                    models::parse_level(level)?,
                    scopes()
                        .find(|(_, word, _)| word.eq_ignore_ascii_case(wanted))
                        .ok_or_else(unknown)?
                        .0,
                )
            }
            [] => {
                let levels = THINKING_LEVELS.map(|level| {
                    (
                        marked(level.into(), wish.thinking.as_deref() == Some(level)),
                        level,
                    )
                });
                let Some((level, _)) = self
                    .pick(
                        "models.thinking_title",
                        t!("models.which_level"),
                        String::new(),
                        levels.into(),
                    )
                    .await
                else {
                    return Ok(());
                };
                let options = scopes()
                    .map(|(scope, _, label)| (Choice::new(label), scope))
                    .collect();
                let Some((scope, _)) = self
                    .pick(
                        "models.thinking_title",
                        t!("models.which_scope", level = level),
                        String::new(),
                        options,
                    )
                    .await
                else {
                    return Ok(());
                };
                (level.to_owned(), scope)
            }
            _ => return Err(usage("/thinklev [LEVEL [model|all|tier|session]]")),
        };
        let name = subject(scope).unwrap_or_default();
        let key = match scope {
            Scope::Model => Some(vec!["models", &name, "thinking"]),
            Scope::Tier => Some(vec!["tiers", &name, "thinking"]),
            Scope::All => Some(vec!["thinking"]),
            Scope::Session => None,
        };
        key.map(|key| self.save(vec![(key, level.as_str().into())]))
            .transpose()?;
        self.project.choose(|choices| choices.thinking = None);
        // A narrower setting may stand over the saved one, and the user wants this level now.
        let shadowed = self
            .project
            .open()?
            .configured_agent(Workspace::MAIN, None)?
            .wish
            .thinking
            .as_ref()
            != Some(&level);
        self.project.choose(|choices| {
            choices.thinking = (shadowed || scope == Scope::Session).then_some(level)
        });
        self.apply(if scope == Scope::Session {
            "models.for_session"
        } else if shadowed {
            "models.shadowed"
        } else {
            "models.saved"
        })
        .await
    }
}
