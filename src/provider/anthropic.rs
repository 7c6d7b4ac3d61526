//! The blocks of Anthropic's API. It refuses a thinking block that has been moved or changed.

use super::message::{Call, Image, Message, Part};
use serde_json::{Value, json};

/// The blocks of a reply, as its frames build them.
#[derive(Default)]
pub struct Blocks(Vec<Value>);

impl Blocks {
    /// Gives how many bytes the frame has added.
    pub fn read(&mut self, frame: &Value) -> usize {
        if frame["type"] == "content_block_start" && frame["content_block"].is_object() {
            self.0.push(frame["content_block"].clone());
            return frame["content_block"].to_string().len();
        }
        let Some(block) = self
            .0
            .last_mut()
            .filter(|_| frame["type"] == "content_block_delta")
        else {
            return 0;
        };
        let mut added = 0;
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(more) = frame["delta"][field].as_str() else {
                continue;
            };
            match &mut block[field] {
                Value::String(text) => text.push_str(more),
                absent => *absent = more.into(),
            }
            added += more.len();
        }
        added
    }

    pub fn into_parts(self) -> Vec<Part> {
        let mut parts = Vec::new();
        for block in self.0 {
            let text = |field: &str| block[field].as_str().unwrap_or_default().to_owned();
            match text("type").as_str() {
                "text" => parts.push(Part::Text(text("text"))),
                "thinking" => parts.extend([
                    Part::Thinking(text("thinking")),
                    Part::Signature(text("signature")),
                ]),
                "tool_use" => {
                    let streamed = block.get("partial_json").filter(|json| *json != "");
                    let arguments = streamed.unwrap_or(&block["input"]).clone();
                    parts.push(Part::Call(Call::new(text("id"), text("name"), arguments)));
                }
                _ => parts.push(Part::Opaque(block)),
            }
        }
        parts
    }
}

/// The `messages` of a request.
pub fn messages(conversation: &[Message]) -> Value {
    let mut messages = Vec::new();
    for run in Message::runs(conversation) {
        let blocks: Vec<Value> = run.iter().flat_map(blocks).collect();
        let role = match run[0] {
            Message::Assistant { .. } => "assistant",
            Message::User { .. } | Message::Tool(_) => "user",
        };
        messages.push(json!({"role": role, "content": blocks}));
    }
    mark_for_cache(&mut messages);
    messages.into()
}

fn blocks(message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => {
            let words = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
            words.into_iter().chain(images.iter().map(image)).collect()
        }
        Message::Assistant { parts, .. } => reply(parts),
        Message::Tool(outcome) => {
            vec![
                json!({"type": "tool_result", "content": outcome.text, "tool_use_id": outcome.call}),
            ]
        }
    }
}

fn image(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}

/// A thinking block stands where its signature does. The texts pair with the signatures in order.
fn reply(parts: &[Part]) -> Vec<Value> {
    let mut thoughts = parts.iter().filter_map(|part| match part {
        Part::Thinking(text) => Some(text),
        _ => None,
    });
    let block = |part: &Part| match part {
        Part::Text(text) => Some(json!({"type": "text", "text": text})),
        Part::Signature(signature) => {
            Some(json!({"type": "thinking", "thinking": thoughts.next()?, "signature": signature}))
        }
        Part::Call(call) => Some(
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}),
        ),
        Part::Opaque(block) => Some(block.clone()),
        Part::Thinking(_) | Part::Phase(_) => None,
    };
    parts.iter().filter_map(block).collect()
}

/// Anthropic caches only up to a mark, and looks back only 20 blocks from one. So besides the
/// system prompt, the end of the last request and the end of this one each get a mark.
fn mark_for_cache(messages: &mut [Value]) {
    let last_reply = messages
        .iter()
        .rposition(|message| message["role"] == "assistant");
    for end in last_reply.into_iter().chain([messages.len()]) {
        if let Some(message) = messages[..end].last_mut()
            && let Some(block) = message["content"]
                .as_array_mut()
                .and_then(|blocks| blocks.last_mut())
        {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
}
