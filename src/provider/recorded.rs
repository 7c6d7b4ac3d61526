//! The demo's provider. It plays fixed replies, and opens no connection.

use super::exchange::{Completion, Listener, Progress, Request, Stop};
use super::failure::Failure;
use super::message::{Call, Message, Part};
use crate::base::msg;
use crate::base::usage::Usage;
use serde::Deserialize;
use serde_json::Value;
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
    calls: Vec<Value>,
}

/// The scene is chosen by the last prompt, and the reply by how many have followed that prompt.
fn next_reply(messages: &[Message]) -> Option<Reply> {
    let recording: Recording =
        toml::from_str(include_str!("../../assets/demo/replies.toml")).expect("the demo is tested");
    let asked = messages
        .iter()
        .rposition(|message| matches!(message, Message::User { .. }))
        .unwrap_or(0);
    let prompt = messages.get(asked).map(Message::text).unwrap_or_default();
    let replied = messages[asked..]
        .iter()
        .filter(|message| matches!(message, Message::Assistant { .. }))
        .count();
    let scene = recording
        .scene
        .into_iter()
        .find(|scene| scene.when.iter().all(|words| prompt.contains(words)))?;
    scene.reply.into_iter().nth(replied)
}

/// A recorded call is its arguments, with the tool's name among them.
fn call(id: String, mut arguments: Value) -> Option<Call> {
    let tool = arguments.as_object_mut()?.remove("tool")?;
    Some(Call {
        id,
        name: tool.as_str()?.to_owned(),
        arguments,
        signatures: None,
    })
}

pub async fn play(request: Request<'_>, listen: Listener<'_>) -> Result<Completion, Failure> {
    let Some(Reply { say, calls }) = next_reply(request.messages) else {
        return Err(Failure::Other(msg!("failure.not_recorded")));
    };
    for word in say.split_inclusive(' ') {
        tokio::time::sleep(WORD_TIME).await;
        listen(Progress::Text(word.to_owned()));
    }
    let mut parts = vec![Part::Text(say)];
    for (at, arguments) in calls.into_iter().enumerate() {
        let id = format!("recorded-{}-{at}", request.messages.len());
        if let Some(call) = call(id, arguments) {
            parts.push(Part::Call(call));
        }
    }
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
