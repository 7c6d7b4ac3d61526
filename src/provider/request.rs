//! A request in genai's terms.

use super::exchange::Request;
use super::message::{Call, Image, Message, Outcome, Part, ToolSpec};
use super::options;
use crate::config::models::Target;
use crate::config::providers::Api;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatRequest, ChatRole, ContentPart, CustomPart, MessageContent,
    Tool, ToolCall, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::json;

pub fn service(target: &Target, key: Option<String>, request: Request) -> ServiceTarget {
    let kind = match target.provider.api {
        Api::OpenAi | Api::Recorded => AdapterKind::OpenAI,
        Api::OpenAiResponses => AdapterKind::OpenAIResp,
        Api::Anthropic => AdapterKind::Anthropic,
        Api::Gemini => AdapterKind::Gemini,
    };
    ServiceTarget {
        endpoint: Endpoint::from_owned(format!("{}/", target.provider.base_url)),
        // genai sends no request without one, and a server that needs none ignores it.
        auth: AuthData::from_single(key.unwrap_or_else(|| "none".into())),
        model: ModelIden::new(kind, options::model_name(target, request)),
    }
}

pub fn chat(target: &Target, request: Request) -> ChatRequest {
    let mut messages = vec![ChatMessage::system(request.system)];
    // The ids that the last reply's calls were sent with. Results come in the same order.
    let mut ids: Vec<String> = Vec::new();
    let runs = request
        .messages
        .chunk_by(|a, b| matches!((a, b), (Message::Tool(_), Message::Tool(_))));
    for (number, run) in runs.enumerate() {
        match &run[0] {
            Message::User { text, images } => messages.push(user(target, text, images.iter())),
            Message::Assistant { model, parts } => {
                let parts = reply_parts(target, model, parts, number);
                ids = parts
                    .iter()
                    .filter_map(ContentPart::as_tool_call)
                    .map(|call| call.call_id.clone())
                    .collect();
                if parts
                    .iter()
                    .any(|part| part.is_text() || part.is_tool_call())
                {
                    messages.push(ChatMessage::assistant(parts));
                }
            }
            Message::Tool(_) => messages.extend(results(target, run, &ids)),
        }
    }
    if target.provider.api == Api::Anthropic {
        mark_for_cache(&mut messages);
    }
    let tools: Vec<Tool> = request
        .tools
        .iter()
        .map(|spec| tool(target, spec))
        .collect();
    ChatRequest {
        tools: (!tools.is_empty()).then_some(tools),
        ..ChatRequest::new(messages)
    }
}

/// An earlier reply of `model`. `number` is its place in the conversation.
fn reply_parts(target: &Target, model: &str, parts: &[Part], number: usize) -> Vec<ContentPart> {
    let mut contents = Vec::new();
    if model == target.id() {
        contents.extend(parts.iter().filter_map(content));
    } else {
        // Only the model that thought it can read its thinking and its signatures.
        let portable = parts
            .iter()
            .filter(|part| matches!(part, Part::Text(_) | Part::Call(_)));
        let mut calls = 0;
        for mut content in portable.filter_map(content) {
            if let ContentPart::ToolCall(call) = &mut content {
                // Another provider's ids may repeat, or hold characters that this one refuses.
                call.call_id = format!("c{number:05}{calls:03}");
                call.thought_signatures = None;
                calls += 1;
            }
            contents.push(content);
        }
    }
    // While it thinks, DeepSeek refuses a history in which a reply lacks the field.
    let has_reasoning = contents
        .iter()
        .any(|part| matches!(part, ContentPart::ReasoningContent(_)));
    if options::is_deepseek(target) && !has_reasoning {
        contents.push(ContentPart::ReasoningContent(String::new()));
    }
    contents
}

