//! The demo's provider. It plays fixed replies, and opens no connection.

use super::{Call, Completion, Failure, Listener, Message, Part, Progress, Request, Stop};
use crate::usage::Usage;
use serde::Deserialize;
use std::time::Duration;

/// Slow enough to read along.
const WORD_TIME: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
struct Recording {
    scene: Vec<Scene>,
}

#[derive(Deserialize)]
struct Scene {
    when: Vec<String>,
    reply: Vec<Reply>,
}

#[derive(Deserialize)]
struct Reply {
    say: String,
    #[serde(default)]
    calls: Vec<serde_json::Value>,
}

pub async fn play(request: Request<'_>, listen: Listener<'_>) -> Result<Completion, Failure> {
    let recording: Recording =
        toml::from_str(include_str!("../../assets/demo/replies.toml")).expect("the demo is tested");
    let asked = request
        .messages
        .iter()
        .rposition(|message| matches!(message, Message::User { .. }))
        .unwrap_or(0);
    let prompt = request
        .messages
        .get(asked)
        .map(Message::text)
        .unwrap_or_default();
    let replied = request.messages[asked..]
        .iter()
        .filter(|message| matches!(message, Message::Assistant { .. }))
        .count();
    let scene = recording
        .scene
        .into_iter()
        .find(|scene| scene.when.iter().all(|words| prompt.contains(words)));
    let reply = scene.and_then(|scene| scene.reply.into_iter().nth(replied));
    let Reply { say, calls } =
        reply.ok_or_else(|| Failure::Other("the recording has no reply to this".into()))?;
    for word in say.split_inclusive(' ') {
        tokio::time::sleep(WORD_TIME).await;
        listen(Progress::Text(word.to_owned()));
    }
    let call = |(at, mut arguments): (usize, serde_json::Value)| {
        let name = arguments
            .as_object_mut()?
            .remove("tool")?
            .as_str()?
            .to_owned();
        Some(Part::Call(Call {
            id: format!("recorded-{}-{at}", request.messages.len()),
            name,
            arguments,
            signatures: None,
        }))
    };
    let parts = [Part::Text(say)]
        .into_iter()
        .chain(calls.into_iter().enumerate().filter_map(call))
        .collect();
    // No model ran, so nothing was used.
    let usage = Usage {
        input: Some(0),
        output: Some(0),
        cost: Some(0.0),
        ..Usage::default()
    };
    Ok(Completion {
        parts,
        stop: Stop::Finished,
        usage,
        first_token: Duration::ZERO,
        generation: Duration::ZERO,
    })
}
