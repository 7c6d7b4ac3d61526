//! Which model, and how much thinking: the default, the tiers, and each model's own level.

use super::Settings;
use super::providers::{Api, Model, Provider};
use crate::problem::{Problem, Result};
use crate::sys::Secrets;
use std::collections::BTreeMap;

/// From least to most.
pub const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
pub const TIERS: [&str; 3] = ["L0", "L1", "L2"];

#[derive(Debug, Clone, Default)]
pub struct Tier {
    pub models: Vec<String>,
    pub thinking: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct ModelSettings {
    pub model: Option<String>,
    pub tier: Option<String>,
    pub thinking: Option<String>,
    pub tiers: BTreeMap<String, Tier>,
    pub thinking_by_model: BTreeMap<String, String>,
    /// Chosen in the app, until it closes.
    pub session_thinking: Option<String>,
}

/// A model and a thinking level to ask an agent for. What is absent is left to the agent.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wish {
    pub model: Option<String>,
    pub thinking: Option<String>,
}

/// A model of one of devdeck's own providers.
#[derive(Debug, Clone)]
pub struct Target {
    pub provider: Provider,
    pub name: String,
    pub model: Model,
}

fn one_of(noun: &str, typed: &str, known: &[&str]) -> Result<String> {
    let found = known
        .iter()
        .find(|known| known.eq_ignore_ascii_case(typed.trim()));
    let unknown = || {
        Problem::new(format!("unknown {noun} `{typed}`"))
            .hint(format!("use one of: {}", known.join(", ")))
    };
    found.map(|found| (*found).to_owned()).ok_or_else(unknown)
}

pub fn parse_tier(name: &str) -> Result<String> {
    one_of("tier", name, &TIERS)
}

pub fn parse_level(name: &str) -> Result<String> {
    one_of("thinking level", name, &THINKING_LEVELS)
}

/// The offered level that is closest to `wanted`, the lower of two. Only `off` itself gives `off`.
pub fn nearest_level<'a>(
    wanted: &str,
    offered: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let rank = |level: &str| {
        THINKING_LEVELS
            .iter()
            .position(|known| *known == level)
            .or((level == "none").then_some(0))
    };
    let wanted = rank(wanted)?;
    let ranked = offered
        .into_iter()
        .filter_map(|level| Some((rank(level).filter(|rank| *rank > 0 || wanted == 0)?, level)));
    ranked
        .min_by_key(|(rank, _)| (rank.abs_diff(wanted), *rank))
        .map(|(_, level)| level)
}

fn provider_of(model: &str) -> Option<&str> {
    model.split_once('/').map(|(provider, _)| provider)
}

impl Target {
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider.name, self.name)
    }

    /// `claude-opus-4-6-20260101` is (4, 6).
    fn claude_version(&self) -> Option<(u32, u32)> {
        let (_, rest) = self.name.split_once("claude-")?;
        let mut numbers = rest
            .split('-')
            .filter(|part| part.len() <= 2)
            .filter_map(|part| part.parse().ok());
        let major = numbers
            .next()
            .or((rest.contains("fable") || rest.contains("mythos")).then_some(5))?;
        Some((major, numbers.next().unwrap_or(0)))
    }

    /// In Anthropic's API, newer models take a level, and the others a number of tokens.
    pub fn thinks_by_budget(&self) -> bool {
        self.claude_version().is_none_or(|version| version < (4, 6))
            && !self.name.contains("claude-opus-4-5")
    }

    /// Unless the config says more, those that reach the model unchanged.
    pub fn thinking_levels(&self) -> Vec<&str> {
        match (&self.model.thinking_levels, self.provider.api) {
            (Some(levels), _) => THINKING_LEVELS
                .into_iter()
                .filter(|known| levels.iter().any(|level| level.eq_ignore_ascii_case(known)))
                .collect(),
            (None, Api::OpenAi | Api::OpenAiResponses) => THINKING_LEVELS.into(),
            (None, Api::Anthropic) => match self.claude_version() {
                // Some of these refuse a request that turns thinking off.
                Some((5.., _)) => vec!["low", "medium", "high", "xhigh", "max"],
                Some((4, 7..)) => vec!["off", "low", "medium", "high", "xhigh", "max"],
                Some((4, 6)) => vec!["off", "low", "medium", "high", "max"],
                _ => vec!["off", "low", "medium", "high"],
            },
            (None, Api::Gemini) => vec!["low", "medium", "high"],
            (None, Api::Recorded) => Vec::new(),
        }
    }
}

