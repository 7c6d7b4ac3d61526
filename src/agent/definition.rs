//! An agent as it is configured for one conversation.

use crate::base::{Message, Problem, Result, ToMessage, msg, text};
use crate::config::models::ModelChoice;
use crate::config::{AgentSpec, Protocol};
use crate::sys::process::Launch;
use std::path::{Path, PathBuf};

/// Words by which an error shows that a login is missing.
const LOGIN_SIGNS: [&str; 9] = [
    "api key",
    "api_key",
    "apikey",
    "authenticat",
    "unauthorized",
    "log in",
    "login",
    "401",
    "credential",
];

#[derive(Debug, Clone)]
pub struct Agent {
    pub spec: AgentSpec,
    pub model_choice: ModelChoice,
    /// What the user wants every agent told. It goes with the first prompt.
    pub instructions: String,
    /// Present for a conversation that should outlive the agent's process.
    pub memory: Option<SavedConversation>,
    /// The command of the MCP server that has devdeck's capabilities.
    pub relay: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub struct SavedConversation {
    /// For an agent that saves where it is told to.
    pub folder: PathBuf,
    /// The conversation to take up again.
    pub earlier: Option<String>,
}

impl Agent {
    pub fn new(spec: AgentSpec) -> Self {
        Self {
            spec,
            model_choice: ModelChoice::default(),
            instructions: String::new(),
            memory: None,
            relay: None,
        }
    }

    pub fn launch(&self, folder: &Path) -> Launch {
        Launch {
            command: self.spec.command.clone(),
            folder: folder.to_owned(),
            env: self.spec.env.clone(),
            ..Launch::default()
        }
    }

    /// Where the agent's program is, or how to get it.
    pub fn locate(&self, folder: &Path) -> Result<PathBuf> {
        self.launch(folder).locate().ok_or_else(|| {
            let name = &self.spec.name;
            let program = self.spec.command.first().map_or("", String::as_str);
            let cure = match &self.spec.install {
                Some(install) => msg!("hint.install_preset", install = install),
                None => msg!("hint.install_agent", name = name),
            };
            Problem::new(msg!(
                "error.agent_program_missing",
                name = name,
                program = program
            ))
            .hint(cure)
        })
    }

    /// Whether the agent asks before it acts. A plain command cannot.
    pub fn asks(&self) -> bool {
        self.spec.protocol != Protocol::Command
    }

    /// Adds the cure to an error that looks like a missing login.
    pub(super) fn explain(&self, error: Message) -> Message {
        let words = error.in_english().to_lowercase();
        if LOGIN_SIGNS.iter().any(|sign| words.contains(sign)) {
            self.with_login_hint(error)
        } else {
            error
        }
    }

    /// The built-in agent has no login, and its errors name their own cure.
    pub(super) fn with_login_hint(&self, error: Message) -> Message {
        if self.spec.is_builtin() {
            return error;
        }
        let cure = match &self.spec.login {
            Some(login) => Message::literal(login),
            None => msg!("hint.agent_login"),
        };
        Problem::new(error).hint(cure).to_message()
    }
}

/// An error in the agent's own words, cut to a length that can be shown.
pub(super) fn quoted_error(words: &str) -> Message {
    Message::literal(text::head(words.trim(), 2000))
}
