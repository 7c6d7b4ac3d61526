//! Which model, and how much thinking: the default, the tiers, and each model's own level.

use super::providers::{Api, Model, Provider};
use crate::base::{Problem, Result, msg};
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
pub struct ModelChoice {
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
    if let Some(found) = known
        .iter()
        .find(|name| name.eq_ignore_ascii_case(typed.trim()))
    {
        return Ok((*found).to_owned());
    }
    let problem = Problem::new(msg!("error.unknown_value", noun = noun, typed = typed));
    Err(problem.hint(msg!("hint.one_of", known = known.join(", "))))
}

/// Its place in [`THINKING_LEVELS`]. Some agents say `none` for `off`.
fn rank(level: &str) -> Option<usize> {
    let level = if level == "none" { "off" } else { level };
    THINKING_LEVELS.iter().position(|known| *known == level)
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
    let wanted = rank(wanted)?;
    offered
        .into_iter()
        .filter_map(|level| Some((rank(level)?, level)))
        .filter(|(rank, _)| *rank > 0 || wanted == 0)
        .min_by_key(|(rank, _)| (rank.abs_diff(wanted), *rank))
        .map(|(_, level)| level)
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
        let major = match numbers.next() {
            Some(major) => major,
            None if rest.contains("fable") || rest.contains("mythos") => 5,
            None => return None,
        };
        Some((major, numbers.next().unwrap_or(0)))
    }

    /// In Anthropic's API, newer models take a level, and the others a number of tokens.
    pub fn thinks_by_budget(&self) -> bool {
        self.claude_version().is_none_or(|version| version < (4, 6))
            && !self.name.contains("claude-opus-4-5")
    }

    /// Claude thinks with no level set from version 5 on.
    pub fn thinks_unasked(&self) -> bool {
        self.claude_version().is_some_and(|(major, _)| major >= 5)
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
