//! A provider's list of models, with what it says about each. genai would keep only the names.

use super::failure::{Failure, with_hint};
use super::http;
use crate::base::{ToMessage, msg};
use crate::config::providers::{Api, Model, Models, Prices, Provider};
use crate::sys::files::MIB;
use serde_json::Value;
use std::time::Duration;

const LIST_LIMIT: usize = 16 * MIB;

pub async fn fetch_models(provider: &Provider) -> Result<Models, Failure> {
    let key = provider
        .key()
        .map_err(|problem| Failure::Login(problem.to_message()))?;
    let get = |query: &str| {
        http::client(provider)
            .map(|client| client.get(format!("{}/models{query}", provider.base_url)))
    };
    let request = match (provider.api, key) {
        (Api::Recorded, _) => return Ok(provider.models()),
        (Api::Anthropic, key) => get("?limit=1000")?
            .header("anthropic-version", "2023-06-01")
            .header("x-api-key", key.unwrap_or_default()),
        (Api::Gemini, key) => {
            get("?pageSize=1000")?.header("x-goog-api-key", key.unwrap_or_default())
        }
        (_, Some(key)) => get("")?.bearer_auth(key),
        (_, None) => get("")?,
    };
    let body = http::download(
        provider,
        request.timeout(Duration::from_secs(30)),
        LIST_LIMIT,
    )
    .await?;
    let not_a_list = || {
        Failure::Other(with_hint(
            msg!("failure.not_a_list", url = provider.base_url),
            msg!("hint.models_address"),
        ))
    };
    let json: Value = serde_json::from_str(&body).map_err(|_| not_a_list())?;
    let list = match json.get("data").or(json.get("models")) {
        Some(Value::Array(list)) if !list.is_empty() => list,
        // Ollama gives null until its first model is pulled.
        Some(Value::Array(_) | Value::Null) if json["error"].is_null() => {
            return Err(Failure::Other(with_hint(
                msg!("failure.no_models", url = provider.base_url),
                msg!("hint.load_model"),
            )));
        }
        _ => return Err(not_a_list()),
    };
    tracing::info!(
        provider = provider.name,
        models = list.len(),
        "fetched the list of models"
    );
    Ok(list.iter().filter_map(model).collect())
}

fn model(entry: &Value) -> Option<(String, Model)> {
    let name = entry["id"].as_str().or(entry["name"]
        .as_str()
        .map(|name| name.trim_start_matches("models/")))?;
    let has = |list: &Value, item: &str| {
        list.as_array()
            .map(|list| list.iter().any(|listed| listed == item))
    };
    if has(&entry["supportedGenerationMethods"], "generateContent") == Some(false) {
        return None;
    }
    let count = |pointers: &[&str]| {
        pointers
            .iter()
            .find_map(|pointer| entry.pointer(pointer)?.as_u64().filter(|count| *count > 0))
    };
    // OpenRouter gives dollars for one token, as text, and -1 where the price varies.
    let price = |name: &str| {
        let per_token: f64 = entry["pricing"][name].as_str()?.parse().ok()?;
        (per_token >= 0.0).then_some(per_token * 1e6)
    };
    let cost = match (price("prompt"), price("completion")) {
        (Some(input), Some(output)) => Some(Prices {
            input,
            output,
            cache_read: price("input_cache_read"),
            cache_write: price("input_cache_write"),
        }),
        _ => None,
    };
    let model = Model {
        // Anthropic, Gemini, OpenRouter, vLLM and llama.cpp, in that order.
        context_window: count(&[
            "/max_input_tokens",
            "/inputTokenLimit",
            "/context_length",
            "/max_model_len",
            "/meta/n_ctx",
        ]),
        max_output: None,
        output_limit: count(&["/max_tokens"]).and_then(|limit| limit.try_into().ok()),
        cost,
        images: has(&entry["architecture"]["input_modalities"], "image"),
        thinking_levels: None,
    };
    Some((name.to_owned(), model))
}
