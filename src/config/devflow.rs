//! DevFlow's `config.toml`.

use super::Commands;
use super::asset::Asset;
use super::document::{Document, Schema};
use crate::base::{Problem, Result};
use serde::Deserialize;
use std::path::Path;

const SCHEMA: Schema = &[(
    "",
    &["project", "commands", "paths", "constraints", "workflow"],
)];

#[derive(Debug, Deserialize, Default)]
#[serde(default)]
pub struct DevflowConfig {
    pub project: About,
    pub commands: Commands,
    paths: Paths,
}

#[derive(Debug, Deserialize, Default)]
#[serde(default)]
pub struct About {
    pub name: String,
    pub language: String,
}

#[derive(Debug, Deserialize, Default)]
#[serde(default)]
struct Paths {
    docs: Option<String>,
}

impl DevflowConfig {
    /// The defaults, if there is no such file.
    pub fn read(path: &Path, warnings: &mut Vec<Problem>) -> Result<Self> {
        let Some(asset) = Asset::read_if_present(path)? else {
            return Ok(Self::default());
        };
        let (document, mut config) = Document::parse::<Self>(&asset, SCHEMA, warnings)?;
        // DevFlow writes every command, and leaves those empty that it does not know.
        config
            .commands
            .retain(|_, command| !command.trim().is_empty());
        document.finish(config)
    }

    pub fn docs(&self) -> &str {
        self.paths.docs.as_deref().unwrap_or("docs")
    }
}
