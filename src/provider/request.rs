//! A request in genai's terms.

use super::{Call, Image, Message, Part, Request, options};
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
                let own = *model == target.id();
                let mut parts: Vec<ContentPart> =
                    parts.iter().filter_map(|part| content(part, own)).collect();
                ids.clear();
                for part in &mut parts {
                    if let ContentPart::ToolCall(call) = part {
                        // Another provider's ids may repeat, or hold characters that this one refuses.
                        if !own {
                            call.call_id = format!("c{number:05}{:03}", ids.len());
                        }
                        ids.push(call.call_id.clone());
                    }
                }
                // While it thinks, DeepSeek refuses a history in which a reply lacks the field.
                if options::is_deepseek(target)
                    && !parts
                        .iter()
                        .any(|part| matches!(part, ContentPart::ReasoningContent(_)))
                {
                    parts.push(ContentPart::ReasoningContent(String::new()));
                }
                if parts
                    .iter()
                    .any(|part| part.is_text() || part.is_tool_call())
                {
                    messages.push(ChatMessage::assistant(parts));
                }
            }
            Message::Tool(_) => {
                let outcomes = || {
                    run.iter().filter_map(|message| {
                        if let Message::Tool(outcome) = message {
                            Some(outcome)
                        } else {
                            None
                        }
                    })
                };
                let responses = outcomes().zip(&ids).map(|(outcome, id)| {
                    ToolResponse::new(
                        id,
                        format!(
                            "{}{}",
                            if outcome.failed { "Error: " } else { "" },
                            outcome.text
                        ),
                    )
                });
                messages.push(ChatMessage::tool(MessageContent::from_tool_responses(
                    responses.collect(),
                )));
                // Not every API takes an image in a tool's result.
                let mut images = outcomes().flat_map(|outcome| &outcome.images).peekable();
                if images.peek().is_some() {
                    messages.push(user(target, "The images from those calls:", images));
                }
            }
        }
    }
    if target.provider.api == Api::Anthropic {
        mark_for_cache(&mut messages);
    }
    let tool = |spec: &super::ToolSpec| {
        let tool = Tool::new(spec.name.as_str())
            .with_description(&spec.description)
            .with_schema(spec.schema.clone());
        // Left to itself, the Responses API makes every optional argument required.
        Tool {
            strict: (target.provider.api == Api::OpenAiResponses).then_some(false),
            ..tool
        }
    };
    let tools = (!request.tools.is_empty()).then(|| request.tools.iter().map(tool).collect());
    ChatRequest {
        tools,
        ..ChatRequest::new(messages)
    }
}

/// Anthropic caches only up to a mark, and looks back only 20 blocks from one. So the system prompt,
/// the end of the last request and the end of this one each get a mark.
fn mark_for_cache(messages: &mut [ChatMessage]) {
    let last_reply = messages
        .iter()
        .rposition(|message| message.role == ChatRole::Assistant);
    for at in [0, last_reply.map_or(0, |at| at - 1), messages.len() - 1] {
        messages[at].options = Some(CacheControl::Ephemeral.into());
    }
}

fn user<'a>(target: &Target, text: &str, images: impl Iterator<Item = &'a Image>) -> ChatMessage {
    let image = |image: &Image| match target.model.images {
        Some(false) => ContentPart::from_text("(an image, which this model cannot see)"),
        _ => ContentPart::from_binary_base64(&image.media_type, image.base64.as_str(), None),
    };
    let text = (!text.is_empty()).then(|| ContentPart::from_text(text));
    ChatMessage::user(
        text.into_iter()
            .chain(images.map(image))
            .collect::<Vec<_>>(),
    )
}

fn content(part: &Part, own: bool) -> Option<ContentPart> {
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
            // Providers refuse a history with broken arguments in it. The call's result quotes them.
            fn_arguments: if arguments.is_object() {
                arguments.clone()
            } else {
                json!({})
            },
            thought_signatures: signatures.clone().filter(|_| own),
        })),
        _ if !own => None,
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
