//! How a wizard's prompt is to be carried out. The next wizard of its kind starts with the same.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub grill: bool,
    pub prd: bool,
    pub route: Route,
    /// By its name. One that is not known means the usual mode.
    pub mode: String,
    pub worktree: bool,
    pub blind_tests: bool,
}

/// Where the prompt goes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// The wizard's own workflow.
    Own,
    Quick,
    Chat,
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            grill: true,
            prd: false,
            route: Route::Own,
            mode: String::new(),
            worktree: false,
            blind_tests: false,
        }
    }
}
