//! What the settings say about providers and models, without asking any agent or server.

use crate::agent::Identity;
use crate::base::{Result, t};
use crate::config::providers::Provider;
use crate::config::{Settings, models};
use crate::project::Workspace;
use crate::protocol::{EventSink, Meter};
use std::collections::BTreeSet;

/// Neither an agent nor a model has been chosen.
pub fn is_blank(settings: &Settings) -> bool {
    settings.agent.is_none() && settings.models.model.is_none() && settings.models.tier.is_none()
}

/// Those that the user set up, or has a key for.
pub(super) fn providers_in_use(settings: &Settings) -> impl Iterator<Item = &Provider> {
    settings
        .providers
        .values()
        .filter(|provider| provider.configured || matches!(provider.key(), Ok(Some(_))))
}

pub(super) fn key_source(provider: &Provider) -> String {
    let key = match provider.key() {
        Ok(key) => key,
        Err(problem) => return problem.hint.unwrap_or(problem.message).to_string(),
    };
    match &provider.api_key_env {
        Some(variable) if provider.key_from_environment().is_some() => {
            t!("provider.key_in", variable = variable)
        }
        _ if key.is_some() => t!("provider.key_stored"),
        _ => t!("provider.no_key"),
    }
}

/// Each as `provider/model`.
pub(super) fn model_ids(provider: &Provider) -> Vec<String> {
    provider
        .models()
        .keys()
        .map(|name| format!("{}/{name}", provider.name))
        .collect()
}

/// From the settings, since the list of a running agent is as old as its last change of model.
pub(super) fn builtin_models(settings: &Settings, current: Option<String>) -> Vec<String> {
    let mut models: BTreeSet<String> = settings.providers.values().flat_map(model_ids).collect();
    let in_tiers = settings
        .models
        .tiers
        .values()
        .flat_map(|tier| tier.models.clone());
    for model in in_tiers.chain(current) {
        if settings.target(&model).is_ok() {
            models.insert(model);
        }
    }
    models.into_iter().collect()
}

/// False too if the provider has no list to go by.
pub(super) fn is_unlisted(settings: &Settings, model: &str) -> Result<bool> {
    let target = settings.target(model)?;
    let listed = target.provider.models();
    Ok(!listed.is_empty() && !listed.contains_key(&target.name))
}

/// Tells the HUD what the built-in agent will run with. Another agent has to start before that is
/// known. If the agent or its model is wrong, the first message says so.
pub fn announce(workspace: &Workspace, events: &EventSink) {
    if let Ok(agent) = workspace.configured_agent(Workspace::MAIN, None)
        && agent.spec.is_builtin()
        && let Some(model) = &agent.model_choice.model
        && let Ok(target) = workspace.settings.target(model)
    {
        let wished = agent.model_choice.thinking;
        let thinking =
            wished.and_then(|level| models::nearest_level(&level, target.thinking_levels()));
        let identity = Identity {
            thinking: thinking.map(String::from),
            provider: Some(target.provider.name),
            model: Some(target.name),
            ..Identity::default()
        };
        events.meter(Workspace::MAIN, Meter::Identity(identity));
    }
}
