//! Telling a quota or rate limit from other failures, by what agents and providers say.

use crate::base::{Message, text};
use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;

const SIGNS: [&str; 14] = [
    "rate limit exceeded",
    "rate limit reached",
    "rate limited",
    "rate limit error",
    "too many requests",
    "usage limit",
    "quota exceeded",
    "exceeded your current quota",
    "resource exhausted",
    "hour limit reached",
    "status 429",
    "error 429",
    "http 429",
    "overloaded error",
];
/// Waiting does not cure these.
const UNPAID: [&str; 4] = [
    "disk quota",
    "insufficient quota",
    "credit balance",
    "insufficient balance",
];
const BEFORE_A_WAIT: [&str; 6] = [
    "retry after",
    "try again in",
    "retry in",
    "retrydelay",
    "resets in",
    "reset after",
];

const DAY_MS: i64 = 86_400_000;

/// A quota or rate limit, which passes with time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limit {
    /// How long to wait, if the failure says.
    pub wait_ms: Option<u64>,
}

/// The limit that a failure tells of. `now` is in milliseconds since the epoch.
pub fn behind(failure: &Message, now: u64) -> Option<Limit> {
    // The built-in agent reports facts. Other agents, and providers, have only their words.
    if ["hint.check_credit", "hint.send_less"]
        .iter()
        .any(|cure| failure.find(cure).is_some())
    {
        return None;
    }
    let fact = |key, name| Some(failure.find(key)?.argument(key, name)?.to_string());
    let told = in_words(&failure.in_english(), now);
    if told.is_none() && fact("failure.status", "status").as_deref() != Some("429") {
        return None;
    }
    let asked = fact("hint.asked_to_wait", "wait").and_then(|wait| duration(&wait));
    Some(Limit {
        wait_ms: asked.or(told.and_then(|limit| limit.wait_ms)),
    })
}

fn in_words(failure: &str, now: u64) -> Option<Limit> {
    let text = text::tail(failure, 2000)
        .to_lowercase()
        .replace(['_', '-'], " ")
        .replace(['"', ':', '('], "");
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let named = BEFORE_A_WAIT
        .iter()
        .find_map(|words| duration(text.split_once(words)?.1));
    // Claude names which of its limits it is, as in "hit your 5-hour limit".
    let is_claudes =
        has(&["hit your ", "reached your ", "out of extra usage"]) && has(&[" limit", "resets"]);
    let is_limit =
        has(&SIGNS) || is_claudes || (has(&["rate limit", "429", "quota"]) && named.is_some());
    if !is_limit || has(&UNPAID) {
        return None;
    }
    let wait_ms = named
        .or_else(|| until_timestamp(&text, now))
        .or_else(|| until_clock(failure, now));
    Some(Limit {
        wait_ms: wait_ms.map(|wait| wait.max(1000)),
    })
}

/// Claude gives the moment, in seconds since the epoch.
fn until_timestamp(text: &str, now: u64) -> Option<u64> {
    let (_, rest) = text.split_once("reached|")?;
    let seconds: u64 = rest.get(..10)?.parse().ok()?;
    Some((seconds * 1000).saturating_sub(now))
}

/// The start of `text` whose characters all fit, and the rest.
fn split_while(text: &str, fits: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !fits(c)).unwrap_or(text.len()))
}

