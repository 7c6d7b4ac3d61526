//! A role: an agent's standing instructions, as Markdown with optional front matter.

use super::assets::{Assets, Kind};
use super::document::parse_duration;
use super::front_matter::Markdown;
use super::models::parse_level;
use crate::base::Result;

#[derive(Debug, Clone, PartialEq)]
pub struct Role {
    pub instructions: String,
    pub timeout: Option<u64>,
    pub thinking: Option<String>,
    /// It lists the tools that another agent would allow it, which devdeck does not go by.
    pub lists_tools: bool,
}

impl Role {
    pub fn load(assets: &Assets, name: &str) -> Result<Self> {
        let asset = assets.load(Kind::Role, name)?;
        let file = Markdown::parse(&asset)?;
        Ok(Self {
            timeout: file.read("timeout", parse_duration)?,
            thinking: file.read("thinking", parse_level)?,
            lists_tools: file.text("tools").is_some(),
            instructions: file.body,
        })
    }
}
