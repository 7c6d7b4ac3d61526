//! `config.toml`: the user's, then the project's over it.

mod file;
mod layer;
mod loading;
mod models;

use super::agents::AgentSpec;
use super::mcp;
use super::models::ModelSettings;
use super::providers::Provider;
use super::sections::{
    BrowserSettings, Choices, Commands, GuardSettings, Named, ProofSettings, RoleSettings,
    RunSettings, Shell, TerminalSettings, WorktreeSettings,
};
use super::trust::Restricted;
use crate::base::strings::Language;
use crate::base::usage::Budget;
use crate::base::{Problem, Result, msg};
use crate::config::forge::ForgeSettings;
use crate::sys::Secrets;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone)]
pub struct Settings {
    pub agent: Option<Named>,
    pub models: ModelSettings,
    pub providers: BTreeMap<String, Provider>,
    pub shell: Shell,
    pub theme: Named,
    pub language: Language,
    pub terminal: TerminalSettings,
    pub commands: Commands,
    /// The names of those that come from the project's files, and from no config.
    pub detected: BTreeSet<String>,
    pub budget: Option<Budget>,
    pub runs: RunSettings,
    pub worktree: WorktreeSettings,
    pub proof: ProofSettings,
    pub forge: ForgeSettings,
    pub guard: GuardSettings,
    pub browser: BrowserSettings,
    pub mcp: mcp::Servers,
    pub agents: BTreeMap<String, AgentSpec>,
    pub roles: BTreeMap<String, RoleSettings>,
    /// The part of the project's config that is ignored until the user trusts it.
    pub untrusted: Option<Restricted>,
    pub warnings: Vec<Problem>,
}

impl Settings {
    /// What the user chose in the app beats every file, until the app closes.
    pub fn choose(&mut self, choices: Choices) {
        if let Some(theme) = choices.theme {
            self.theme.name = theme;
        }
        self.terminal.mouse = choices.mouse.unwrap_or(self.terminal.mouse);
        let main = self.roles.entry("main".into()).or_default();
        if let Some(name) = choices.agent {
            self.agent = Some(Named { name, place: None });
            *main = RoleSettings::default();
            self.models.model = None;
            self.models.tier = None;
        }
        if choices.model.is_some() || choices.tier.is_some() {
            main.model = None;
            main.tier = None;
            self.models.model = choices.model.or(self.models.model.take());
            self.models.tier = choices.tier;
        }
        if choices.thinking.is_some() {
            main.thinking = None;
        }
        self.models.session_thinking = choices.thinking;
    }

    pub fn agent_named(&self, name: &str) -> Result<&AgentSpec> {
        self.agents
            .get(name)
            .ok_or_else(|| self.unknown_entry("agent", name, self.agents.keys()))
    }

    pub fn secrets(&self) -> Secrets {
        let variables = self.forge.token_variables();
        let tokens = variables
            .iter()
            .filter_map(|name| std::env::var(name).ok())
            .map(|token| token.trim().to_owned());
        Secrets::new(
            self.providers
                .values()
                .flat_map(Provider::keys_to_hide)
                .chain(tokens),
        )
    }

    /// Why there is no agent or provider of this name. Its table is named by the plural of `noun`.
    fn unknown_entry<'a>(
        &self,
        noun: &str,
        name: &str,
        known: impl Iterator<Item = &'a String>,
    ) -> Problem {
        if let Some(restricted) = &self.untrusted
            && restricted.defines(&format!("{noun}s"), name)
        {
            let problem = Problem::new(msg!("error.untrusted_entry", noun = noun, name = name));
            return problem.hint(msg!("hint.read_then_trust"));
        }
        Problem::new(msg!("error.none_named", noun = noun, name = name)).among(name, known)
    }
}
