//! One attempt at a reply. Only a stream that says why it ended is an answer.

use super::frames::{Frames, REPLY_LIMIT};
use super::{Completion, Failure, Listener, Part, Progress, Request, Stop, options, request};
use crate::config::models::Target;
use crate::config::providers::Api;
use crate::sys::files::MIB;
use crate::usage::Usage;
use futures::StreamExt;
use genai::chat::{ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

const SILENCE_LIMIT: Duration = Duration::from_secs(300);

#[derive(Default)]
struct Streamed {
    text: String,
    thinking: String,
    /// The size of each call so far, by its id.
    calls: HashMap<String, usize>,
    first_token: Option<Instant>,
}

pub async fn read(
    connection: &genai::Client,
    target: &Target,
    key: Option<String>,
    asked: Request<'_>,
    listen: Listener<'_>,
) -> Result<Completion, Failure> {
    let (provider, frames) = (&target.provider, Arc::new(Mutex::new(Frames::default())));
    let seen = || frames.lock().unwrap_or_else(PoisonError::into_inner);
    let (api, tap) = (provider.api, frames.clone());
    let options = options::options(target, asked).with_raw_frame_fn(move |_, frame| {
        tap.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take(api, &frame.json().unwrap_or_default());
    });
    let (began, service) = (Instant::now(), request::service(target, key, asked));
    let response = connection
        .exec_chat_stream(service, request::chat(target, asked), Some(&options))
        .await;
    let mut stream = response
        .map_err(|error| Failure::of(provider, &error))?
        .stream;
    let mut streamed = Streamed::default();
    let end = loop {
        let silent = |_| {
            Failure::CutShort(format!(
                "{} sent nothing for {}s",
                provider.name,
                SILENCE_LIMIT.as_secs()
            ))
        };
        let event = tokio::time::timeout(SILENCE_LIMIT, stream.next())
            .await
            .map_err(silent)?;
        let seen = seen();
        if streamed.size().max(seen.size) > REPLY_LIMIT {
            return Err(Failure::Other(format!(
                "the model's reply passed {} MiB\n  hint: set max_output for it",
                REPLY_LIMIT / MIB
            )));
        }
        match event {
            None => break None,
            Some(Ok(ChatStreamEvent::End(end))) => break Some(end),
            Some(Ok(event)) => streamed.take(event, listen),
            // To genai, a prompt that Gemini blocked is a broken frame.
            Some(Err(_)) if seen.refusal.is_some() => break None,
            Some(Err(_)) if seen.error.is_object() => {
                return Err(Failure::in_stream(provider, &seen.error.to_string()));
            }
            Some(Err(error)) => return Err(Failure::of(provider, &error)),
        }
    };
    let frames = std::mem::take(&mut *seen());
    let reason = frames.finish_reason.clone().map(StopReason::from).or(end
        .as_ref()
        .and_then(|end| end.captured_stop_reason.clone()));
    let usage = usage(
        target,
        end.as_ref().and_then(|end| end.captured_usage.as_ref()),
        &frames.usage,
    );
    let promised_calls = matches!(reason, Some(StopReason::ToolCall(_)));
    let stop = match reason.filter(|reason| !reason.raw().is_empty()) {
        _ if frames.refusal.is_some() => Stop::Refused,
        Some(StopReason::MaxTokens(reason)) if filled_window(target, &reason, &usage) => {
            Stop::WindowFull
        }
        Some(StopReason::MaxTokens(_)) => Stop::OutOfTokens,
        Some(StopReason::ContentFilter(_)) => Stop::Refused,
        Some(StopReason::Other(reason))
            if !["eos", "eos_token", "end"].contains(&reason.as_str()) =>
        {
            return Err(Failure::CutShort(format!(
                "{} ended its reply with `{reason}`",
                provider.name
            )));
        }
        Some(_) => Stop::Finished,
        None if end.is_some() && provider.allow_missing_finish_reason => Stop::Finished,
        None => return Err(Failure::unfinished(provider, end.is_some())),
    };
    frames
        .refusal
        .clone()
        .filter(|text| !text.is_empty())
        .into_iter()
        .for_each(|text| listen(Progress::Text(text)));
    let first_token = streamed.first_token.unwrap_or_else(Instant::now);
    let parts = streamed.into_parts(api, end, frames);
    if stop == Stop::Finished && !parts.iter().any(|part| matches!(part, Part::Call(_))) {
        if promised_calls {
            return Err(Failure::Empty(format!(
                "{} announced a tool call and sent none",
                provider.name
            )));
        }
        if !parts
            .iter()
            .any(|part| matches!(part, Part::Text(text) if !text.trim().is_empty()))
        {
            return Err(Failure::Empty(format!(
                "{} sent an empty reply",
                provider.name
            )));
        }
    }
    Ok(Completion {
        parts,
        stop,
        usage,
        first_token: first_token - began,
        generation: first_token.elapsed(),
    })
}

/// Most APIs have one reason for both limits. Servers stop a few tokens short of the window's end.
fn filled_window(target: &Target, reason: &str, usage: &Usage) -> bool {
    let counts = [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ];
    let total = counts.into_iter().flatten().fold(0, u64::saturating_add);
    ["model_context_window_exceeded", "model_length"].contains(&reason)
        || target
            .model
            .context_window
            .is_some_and(|window| window > 0 && total >= window - window / 100)
}

impl Streamed {
    fn take(&mut self, event: ChatStreamEvent, listen: Listener<'_>) {
        match event {
            ChatStreamEvent::Chunk(chunk) => {
                self.text.push_str(&chunk.content);
                listen(Progress::Text(chunk.content));
            }
            ChatStreamEvent::ReasoningChunk(chunk) => {
                self.thinking.push_str(&chunk.content);
                listen(Progress::Thinking(chunk.content));
            }
            // Each chunk holds the whole call so far.
            ChatStreamEvent::ToolCallChunk(chunk) => {
                let size = 1024 + chunk.tool_call.fn_arguments.as_str().map_or(0, str::len);
                self.calls.insert(chunk.tool_call.call_id, size);
            }
            _ => return,
        }
        self.first_token.get_or_insert_with(Instant::now);
    }

    fn size(&self) -> usize {
        self.text.len() + self.thinking.len() + self.calls.values().sum::<usize>()
    }

    fn into_parts(self, api: Api, end: Option<StreamEnd>, frames: Frames) -> Vec<Part> {
        let content = match end.filter(|_| api != Api::OpenAi) {
            Some(end) => end
                .captured_content
                .map(|content| content.into_parts())
                .unwrap_or_default(),
            None => [ContentPart::Text(self.text)]
                .into_iter()
                .chain(frames.calls().map(ContentPart::ToolCall))
                .collect(),
        };
        let mut parts: Vec<Part> = frames.reasoning.into_iter().map(Part::Opaque).collect();
        if !content
            .iter()
            .any(|part| matches!(part, ContentPart::ThoughtSignature(_)))
        {
            parts.extend(frames.signatures.into_iter().map(Part::Signature));
        }
        parts.extend(content.into_iter().filter_map(request::part));
        if !self.thinking.is_empty() && !parts.iter().any(|part| matches!(part, Part::Thinking(_)))
        {
            parts.insert(0, Part::Thinking(self.thinking));
        }
        parts
    }
}

fn usage(target: &Target, parsed: Option<&genai::chat::Usage>, raw: &Value) -> Usage {
    let raw = if raw.is_object() {
        raw.clone()
    } else {
        serde_json::to_value(parsed).unwrap_or_default()
    };
    let (Some(prompt), output) = (
        raw["prompt_tokens"].as_u64().filter(|count| *count > 0),
        raw["completion_tokens"].as_u64(),
    ) else {
        return Usage::UNREPORTED;
    };
    let details = &raw["prompt_tokens_details"];
    let cache_read = details["cached_tokens"]
        .as_u64()
        .or(raw["prompt_cache_hit_tokens"].as_u64());
    let cache_write = details["cache_creation_tokens"]
        .as_u64()
        .or(details["cache_write_tokens"].as_u64());
    let (read, written) = (cache_read.unwrap_or(0), cache_write.unwrap_or(0));
    // The prompt's count includes what was read from the cache and written to it.
    let input = prompt.saturating_sub(read).saturating_sub(written);
    let priced = target.model.cost.map(|price| {
        let (read_price, write_price) = (
            price.cache_read.unwrap_or(price.input),
            price.cache_write.unwrap_or(price.input),
        );
        let amounts = [
            (input, price.input),
            (output.unwrap_or(0), price.output),
            (read, read_price),
            (written, write_price),
        ];
        amounts
            .iter()
            .map(|(tokens, price)| *tokens as f64 * price)
            .sum::<f64>()
            / 1e6
    });
    // OpenRouter says what it charged.
    let cost = raw["cost"].as_f64().or(priced);
    Usage {
        input: Some(input),
        output,
        cache_read,
        cache_write,
        cost,
        partial: cost.is_none(),
    }
}
