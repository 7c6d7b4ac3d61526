//! A request's options, with nothing left for genai to guess from the model's name.

use super::exchange::Request;
use crate::config::models::Target;
use crate::config::providers::Api;
use genai::chat::{ChatOptions, ReasoningEffort};
use serde_json::json;

/// Anthropic's API demands a limit, and one above the largest thinking budget.
const ANTHROPIC_MAX_OUTPUT: u32 = 32_000;
const LEAST_BUDGET: u32 = 1024;

/// By the preset's name, or by its address under another name.
fn is_served_by(target: &Target, preset: &str, host: &str) -> bool {
    target.provider.api == Api::OpenAi
        && (target.provider.name == preset || target.provider.base_url.contains(host))
}

pub fn is_deepseek(target: &Target) -> bool {
    is_served_by(target, "deepseek", "//api.deepseek.com")
}

fn max_output(target: &Target) -> Option<u32> {
    match target.model.max_output {
        None if target.provider.api == Api::Anthropic => Some(ANTHROPIC_MAX_OUTPUT),
        limit => limit,
    }
}

/// With no effort, genai takes the end of `qwen-max` for one. Anthropic's API has no effort that
/// sends nothing, so there genai gets a name with no such end, and the real one goes into the body.
pub fn model_name(target: &Target, request: Request) -> String {
    if target.provider.api == Api::Anthropic && effort(target, request.thinking).is_none() {
        format!("{}-", target.name)
    } else {
        target.name.clone()
    }
}

fn effort(target: &Target, level: Option<&str>) -> Option<ReasoningEffort> {
    match (level, target.provider.api) {
        (Some("off"), _) if is_deepseek(target) => effort(target, None),
        (Some("off"), _) => Some(ReasoningEffort::Zero),
        (Some(level), Api::Anthropic) if target.thinks_by_budget() => {
            budget(level, max_output(target)?)
        }
        (Some(level), _) => ReasoningEffort::from_keyword(level),
        (None, Api::Anthropic) => None,
        // These two are efforts for which genai sends nothing.
        (None, Api::Gemini) => Some(ReasoningEffort::Zero),
        (None, _) => Some(ReasoningEffort::Budget(0)),
    }
}

/// Thinking counts towards `max_tokens`, so a quarter is left for the answer.
fn budget(level: &str, max_tokens: u32) -> Option<ReasoningEffort> {
    let wanted = match level {
        "minimal" | "low" => LEAST_BUDGET,
        "medium" => 8000,
        _ => 24_000,
    };
    let budget = wanted.min(max_tokens / 4 * 3).max(LEAST_BUDGET);
    (budget < max_tokens).then_some(ReasoningEffort::Budget(budget))
}

/// A model that does not reason refuses a request for its reasoning.
fn may_reason(target: &Target) -> bool {
    let is_plain = ["gpt-3", "gpt-4", "chatgpt-", "-chat"]
        .iter()
        .any(|part| target.name.contains(part));
    !is_plain && !target.thinking_levels().is_empty()
}

pub fn options(target: &Target, request: Request) -> ChatOptions {
    let api = target.provider.api;
    let thinks = request.thinking.is_some_and(|level| level != "off");
    // Other servers of the chat API may refuse a field that only OpenAI has.
    let routes_by_key =
        api == Api::OpenAiResponses || (api == Api::OpenAi && target.name.starts_with("gpt-"));
    let extra_body = match (api, request.thinking) {
        (Api::Anthropic, _) => Some(json!({"model": target.name})),
        (Api::OpenAiResponses, None) if may_reason(target) => {
            Some(json!({"include": ["reasoning.encrypted_content"]}))
        }
        (_, Some("off")) if is_deepseek(target) => Some(json!({"thinking": {"type": "disabled"}})),
        // Claude caches only when asked to.
        _ if is_served_by(target, "openrouter", "openrouter.ai/")
            && target.name.contains("claude") =>
        {
            Some(json!({"cache_control": {"type": "ephemeral"}}))
        }
        _ => None,
    };
    ChatOptions {
        max_tokens: max_output(target),
        reasoning_effort: effort(target, request.thinking),
        capture_usage: Some(true),
        capture_content: Some(true),
        // The chat API's calls are read from its frames.
        capture_tool_calls: Some(api != Api::OpenAi),
        // For the other two this also asks for thoughts, which a model that has none refuses.
        capture_reasoning_content: Some(thinks || matches!(api, Api::OpenAi | Api::Anthropic)),
        prompt_cache_key: routes_by_key.then(|| request.cache_key.to_owned()),
        extra_body,
        ..ChatOptions::default()
    }
}
