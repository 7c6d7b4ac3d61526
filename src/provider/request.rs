//! A request in genai's terms.

use super::exchange::Request;
use super::message::{Call, Image, Message, Part, ToolSpec};
use super::options;
use crate::config::models::Target;
use crate::config::providers::Api;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatRequest, ContentPart, CustomPart, MessageContent, Tool,
    ToolCall, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};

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

/// The messages of `request` are sendable ones.
pub fn chat(target: &Target, request: Request) -> ChatRequest {
    let mut messages = vec![ChatMessage::system(request.system)];
    // For two APIs, `options` puts the conversation into the body.
    match target.provider.api {
        Api::Anthropic => messages[0].options = Some(CacheControl::Ephemeral.into()),
        Api::OpenAiResponses => {}
        Api::OpenAi | Api::Gemini | Api::Recorded => {
            messages.extend(Message::runs(request.messages).map(|run| message(target, run)));
        }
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

fn message(target: &Target, run: &[Message]) -> ChatMessage {
    match &run[0] {
        Message::User { text, images } => user(text, images),
        Message::Assistant { parts, .. } => ChatMessage::assistant(reply(target, parts)),
        Message::Tool(_) => {
            let responses = run.iter().filter_map(|message| match message {
                Message::Tool(outcome) => Some(ToolResponse::new(&outcome.call, &outcome.text)),
                _ => None,
            });
            ChatMessage::tool(MessageContent::from_tool_responses(responses.collect()))
        }
    }
}

fn reply(target: &Target, parts: &[Part]) -> Vec<ContentPart> {
    let mut contents: Vec<ContentPart> = parts.iter().filter_map(content).collect();
    // While it thinks, DeepSeek refuses a history in which a reply lacks the field.
    if options::is_deepseek(target) && !parts.iter().any(|part| matches!(part, Part::Thinking(_))) {
        contents.push(ContentPart::ReasoningContent(String::new()));
    }
    contents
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

fn user(text: &str, images: &[Image]) -> ChatMessage {
    let mut parts = Vec::new();
    if !text.is_empty() {
        parts.push(ContentPart::from_text(text));
    }
    for image in images {
        parts.push(ContentPart::from_binary_base64(
            &image.media_type,
            image.base64.as_str(),
            None,
        ));
    }
    ChatMessage::user(parts)
}

fn content(part: &Part) -> Option<ContentPart> {
    match part {
        Part::Text(text) => Some(ContentPart::from_text(text)),
        Part::Phase(_) => None,
        Part::Call(Call {
            id,
            name,
            arguments,
            signatures,
        }) => Some(ContentPart::ToolCall(ToolCall {
            call_id: id.clone(),
            fn_name: name.clone(),
            fn_arguments: arguments.clone(),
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
        }) => Some(Part::Call(Call {
            signatures: thought_signatures,
            ..Call::new(call_id, fn_name, fn_arguments)
        })),
        ContentPart::Binary(_) | ContentPart::ToolResponse(_) => None,
    }
}