/// `resets 3pm (Europe/Paris)` or `try again at 3:05 PM`. With no zone it is local time.
fn until_clock(failure: &str, now: u64) -> Option<u64> {
    let lower = failure.to_ascii_lowercase();
    let at = ["resets at ", "reset at ", "resets ", "try again at "]
        .iter()
        .find_map(|words| Some(lower.find(words)? + words.len()))?;
    let (clock, rest) = split_while(&lower[at..], |c| c.is_ascii_digit() || c == ':');
    let (hour, minute) = clock.split_once(':').unwrap_or((clock, "0"));
    let hour = match (hour.parse::<i8>().ok()?, rest.trim_start().get(..2)) {
        (hour, Some("pm")) => hour % 12 + 12,
        (hour, Some("am")) => hour % 12,
        (hour, _) if clock.contains(':') => hour,
        _ => return None,
    };
    let time = Time::new(hour, minute.parse().ok()?, 0, 0).ok()?;
    let zone = failure[at..]
        .split(['(', ')'])
        .nth(1)
        .and_then(|name| TimeZone::get(name).ok())
        .unwrap_or_else(TimeZone::system);
    let now = i64::try_from(now).ok()?;
    let today = Timestamp::from_millisecond(now).ok()?.to_zoned(zone);
    let then = today.with().time(time).build().ok()?;
    // A time that has passed today means tomorrow's.
    Some((then.timestamp().as_millisecond() - now).rem_euclid(DAY_MS) as u64)
}

/// `20`, `1m30s`, `2 hours 5 minutes` or `1.5s`, at the start of `text`.
fn duration(mut text: &str) -> Option<u64> {
    let mut total = None;
    loop {
        let (number, rest) = split_while(text.trim_start(), |c| c.is_ascii_digit() || c == '.');
        let Ok(number) = number.parse::<f64>() else {
            return total;
        };
        let (unit, rest) = split_while(rest.trim_start(), |c| c.is_ascii_alphabetic());
        let scale = match unit.trim_end_matches('s') {
            "m" if unit == "ms" => 1.0,
            "m" | "min" | "minute" => 60e3,
            "h" | "hr" | "hour" => 3600e3,
            "d" | "day" => 86400e3,
            _ => 1e3,
        };
        total = Some(((number * scale) as u64).saturating_add(total.unwrap_or(0)));
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::msg;

    #[test]
    fn limits_are_told_from_other_failures_with_the_wait_that_they_name() {
        for (failure, wanted) in [
            (
                "Rate limit reached for gpt. Please try again in 1m30.5s.",
                Some(Some(90_500)),
            ),
            ("exit 1: HTTP 429, Retry-After: 20", Some(Some(20_000))),
            (
                "RESOURCE_EXHAUSTED {\"retryDelay\": \"7s\"}",
                Some(Some(7_000)),
            ),
            (
                "You've hit your usage limit. Try again in 2 hours 5 minutes.",
                Some(Some(7_500_000)),
            ),
            (
                "Claude AI usage limit reached|1700000060",
                Some(Some(60_000)),
            ),
            ("{\"type\":\"rate_limit_error\"}", Some(None)),
            (
                "You've hit your limit · resets 11pm (UTC)",
                Some(Some(2_800_000)),
            ),
            (
                "You've hit your 5-hour limit · resets 11pm (UTC)",
                Some(Some(2_800_000)),
            ),
            ("You've reached your weekly limit", Some(None)),
            (
                "You're out of extra usage · resets 11pm (UTC)",
                Some(Some(2_800_000)),
            ),
            ("Your org is out of usage · add funds to continue", None),
            ("write failed: Disk quota exceeded", None),
            (
                "429 insufficient_quota: You exceeded your current quota",
                None,
            ),
            ("exit 101: panicked at src/rate_limit.rs:429", None),
        ] {
            let limit = behind(&Message::literal(failure), 1_700_000_000_000);
            assert_eq!(limit.map(|limit| limit.wait_ms), wanted, "{failure}");
        }
    }

    #[test]
    fn the_built_in_agents_limits_are_known_by_their_facts() {
        let status = |status: u32| msg!("failure.status", name = "p", status = status, words = "");
        let with = |hint| Message::Lines(vec![status(429), hint]);
        let wait_of = |failure| behind(&failure, 0).map(|limit| limit.wait_ms);
        assert_eq!(wait_of(status(429)), Some(None));
        assert_eq!(wait_of(status(500)), None);
        assert_eq!(wait_of(with(msg!("hint.check_credit"))), None);
        let asked = msg!("hint.asked_to_wait", wait = "2m05s");
        assert_eq!(wait_of(with(asked)), Some(Some(125_000)));
    }
}
