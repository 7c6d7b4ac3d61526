//! Laying one `config.toml` over the settings so far. It changes only the keys that it gives.

use super::Settings;
use super::file::{RawAgent, RawConfig, RawRole, SCHEMA};
use crate::base::problem::near_miss;
use crate::base::strings::Language;
use crate::base::usage::Budget;
use crate::base::{Problem, Result, msg};
use crate::config::agents::{AgentSpec, Protocol};
use crate::config::asset::Asset;
use crate::config::document::Document;
use crate::config::models::{ModelSettings, parse_level, parse_tier};
use crate::config::places::Places;
use crate::config::providers::Provider;
use crate::config::sections::{Named, RoleSettings, Shell};
use std::mem::take;
use toml::Spanned;

impl Settings {
    pub(super) fn overlay(
        &mut self,
        asset: &Asset,
        places: &Places,
        role_names: &[&str],
    ) -> Result<()> {
        let (mut document, mut raw) =
            Document::parse::<RawConfig>(asset, SCHEMA, &mut self.warnings)?;
        if let Some(agent) = &raw.agent {
            self.agent = Some(named(agent, &document));
        }
        overlay_models(&mut self.models, &mut raw, &mut document);
        for (name, raw) in raw.providers {
            let provider = self
                .providers
                .entry(name.get_ref().clone())
                .or_insert_with_key(|name| Provider::new(name, places.user.as_deref()));
            provider.overlay(&name, raw, &mut document);
        }
        if let Some(shell) = document.optional(raw.shell.as_ref(), Shell::parse) {
            self.shell = shell;
        }
        if let Some(theme) = &raw.theme {
            self.theme = named(theme, &document);
        }
        if let Some(language) = document.optional(raw.language.as_ref(), parse_language) {
            self.language = language;
        }
        let terminal = &mut self.terminal;
        terminal.mouse = raw.mouse.unwrap_or(terminal.mouse);
        terminal.notify = raw.notify.unwrap_or(terminal.notify);
        terminal.ascii = raw.ascii.or(terminal.ascii);
        for (action, keys) in raw.keys {
            terminal.keys.push((named(&action, &document), keys));
        }
        let runs = &mut self.runs;
        if let Some(command) = raw.notify_command {
            runs.notify_command = command;
        }
        runs.at_once = raw.max_runs.unwrap_or(runs.at_once);
        runs.serial_checks = raw.serial_checks.unwrap_or(runs.serial_checks);
        self.commands.extend(raw.commands);
        if let Some(value) = &raw.budget
            && let Some(budget) = document.convert(value, parse_budget)
        {
            self.budget = budget;
        }
        self.guard.overlay(raw.guard);
        self.browser.overlay(raw.browser);
        self.worktree.overlay(raw.worktree);
        self.proof.overlay(raw.proof);
        self.forge.overlay(raw.forge, &mut document);
        raw.mcp.overlay(&mut self.mcp, &mut document);
        for (name, raw) in raw.agents {
            let agent = self.agents.entry(name.get_ref().clone()).or_default();
            overlay_agent(agent, &name, raw, &mut document);
        }
        for (name, raw) in raw.roles {
            document.convert(&name, |name| check_role_name(name, role_names));
            let role = self.roles.entry(name.into_inner()).or_default();
            overlay_role(role, raw, &mut document);
        }
        document.finish(())
    }
}

fn named(name: &Spanned<String>, document: &Document) -> Named {
    Named {
        name: name.get_ref().trim().to_owned(),
        place: Some(document.place(name.span())),
    }
}

/// Takes the keys about models out of `raw`.
fn overlay_models(models: &mut ModelSettings, raw: &mut RawConfig, document: &mut Document) {
    if let Some(model) = raw.model.take() {
        // A layer that names a model means that model, whatever tier the one under it names.
        models.model = Some(model);
        models.tier = None;
    }
    if let Some(tier) = document.optional(raw.tier.as_ref(), parse_tier) {
        models.tier = Some(tier);
    }
    if let Some(level) = document.optional(raw.thinking.as_ref(), parse_level) {
        models.thinking = Some(level);
    }
    for (name, raw) in take(&mut raw.tiers) {
        let name = document.convert(&name, |name| parse_tier(name));
        let level = document.optional(raw.thinking.as_ref(), parse_level);
        let Some(name) = name else { continue };
        let tier = models.tiers.entry(name).or_default();
        if let Some(listed) = raw.models {
            tier.models = listed;
        }
        tier.thinking = level.or(tier.thinking.take());
    }
    for (model, raw) in take(&mut raw.models) {
        if let Some(level) = document.optional(raw.thinking.as_ref(), parse_level) {
            models.thinking_by_model.insert(model, level);
        }
    }
}

fn overlay_agent(
    agent: &mut AgentSpec,
    name: &Spanned<String>,
    raw: RawAgent,
    document: &mut Document,
) {
    agent.name.clone_from(name.get_ref());
    if let Some(protocol) = document.optional(raw.protocol.as_ref(), Protocol::parse) {
        agent.protocol = protocol;
    }
    if let Some(command) = raw.command {
        agent.command = command;
    }
    agent.env.extend(raw.env);
    if let Some(has_capabilities) = raw.capabilities {
        agent.lacks_capabilities = !has_capabilities;
    }
    agent.mode = raw.mode.or(agent.mode.take());
    if agent
        .command
        .first()
        .is_none_or(|program| program.trim().is_empty())
    {
        let message = msg!("error.agent_has_no_command", name = agent.name);
        let problem = document.problem(name.span(), message);
        document.fail(problem.hint(msg!("hint.add_command")));
    }
}

fn overlay_role(role: &mut RoleSettings, raw: RawRole, document: &mut Document) {
    if let Some(agent) = &raw.agent {
        role.agent = Some(named(agent, document));
    }
    if raw.model.is_some() || raw.tier.is_some() {
        role.model = raw.model;
        role.tier = document.optional(raw.tier.as_ref(), parse_tier);
    }
    if let Some(level) = document.optional(raw.thinking.as_ref(), parse_level) {
        role.thinking = Some(level);
    }
    role.timeout = document.duration(raw.timeout.as_ref()).or(role.timeout);
}

/// A role that this project lacks may be another project's, unless its name looks mistyped.
fn check_role_name(name: &str, known: &[&str]) -> Result<()> {
    if near_miss(name, known).is_some_and(|meant| meant != name) {
        let problem = Problem::new(msg!("error.none_named", noun = "role", name = name));
        return Err(problem.among(name, known));
    }
    Ok(())
}

/// A text, or a bare number of dollars.
fn parse_budget(value: &toml::Value) -> Result<Option<Budget>> {
    match value.as_str() {
        Some(text) => Budget::parse(text),
        None => Budget::parse(&value.to_string()),
    }
}

fn parse_language(name: &str) -> Result<Language> {
    Language::named(name).ok_or_else(|| {
        Problem::new(msg!("error.unknown_value", noun = "language", typed = name))
            .hint(msg!("hint.one_of", known = "en, zh-CN"))
    })
}
