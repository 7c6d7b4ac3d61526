//! `doctor --cache`: whether the provider reuses the start of a conversation.

use super::output;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, msg, t};
use crate::project::{Project, Workspace};
use crate::provider::{Client, Message};

const REQUESTS: usize = 3;
/// About 5,000 tokens. Some models cache nothing shorter than 4,096.
const FILLER_LINES: usize = 420;

/// Exits 1 if no request read from the cache.
pub async fn probe(project: &Project) -> Result<u8> {
    let settings = Workspace::open(project)?.settings;
    let no_model = || Problem::new(msg!("error.no_model")).hint(msg!("hint.set_model"));
    let choice = settings.model_choice(Workspace::MAIN, true)?;
    let model = choice.model.ok_or_else(no_model)?;
    let mut client = Client::new(settings.target(&model)?);
    client.target.provider.key()?;
    // A small window gets a prompt that fits it.
    let lines = match client.target.model.context_window {
        Some(window) => FILLER_LINES.min(window as usize / 40),
        None => FILLER_LINES,
    };
    let filler: String = (1..=lines)
        .map(|line| format!("This is line {line} of a text that only takes up room.\n"))
        .collect();
    let system = format!("Answer each message with the one word OK.\n{filler}");
    output::line(&t!(
        "doctor.cache_probe",
        count = REQUESTS,
        model = client.target.id()
    ));
    let mut messages = Vec::new();
    let mut reused = false;
    for number in 1..=REQUESTS {
        messages.push(Message::user(format!("Message {number}.")));
        let reply = match client.ask(&system, &messages).await {
            Ok(reply) => reply,
            Err(failure) => {
                output::error(&failure.into());
                return Ok(1);
            }
        };
        print_row(number, &reply.usage);
        reused |= number > 1 && reply.usage.cache_read > Some(0);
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

fn print_row(number: usize, usage: &Usage) {
    let (fresh, cached) = match (usage.input, usage.cache_read) {
        (Some(input), cached) => (
            (input + usage.cache_write.unwrap_or(0)).to_string(),
            cached.unwrap_or(0).to_string(),
        ),
        (None, Some(cached)) => ("?".to_owned(), cached.to_string()),
        (None, None) => ("?".to_owned(), "?".to_owned()),
    };
    output::line(&t!(
        "doctor.cache_row",
        number = number,
        fresh = fresh,
        cached = cached
    ));
}
