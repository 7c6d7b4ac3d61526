//! Settings and assets, layered: the project's over the user's over the built-in ones.
//!
//! `places` says where the layers are, and `assets` finds a file in them. `document` and
//! `front_matter` read such a file so that each problem has its line. `settings` puts the layers of
//! `config.toml` together, and `saving` changes the user's. Each other file reads one kind of
//! thing.

mod agents;
pub mod agents_md;
pub mod asset;
pub mod assets;
pub mod detect;
pub mod devflow;
pub mod document;
pub mod forge;
pub mod front_matter;
mod gemini;
pub mod git_agent;
pub mod instructions;
mod layout;
pub mod mcp;
mod mcp_files;
pub mod models;
mod places;
pub mod program;
pub mod prompts;
pub mod providers;
pub mod reach;
pub mod role;
pub mod saving;
mod sections;
mod settings;
pub mod skills;
mod tailoring;
pub mod template;
pub mod theme;
mod trust;
pub mod untrusted;

pub use agents::{AgentSpec, Protocol, UsageStyle, presets};
pub use places::Places;
pub use sections::{
    BrowserSettings, Choices, Commands, Named, ProofSettings, Shell, TerminalSettings,
    WorktreeSettings,
};
pub use settings::Settings;
pub use tailoring::Tailoring;
