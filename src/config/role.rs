//! A role: an agent's standing instructions, as Markdown with optional front matter.

use super::assets::{Assets, Kind};
use super::document::parse_duration;
use super::front_matter::Markdown;
use super::models::parse_level;
use crate::problem::Result;

#[derive(Debug, Clone, PartialEq)]
pub struct Role {
    pub instructions: String,
    pub timeout: Option<u64>,
    pub thinking: Option<String>,
}

impl Role {
    pub fn load(assets: &Assets, name: &str) -> Result<Self> {
        let asset = assets.load(Kind::Role, name)?;
        let file = Markdown::parse(&asset)?;
        Ok(Self {
            timeout: file.read("timeout", parse_duration)?,
            thinking: file.read("thinking", parse_level)?,
            instructions: file.body,
        })
    }
}

/// Our name for the role in one of pi-dev-workflow's agent files.
pub(super) fn own_name(stem: &str) -> String {
    match (
        stem,
        stem.strip_prefix("dev-")
            .and_then(|rest| rest.strip_suffix("-grill-agent")),
    ) {
        ("docWriter", _) => "doc-writer".into(),
        ("dev-prd-agent", _) => "prd-writer".into(),
        ("dev-grill-agent", _) => "grill-feat".into(),
        (_, Some(subject)) => format!("grill-{subject}"),
        _ => stem.into(),
    }
}
