//! Telling a quota or rate limit from other failures, by what agents and providers say.

const SIGNS: [&str; 16] = [
    "rate limit exceeded",
    "rate limit reached",
    "rate limited",
    "rate limit error",
    "too many requests",
    "usage limit",
    "quota exceeded",
    "exceeded your current quota",
    "resource exhausted",
    "hit your limit",
    "hour limit reached",
    "status 429",
    "error 429",
    "http 429",
    "answered 429",
    "overloaded error",
];
/// Waiting does not cure these.
const UNPAID: [&str; 5] = [
    "disk quota",
    "insufficient quota",
    "credit balance",
    "account's credit",
    "insufficient balance",
];
const BEFORE_A_WAIT: [&str; 7] = [
    "asks to wait",
    "retry after",
    "try again in",
    "retry in",
    "retrydelay",
    "resets in",
    "reset after",
];

/// `Some` for a limit, with the milliseconds to wait if the failure names them.
pub fn wait(failure: &str, now: u64) -> Option<Option<u64>> {
    let text = crate::text::tail(failure, 2000)
        .to_lowercase()
        .replace(['_', '-'], " ")
        .replace(['"', ':', '('], "");
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let named = BEFORE_A_WAIT
        .iter()
        .find_map(|words| duration(text.split_once(words)?.1));
    let is_limit = has(&SIGNS) || (has(&["rate limit", "429", "quota"]) && named.is_some());
    // Claude gives the moment, in seconds since the epoch.
    let moment = || {
        text.split_once("reached|")?
            .1
            .get(..10)?
            .parse::<u64>()
            .ok()
            .map(|at| (at * 1000).saturating_sub(now))
    };
    (is_limit && !has(&UNPAID)).then(|| {
        named
            .or_else(moment)
            .or_else(|| until_clock(failure, now))
            .map(|wait| wait.max(1000))
    })
}

/// `resets 3pm (Europe/Paris)` or `try again at 3:05 PM`. With no zone it is local time.
fn until_clock(failure: &str, now: u64) -> Option<u64> {
    let lower = failure.to_ascii_lowercase();
    let at = ["resets at ", "reset at ", "resets ", "try again at "]
        .iter()
        .find_map(|words| Some(lower.find(words)? + words.len()))?;
    let (clock, rest) = lower[at..].split_at(
        lower[at..]
            .find(|c: char| !c.is_ascii_digit() && c != ':')
            .unwrap_or(lower.len() - at),
    );
    let (hour, minute) = clock.split_once(':').unwrap_or((clock, "0"));
    let hour = match (hour.parse::<i8>().ok()?, rest.trim_start().get(..2)) {
        (hour, Some("pm")) => hour % 12 + 12,
        (hour, Some("am")) => hour % 12,
        (hour, _) => Some(hour).filter(|_| clock.contains(':'))?,
    };
    let named = failure[at..]
        .split(['(', ')'])
        .nth(1)
        .and_then(|name| jiff::tz::TimeZone::get(name).ok());
    let today = jiff::Timestamp::from_millisecond(now.try_into().ok()?)
        .ok()?
        .to_zoned(named.unwrap_or_else(jiff::tz::TimeZone::system));
    let then = today
        .with()
        .time(jiff::civil::Time::new(hour, minute.parse().ok()?, 0, 0).ok()?)
        .build()
        .ok()?;
    Some(
        (then.timestamp().as_millisecond() - today.timestamp().as_millisecond())
            .rem_euclid(86_400_000) as u64,
    )
}

/// `20`, `1m30s`, `2 hours 5 minutes` or `1.5s`, at the start of `text`.
fn duration(mut text: &str) -> Option<u64> {
    let mut total = None;
    loop {
        text = text.trim_start();
        let (number, rest) = text.split_at(
            text.find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(text.len()),
        );
        let Ok(number) = number.parse::<f64>() else {
            return total;
        };
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(
            rest.find(|c: char| !c.is_ascii_alphabetic())
                .unwrap_or(rest.len()),
        );
        let scale = match unit.trim_end_matches('s') {
            "m" if unit == "ms" => 1.0,
            "m" | "min" | "minute" => 60e3,
            "h" | "hr" | "hour" => 3600e3,
            "d" | "day" => 86400e3,
            _ => 1e3,
        };
        (total, text) = (
            Some(((number * scale) as u64).saturating_add(total.unwrap_or(0))),
            rest,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::wait;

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
            ("write failed: Disk quota exceeded", None),
            (
                "429 insufficient_quota: You exceeded your current quota",
                None,
            ),
            ("exit 101: panicked at src/rate_limit.rs:429", None),
        ] {
            assert_eq!(wait(failure, 1_700_000_000_000), wanted, "{failure}");
        }
    }
}
