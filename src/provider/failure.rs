//! Why a request failed, sorted by what can be done about it.
//!
//! `agent::limit` tells a rate limit from an empty account by the English of these messages.

use crate::base::{Message, Problem, ToMessage, msg, text};
use crate::config::providers::Provider;
use crate::sys::Secrets;
use crate::sys::http::root_cause;
use jiff::Timestamp;
use jiff::fmt::rfc2822;
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::fmt;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq)]
pub enum Failure {
    Login(Message),
    /// The conversation does not fit the model's window.
    Overflow(Message),
    Busy {
        why: Message,
        wait: Option<Duration>,
    },
    CutShort(Message),
    /// The reply ended in order, with nothing to show or to run.
    Empty(Message),
    Unreachable(Message),
    Other(Message),
}

/// How providers word an overflow. They share no code for it.
const OVERFLOW_SIGNS: [&str; 12] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "reduce the length",
    "request_too_large",
    "exceeds the maximum number of tokens",
];

pub fn with_hint(why: Message, cure: Message) -> Message {
    Problem::new(why).hint(cure).to_message()
}

impl ToMessage for Failure {
    fn to_message(&self) -> Message {
        match self {
            Failure::Overflow(why) => with_hint(why.clone(), msg!("hint.send_less")),
            Failure::Busy { why, .. } => with_hint(why.clone(), msg!("hint.provider_busy")),
            Failure::Empty(why) => with_hint(why.clone(), msg!("hint.needs_tool_calls")),
            Failure::Login(why)
            | Failure::CutShort(why)
            | Failure::Unreachable(why)
            | Failure::Other(why) => why.clone(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(f)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Problem::new(failure.to_message())
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Failure::Other(problem.to_message())
    }
}

impl Failure {
    /// For the diagnostic log.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Failure::Login(_) => "login",
            Failure::Overflow(_) => "overflow",
            Failure::Busy { .. } => "busy",
            Failure::CutShort(_) => "cut short",
            Failure::Empty(_) => "empty",
            Failure::Unreachable(_) => "unreachable",
            Failure::Other(_) => "other",
        }
    }

    /// The status and the words of an answer that was an error.
    pub(super) fn answer(&self) -> Option<(u16, String)> {
        const KEY: &str = "failure.status";
        let message = self.to_message();
        let fact = |name| Some(message.find(KEY)?.argument(KEY, name)?.to_string());
        Some((fact("status")?.parse().ok()?, fact("words")?))
    }

    pub(super) fn of(provider: &Provider, error: &genai::Error) -> Self {
        match error {
            genai::Error::HttpError {
                status,
                body,
                headers,
                ..
            } => Self::of_status(provider, status.as_u16(), headers, body),
            genai::Error::WebStream { error, .. } => {
                if let Some(inner) = error.downcast_ref() {
                    Self::of(provider, inner)
                } else if let Some(transport) = error.downcast_ref() {
                    Self::of_transport(provider, transport)
                } else {
                    Self::no_end_mark(provider)
                }
            }
            // An error inside a stream that began well.
            genai::Error::ChatResponse { body, .. } => Self::in_stream(provider, &body.to_string()),
            genai::Error::StreamParse { serde_error, .. } => {
                Self::in_stream(provider, &serde_error.to_string())
            }
            error => Failure::Other(Message::literal(error_text(provider, &error.to_string()))),
        }
    }

    pub(super) fn of_transport(provider: &Provider, error: &reqwest::Error) -> Self {
        let name = &provider.name;
        let cause = root_cause(error);
        tracing::warn!(
            provider = name,
            cause,
            "the connection to the provider failed"
        );
        if error.is_builder() {
            Failure::Login(with_hint(
                msg!("failure.bad_request", name = name, cause = cause),
                provider.key_cure(),
            ))
        } else if error.is_connect() && cause.contains("certificate") {
            Failure::Other(with_hint(
                msg!(
                    "failure.unreachable",
                    url = provider.base_url,
                    cause = cause
                ),
                msg!("hint.install_certificates"),
            ))
        } else if error.is_connect() {
            Failure::Unreachable(with_hint(
                msg!(
                    "failure.unreachable",
                    url = provider.base_url,
                    cause = cause
                ),
                msg!("hint.provider_runs", name = name),
            ))
        } else if error.is_timeout() {
            let silent = msg!(
                "failure.silent",
                name = name,
                seconds = provider.silence.as_secs()
            );
            Failure::CutShort(with_hint(silent, msg!("hint.raise_silence", name = name)))
        } else {
            Failure::CutShort(msg!("failure.connection_broke", name = name, cause = cause))
        }
    }

    /// The stream ended in order, but never said why.
    pub(super) fn no_finish_reason(provider: &Provider) -> Self {
        Self::unfinished(
            provider,
            msg!("hint.allow_no_finish_reason", name = provider.name),
        )
    }

    /// The stream just stopped.
    pub(super) fn no_end_mark(provider: &Provider) -> Self {
        Self::unfinished(provider, msg!("hint.no_end_mark", name = provider.name))
    }

    fn unfinished(provider: &Provider, cure: Message) -> Self {
        Failure::CutShort(with_hint(
            msg!("failure.no_finish_reason", name = provider.name),
            cure,
        ))
    }

