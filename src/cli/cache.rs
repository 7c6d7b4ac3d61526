//! `doctor --cache`: whether the provider reuses the start of a conversation.

use super::output;
use crate::problem::{Problem, Result};
use crate::provider::{Client, Message};
use crate::runtime::{Project, Workspace};
use crate::t;

const REQUESTS: usize = 3;
/// About 5,000 tokens. Some models cache nothing shorter than 4,096.
const FILLER_LINES: usize = 420;

/// Exits 1 if no request read from the cache.
pub async fn probe(project: &Project) -> Result<u8> {
    let settings = project.open()?.settings;
    let no_model = || {
        Problem::new("no model is configured")
            .hint("set `model` in config.toml, or use /provider in the app")
    };
    let mut client = Client::new(
        settings.target(
            &settings
                .wish(Workspace::MAIN, true)?
                .model
                .ok_or_else(no_model)?,
        )?,
    );
    client.target.provider.key()?;
    // A small window gets a prompt that fits it.
    let lines = client
        .target
        .model
        .context_window
        .map_or(FILLER_LINES, |window| {
            FILLER_LINES.min(window as usize / 40)
        });
    let filler: String = (1..=lines)
        .map(|line| format!("This is line {line} of a text that only takes up room.\n"))
        .collect();
    let system = format!("Answer each message with the one word OK.\n{filler}");
    output::line(&t!(
        "doctor.cache_probe",
        count = REQUESTS,
        model = client.target.id()
    ));
    let (mut messages, mut reused) = (Vec::new(), false);
    for number in 1..=REQUESTS {
        messages.push(Message::user(format!("Message {number}.")));
        let reply = match client.ask(&system, &messages).await {
            Ok(reply) => reply,
            Err(failure) => {
                output::error(&failure.into());
                return Ok(1);
            }
        };
        let shown =
            |count: Option<u64>| count.map_or_else(|| "?".to_owned(), |count| count.to_string());
        let (fresh, cached) = (
            reply
                .usage
                .input
                .map(|input| input + reply.usage.cache_write.unwrap_or(0)),
            reply.usage.cache_read,
        );
        output::line(&t!(
            "doctor.cache_row",
            number = number,
            fresh = shown(fresh),
            cached = shown(cached.or(fresh.and(Some(0))))
        ));
        reused |= number > 1 && cached > Some(0);
        messages.push(Message::Assistant {
            model: client.target.id(),
            parts: reply.parts,
        });
    }
    output::line(&t!(if reused {
        "doctor.cache_works"
    } else {
        "doctor.cache_unused"
    }));
    Ok(u8::from(!reused))
}
