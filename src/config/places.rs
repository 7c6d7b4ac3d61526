//! The folders that settings and assets come from, and those that devdeck keeps data in.

use crate::base::{Problem, Result, msg, text};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// The folders that settings and assets come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Places {
    pub root: PathBuf,
    /// Absent when there is no home folder.
    pub user: Option<PathBuf>,
    /// Where other agents keep the user's skills.
    pub home: Option<PathBuf>,
    /// Takes the place of the user's data and cache folders.
    pub data: Option<PathBuf>,
}

impl Places {
    pub const PROJECT_FOLDER: &str = ".devdeck";
    pub const OUTPUT_FOLDER: &str = ".devdeck/output";
    pub const DEVFLOW_FOLDER: &str = ".devflow";

    pub fn new(root: &Path) -> Self {
        // With no home folder, `user_folder` says so to whatever needs one.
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

    /// A path as the user typed it in the app: from the root, or from their home with `~/`.
    pub fn typed_path(&self, typed: &str) -> PathBuf {
        match (typed.strip_prefix("~/"), &self.home) {
            (Some(inner), Some(home)) => home.join(inner),
            _ => self.root.join(typed),
        }
    }

    /// This project's own folder for what must last, or else for what can be made again.
    pub fn data_dir(&self, kind: &str, lasts: bool) -> Result<PathBuf> {
        let name = text::slug(&self.root.file_name().unwrap_or_default().to_string_lossy());
        let folder = self.shared_dir(lasts)?.join(kind);
        Ok(folder.join(format!("{name}-{}", self.tag())))
    }

    /// As [`Places::data_dir`], for what all of the user's projects share.
    pub fn shared_dir(&self, lasts: bool) -> Result<PathBuf> {
        let base = etcetera::choose_base_strategy().map_err(|_| no_home())?;
        let top = match &self.data {
            Some(folder) => folder.clone(),
            None if lasts => base.data_dir(),
            None => base.cache_dir(),
        };
        Ok(top.join("devdeck"))
    }

    /// The user's config folder, for what cannot be done without one.
    pub(super) fn user_folder(&self) -> Result<&Path> {
        self.user.as_deref().ok_or_else(no_home)
    }

    /// Tells this folder from others of its name.
    pub fn tag(&self) -> String {
        let digest = Sha256::digest(self.root.as_os_str().as_encoded_bytes());
        format!("{digest:.8x}")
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

pub(super) fn no_home() -> Problem {
    Problem::new(msg!("error.no_home")).hint(msg!("hint.set_home"))
}