    pub(super) fn in_stream(provider: &Provider, body: &str) -> Self {
        let why = msg!(
            "failure.broke_off",
            name = provider.name,
            words = error_text(provider, body)
        );
        if lacks_credit(body) {
            Failure::Other(with_hint(why, msg!("hint.check_credit")))
        } else if is_overflow(body) {
            Failure::Overflow(why)
        } else if body.contains("invalid_prompt") {
            Failure::Other(with_hint(why, msg!("hint.reword_message")))
        } else {
            Failure::CutShort(why)
        }
    }

    pub(super) fn of_status(
        provider: &Provider,
        status: u16,
        headers: &HeaderMap,
        body: &str,
    ) -> Self {
        let name = &provider.name;
        tracing::warn!(
            provider = name,
            status,
            "the provider answered with an error"
        );
        let why = msg!(
            "failure.status",
            name = name,
            status = u32::from(status),
            words = error_text(provider, body)
        );
        match status {
            401 | 403 => Failure::Login(with_hint(why, provider.key_cure())),
            // Gemini's answer to a wrong key.
            400 if body.contains("API_KEY_INVALID") || body.contains("API key not valid") => {
                Failure::Login(with_hint(why, provider.key_cure()))
            }
            400 | 402 | 429 if status == 402 || lacks_credit(body) => {
                Failure::Other(with_hint(why, msg!("hint.check_credit")))
            }
            // It alone is over the limit for a minute, so no wait would help.
            429 if body.contains("Request too large") => Failure::Overflow(why),
            408 | 429 => Failure::Busy {
                why,
                wait: asked_wait(headers, body),
            },
            _ if status == 413 || is_overflow(body) => Failure::Overflow(why),
            500.. => Failure::Busy {
                why,
                wait: asked_wait(headers, body),
            },
            300..400 | 404 | 405 => {
                Failure::Other(with_hint(why, msg!("hint.provider_address", name = name)))
            }
            _ => Failure::Other(with_hint(why, msg!("hint.model_settings"))),
        }
    }
}

fn lacks_credit(body: &str) -> bool {
    body.contains("insufficient_quota") || body.contains("credit balance is too low")
}

fn is_overflow(body: &str) -> bool {
    let body = body.to_lowercase();
    OVERFLOW_SIGNS.iter().any(|sign| body.contains(sign))
}

fn message_in(body: &str) -> String {
    // A body that is not JSON is its own message.
    let json = serde_json::from_str(body).unwrap_or(Value::Null);
    let places = [
        &json["error"]["message"],
        &json[0]["error"]["message"],
        &json["message"],
        &json["error"],
    ];
    let mut message = places
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or(body)
        .to_owned();
    // OpenRouter passes on what the provider behind it said.
    let metadata = &json["error"]["metadata"];
    if let Some(name) = metadata["provider_name"].as_str() {
        message += &format!(" ({name})");
    }
    match &metadata["raw"] {
        Value::Null => {}
        Value::String(raw) => message += &format!(": {}", message_in(raw)),
        raw => message += &format!(": {}", message_in(&raw.to_string())),
    }
    if let Some(field) = json["error"]["param"]
        .as_str()
        .filter(|field| !message.contains(field))
    {
        message += &format!(" ({field})");
    }
    message
}

/// The message in an error body. Some providers repeat the key that they refused.
fn error_text(provider: &Provider, body: &str) -> String {
    let message = message_in(body);
    // A key that cannot be read was not sent, so there is none to hide.
    let secrets = Secrets::new(provider.key().unwrap_or(None));
    text::headline(&secrets.hide(message.replace('\n', " ")), 500)
}

/// `Retry-After` is seconds or a date. OpenAI also has it in milliseconds, and Gemini in the body.
fn asked_wait(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = header("retry-after-ms")
        .and_then(number)
        .map(|millis| millis / 1e3)
        .or_else(|| header("retry-after").and_then(number))
        .or_else(|| header("retry-after").and_then(seconds_until))
        .or_else(|| retry_delay(body))?;
    Duration::try_from_secs_f64(seconds.max(0.0)).ok()
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok()
}

fn seconds_until(date: &str) -> Option<f64> {
    let then = rfc2822::parse(date).ok()?.timestamp();
    Some(then.duration_since(Timestamp::now()).as_secs_f64())
}

fn retry_delay(body: &str) -> Option<f64> {
    let json: Value = serde_json::from_str(body).ok()?;
    json["error"]["details"]
        .as_array()?
        .iter()
        .find_map(|detail| number(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_asking_for_a_wait_is_read() {
        let wait = |name: &'static str, value: &str, body: &str| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            asked_wait(&headers, body).map(|wait| wait.as_millis())
        };
        assert_eq!(wait("retry-after", "7", ""), Some(7000));
        assert_eq!(wait("retry-after-ms", "250", ""), Some(250));
        assert_eq!(
            wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT", ""),
            Some(0)
        );
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT", "") > Some(1_000_000));
        assert_eq!(
            wait(
                "other",
                "",
                r#"{"error": {"details": [{}, {"retryDelay": "1.5s"}]}}"#
            ),
            Some(1500)
        );
        assert_eq!(wait("retry-after", "soon", ""), None);
    }
}
