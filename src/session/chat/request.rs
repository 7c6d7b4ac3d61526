//! What the chat can be asked to do between turns.

use super::saved::ChatFiles;
use crate::agent::Identity;
use crate::base::Result;
use crate::config::models::ModelChoice;
use tokio::sync::oneshot;

pub enum ChatRequest {
    /// Asks the main agent for this model, and answers with what it then runs with.
    Configure(ModelChoice, oneshot::Sender<Result<Identity>>),
    StartNew,
    /// To this file, if one is named.
    Export(String),
    /// Takes up a saved chat, or else the latest.
    Reopen(Option<ChatFiles>),
    Shell {
        command: String,
        tells_agent: bool,
    },
    /// The phase has changed.
    Save,
    CancelPlan,
    SecurityReview,
    /// Takes back the last turn that changed files.
    Undo,
    /// Takes back the latest undo.
    Redo,
    /// The user picks the turn.
    Rewind(oneshot::Sender<Rewound>),
}

#[derive(PartialEq)]
pub enum Rewound {
    InChat,
    /// The chat has nothing to take back, or the user would rather rewind a run.
    LeftToRun,
}
