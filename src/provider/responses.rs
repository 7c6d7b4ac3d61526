//! The items of OpenAI's Responses API, which go back in their order and with their phases.

use super::message::{Call, Message, Part};
use serde_json::{Value, json};

/// What a finished item of a reply holds.
pub fn parts(item: &Value) -> Vec<Part> {
    let text = |field: &str| item[field].as_str().map(String::from);
    let texts = |field: &str| {
        let pieces = item[field].as_array().into_iter().flatten();
        pieces.filter_map(|piece| piece["text"].as_str().map(String::from))
    };
    let mut parts = Vec::new();
    match item["type"].as_str() {
        Some("reasoning") => {
            parts.extend(texts("summary").map(Part::Thinking));
            parts.extend(text("encrypted_content").map(Part::Signature));
        }
        Some("message") => {
            parts.extend(text("phase").map(Part::Phase));
            parts.push(Part::Text(texts("content").collect()));
        }
        Some("function_call") => {
            let [id, name] = ["call_id", "name"].map(|field| text(field).unwrap_or_default());
            parts.push(Part::Call(Call::new(id, name, item["arguments"].clone())));
        }
        _ => {}
    }
    parts
}

/// The `input` of a request. Nothing is stored at the provider, so the items have no ids.
pub fn input(system: &str, conversation: &[Message]) -> Value {
    let mut items = vec![json!({"role": "system", "content": system})];
    for message in conversation {
        match message {
            Message::User { text, images } if images.is_empty() => {
                items.push(json!({"role": "user", "content": text}));
            }
            Message::User { text, images } => {
                let mut content = vec![json!({"type": "input_text", "text": text})];
                content.extend(images.iter().map(|image| {
                    let url = format!("data:{};base64,{}", image.media_type, image.base64);
                    json!({"type": "input_image", "detail": "auto", "image_url": url})
                }));
                items.push(json!({"role": "user", "content": content}));
            }
            Message::Assistant { parts, .. } => items.extend(reply(parts)),
            Message::Tool(outcome) => {
                items.push(json!({"type": "function_call_output", "call_id": outcome.call, "output": outcome.text}));
            }
        }
    }
    items.into()
}

fn reply(parts: &[Part]) -> Vec<Value> {
    let mut items = Vec::new();
    let mut summary = Vec::new();
    let mut phase = None;
    for part in parts {
        match part {
            Part::Thinking(text) => summary.push(json!({"type": "summary_text", "text": text})),
            Part::Signature(signature) => {
                let summary = std::mem::take(&mut summary);
                items.push(json!({"type": "reasoning", "encrypted_content": signature, "summary": summary}));
            }
            Part::Phase(name) => phase = Some(name),
            Part::Text(text) => {
                let content = json!([{"type": "output_text", "text": text}]);
                let mut item = json!({"type": "message", "role": "assistant", "content": content});
                if let Some(phase) = phase.take() {
                    item["phase"] = phase.as_str().into();
                }
                items.push(item);
            }
            Part::Call(call) => {
                let arguments = call.arguments.to_string();
                items.push(json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}));
            }
            Part::Opaque(_) => {}
        }
    }
    items
}
