//! Telling the user that a run needs them or has ended, by programs that may hang or fail.

use crate::base::{t, text};
use crate::project::{Registry, Workspace};
use crate::sys::desktop;
use crate::sys::process::Launch;
use crate::workflow::{Start, Status};
use serde_json::json;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// After this a notifier is ended, with all that it started.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// A terminal waits for a run in the foreground.
const LAST_IN_FOREGROUND: Duration = Duration::from_secs(2);

pub struct Notifier {
    workspace: Workspace,
    run: String,
    title: String,
    is_detached: bool,
    going: JoinSet<()>,
    cancel: CancellationToken,
}

impl Notifier {
    pub fn new(workspace: &Workspace, start: &Start, is_detached: bool) -> Self {
        Self {
            workspace: workspace.clone(),
            run: start.run.clone(),
            title: start.title.clone(),
            is_detached,
            going: JoinSet::new(),
            cancel: CancellationToken::new(),
        }
    }

    /// `detail` is the question, or how the run ended.
    pub fn notify(&mut self, status: Status, detail: &str) {
        let needs_person = matches!(status, Status::Waiting | Status::Paused);
        let Workspace {
            project, settings, ..
        } = &self.workspace;
        let mut commands = Vec::new();
        if !settings.runs.notify_command.is_empty() {
            let event = json!({
                "event": if needs_person { "needs_you" } else { "finished" },
                "run": self.run,
                "project": project.places.root.to_string_lossy(),
                "title": self.title,
                "outcome": status,
            });
            commands.push((settings.runs.notify_command.clone(), format!("{event}\n")));
        }
        // An app that is open tells its terminal, and whoever cancels a run knows.
        let has_terminal = !self.is_detached || Registry::of(project).has_app();
        if settings.terminal.notify && !has_terminal && status != Status::Cancelled {
            let heading = t!(if needs_person {
                "notify.needed"
            } else {
                "notify.finished"
            });
            let lines =
                [&self.title, detail].map(|line| text::one_line(&text::headline(line, 200)));
            let command = desktop::notification(&heading, &lines.join("\n"));
            commands.extend(command.map(|command| (command, String::new())));
        }
        for (command, input) in commands {
            let launch = Launch {
                command,
                ..self.workspace.helper_launch()
            };
            self.going.spawn(run(launch, input, self.cancel.clone()));
        }
        while self.going.try_join_next().is_some() {}
    }

    /// Returns when no notifier is left.
    pub async fn finish(mut self) {
        let all_ended = async { while self.going.join_next().await.is_some() {} };
        if self.is_detached {
            return all_ended.await;
        }
        if tokio::time::timeout(LAST_IN_FOREGROUND, all_ended)
            .await
            .is_err()
        {
            self.cancel.cancel();
            self.going.join_all().await;
        }
    }
}

async fn run(launch: Launch, input: String, cancel: CancellationToken) {
    let (mut child, mut pipes) = match launch.spawn() {
        Ok(started) => started,
        Err(problem) => return tracing::warn!(%problem, "a notifier did not start"),
    };
    let talking = async {
        // One that does not read is told nothing.
        let _ = pipes.stdin.write_all(input.as_bytes()).await;
        drop(pipes.stdin);
        let mut sinks = (tokio::io::sink(), tokio::io::sink());
        let _ = tokio::join!(
            tokio::io::copy(&mut pipes.stdout, &mut sinks.0),
            tokio::io::copy(&mut pipes.stderr, &mut sinks.1),
            child.wait(),
        );
    };
    cancel
        .run_until_cancelled(tokio::time::timeout(TIME_LIMIT, talking))
        .await;
    let exit = child.stop(Duration::ZERO).await;
    if !exit.success() {
        tracing::warn!(%exit, "a notifier failed");
    }
}
