//! `/thinklev`: how hard the main agent thinks, and what that level is saved for.

use super::SettingsCommands;
use super::models::marked;
use crate::base::form::Choice;
use crate::base::{Problem, Result, msg, t};
use crate::config::models::{self, THINKING_LEVELS};

#[derive(Clone, PartialEq)]
enum Scope {
    Model(String),
    All,
    Tier(String),
    Session,
}

impl Scope {
    /// Those that apply now. The first is the default.
    fn available(model: Option<String>, tier: Option<String>) -> Vec<Self> {
        let mut scopes = Vec::new();
        if let Some(model) = model {
            scopes.push(Self::Model(model));
        }
        scopes.push(Self::All);
        if let Some(tier) = tier {
            scopes.push(Self::Tier(tier));
        }
        scopes.push(Self::Session);
        scopes
    }

    fn word(&self) -> &'static str {
        match self {
            Self::Model(_) => "model",
            Self::All => "all",
            Self::Tier(_) => "tier",
            Self::Session => "session",
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Model(name) => t!("models.scope_model", name = name),
            Self::All => t!("models.scope_all"),
            Self::Tier(name) => t!("models.scope_tier", name = name),
            Self::Session => t!("models.scope_session"),
        }
    }

    fn config_key(&self) -> Option<Vec<&str>> {
        match self {
            Self::Model(name) => Some(vec!["models", name, "thinking"]),
            Self::All => Some(vec!["thinking"]),
            Self::Tier(name) => Some(vec!["tiers", name, "thinking"]),
            Self::Session => None,
        }
    }
}

fn scope_named<'a>(scopes: &'a [Scope], word: &str) -> Result<&'a Scope> {
    match scopes
        .iter()
        .find(|scope| scope.word().eq_ignore_ascii_case(word))
    {
        Some(scope) => Ok(scope),
        None => Err(Problem::new(msg!("models.no_scope", scope = word))
            .among(word, scopes.iter().map(Scope::word))),
    }
}

impl SettingsCommands {
    pub async fn thinking(&self, words: &[&str]) -> Result<()> {
        let current = self.main_model_choice()?;
        let scopes = Scope::available(current.model, self.workspace()?.settings.models.tier);
        let picked = match words {
            [] => {
                self.ask_thinking(current.thinking.as_deref(), &scopes)
                    .await
            }
            [level] => Some((models::parse_level(level)?, &scopes[0])),
            [level, scope] => Some((models::parse_level(level)?, scope_named(&scopes, scope)?)),
            _ => {
                let form = "/thinklev [LEVEL [model|all|tier|session]]";
                return Err(Problem::new(msg!("models.usage", form = form)));
            }
        };
        match picked {
            Some((level, scope)) => self.set_thinking(level, scope).await,
            None => Ok(()),
        }
    }

    async fn ask_thinking<'a>(
        &self,
        current: Option<&str>,
        scopes: &'a [Scope],
    ) -> Option<(String, &'a Scope)> {
        let dialogs = self.dialogs();
        let title = "models.thinking_title";
        let levels = THINKING_LEVELS.map(|level| (marked(level, current), level));
        let level = dialogs
            .select(title, t!("models.which_level"), levels.into())
            .await?;
        let options = scopes
            .iter()
            .map(|scope| (Choice::new(scope.label()), scope))
            .collect();
        let label = t!("models.which_scope", level = level);
        let scope = dialogs.select(title, label, options).await?;
        Some((level.to_owned(), scope))
    }

    async fn set_thinking(&self, level: String, scope: &Scope) -> Result<()> {
        if let Some(key) = scope.config_key() {
            self.save(vec![(key, level.as_str().into())])?;
        }
        self.project.choose(|choices| choices.thinking = None);
        // A narrower setting may stand over the saved one, and the user wants this level now.
        let is_shadowed = self.main_model_choice()?.thinking.as_ref() != Some(&level);
        if is_shadowed || *scope == Scope::Session {
            self.project
                .choose(|choices| choices.thinking = Some(level));
        }
        let note_key = match scope {
            Scope::Session => "models.for_session",
            _ if is_shadowed => "models.shadowed",
            _ => "models.saved",
        };
        self.apply(note_key).await
    }
}
