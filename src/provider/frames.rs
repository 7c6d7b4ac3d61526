//! What genai misses in a stream, read from its raw frames.

use crate::config::providers::Api;
use genai::chat::ToolCall;
use serde_json::Value;

/// The most that is kept of one reply.
pub const REPLY_LIMIT: usize = 4 * crate::sys::files::MIB;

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
    /// The Responses API's encrypted reasoning, which genai keeps only if a summary was asked for.
    pub signatures: Vec<String>,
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

fn words(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Frames {
    pub fn take(&mut self, api: Api, frame: &Value) {
        match api {
            _ if self.size > REPLY_LIMIT => {}
            Api::OpenAi => self.chat(frame),
            Api::OpenAiResponses => self.responses(frame),
            Api::Gemini if frame["promptFeedback"]["blockReason"].is_string() => self.refuse(""),
            Api::Gemini | Api::Anthropic | Api::Recorded => {}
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
        self.finish_reason = words(&choice["finish_reason"])
            .map(String::from)
            .or(self.finish_reason.take());
        if frame["usage"].is_object() {
            self.usage = frame["usage"].clone();
        }
        words(&choice["delta"]["refusal"])
            .into_iter()
            .for_each(|text| self.refuse(text));
        list("tool_calls")
            .filter(|piece| piece["function"].is_object())
            .for_each(|piece| self.call(piece));
        list("reasoning_details").for_each(|piece| self.detail(piece));
    }

    fn call(&mut self, piece: &Value) {
        let (index, id, name) = (
            piece["index"].as_u64(),
            words(&piece["id"]),
            words(&piece["function"]["name"]),
        );
        let arguments = match &piece["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            whole => whole.to_string(),
        };
        let earlier = self.calls.iter().rposition(|call| match (index, id) {
            (Some(_), _) => call.index == index,
            (None, Some(id)) => call.id == id,
            (None, None) => true,
        });
        // Some servers repeat the name with every piece, and some give every call the same index or id.
        let is_over = |call: &ChatCall| {
            let may_differ = index.is_none() || id.is_some_and(|id| id != call.id);
            let is_whole = || serde_json::from_str::<Value>(&call.arguments).is_ok();
            may_differ
                && !call.name.is_empty()
                && name
                    .is_some_and(|name| name != call.name || (!arguments.is_empty() && is_whole()))
        };
        let at = earlier
            .filter(|at| !is_over(&self.calls[*at]))
            .unwrap_or_else(|| {
                self.size += 1024;
                self.calls.push(ChatCall {
                    index,
                    ..ChatCall::default()
                });
                self.calls.len() - 1
            });
        let call = &mut self.calls[at];
        for (field, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if let Some(given) = given.filter(|_| field.is_empty()) {
                self.size += given.len();
                field.push_str(given);
            }
        }
        self.size += arguments.len();
        call.arguments.push_str(&arguments);
    }

    /// Text comes in fragments, and its signature holds only for the whole.
    fn detail(&mut self, piece: &Value) {
        let field = match piece["type"].as_str() {
            Some("reasoning.text") => Some("text"),
            Some("reasoning.summary") => Some("summary"),
            _ => None,
        };
        let is_open = |last: &&mut Value| {
            last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && words(&last["signature"]).is_none()
        };
        let (Some(field), Some(last)) = (field, self.reasoning.last_mut().filter(is_open)) else {
            self.size += piece.to_string().len();
            return self.reasoning.push(piece.clone());
        };
        for (key, value) in piece.as_object().into_iter().flatten() {
            match (&mut last[key], words(value)) {
                (Value::String(text), Some(more)) if key == field => {
                    self.size += more.len();
                    text.push_str(more);
                }
                (kept, Some(new)) if words(kept).is_none() => {
                    self.size += key.len() + new.len();
                    *kept = new.into();
                }
                _ => {}
            }
        }
    }

    fn responses(&mut self, frame: &Value) {
        let response = &frame["response"];
        match frame["type"].as_str().unwrap_or_default() {
            "response.refusal.delta" => self.refuse(frame["delta"].as_str().unwrap_or_default()),
            "response.incomplete"
                if response["incomplete_details"]["reason"] == "content_filter" =>
            {
                self.refuse("")
            }
            "response.failed" => self.error = response["error"].clone(),
            "response.output_item.done" if frame["item"]["type"] == "reasoning" => {
                let signature = words(&frame["item"]["encrypted_content"]);
                self.size += signature.map_or(0, str::len);
                self.signatures.extend(signature.map(String::from));
            }
            _ => {}
        }
    }
}
