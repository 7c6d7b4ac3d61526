//! A request's options, with nothing left for genai to guess from the model's name.

use super::exchange::Request;
use super::mends::{Field, Mends};
use super::{anthropic, responses};
use crate::config::models::Target;
use crate::config::providers::Api;
use genai::chat::{ChatOptions, ReasoningEffort};
use serde_json::{Value, json};

/// Anthropic's API demands a limit, and one above the largest thinking budget.
const ANTHROPIC_MAX_OUTPUT: u32 = 32_000;
/// Thinking counts towards the limit, and the two highest levels think for long.
const ANTHROPIC_MAX_OUTPUT_WHEN_DEEP: u32 = 64_000;
const LEAST_BUDGET: u32 = 1024;

/// By the preset's name, or by its address under another name.
fn is_served_by(target: &Target, preset: &str, host: &str) -> bool {
    target.provider.api == Api::OpenAi
        && (target.provider.name == preset || target.provider.base_url.contains(host))
}

pub fn is_deepseek(target: &Target) -> bool {
    is_served_by(target, "deepseek", "//api.deepseek.com")
}

pub fn max_output(target: &Target, level: Option<&str>) -> Option<u32> {
    let usual = match level {
        Some("xhigh" | "max") => ANTHROPIC_MAX_OUTPUT_WHEN_DEEP,
        _ => ANTHROPIC_MAX_OUTPUT,
    };
    let wanted = target
        .model
        .max_output
        .or((target.provider.api == Api::Anthropic).then_some(usual))?;
    Some(wanted.min(target.model.output_limit.unwrap_or(u32::MAX)))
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
            budget(level, max_output(target, Some(level))?)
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

/// Gemini takes a budget up to version 2.5, and a level from then on.
fn gemini_thinking(target: &Target, level: &str, shows_thinking: bool) -> Option<Value> {
    if target.name.contains("gemini-2") {
        return None;
    }
    let thinking =
        json!({"thinkingLevel": level.to_uppercase(), "includeThoughts": shows_thinking});
    let mut config = json!({"thinkingConfig": thinking});
    if let Some(limit) = max_output(target, Some(level)) {
        config["maxOutputTokens"] = limit.into();
    }
    Some(json!({"generationConfig": config}))
}

/// Each of its keys replaces genai's.
fn extra_body(target: &Target, mends: &Mends, request: Request) -> Option<Value> {
    let shows_thinking = mends.allows(Field::Summary);
    match (target.provider.api, request.thinking) {
        (Api::Anthropic, level) => {
            let mut body =
                json!({"model": target.name, "messages": anthropic::messages(request.messages)});
            // Its notes between calls are thinking blocks, which stay empty unless they are asked for.
            if level.is_none() && shows_thinking && target.thinks_unasked() {
                body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            }
            Some(body)
        }
        (Api::OpenAiResponses, level) => {
            let mut body = json!({"input": responses::input(request.system, request.messages)});
            let reasons = level.map_or_else(|| may_reason(target), |level| level != "off");
            if reasons && mends.allows(Field::EarlierThinking) {
                body["include"] = json!(["reasoning.encrypted_content"]);
            }
            Some(body)
        }
        (Api::Gemini, Some(level @ ("minimal" | "low" | "medium" | "high"))) => {
            gemini_thinking(target, level, shows_thinking)
        }
        (_, Some("off")) if is_deepseek(target) => Some(json!({"thinking": {"type": "disabled"}})),
        // Claude caches only when asked to.
        _ if is_served_by(target, "openrouter", "openrouter.ai/")
            && target.name.contains("claude") =>
        {
            Some(json!({"cache_control": {"type": "ephemeral"}}))
        }
        _ => None,
    }
}

/// The messages of `request` are sendable ones.
pub fn options(target: &Target, mends: &Mends, request: Request) -> ChatOptions {
    let api = target.provider.api;
    let thinks = request.thinking.is_some_and(|level| level != "off");
    // Other servers of the chat API may refuse a field that only OpenAI has.
    let routes_by_key =
        api == Api::OpenAiResponses || (api == Api::OpenAi && target.name.starts_with("gpt-"));
    // Except in the chat API this also asks for thoughts, which a model that has none refuses.
    let takes_thoughts =
        api == Api::OpenAi || (mends.allows(Field::Summary) && (thinks || api == Api::Anthropic));
    ChatOptions {
        max_tokens: max_output(target, request.thinking),
        reasoning_effort: effort(target, request.thinking),
        capture_usage: Some(mends.allows(Field::Usage)),
        capture_content: Some(true),
        // The chat API's calls are read from its frames.
        capture_tool_calls: Some(api != Api::OpenAi),
        capture_reasoning_content: Some(takes_thoughts),
        prompt_cache_key: (routes_by_key && mends.allows(Field::CacheKey))
            .then(|| request.cache_key.to_owned()),
        extra_body: extra_body(target, mends, request),
        ..ChatOptions::default()
    }
}
