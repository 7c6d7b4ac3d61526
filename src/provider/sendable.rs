//! The conversation as one model may get it, in terms that still belong to no API.

use super::mends::{Field, Mends};
use super::message::{Image, Message, Outcome, Part};
use crate::config::models::Target;
use serde_json::json;

pub fn conversation(target: &Target, mends: &Mends, stored: &[Message]) -> Vec<Message> {
    let mut messages = Vec::new();
    // The ids that the last reply's calls are sent with. Results come in the same order.
    let mut ids = Vec::new();
    for (number, run) in Message::runs(stored).enumerate() {
        match &run[0] {
            Message::User { text, images } => messages.push(user(target, mends, text, images)),
            Message::Assistant { model, parts } => {
                let is_own = *model == target.id();
                let keeps_thinking = is_own && mends.allows(Field::EarlierThinking);
                let mut parts = sendable_parts(parts, keeps_thinking);
                if !is_own {
                    renumber_calls(&mut parts, number);
                }
                ids = parts
                    .iter()
                    .filter_map(Part::as_call)
                    .map(|call| call.id.clone())
                    .collect();
                if parts
                    .iter()
                    .any(|part| matches!(part, Part::Text(_) | Part::Call(_)))
                {
                    let model = model.clone();
                    messages.push(Message::Assistant { model, parts });
                }
            }
            Message::Tool(_) => {
                let images = add_results(&mut messages, run, &ids);
                // Not every API takes an image in a tool's result.
                if !images.is_empty() {
                    messages.push(user(target, mends, "The images from those calls:", &images));
                }
            }
        }
    }
    messages
}

/// Only the model that thought it can read its thinking and its signatures.
fn sendable_parts(parts: &[Part], keeps_thinking: bool) -> Vec<Part> {
    let mut parts = parts.to_vec();
    parts.retain_mut(|part| match part {
        Part::Text(text) => !text.trim().is_empty(),
        Part::Call(call) => {
            // Providers refuse a history with broken arguments in it. The call's result quotes them.
            if !call.arguments.is_object() {
                call.arguments = json!({});
            }
            call.signatures.take_if(|_| !keeps_thinking);
            true
        }
        Part::Thinking(_) | Part::Signature(_) | Part::Opaque(_) | Part::Phase(_) => keeps_thinking,
    });
    parts
}

/// Another provider's ids may repeat, or hold characters that this one refuses. `number` is the
/// reply's place in the conversation.
fn renumber_calls(parts: &mut [Part], number: usize) {
    let mut calls = 0;
    for part in parts {
        if let Part::Call(call) = part {
            call.id = format!("c{number:05}{calls:03}");
            calls += 1;
        }
    }
}

/// Gives their images.
fn add_results(messages: &mut Vec<Message>, results: &[Message], ids: &[String]) -> Vec<Image> {
    let mut images = Vec::new();
    for (result, id) in results.iter().zip(ids) {
        let Message::Tool(outcome) = result else {
            continue;
        };
        let mark = if outcome.failed { "Error: " } else { "" };
        messages.push(Message::Tool(Outcome {
            call: id.clone(),
            text: format!("{mark}{}", outcome.text),
            ..Outcome::default()
        }));
        images.extend_from_slice(&outcome.images);
    }
    images
}

fn user(target: &Target, mends: &Mends, text: &str, images: &[Image]) -> Message {
    let mut text = text.to_owned();
    let mut kept = Vec::new();
    for image in images {
        if target.model.images == Some(false) {
            text += "\n(an image, which this model cannot see)";
        } else if let Some(why) = mends.refusal_of(image) {
            text +=
                &format!("\n(an image that you cannot see, since the provider refused it: {why})");
        } else {
            kept.push(image.clone());
        }
    }
    Message::User { text, images: kept }
}
