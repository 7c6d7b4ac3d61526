//! The small model that decides in `auto`. Its instructions are in the binary and in config that no agent may write.

use super::Workspace;
use crate::agent::ToolCall;
use crate::config::models::Target;
use crate::guard::secrets::masked;
use crate::problem::{Problem, Result};
use crate::provider::{Client, Message};
use crate::usage::Usage;
use crate::{reply, t, text};
use serde::Deserialize;
use serde_json::json;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(15);
/// The model is never shown half of a call.
const CALL_LIMIT: usize = 8000;

#[derive(Deserialize)]
pub struct Verdict {
    pub allow: bool,
    pub reason: String,
}

impl Workspace {
    /// The one under `[guard]`, or else the main one if devdeck can reach it.
    pub fn judging_model(&self) -> Result<Target> {
        let none = || {
            Problem::new("no model is set to judge in auto")
                .hint("choose one with /auto_model, or set `model` under [guard]")
        };
        match &self.settings.guard.model {
            Some(model) => self.settings.target(model),
            None => self
                .settings
                .wish(Self::MAIN, true)?
                .model
                .and_then(|model| self.settings.target(&model).ok())
                .filter(|target| target.provider.configured)
                .ok_or_else(none),
        }
    }
}

/// `Err` is why there is no verdict, which refuses the call.
pub async fn ask(
    workspace: &Workspace,
    call: &ToolCall,
    why: &str,
    goal: &str,
    usage: &mut Usage,
) -> std::result::Result<Verdict, String> {
    let mut client = Client::new(
        workspace
            .judging_model()
            .map_err(|problem| problem.in_one_line())?,
    );
    let hide = |text: &str| masked(&workspace.settings.secrets().hide(text.to_owned()));
    let (shown, arguments) = (
        call.command.clone().unwrap_or_else(|| call.summary()),
        call.diff
            .as_ref()
            .or(call.arguments.as_ref())
            .filter(|_| call.command.is_none()),
    );
    if shown.len() + arguments.map_or(0, String::len) > CALL_LIMIT {
        return Err(t!("auto.too_long"));
    }
    let folder = call
        .folder
        .as_ref()
        .map(|folder| workspace.project.root().join(folder).display().to_string());
    let question = json!({
        "call": hide(&shown), "arguments": arguments.map(|text| hide(text)), "runs_in": folder, "stopped_because": hide(why),
        "project": workspace.project.root().to_string_lossy(), "request": hide(text::head(goal, 3000)),
    });
    let own = workspace
        .settings
        .guard
        .instructions
        .as_ref()
        .map(|own| format!("\nThe user adds:\n{own}"))
        .unwrap_or_default();
    let (system, messages) = (
        format!("{}{own}", include_str!("../../assets/judge.md")),
        [Message::user(question.to_string())],
    );
    let asked = tokio::time::timeout(LIMIT, client.ask(&system, &messages))
        .await
        .map_err(|_| {
            t!(
                "agent.timed_out",
                limit = text::duration(LIMIT.as_millis() as u64)
            )
        })?;
    let completion = asked.map_err(|failure| Problem::from(failure).in_one_line())?;
    *usage = completion.usage;
    reply::typed(&completion.text())
}
