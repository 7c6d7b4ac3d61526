//! The four model APIs on the wire, written by hand from the types in their official SDKs.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Dialect {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

pub struct Reply {
    thinking: Option<String>,
    text: String,
    /// Id, name, and arguments as text.
    calls: Vec<(String, String, String)>,
    out_of_tokens: bool,
    /// Claude joins replies that have the same one.
    id: String,
    /// A finish reason in the API's own words.
    reason: Option<String>,
    phase: Option<String>,
    /// More thinking, text and calls in the same reply, for the APIs that keep them apart.
    then: Option<Box<Reply>>,
    /// With the cached tokens.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// The frames that carry the content, and those that end the stream.
type Frames = (Vec<String>, Vec<String>);

impl Reply {
    /// `length` is that of the conversation, which keeps call ids apart.
    pub fn new(scripted: &Value, replied: usize, length: usize) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        let call = |(at, call): (usize, &Value)| {
            (
                format!("call_{length}_{at}"),
                text(&call[0]).unwrap(),
                text(&call[1]).unwrap_or(call[1].to_string()),
            )
        };
        Self {
            thinking: text(&scripted["think"]),
            text: text(&scripted["say"]).unwrap_or_default(),
            calls: scripted["calls"]
                .as_array()
                .into_iter()
                .flatten()
                .enumerate()
                .map(call)
                .collect(),
            id: format!("msg_{length}"),
            out_of_tokens: scripted["out_of_tokens"] == true,
            reason: text(&scripted["reason"]),
            phase: text(&scripted["phase"]),
            then: scripted
                .get("then")
                .map(|more| Box::new(Self::new(more, replied, length + 1000))),
            input: scripted["input"]
                .as_u64()
                .unwrap_or(1000 + 100 * replied as u64),
            cached: scripted["cached"].as_u64().unwrap_or(400),
            output: 50,
        }
    }

    fn pieces(&self) -> impl Iterator<Item = &Reply> {
        std::iter::successors(Some(self), |reply| reply.then.as_deref())
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(' ')
    }

    fn reason<'a>(&'a self, [finished, calls, out_of_tokens]: [&'a str; 3]) -> &'a str {
        if let Some(reason) = &self.reason {
            reason
        } else if self.out_of_tokens {
            out_of_tokens
        } else if self.calls.is_empty() {
            finished
        } else {
            calls
        }
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2))
        .into()
}

fn data(value: Value) -> String {
    format!("data: {value}\n\n")
}

fn event(value: Value) -> String {
    format!(
        "event: {}\n{}",
        value["type"].as_str().unwrap(),
        data(value.clone())
    )
}

impl Dialect {
    pub fn of(request_line: &str) -> Option<Self> {
        let paths = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            (":streamGenerateContent", Self::Gemini),
        ];
        paths
            .into_iter()
            .find(|(path, _)| request_line.contains(path))
            .map(|(_, dialect)| dialect)
    }

    /// The user's last message, how many replies follow it, and the length of the conversation.
    pub fn position(self, request: &Value) -> (String, usize, usize) {
        let items = ["messages", "input", "contents"]
            .iter()
            .find_map(|key| request[key].as_array())
            .cloned()
            .unwrap_or_default();
        let is_result = |item: &Value| {
            item["content"][0]["type"] == "tool_result"
                || item["parts"][0]["functionResponse"].is_object()
        };
        let asked = items
            .iter()
            .rposition(|item| item["role"] == "user" && !is_result(item))
            .unwrap_or(0);
        let is_reply = |item: &&Value| {
            item["role"] == "assistant"
                || item["role"] == "model"
                || item["type"] == "function_call"
        };
        let runs = items[asked..].chunk_by(|a, b| is_reply(&a) == is_reply(&b));
        (
            items[asked].to_string(),
            runs.filter(|run| is_reply(&&run[0])).count(),
            items.len(),
        )
    }

    pub fn frames(self, reply: &Reply) -> Frames {
        match self {
            Self::Chat => chat(reply),
            Self::Responses => responses(reply),
            Self::Anthropic => anthropic(reply),
            Self::Gemini => gemini(reply),
        }
    }
}

