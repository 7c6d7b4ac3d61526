//! `guard check`.

use super::output;
use crate::agent::ToolCall;
use crate::base::{Result, t};
use crate::guard::{Autonomy, Phase, Ruling};
use crate::project::{Project, Workspace};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Say whether an agent's command would be allowed, asked about or denied; it runs nothing
    Check {
        #[arg(long, value_enum, default_value_t)]
        phase: Phase,
        #[arg(long, value_enum, default_value_t)]
        autonomy: Autonomy,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
        /// One command line, after `--`; several words are joined with spaces
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
}

pub fn run(project: &Project, action: Action) -> Result<u8> {
    let Action::Check {
        phase,
        autonomy,
        json,
        command,
    } = action;
    let guard = Workspace::open(project)?.guard()?;
    let call = ToolCall::running(&command.join(" "));
    let (decision, reason) = match guard.judge(&call, phase.into(), autonomy) {
        Ruling::Allow(_) => ("allow", t!("guard.allowed")),
        Ruling::Ask(concern) => ("ask", concern.reason),
        Ruling::Deny(reason) => ("deny", reason),
    };
    if json {
        output::json(&serde_json::json!({"decision": decision, "reason": reason}));
    } else {
        output::line(&format!("{decision}: {reason}"));
    }
    Ok(0)
}
