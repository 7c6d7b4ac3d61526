//! The small model that decides in `auto`. Its instructions are in the binary and in config that
//! no agent may write.

use crate::agent::ToolCall;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, msg, reply, text};
use crate::guard::secrets::masked;
use crate::project::Workspace;
use crate::provider::{self, Client};
use serde::Deserialize;
use serde_json::json;
use std::time::Duration;

const INSTRUCTIONS: &str = include_str!("../../assets/judge.md");
const TIME_LIMIT_MS: u64 = 15_000;
/// The model is never shown half of a call.
const CALL_LIMIT: usize = 8000;

#[derive(Deserialize)]
pub struct Verdict {
    pub allow: bool,
    pub reason: String,
}

/// `why` the guard stopped the call, and the `goal` that the agent works for. With no verdict the
/// call is refused.
pub async fn ask(
    workspace: &Workspace,
    call: &ToolCall,
    why: &str,
    goal: &str,
    usage: &mut Usage,
) -> Result<Verdict> {
    let mut client = Client::new(workspace.judging_model()?);
    let messages = [provider::Message::user(question(
        workspace, call, why, goal,
    )?)];
    let system = match &workspace.settings.guard.instructions {
        Some(more) => format!("{INSTRUCTIONS}\nThe user adds:\n{more}"),
        None => INSTRUCTIONS.to_owned(),
    };
    let asking = client.ask(&system, &messages);
    let Ok(answered) = tokio::time::timeout(Duration::from_millis(TIME_LIMIT_MS), asking).await
    else {
        return Err(Problem::new(msg!(
            "agent.timed_out",
            limit = text::duration(TIME_LIMIT_MS)
        )));
    };
    let completion = answered?;
    *usage = completion.usage;
    reply::typed(&completion.text()).map_err(Problem::new)
}

fn question(workspace: &Workspace, call: &ToolCall, why: &str, goal: &str) -> Result<String> {
    let (shown, arguments) = match &call.command {
        Some(command) => (command.clone(), None),
        None => (
            call.summary(),
            call.diff.as_deref().or(call.arguments.as_deref()),
        ),
    };
    if shown.len() + arguments.map_or(0, str::len) > CALL_LIMIT {
        return Err(Problem::new(msg!("auto.too_long")));
    }
    let hide = |text: &str| masked(&workspace.hide_keys(text.to_owned()));
    let root = workspace.project.root();
    let question = json!({
        "call": hide(&shown),
        "arguments": arguments.map(hide),
        "runs_in": call.folder.as_ref().map(|folder| root.join(folder).display().to_string()),
        "stopped_because": hide(why),
        "project": root.to_string_lossy(),
        "request": hide(text::head(goal, 3000)),
    });
    Ok(question.to_string())
}
