//! A command in the user's own shell, run in the project and shown in a transcript.

use crate::base::text::{self, Tail};
use crate::base::{Message, Result, msg};
use crate::project::Workspace;
use crate::project::transcript::Recorder;
use crate::protocol::TranscriptItem;
use crate::sys::process::Launch;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const OUTPUT_LIMIT: usize = 16 * 1024;

pub struct Finished {
    pub succeeded: bool,
    /// The end of what it printed, and its exit code, as an agent should read them.
    pub output: String,
}

pub async fn run(
    workspace: &Workspace,
    command: &str,
    recorder: &mut Recorder,
    cancel: &CancellationToken,
) -> Result<Finished> {
    let shell = std::env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into());
    let mut launch = Launch {
        command: Launch::merging_streams(vec![shell, "-c".into(), command.to_owned()]),
        folder: workspace.project.root().to_owned(),
        secrets: workspace.secrets_of_output(),
        ..Launch::default()
    };
    if workspace.project.is_from_forge {
        launch.unset = workspace.settings.forge.token_variables();
    }
    workspace.project.redirect(&mut launch);
    let (mut child, pipes) = launch.spawn()?;
    drop(pipes.stdin);
    let mut reader = launch.reader(pipes.stdout);
    let mut end = Tail::new(OUTPUT_LIMIT);
    while let Some(Some(output)) = cancel.run_until_cancelled(reader.next()).await {
        end.push(&output);
        recorder.record(TranscriptItem::Output(output)).await;
    }
    let patience = if cancel.is_cancelled() {
        Duration::ZERO
    } else {
        Duration::MAX
    };
    let exit = child.stop(patience).await;
    if !exit.success() && cancel.is_cancelled() {
        recorder.notice(msg!("chat.stopped")).await;
    } else if !exit.success() {
        recorder.error(Message::literal(exit.to_string())).await;
    }
    recorder.record(TranscriptItem::End).await;
    Ok(Finished {
        succeeded: exit.success(),
        output: format!("{}\n[{exit}]", text::clean(end.as_str()).trim_end()),
    })
}
