//! `[forge]`: where the project's issues and pull requests are.

use super::document::Document;
use crate::base::{Problem, Result, msg};
use serde::Deserialize;
use toml::Spanned;

/// GitHub's, in the order in which they are tried.
pub const GITHUB_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
pub const ENTERPRISE_TOKENS: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
pub const GITEA_TOKENS: [&str; 2] = ["GITEA_TOKEN", "FORGEJO_TOKEN"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    GitHub,
    /// Forgejo has the same API.
    Gitea,
}

#[derive(Debug, Clone, Default)]
pub struct ForgeSettings {
    pub kind: Option<Kind>,
    pub api_url: Option<String>,
    pub token_env: Option<String>,
    pub poll_ms: Option<u64>,
    /// How long a check may take to appear.
    pub patience_ms: Option<u64>,
    pub rounds: Option<u32>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct RawForge {
    kind: Option<Spanned<String>>,
    api_url: Option<String>,
    token_env: Option<String>,
    poll: Option<Spanned<String>>,
    patience: Option<Spanned<String>>,
    rounds: Option<u32>,
}

impl Kind {
    fn parse(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "github" => Ok(Self::GitHub),
            "gitea" | "forgejo" => Ok(Self::Gitea),
            _ => Err(
                Problem::new(msg!("error.unknown_value", noun = "forge", typed = name))
                    .among(name, ["github", "gitea", "forgejo"]),
            ),
        }
    }
}

impl ForgeSettings {
    pub(super) fn overlay(&mut self, raw: RawForge, document: &mut Document) {
        self.kind = document
            .optional(raw.kind.as_ref(), Kind::parse)
            .or(self.kind);
        self.api_url = raw.api_url.or(self.api_url.take());
        self.token_env = raw.token_env.or(self.token_env.take());
        self.poll_ms = document.duration(raw.poll.as_ref()).or(self.poll_ms);
        self.patience_ms = document
            .duration(raw.patience.as_ref())
            .or(self.patience_ms);
        self.rounds = raw.rounds.or(self.rounds);
    }

    /// Every variable that may hold a forge's token.
    pub fn token_variables(&self) -> Vec<String> {
        let usual = [GITHUB_TOKENS, ENTERPRISE_TOKENS, GITEA_TOKENS].concat();
        usual
            .into_iter()
            .map(String::from)
            .chain(self.token_env.clone())
            .collect()
    }
}