fn chat(reply: &Reply) -> Frames {
    let chunk = |choices: Value, usage: Value| {
        data(
            json!({"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": choices, "usage": usage}),
        )
    };
    let delta = |delta: Value| {
        chunk(
            json!([{"index": 0, "delta": delta, "finish_reason": null}]),
            Value::Null,
        )
    };
    let mut content = vec![delta(json!({"role": "assistant", "content": ""}))];
    content.extend(
        reply
            .thinking
            .iter()
            .map(|text| delta(json!({"reasoning_content": text}))),
    );
    content.extend(reply.words().map(|word| delta(json!({"content": word}))));
    for (index, (id, name, arguments)) in reply.calls.iter().enumerate() {
        let [first, second] = halves(arguments);
        content.push(delta(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": first}}]})));
        content.push(delta(
            json!({"tool_calls": [{"index": index, "function": {"arguments": second}}]}),
        ));
    }
    let finish = json!([{"index": 0, "delta": {}, "finish_reason": reply.reason(["stop", "tool_calls", "length"])}]);
    let usage = json!({"prompt_tokens": reply.input, "completion_tokens": reply.output, "total_tokens": reply.input + reply.output, "prompt_tokens_details": {"cached_tokens": reply.cached}});
    (
        content,
        vec![
            chunk(finish, Value::Null),
            chunk(json!([]), usage),
            "data: [DONE]\n\n".into(),
        ],
    )
}

fn responses(reply: &Reply) -> Frames {
    let response = |status: &str, output: &[Value], usage: Value| json!({"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": status, "output": output, "usage": usage});
    let mut content = vec![event(
        json!({"type": "response.created", "response": response("in_progress", &[], Value::Null)}),
    )];
    let mut output = Vec::new();
    let mut item = |item: Value, empty: Value, kind: &str, deltas: Vec<&str>| {
        let at = output.len();
        let mut opened = item.clone();
        opened
            .as_object_mut()
            .unwrap()
            .extend(empty.as_object().unwrap().clone());
        content.push(event(
            json!({"type": "response.output_item.added", "output_index": at, "item": opened}),
        ));
        if kind == "output_text" {
            let part = json!({"type": "output_text", "text": "", "annotations": []});
            content.push(event(json!({"type": "response.content_part.added", "item_id": item["id"], "output_index": at, "content_index": 0, "part": part})));
        }
        let delta = |delta| {
            event(
                json!({"type": format!("response.{kind}.delta"), "item_id": item["id"], "output_index": at, "content_index": 0, "summary_index": 0, "delta": delta}),
            )
        };
        content.extend(deltas.into_iter().map(delta));
        content.push(event(
            json!({"type": "response.output_item.done", "output_index": at, "item": item}),
        ));
        output.push(item);
    };
    for reply in reply.pieces() {
        if let Some(text) = &reply.thinking {
            let reasoning = json!({"id": "rs_1", "type": "reasoning", "summary": [{"type": "summary_text", "text": text}], "encrypted_content": "SIGNED"});
            item(
                reasoning,
                json!({"summary": []}),
                "reasoning_summary_text",
                vec![text],
            );
        }
        if !reply.text.is_empty() {
            let text = json!([{"type": "output_text", "text": reply.text, "annotations": []}]);
            item(
                json!({"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": text, "phase": reply.phase}),
                json!({"content": []}),
                "output_text",
                reply.words().collect(),
            );
        }
        for (id, name, arguments) in &reply.calls {
            let mut call = json!({"id": format!("fc_{id}"), "type": "function_call", "call_id": id, "name": name, "arguments": arguments});
            if let Some((namespace, name)) = name.split_once('/') {
                call["namespace"] = namespace.into();
                call["name"] = name.into();
            }
            item(
                call,
                json!({"arguments": ""}),
                "function_call_arguments",
                halves(arguments).into(),
            );
        }
    }
    let usage = json!({"input_tokens": reply.input, "input_tokens_details": {"cached_tokens": reply.cached}, "output_tokens": reply.output, "output_tokens_details": {"reasoning_tokens": 10}, "total_tokens": reply.input + reply.output});
    let status = reply.reason(["completed", "completed", "incomplete"]);
    (
        content,
        vec![event(
            json!({"type": format!("response.{status}"), "response": response(status, &output, usage)}),
        )],
    )
}

fn anthropic(reply: &Reply) -> Frames {
    let usage = json!({"input_tokens": reply.input - reply.cached, "cache_read_input_tokens": reply.cached, "cache_creation_input_tokens": 0, "output_tokens": 1});
    let message = json!({"id": reply.id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage});
    let mut blocks = Vec::new();
    for reply in reply.pieces() {
        if let Some(text) = &reply.thinking {
            let deltas = vec![
                json!({"type": "thinking_delta", "thinking": text}),
                json!({"type": "signature_delta", "signature": format!("SIGNED-AT-{}", blocks.len())}),
            ];
            blocks.push((
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                deltas,
            ));
        }
        if !reply.text.is_empty() {
            blocks.push((
                json!({"type": "text", "text": ""}),
                reply
                    .words()
                    .map(|word| json!({"type": "text_delta", "text": word}))
                    .collect(),
            ));
        }
        for (id, name, arguments) in &reply.calls {
            let deltas = halves(arguments)
                .map(|part| json!({"type": "input_json_delta", "partial_json": part}));
            blocks.push((
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                deltas.into(),
            ));
        }
    }
    let mut content = vec![
        event(json!({"type": "message_start", "message": message})),
        event(json!({"type": "ping"})),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        content.push(event(
            json!({"type": "content_block_start", "index": index, "content_block": block}),
        ));
        content.extend(deltas.into_iter().map(|delta| {
            event(json!({"type": "content_block_delta", "index": index, "delta": delta}))
        }));
        content.push(event(json!({"type": "content_block_stop", "index": index})));
    }
    let mut delta = json!({"stop_reason": reply.reason(["end_turn", "tool_use", "max_tokens"])});
    if delta["stop_reason"] == "refusal" {
        delta["stop_details"] =
            json!({"type": "refusal", "category": "cyber", "explanation": "It could enable harm."});
    }
    (
        content,
        vec![
            event(
                json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": reply.output}}),
            ),
            event(json!({"type": "message_stop"})),
        ],
    )
}

fn gemini(reply: &Reply) -> Frames {
    let chunk = |part: Value| {
        data(json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}))
    };
    let mut content: Vec<String> = reply
        .thinking
        .iter()
        .map(|text| chunk(json!({"text": text, "thought": true})))
        .collect();
    content.extend(reply.words().map(|word| chunk(json!({"text": word}))));
    for (at, (_, name, arguments)) in reply.calls.iter().enumerate() {
        let mut part = json!({"functionCall": {"name": name, "args": serde_json::from_str(arguments).unwrap_or(json!({}))}});
        if at == 0 && reply.thinking.is_some() {
            part["thoughtSignature"] = "U0lH".into();
        }
        content.push(chunk(part));
    }
    let candidate = json!({"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": reply.reason(["STOP", "STOP", "MAX_TOKENS"])});
    let usage = json!({"promptTokenCount": reply.input, "cachedContentTokenCount": reply.cached, "candidatesTokenCount": reply.output - 10, "thoughtsTokenCount": 10, "totalTokenCount": reply.input + reply.output});
    (
        content,
        vec![data(
            json!({"candidates": [candidate], "usageMetadata": usage}),
        )],
    )
}
