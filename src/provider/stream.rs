//! One attempt at a reply. Only a stream that says why it ended is an answer.

use super::circling::goes_in_circles;
use super::exchange::{Completion, Listener, Progress, Request, Stop};
use super::failure::{Failure, with_hint};
use super::frames::{Frames, REPLY_LIMIT};
use super::mends::Mends;
use super::message::Part;
use super::{options, request};
use crate::base::usage::Usage;
use crate::base::{lock, msg};
use crate::config::models::Target;
use crate::config::providers::{Api, Prices, Provider};
use crate::sys::files::MIB;
use futures::StreamExt;
use genai::chat::{ChatStream, ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// For a stream that sends nothing but keep-alives.
const IDLE_LIMIT: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Streamed {
    text: String,
    thinking: String,
    /// The size of each call so far, by its id.
    calls: HashMap<String, usize>,
    first_token: Option<Instant>,
    /// Which block or item the latest text was of.
    text_block: usize,
    /// It was not read to its end, since it only repeats itself.
    is_circling: bool,
}

pub async fn read(
    connection: &genai::Client,
    target: &Target,
    mends: &Mends,
    key: Option<String>,
    asked: Request<'_>,
    listen: Listener<'_>,
) -> Result<Completion, Failure> {
    let provider = &target.provider;
    let frames = Arc::new(Mutex::new(Frames::default()));
    let api = provider.api;
    let tap = frames.clone();
    let options = options::options(target, mends, asked).with_raw_frame_fn(move |_, frame| {
        // A frame that is not JSON, such as `[DONE]`, holds nothing that genai misses.
        if let Some(json) = frame.json() {
            lock(&tap).read(api, &json);
        }
    });
    let began = Instant::now();
    let service = request::service(target, key, asked);
    let response = connection
        .exec_chat_stream(service, request::chat(target, asked), Some(&options))
        .await;
    let response = response.map_err(|error| Failure::of(provider, &error))?;
    let mut streamed = Streamed::default();
    let end = streamed
        .follow(response.stream, &frames, provider, listen)
        .await?;
    let frames = std::mem::take(&mut *lock(&frames));

    let reason = match &frames.finish_reason {
        Some(reason) => Some(StopReason::from(reason.clone())),
        None => end
            .as_ref()
            .and_then(|end| end.captured_stop_reason.clone()),
    };
    let usage = usage(
        target,
        end.as_ref().and_then(|end| end.captured_usage.as_ref()),
        &frames.usage,
    );
    let promised_calls = matches!(reason, Some(StopReason::ToolCall(_)));
    let stop = match reason {
        _ if frames.refusal.is_some() => Stop::Refused,
        _ if streamed.is_circling => Stop::Circling,
        Some(reason) if !reason.raw().is_empty() => stop_for(target, reason, &usage)?,
        _ if end.is_none() => return Err(Failure::no_end_mark(provider)),
        _ if provider.allow_missing_finish_reason => Stop::Finished,
        _ => return Err(Failure::no_finish_reason(provider)),
    };
    if let Some(text) = &frames.refusal
        && !text.is_empty()
    {
        listen(Progress::Text(text.clone()));
    }
    let first_token = streamed.first_token.unwrap_or_else(Instant::now);
    let parts = streamed.into_parts(api, end, frames);
    if stop == Stop::Finished && !parts.iter().any(|part| matches!(part, Part::Call(_))) {
        if promised_calls {
            return Err(Failure::Empty(msg!(
                "failure.no_call",
                name = provider.name
            )));
        }
        if !asked.may_be_empty && Part::join_texts(&parts).trim().is_empty() {
            return Err(Failure::Empty(msg!("failure.empty", name = provider.name)));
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

/// A reason that no API documents counts as a broken reply.
fn stop_for(target: &Target, reason: StopReason, usage: &Usage) -> Result<Stop, Failure> {
    match reason {
        StopReason::MaxTokens(reason) if filled_window(target, &reason, usage) => {
            Ok(Stop::WindowFull)
        }
        StopReason::MaxTokens(_) => Ok(Stop::OutOfTokens),
        StopReason::ContentFilter(_) => Ok(Stop::Refused),
        StopReason::Other(reason) if !["eos", "eos_token", "end"].contains(&reason.as_str()) => {
            Err(Failure::CutShort(msg!(
                "failure.odd_ending",
                name = target.provider.name,
                reason = reason
            )))
        }
        _ => Ok(Stop::Finished),
    }
}

/// Most APIs have one reason for both limits. Servers stop a few tokens short of the window's end.
fn filled_window(target: &Target, reason: &str, usage: &Usage) -> bool {
    let total = usage.total_tokens().unwrap_or(0);
    ["model_context_window_exceeded", "model_length"].contains(&reason)
        || target
            .model
            .context_window
            .is_some_and(|window| window > 0 && total >= window - window / 100)
}

impl Streamed {
    /// Reads the stream to its end. `None` if it had no end mark.
    async fn follow(
        &mut self,
        mut stream: ChatStream,
        frames: &Mutex<Frames>,
        provider: &Provider,
        listen: Listener<'_>,
    ) -> Result<Option<StreamEnd>, Failure> {
        loop {
            let Ok(event) = tokio::time::timeout(IDLE_LIMIT, stream.next()).await else {
                return Err(Failure::CutShort(msg!(
                    "failure.silent",
                    name = provider.name,
                    seconds = IDLE_LIMIT.as_secs()
                )));
            };
            let frames = lock(frames);
            if self.size().max(frames.size) > REPLY_LIMIT {
                return Err(Failure::Other(with_hint(
                    msg!("failure.too_long", size = REPLY_LIMIT / MIB),
                    msg!("hint.set_max_output"),
                )));
            }
            match event {
                None => return Ok(None),
                Some(Ok(ChatStreamEvent::End(end))) => return Ok(Some(end)),
                Some(Ok(event)) => self.add(event, &frames, listen),
                // To genai, a prompt that Gemini blocked is a broken frame.
                Some(Err(_)) if frames.refusal.is_some() => return Ok(None),
                Some(Err(_)) if frames.error.is_object() => {
                    return Err(Failure::in_stream(provider, &frames.error.to_string()));
                }
                Some(Err(error)) => return Err(Failure::of(provider, &error)),
            }
            if self.is_circling {
                return Ok(None);
            }
        }
    }

    fn add(&mut self, event: ChatStreamEvent, frames: &Frames, listen: Listener<'_>) {
        match event {
            ChatStreamEvent::Chunk(chunk) => {
                if std::mem::replace(&mut self.text_block, frames.begun) != frames.begun
                    && !self.text.is_empty()
                {
                    listen(Progress::Text("\n\n".to_owned()));
                }
                self.text.push_str(&chunk.content);
                self.is_circling = goes_in_circles(&self.text, chunk.content.len());
                listen(Progress::Text(chunk.content));
            }
            ChatStreamEvent::ReasoningChunk(chunk) => {
                self.thinking.push_str(&chunk.content);
                self.is_circling = goes_in_circles(&self.thinking, chunk.content.len());
                listen(Progress::Thinking(chunk.content));
            }
            // Each chunk holds the whole call so far, except in the chat API, where `frames` does.
            ChatStreamEvent::ToolCallChunk(chunk) => {
                let call = chunk.tool_call;
                let bytes = call.fn_arguments.as_str().map_or(0, str::len);
                self.calls.insert(call.call_id, 1024 + bytes);
                let (tool, bytes) = frames.latest_call().unwrap_or((call.fn_name, bytes));
                listen(Progress::Call { tool, bytes });
            }
            _ => return,
        }
        self.first_token.get_or_insert_with(Instant::now);
    }

    fn size(&self) -> usize {
        self.text.len() + self.thinking.len() + self.calls.values().sum::<usize>()
    }

    fn into_parts(self, api: Api, end: Option<StreamEnd>, frames: Frames) -> Vec<Part> {
        if api == Api::Anthropic {
            return frames.blocks.into_parts();
        }
        // Some proxies finish no item, or only some kinds.
        let count =
            |is_kind: fn(&Part) -> bool| frames.items.iter().filter(|part| is_kind(part)).count();
        let has_text = self.text.is_empty() || count(|part| matches!(part, Part::Text(_))) > 0;
        if !frames.items.is_empty()
            && has_text
            && count(|part| matches!(part, Part::Call(_))) >= self.calls.len()
        {
            return frames.items;
        }
        let content = match end {
            Some(end) if api != Api::OpenAi => match end.captured_content {
                Some(content) => content.into_parts(),
                None => Vec::new(),
            },
            _ => {
                let mut content = vec![ContentPart::Text(self.text)];
                content.extend(frames.calls().map(ContentPart::ToolCall));
                content
            }
        };
        let mut parts: Vec<Part> = frames.reasoning.into_iter().map(Part::Opaque).collect();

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
        json!(parsed)
    };
    let Some(prompt) = raw["prompt_tokens"].as_u64().filter(|count| *count > 0) else {
        return Usage::UNREPORTED;
    };
    let details = &raw["prompt_tokens_details"];
    let cache_read = details["cached_tokens"]
        .as_u64()
        .or(raw["prompt_cache_hit_tokens"].as_u64());
    let cache_write = details["cache_creation_tokens"]
        .as_u64()
        .or(details["cache_write_tokens"].as_u64());
    let cached = cache_read
        .unwrap_or(0)
        .saturating_add(cache_write.unwrap_or(0));
    let mut usage = Usage {
        // The prompt's count includes what was read from the cache and written to it.
        input: Some(prompt.saturating_sub(cached)),
        output: raw["completion_tokens"].as_u64(),
        cache_read,
        cache_write,
        ..Usage::default()
    };
    // OpenRouter says what it charged.
    usage.cost = raw["cost"]
        .as_f64()
        .or_else(|| Some(cost(&usage, target.model.cost?)));
    usage.unpriced = usage.cost.is_none();
    usage
}

/// In dollars. Prices are for a million tokens.
fn cost(usage: &Usage, prices: Prices) -> f64 {
    let amounts = [
        (usage.input, prices.input),
        (usage.output, prices.output),
        (usage.cache_read, prices.cache_read.unwrap_or(prices.input)),
        (
            usage.cache_write,
            prices.cache_write.unwrap_or(prices.input),
        ),
    ];
    let total: f64 = amounts
        .iter()
        .map(|(tokens, price)| tokens.unwrap_or(0) as f64 * price)
        .sum();
    total / 1e6
}
