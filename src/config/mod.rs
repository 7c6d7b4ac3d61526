//! Settings and assets, layered: the project's over the user's over the built-in ones.

mod agents;
pub mod assets;
pub mod detect;
pub mod devflow;
pub mod document;
mod error_strings;
pub mod front_matter;
pub mod git_agent;
pub mod instructions;
mod layout;
pub mod mcp;
pub mod models;
pub mod prompts;
pub mod providers;
pub mod role;
pub mod saving;
mod settings;
pub mod skills;
pub mod strings;
mod tailoring;
pub mod template;
pub mod theme;
mod trust;

pub use agents::{AgentSpec, Protocol, UsageStyle, presets};
pub use settings::{BrowserSettings, Choices, Commands, Named, Settings, Shell, TerminalSettings};
pub use tailoring::Tailoring;

use std::path::{Path, PathBuf};

/// The folders that settings and assets come from.
#[derive(Debug, Clone)]
pub struct Places {
    pub root: PathBuf,
    /// Absent when there is no home folder.
    pub user: Option<PathBuf>,
    /// Where other agents keep the user's skills.
    pub home: Option<PathBuf>,
    /// Takes the place of the user's data and cache folders.
    pub data: Option<PathBuf>,
}

fn homeless() -> crate::problem::Problem {
    crate::problem::Problem::new("there is no home folder to save in")
        .hint("set HOME or XDG_CONFIG_HOME")
}

impl Places {
    pub const PROJECT_FOLDER: &str = ".devdeck";
    pub const OUTPUT_FOLDER: &str = ".devdeck/output";
    pub const DEVFLOW_FOLDER: &str = ".devflow";

    pub fn new(root: &Path) -> Self {
        use etcetera::BaseStrategy;
        let user = etcetera::choose_base_strategy()
            .ok()
            .map(|base| base.config_dir().join("devdeck"));
        Self {
            root: root.to_owned(),
            user,
            home: std::env::home_dir(),
            data: None,
        }
    }

    /// This project's own folder for what must last, or else for what can be made again.
    pub fn apart(&self, kind: &str, lasts: bool) -> crate::problem::Result<PathBuf> {
        use etcetera::BaseStrategy;
        let base = etcetera::choose_base_strategy().map_err(|_| homeless())?;
        let name = crate::text::slug(&self.root.file_name().unwrap_or_default().to_string_lossy());
        let name = format!("{name}-{}", self.tag());
        let usual = if lasts {
            base.data_dir()
        } else {
            base.cache_dir()
        };
        Ok(self
            .data
            .clone()
            .unwrap_or(usual)
            .join("devdeck")
            .join(kind)
            .join(name))
    }

    /// Tells this folder from others of its name.
    pub fn tag(&self) -> String {
        use sha2::Digest;
        format!(
            "{:.8x}",
            sha2::Sha256::digest(self.root.as_os_str().as_encoded_bytes())
        )
    }

    pub fn devflow(&self) -> PathBuf {
        self.root.join(Self::DEVFLOW_FOLDER)
    }

    /// DevFlow leaves a stray folder, with only its state in it, wherever it was run by mistake.
    pub fn is_devflow_root(folder: &Path) -> bool {
        ["config.toml", "workflows"]
            .iter()
            .any(|name| folder.join(Self::DEVFLOW_FOLDER).join(name).exists())
    }

    pub fn project(&self) -> PathBuf {
        self.root.join(Self::PROJECT_FOLDER)
    }
}
