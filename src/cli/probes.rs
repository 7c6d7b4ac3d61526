//! `doctor --cache` and `--tools`: trying the built-in agent's model.

use super::output;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, msg, t, text};
use crate::project::{Project, Workspace};
use crate::provider::{Client, Message, Part, Request, ToolSpec};
use serde_json::json;

const REQUESTS: usize = 3;
/// About 5,000 tokens. Some models cache nothing shorter than 4,096.
const FILLER_LINES: usize = 420;

fn main_model(project: &Project) -> Result<Client> {
    let settings = Workspace::open(project)?.settings;
    let no_model = || Problem::new(msg!("error.no_model")).hint(msg!("hint.set_model"));
    let choice = settings.model_choice(Workspace::MAIN, true)?;
    let model = choice.model.ok_or_else(no_model)?;
    let mut target = settings.target(&model)?;
    target.provider.key()?;
    target.provider.patience = std::time::Duration::ZERO;
    Ok(Client::new(target))
}

/// Exits 1 unless the model makes the call that it is asked for.
pub async fn tools(project: &Project) -> Result<u8> {
    let mut client = main_model(project)?;
    let request = Request {
        system: "You are a coding agent, and work through your tools.",
        tools: &[ToolSpec {
            name: "read".into(),
            description: "Read a file.".into(),
            schema: json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}),
        }],
        messages: &[Message::user("What does the file notes.txt say?")],
        thinking: None,
        cache_key: "devdeck",
        may_be_empty: true,
    };
    let reply = match client.complete(request, &mut |_| {}).await {
        Ok(reply) => reply,
        Err(failure) => {
            output::error(&failure.into());
            return Ok(1);
        }
    };
    let model = client.target.id();
    let mut calls = reply.parts.iter().filter_map(Part::as_call);
    if calls.any(|call| call.name == "read" && call.arguments["path"].is_string()) {
        output::line(&t!("doctor.calls_tools", model = model));
        return Ok(0);
    }
    if let Some(call) = reply.parts.iter().find_map(Part::as_call) {
        let made = text::headline(&format!("{} {}", call.name, call.arguments), 200);
        output::line(&t!("doctor.calls_wrongly", model = model, call = made));
        return Ok(1);
    }
    let words = text::headline(&text::one_line(&reply.text()), 200);
    output::line(&t!("doctor.calls_no_tool", model = model, words = words));
    Ok(1)
}

/// Exits 1 if no request read from the cache.
pub async fn cache(project: &Project) -> Result<u8> {
    let mut client = main_model(project)?;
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
