//! Why a request failed, sorted by what can be done about it.

use crate::config::providers::Provider;
use crate::problem::Problem;
use crate::sys::Secrets;
use crate::text;
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq)]
pub enum Failure {
    Login(String),
    /// The conversation does not fit the model's window.
    Overflow(String),
    Busy {
        why: String,
        wait: Option<Duration>,
    },
    CutShort(String),
    /// The reply ended in order, with nothing to show or to run.
    Empty(String),
    Unreachable(String),
    Other(String),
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

const CREDIT_CURE: &str = "check the account's credit";

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Failure::Overflow(why) => {
                write!(
                    f,
                    "{why}\n  hint: send less at once, or use a model with a larger context window"
                )
            }
            Failure::Busy { why, .. } => {
                write!(f, "{why}\n  hint: try again later, or with another model")
            }
            Failure::Empty(why) => {
                write!(
                    f,
                    "{why}\n  hint: try again, or use a model and a server that support tool calls"
                )
            }
            Failure::Login(why)
            | Failure::CutShort(why)
            | Failure::Unreachable(why)
            | Failure::Other(why) => f.write_str(why),
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Problem::new(failure.to_string())
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Failure::Other(problem.to_string())
    }
}

pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

impl Failure {
    pub(super) fn of(provider: &Provider, error: &genai::Error) -> Self {
        match error {
            genai::Error::HttpError {
                status,
                body,
                headers,
                ..
            } => Self::of_status(provider, status.as_u16(), headers, body),
            genai::Error::WebStream { error, .. } => {
                match (error.downcast_ref(), error.downcast_ref()) {
                    (Some(inner), _) => Self::of(provider, inner),
                    (_, Some(transport)) => Self::of_transport(provider, transport),
                    _ => Self::unfinished(provider, false),
                }
            }
            // An error inside a stream that began well.
            genai::Error::ChatResponse { body, .. } => Self::in_stream(provider, &body.to_string()),
            genai::Error::StreamParse { serde_error, .. } => {
                Self::in_stream(provider, &serde_error.to_string())
            }
            error => Failure::Other(said(provider, &error.to_string())),
        }
    }

    pub(super) fn of_transport(provider: &Provider, error: &reqwest::Error) -> Self {
        let (name, cause) = (&provider.name, root_cause(error));
        if error.is_builder() {
            Failure::Login(format!(
                "cannot make a request to {name}: {cause}\n  hint: {}",
                provider.key_cure()
            ))
        } else if error.is_connect() {
            let cure = format!("check that the server runs, and base_url under [providers.{name}]");
            Failure::Unreachable(format!(
                "cannot reach {}: {cause}\n  hint: {cure}",
                provider.base_url
            ))
        } else {
            Failure::CutShort(format!("the connection to {name} broke: {cause}"))
        }
    }

    pub(super) fn unfinished(provider: &Provider, ended_in_order: bool) -> Self {
        let name = &provider.name;
        let cure = match ended_in_order {
            true => format!(
                "if it never sends one, set allow_missing_finish_reason = true under [providers.{name}]"
            ),
            false => format!(
                "if this keeps happening, check api and base_url under [providers.{name}]; \
                 allow_missing_finish_reason = true helps only if the stream has its end mark, such as [DONE]"
            ),
        };
        Failure::CutShort(format!(
            "the reply from {name} ended with no finish reason\n  hint: {cure}"
        ))
    }

    pub(super) fn in_stream(provider: &Provider, body: &str) -> Self {
        let why = format!(
            "{} broke off its reply: {}",
            provider.name,
            said(provider, body)
        );
        match body {
            _ if lacks_credit(body) => Failure::Other(format!("{why}\n  hint: {CREDIT_CURE}")),
            _ if is_overflow(body) => Failure::Overflow(why),
            _ if body.contains("invalid_prompt") => Failure::Other(format!(
                "{why}\n  hint: reword the message, or use another model"
            )),
            _ => Failure::CutShort(why),
        }
    }

    pub(super) fn of_status(
        provider: &Provider,
        status: u16,
        headers: &HeaderMap,
        body: &str,
    ) -> Self {
        let why = format!(
            "{} answered {status}: {}",
            provider.name,
            said(provider, body)
        );
        let with = |cure: &str| format!("{why}\n  hint: {cure}");
        match status {
            401 | 403 => Failure::Login(with(&provider.key_cure())),
            // Gemini's answer to a wrong key.
            400 if body.contains("API_KEY_INVALID") || body.contains("API key not valid") => {
                Failure::Login(with(&provider.key_cure()))
            }
            400 | 402 | 429 if status == 402 || lacks_credit(body) => {
                Failure::Other(with(CREDIT_CURE))
            }
            408 | 429 => Failure::Busy {
                why,
                wait: asked_wait(headers, body),
            },
            _ if status == 413 || is_overflow(body) => Failure::Overflow(why),
            500.. => Failure::Busy {
                why,
                wait: asked_wait(headers, body),
            },
            300..400 | 404 | 405 => Failure::Other(with(&format!(
                "check the model's name, and api and base_url under [providers.{}]",
                provider.name
            ))),
            _ => Failure::Other(with(
                "check the model's name; if it refuses images or a thinking level, set `images` or `thinking_levels` for it",
            )),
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

/// The message in an error body. Some providers repeat the key that they refused.
fn said(provider: &Provider, body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [
        &json["error"]["message"],
        &json[0]["error"]["message"],
        &json["message"],
        &json["error"],
    ];
    let message = places.into_iter().find_map(Value::as_str).unwrap_or(body);
    text::headline(
        &Secrets::new(provider.key().ok().flatten()).hide(message.replace('\n', " ")),
        500,
    )
}

/// `Retry-After` is seconds or a date. OpenAI also has it in milliseconds, and Gemini in the body.
fn asked_wait(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let until = |date: &str| {
        Some(
            jiff::fmt::rfc2822::parse(date)
                .ok()?
                .timestamp()
                .duration_since(jiff::Timestamp::now())
                .as_secs_f64(),
        )
    };
    let in_body = || {
        let json: Value = serde_json::from_str(body).ok()?;
        json["error"]["details"]
            .as_array()?
            .iter()
            .find_map(|detail| number(detail["retryDelay"].as_str()?.strip_suffix('s')?))
    };
    let millis = header("retry-after-ms")
        .and_then(number)
        .map(|millis| millis / 1e3);
    let seconds = millis
        .or_else(|| header("retry-after").and_then(|value| number(value).or_else(|| until(value))))
        .or_else(in_body)?;
    Duration::try_from_secs_f64(seconds.max(0.0)).ok()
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
