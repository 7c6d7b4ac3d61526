//! `!command`: the user's own command, run in the project and shown in the chat.

use super::Workspace;
use super::transcript::Recorder;
use crate::messages::Piece;
use crate::problem::Result;
use crate::sys::process::Launch;
use crate::t;
use crate::text::{self, Tail};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const TOLD_LIMIT: usize = 16 * 1024;

/// Gives what an agent should hear about it.
pub async fn run(
    workspace: &Workspace,
    command: &str,
    recorder: &mut Recorder,
    cancel: &CancellationToken,
) -> Result<(bool, String)> {
    let shell = std::env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into());
    let words = Launch::merging_streams(vec![shell, "-c".into(), command.to_owned()]);
    let launch = Launch {
        command: words,
        folder: workspace.project.root().to_owned(),
        secrets: workspace.settings.secrets(),
        ..Launch::default()
    };
    let (mut child, pipes) = launch.spawn()?;
    drop(pipes.stdin);
    let (mut reader, mut end) = (launch.reader(pipes.stdout), Tail::new(TOLD_LIMIT));
    while let Some(output) = cancel.run_until_cancelled(reader.next()).await.flatten() {
        end.push(&output);
        recorder.record(Piece::Output(output)).await;
    }
    let exit = child
        .stop(if cancel.is_cancelled() {
            Duration::ZERO
        } else {
            Duration::MAX
        })
        .await;
    if !exit.success() {
        recorder
            .record(if cancel.is_cancelled() {
                Piece::Notice(t!("chat.stopped"))
            } else {
                Piece::Error(exit.to_string())
            })
            .await;
    }
    recorder.record(Piece::End).await;
    Ok((
        exit.success(),
        format!("{}\n[{exit}]", text::clean(end.as_str()).trim_end()),
    ))
}