impl Settings {
    /// `provider/model`. The model need not be listed anywhere.
    pub fn target(&self, id: &str) -> Result<Target> {
        let (provider, name) = id
            .trim()
            .split_once('/')
            .filter(|(_, name)| !name.is_empty())
            .ok_or_else(|| {
                Problem::new(format!("the model `{id}` names no provider"))
                    .hint("write it as provider/model")
            })?;
        let provider = self
            .providers
            .get(provider)
            .ok_or_else(|| match &self.untrusted {
                Some(restricted) if restricted.defines("providers", provider) => {
                    restricted.refusal("provider", provider)
                }
                _ => Problem::new(format!("there is no provider named `{provider}`"))
                    .among(provider, self.providers.keys()),
            })?;
        Ok(Target {
            model: provider.models().remove(name).unwrap_or_default(),
            provider: provider.clone(),
            name: name.to_owned(),
        })
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::new(self.providers.values().flat_map(Provider::keys_to_hide))
    }

    /// A tier gives a model of the current provider if it has one, else the first that has its key.
    pub fn tier_model(&self, tier: &str) -> Result<String> {
        let models = self
            .models
            .tiers
            .get(tier)
            .map_or(&[][..], |tier| &tier.models);
        let current = self.models.model.as_deref().and_then(provider_of);
        let has_key = |model: &&String| {
            self.target(model)
                .map_or(true, |target| target.provider.key().is_ok())
        };
        let same_provider = models
            .iter()
            .find(|model| current.is_some() && provider_of(model) == current);
        same_provider
            .or_else(|| models.iter().find(has_key))
            .or(models.first())
            .cloned()
            .ok_or_else(|| {
                Problem::new(format!("the tier {tier} has no model")).hint(format!(
                    "add one with /tier-add {tier} PROVIDER/MODEL, or under [tiers.{tier}]"
                ))
            })
    }

    pub fn tier_wish(&self, typed: &str) -> Result<Wish> {
        let tier = parse_tier(typed)?;
        Ok(Wish {
            model: Some(self.tier_model(&tier)?),
            thinking: self
                .models
                .tiers
                .get(&tier)
                .and_then(|tier| tier.thinking.clone()),
        })
    }

    /// What a role asks its agent for. The defaults are for the main agent, and mean nothing to another.
    pub fn wish(&self, role: &str, on_main_agent: bool) -> Result<Wish> {
        let (role, all) = (
            self.roles.get(role).cloned().unwrap_or_default(),
            &self.models,
        );
        let default = |value: &Option<String>| value.clone().filter(|_| on_main_agent);
        let tier = role
            .tier
            .clone()
            .or(default(&all.tier).filter(|_| role.model.is_none()));
        let model = match (role.model, &tier) {
            (Some(model), _) => Some(model),
            (None, Some(tier)) => Some(self.tier_model(tier)?),
            (None, None) => default(&all.model),
        };
        let of_tier = |tier: &Option<String>| all.tiers.get(tier.as_ref()?)?.thinking.clone();
        let of_model = model
            .as_ref()
            .and_then(|model| all.thinking_by_model.get(model))
            .cloned();
        let levels = [
            role.thinking,
            of_tier(&role.tier),
            default(&all.session_thinking),
            of_model,
            of_tier(&tier),
            default(&all.thinking),
        ];
        Ok(Wish {
            model,
            thinking: levels.into_iter().flatten().next(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_that_is_not_offered_gives_the_nearest() {
        let nearest = |wanted| nearest_level(wanted, ["default", "none", "low", "high"]).unwrap();
        assert_eq!(
            THINKING_LEVELS.map(nearest),
            ["none", "low", "low", "low", "high", "high", "high"]
        );
    }
}
