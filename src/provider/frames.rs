//! What genai misses in a stream, read from its raw frames.

use super::message::Part;
use super::{anthropic, responses};
use crate::config::providers::Api;
use crate::sys::files::MIB;
use genai::chat::ToolCall;
use serde_json::Value;

/// The most that is kept of one reply.
pub const REPLY_LIMIT: usize = 4 * MIB;

#[derive(Default)]
pub struct Frames {
    /// It may come beside an empty choice, or with DeepSeek's name for cached tokens.
    pub usage: Value,
    /// Also when no `[DONE]` follows it.
    pub finish_reason: Option<String>,
    /// With its words, if it has any.
    pub refusal: Option<String>,
    /// Of a failed response, genai keeps the message but not the code.
    pub error: Value,
    /// OpenRouter's `reasoning_details`.
    pub reasoning: Vec<Value>,
    /// The finished items of the Responses API.
    pub items: Vec<Part>,
    pub blocks: anthropic::Blocks,
    /// How many blocks or items have begun.
    pub begun: usize,
    /// Bytes taken so far.
    pub size: usize,
    calls: Vec<ChatCall>,
}

/// genai drops a chat call that has no `index`, and joins calls that share one.
#[derive(Default)]
struct ChatCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl ChatCall {
    /// Some servers repeat the name with every piece, and some give every call the same index or
    /// id.
    fn is_followed_by_new_call(&self, piece: &CallPiece) -> bool {
        let may_differ = piece.index.is_none() || piece.id.is_some_and(|id| id != self.id);
        let Some(name) = piece.name else {
            return false;
        };
        if !may_differ || self.name.is_empty() {
            return false;
        }
        let is_whole = || serde_json::from_str::<Value>(&self.arguments).is_ok();
        name != self.name || (!piece.arguments.is_empty() && is_whole())
    }
}

/// What one frame says about a call.
struct CallPiece<'a> {
    index: Option<u64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    arguments: String,
}

impl<'a> CallPiece<'a> {
    fn read(piece: &'a Value) -> Self {
        Self {
            index: piece["index"].as_u64(),
            id: non_empty(&piece["id"]),
            name: non_empty(&piece["function"]["name"]),
            arguments: match &piece["function"]["arguments"] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                whole => whole.to_string(),
            },
        }
    }
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Frames {
    pub fn read(&mut self, api: Api, frame: &Value) {
        match api {
            _ if self.size > REPLY_LIMIT => {}
            Api::OpenAi => self.chat(frame),
            Api::OpenAiResponses => self.responses(frame),
            Api::Gemini if frame["promptFeedback"]["blockReason"].is_string() => self.refuse(""),
            Api::Anthropic => self.anthropic(frame),
            Api::Gemini | Api::Recorded => {}
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = ToolCall> {
        self.calls.iter().enumerate().map(|(at, call)| ToolCall {
            call_id: if call.id.is_empty() {
                format!("call_{at}")
            } else {
                call.id.clone()
            },
            fn_name: call.name.clone(),
            fn_arguments: call.arguments.as_str().into(),
            thought_signatures: None,
        })
    }

    /// The name of the chat call that is being written, and the length of its arguments so far.
    pub fn latest_call(&self) -> Option<(String, usize)> {
        let call = self.calls.last()?;
        Some((call.name.clone(), call.arguments.len()))
    }

    fn refuse(&mut self, text: &str) {
        self.size += text.len();
        self.refusal.get_or_insert_default().push_str(text);
    }

    fn chat(&mut self, frame: &Value) {
        let choice = &frame["choices"][0];
        let list = |key: &str| {
            choice["delta"][key]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|item| item.is_object())
        };
        if let Some(reason) = non_empty(&choice["finish_reason"]) {
            self.finish_reason = Some(reason.to_owned());
        }
        if frame["usage"].is_object() {
            self.usage = frame["usage"].clone();
        }
        if let Some(text) = non_empty(&choice["delta"]["refusal"]) {
            self.refuse(text);
        }
        for piece in list("tool_calls").filter(|piece| piece["function"].is_object()) {
            self.add_to_call(&CallPiece::read(piece));
        }
        for piece in list("reasoning_details") {
            self.add_reasoning(piece);
        }
    }

    fn add_to_call(&mut self, piece: &CallPiece) {
        let earlier = self
            .calls
            .iter()
            .rposition(|call| match (piece.index, piece.id) {
                (Some(_), _) => call.index == piece.index,
                (None, Some(id)) => call.id == id,
                (None, None) => true,
            });
        let at = match earlier {
            Some(at) if !self.calls[at].is_followed_by_new_call(piece) => at,
            _ => {
                self.size += 1024;
                self.calls.push(ChatCall {
                    index: piece.index,
                    ..ChatCall::default()
                });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[at];
        for (field, given) in [(&mut call.id, piece.id), (&mut call.name, piece.name)] {
            if field.is_empty()
                && let Some(given) = given
            {
                self.size += given.len();
                field.push_str(given);
            }
        }
        self.size += piece.arguments.len();
        call.arguments.push_str(&piece.arguments);
    }

    /// Text comes in fragments, and its signature holds only for the whole.
    fn add_reasoning(&mut self, piece: &Value) {
        let field = match piece["type"].as_str() {
            Some("reasoning.text") => Some("text"),
            Some("reasoning.summary") => Some("summary"),
            _ => None,
        };
        let is_open = |last: &&mut Value| {
            last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && non_empty(&last["signature"]).is_none()
        };
        let (Some(field), Some(last)) = (field, self.reasoning.last_mut().filter(is_open)) else {
            self.size += piece.to_string().len();
            self.reasoning.push(piece.clone());
            return;
        };
        for (key, value) in piece.as_object().into_iter().flatten() {
            match (&mut last[key], non_empty(value)) {
                (Value::String(text), Some(more)) if key == field => {
                    self.size += more.len();
                    text.push_str(more);
                }
                (kept, Some(new)) if non_empty(kept).is_none() => {
                    self.size += key.len() + new.len();
                    *kept = new.into();
                }
                _ => {}
            }
        }
    }

    fn anthropic(&mut self, frame: &Value) {
        self.size += self.blocks.read(frame);
        self.begun += usize::from(frame["type"] == "content_block_start");
        if frame["delta"]["stop_reason"] == "refusal" {
            let details = &frame["delta"]["stop_details"];
            self.refuse(
                non_empty(&details["explanation"])
                    .or(non_empty(&details["category"]))
                    .unwrap_or_default(),
            );
        }
    }

    fn responses(&mut self, frame: &Value) {
        let response = &frame["response"];
        match frame["type"].as_str().unwrap_or_default() {
            "response.refusal.delta" => self.refuse(frame["delta"].as_str().unwrap_or_default()),
            "response.incomplete"
                if response["incomplete_details"]["reason"] == "content_filter" =>
            {
                self.refuse("");
            }
            "response.failed" => self.error = response["error"].clone(),
            "response.output_item.added" => self.begun += 1,
            "response.output_item.done" => {
                self.size += frame["item"].to_string().len();
                self.items.extend(responses::parts(&frame["item"]));
            }
            _ => {}
        }
    }
}