/// The results of one reply's calls, which were sent with `ids`.
fn results(target: &Target, run: &[Message], ids: &[String]) -> Vec<ChatMessage> {
    let outcomes: Vec<&Outcome> = run
        .iter()
        .filter_map(|message| match message {
            Message::Tool(outcome) => Some(outcome),
            _ => None,
        })
        .collect();
    let mut responses = Vec::new();
    for (outcome, id) in outcomes.iter().zip(ids) {
        let mark = if outcome.failed { "Error: " } else { "" };
        responses.push(ToolResponse::new(id, format!("{mark}{}", outcome.text)));
    }
    let mut messages = vec![ChatMessage::tool(MessageContent::from_tool_responses(
        responses,
    ))];
    // Not every API takes an image in a tool's result.
    let mut images = outcomes
        .iter()
        .flat_map(|outcome| &outcome.images)
        .peekable();
    if images.peek().is_some() {
        messages.push(user(target, "The images from those calls:", images));
    }
    messages
}

fn tool(target: &Target, spec: &ToolSpec) -> Tool {
    let mut tool = Tool::new(spec.name.as_str())
        .with_description(&spec.description)
        .with_schema(spec.schema.clone());
    // Left to itself, the Responses API makes every optional argument required.
    if target.provider.api == Api::OpenAiResponses {
        tool.strict = Some(false);
    }
    tool
}

/// Anthropic caches only up to a mark, and looks back only 20 blocks from one. So the system
/// prompt, the end of the last request and the end of this one each get a mark.
fn mark_for_cache(messages: &mut [ChatMessage]) {
    let last_reply = messages
        .iter()
        .rposition(|message| message.role == ChatRole::Assistant);
    for at in [0, last_reply.map_or(0, |at| at - 1), messages.len() - 1] {
        messages[at].options = Some(CacheControl::Ephemeral.into());
    }
}

fn user<'a>(target: &Target, text: &str, images: impl Iterator<Item = &'a Image>) -> ChatMessage {
    let mut parts = Vec::new();
    if !text.is_empty() {
        parts.push(ContentPart::from_text(text));
    }
    for image in images {
        parts.push(match target.model.images {
            Some(false) => ContentPart::from_text("(an image, which this model cannot see)"),
            _ => ContentPart::from_binary_base64(&image.media_type, image.base64.as_str(), None),
        });
    }
    ChatMessage::user(parts)
}

fn content(part: &Part) -> Option<ContentPart> {
    match part {
        Part::Text(text) => (!text.trim().is_empty()).then(|| ContentPart::from_text(text)),
        Part::Call(Call {
            id,
            name,
            arguments,
            signatures,
        }) => Some(ContentPart::ToolCall(ToolCall {
            call_id: id.clone(),
            fn_name: name.clone(),
            // Providers refuse a history with broken arguments in it. The call's result quotes
            // them.
            fn_arguments: if arguments.is_object() {
                arguments.clone()
            } else {
                json!({})
            },
            thought_signatures: signatures.clone(),
        })),
        Part::Thinking(text) => Some(ContentPart::ReasoningContent(text.clone())),
        Part::Signature(signature) => Some(ContentPart::ThoughtSignature(signature.clone())),
        Part::Opaque(data) => Some(ContentPart::Custom(CustomPart {
            model_iden: None,
            data: data.clone(),
        })),
    }
}

pub fn part(content: ContentPart) -> Option<Part> {
    match content {
        ContentPart::Text(text) => Some(Part::Text(text)),
        ContentPart::ReasoningContent(text) => Some(Part::Thinking(text)),
        ContentPart::ThoughtSignature(signature) => Some(Part::Signature(signature)),
        ContentPart::Custom(custom) => Some(Part::Opaque(custom.data)),
        ContentPart::ToolCall(ToolCall {
            call_id,
            fn_name,
            fn_arguments,
            thought_signatures,
        }) => {
            let arguments = match fn_arguments.as_str().map(str::trim) {
                Some("") => json!({}),
                // Text that is not JSON is kept, so that the call's result can quote it.
                Some(text) => serde_json::from_str(text).unwrap_or(fn_arguments),
                None => fn_arguments,
            };
            Some(Part::Call(Call {
                id: call_id,
                name: fn_name,
                arguments,
                signatures: thought_signatures,
            }))
        }
        ContentPart::Binary(_) | ContentPart::ToolResponse(_) => None,
    }
}
