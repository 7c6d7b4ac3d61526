//! Any program as an agent: the prompt goes in, the reply comes out, and it exits.

use super::report::{Identity, Reply, Report};
use super::session::{Agent, Order};
use super::wire::{LastMessage, Link, tell};
use crate::problem::Problem;
use crate::sys::process::Launch;
use crate::text;
use crate::usage::Usage;
use std::path::Path;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio_util::task::AbortOnDropHandle;

const PROMPT_FILE: &str = "{prompt_file}";
/// A program remembers nothing, so it is sent the conversation so far: its opening and this many more.
const EXCHANGES_KEPT: usize = 20;

pub async fn drive(
    agent: &Agent,
    launch: &Launch,
    scratch: &Path,
    mut link: Link,
) -> Result<(), String> {
    let agent = &mut agent.clone();
    let mut history: Vec<String> = Vec::new();
    while let Some(order) = link
        .closing
        .clone()
        .run_until_cancelled(link.orders.recv())
        .await
        .flatten()
    {
        match order {
            Order::Prompt(prompt) => {
                let ended = exchange(
                    agent,
                    launch.clone(),
                    scratch,
                    history.concat() + &prompt + "\n",
                    &mut link,
                )
                .await;
                if let Ok(reply) = &ended {
                    history.push(format!(
                        "{prompt}\n\n# Your reply\n\n{}\n\n# Next message\n\n",
                        text::tail(&reply.text, 64 * 1024)
                    ));
                    if history.len() > 1 + EXCHANGES_KEPT {
                        history.remove(1);
                    }
                }
                tell(&link.reports, Report::Used(Usage::UNREPORTED)).await;
                tell(&link.reports, Report::Ended(ended)).await;
            }
            Order::Steer(text) => tell(&link.reports, Report::Steered { text, heard: false }).await,
            Order::Configure(wish) => {
                let identity = Identity {
                    model: wish.model.clone(),
                    thinking: wish.thinking.clone(),
                    ..Identity::default()
                };
                agent.wish = wish;
                tell(&link.reports, Report::Configured(Ok(identity))).await;
            }
            Order::Cancel => {}
        }
    }
    Ok(())
}

async fn exchange(
    agent: &Agent,
    mut launch: Launch,
    scratch: &Path,
    mut prompt: String,
    link: &mut Link,
) -> Result<Reply, String> {
    if launch.command.iter().any(|word| word.contains(PROMPT_FILE)) {
        let file = scratch.join("prompt.md");
        std::fs::write(&file, std::mem::take(&mut prompt))
            .map_err(|error| Problem::io("write", &file, &error).to_string())?;
        launch
            .command
            .iter_mut()
            .for_each(|word| *word = word.replace(PROMPT_FILE, &file.to_string_lossy()));
    }
    let settings = [
        ("DEVDECK_MODEL", &agent.wish.model),
        ("DEVDECK_THINKING", &agent.wish.thinking),
    ];
    launch.env.extend(
        settings
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))),
    );
    let (mut child, mut pipes) = launch.spawn().map_err(|problem| problem.to_string())?;
    // A program may exit without reading its input; only its exit status says whether that is wrong.
    let _writer = AbortOnDropHandle::new(tokio::spawn(async move {
        pipes.stdin.write_all(prompt.as_bytes()).await
    }));
    let stderr = tokio::spawn(link.log.clone().drain(launch.reader(pipes.stderr)));
    let (mut output, mut reply) = (launch.reader(pipes.stdout), LastMessage::default());
    let cancelled = loop {
        tokio::select! {
            biased;
            () = link.closing.cancelled() => break true,
            order = link.orders.recv() => match order {
                Some(Order::Steer(text)) => tell(&link.reports, Report::Steered { text, heard: false }).await,
                Some(Order::Prompt(_) | Order::Configure(_)) => {}
                Some(Order::Cancel) | None => break true,
            },
            text = output.next() => {
                // The supervisor holds the pipe too, so it closes when the program is gone.
                let Some(text) = text else { break false };
                reply.push(&text);
                tell(&link.reports, Report::Text(text)).await;
            }
        }
    };
    let exit = if cancelled {
        child.stop(Duration::ZERO).await
    } else {
        child.wait().await
    };
    let _ = tokio::time::timeout(Duration::from_secs(1), stderr).await;
    let text = reply.take();
    if cancelled || exit.success() {
        return Ok(Reply { text, cancelled });
    }
    let said = Some(link.log.last_words()).filter(|words| !words.is_empty() || text.is_empty());
    Err(agent.explain(
        &format!(
            "{exit}{}",
            said.unwrap_or_else(|| format!(": {}", text::tail(&text, 300)))
        ),
        false,
    ))
}
