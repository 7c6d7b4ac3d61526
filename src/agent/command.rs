//! Any program as an agent: the prompt goes in, the reply comes out, and it exits.

use super::definition::{Agent, quoted_error};
use super::link::{Link, Order};
use super::report::{Identity, Reply, Report};
use super::wire::LastMessage;
use crate::base::usage::Usage;
use crate::base::{Message, Problem, Result, ToMessage, msg, text};
use crate::sys::process::Launch;
use std::path::Path;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio_util::task::AbortOnDropHandle;

const PROMPT_FILE: &str = "{prompt_file}";
/// A program remembers nothing, so it is sent the conversation so far: its opening and this many
/// more.
const EXCHANGES_KEPT: usize = 20;

/// Returns when the session closes. A failure ends one exchange, and the next may succeed.
pub async fn drive(agent: &Agent, launch: &Launch, scratch: &Path, mut link: Link) {
    let mut agent = agent.clone();
    let mut history: Vec<String> = Vec::new();
    while let Some(order) = link.next_order().await {
        match order {
            Order::Prompt(prompt, images) => {
                if !images.is_empty() {
                    link.reports
                        .send(Report::Notice(msg!("attach.unseen")))
                        .await;
                }
                let input = history.concat() + &prompt + "\n";
                let ended = exchange(&agent, launch.clone(), scratch, input, &mut link).await;
                if let Ok(reply) = &ended {
                    history.push(format!(
                        "{prompt}\n\n# Your reply\n\n{}\n\n# Next message\n\n",
                        text::tail(&reply.text, 64 * 1024)
                    ));
                    if history.len() > 1 + EXCHANGES_KEPT {
                        history.remove(1);
                    }
                }
                link.reports.send(Report::Used(Usage::UNREPORTED)).await;
                link.reports.send(Report::Ended(ended)).await;
            }
            Order::Steer(text) => {
                link.reports
                    .send(Report::Steered { text, heard: false })
                    .await;
            }
            Order::Configure(model_choice) => {
                let identity = Identity {
                    model: model_choice.model.clone(),
                    thinking: model_choice.thinking.clone(),
                    ..Identity::default()
                };
                agent.model_choice = model_choice;
                link.reports.send(Report::Configured(Ok(identity))).await;
            }
            Order::Cancel => {}
        }
    }
}

/// Gives the program its prompt in a file, in place of its standard input.
fn pass_in_file(launch: &mut Launch, scratch: &Path, prompt: &str) -> Result<()> {
    let file = scratch.join("prompt.md");
    std::fs::write(&file, prompt).map_err(|error| Problem::io("io.write", &file, &error))?;
    for word in &mut launch.command {
        *word = word.replace(PROMPT_FILE, &file.to_string_lossy());
    }
    Ok(())
}

async fn exchange(
    agent: &Agent,
    mut launch: Launch,
    scratch: &Path,
    mut prompt: String,
    link: &mut Link,
) -> std::result::Result<Reply, Message> {
    if launch.command.iter().any(|word| word.contains(PROMPT_FILE)) {
        pass_in_file(&mut launch, scratch, &prompt).map_err(|problem| problem.to_message())?;
        prompt.clear();
    }
    let settings = [
        ("DEVDECK_MODEL", &agent.model_choice.model),
        ("DEVDECK_THINKING", &agent.model_choice.thinking),
    ];
    for (name, value) in settings {
        if let Some(value) = value {
            launch.env.insert(name.to_owned(), value.clone());
        }
    }
    let (mut child, mut pipes) = launch.spawn().map_err(|problem| problem.to_message())?;
    // A program may exit without reading its input; only its exit status says whether that is
    // wrong.
    let _writer = AbortOnDropHandle::new(tokio::spawn(async move {
        pipes.stdin.write_all(prompt.as_bytes()).await
    }));
    let stderr = link.log.follow(launch.reader(pipes.stderr));
    let mut output = launch.reader(pipes.stdout);
    let mut reply = LastMessage::default();
    let cancelled = loop {
        tokio::select! {
            biased;
            () = link.closing.cancelled() => break true,
            order = link.orders.recv() => match order {
                Some(Order::Steer(text)) => {
                    link.reports.send(Report::Steered { text, heard: false }).await;
                }
                Some(Order::Prompt(..) | Order::Configure(_)) => {}
                Some(Order::Cancel) | None => break true,
            },
            text = output.next() => {
                // The supervisor holds the pipe too, so it closes when the program is gone.
                let Some(text) = text else { break false };
                reply.push(&text);
                link.reports.send(Report::Text(text)).await;
            }
        }
    };
    let exit = if cancelled {
        child.stop(Duration::ZERO).await
    } else {
        child.wait().await
    };
    stderr.finish().await;
    tracing::info!(agent = agent.spec.name, %exit, cancelled, "the agent's command ended");
    let text = reply.take();
    if cancelled || exit.success() {
        return Ok(Reply { text, cancelled });
    }
    let mut last_words = link.log.last_words();
    if last_words.is_empty() && !text.is_empty() {
        last_words = format!(": {}", text::tail(&text, 300));
    }
    Err(agent.explain(quoted_error(&format!("{exit}{last_words}"))))
}
