//! Where the tools work, and what they must keep from the model and from commands.

use crate::config::{Settings, Shell};
use crate::git::Repo;
use crate::sys::Secrets;
use crate::sys::process::Launch;
use std::path::{Path, PathBuf};

pub struct Context {
    pub folder: PathBuf,
    pub repo: Option<Repo>,
    /// The providers' keys, and the project's passwords.
    pub secrets: Secrets,
    /// The variables that hold keys. Commands do not get them.
    key_variables: Vec<String>,
    pub shell: Shell,
}

impl Context {
    pub fn new(settings: &Settings, folder: &Path) -> Self {
        let mut context = Self {
            folder: folder.to_owned(),
            repo: Repo::discover(folder),
            secrets: Secrets::default(),
            key_variables: Vec::new(),
            shell: settings.shell,
        };
        context.update_keys(settings);
        context
    }

    pub fn update_keys(&mut self, settings: &Settings) {
        self.secrets = settings.secrets();
        self.update_passwords();
        self.key_variables = settings
            .providers
            .values()
            .filter_map(|provider| provider.api_key_env.clone())
            .collect();
    }

    /// Those found earlier stay hidden, also once a command has moved their file.
    pub fn update_passwords(&mut self) {
        let values = self.repo.as_ref().map(Repo::secret_values);
        self.secrets = self.secrets.and(values.unwrap_or_default());
    }

    pub fn launch(&self, command: Vec<String>) -> Launch {
        Launch {
            command,
            folder: self.folder.clone(),
            secrets: self.secrets.clone(),
            unset: self.key_variables.clone(),
            ..Launch::default()
        }
    }
}
