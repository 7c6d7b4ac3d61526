//! How much an agent may do, and the rulings that follow from it.

use crate::agent::Confinement;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Chat,
    Plan,
    #[default]
    Work,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Autonomy {
    #[default]
    Guarded,
    Auto,
    #[value(alias = "auto_all")]
    AutoAll,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Chat,
    Plan,
    /// The chat, while a run has the work tree.
    SharedTree,
    /// A role that only reads and reports. It may still run the project's checks.
    Inspect,
    Work,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Allow(Confinement),
    Ask(Concern),
    Deny(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Concern {
    pub reason: String,
    /// What would allow exactly this call from now on.
    pub rules: Vec<String>,
    /// What would allow it with other flags and values too. Empty where that is not safe.
    pub prefixes: Vec<String>,
    /// No model may decide it.
    pub needs_person: bool,
}

impl From<Phase> for Access {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Chat => Access::Chat,
            Phase::Plan => Access::Plan,
            Phase::Work => Access::Work,
        }
    }
}
