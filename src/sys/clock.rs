//! The time of day.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Milliseconds since the Unix epoch. A clock that is set earlier than that gives 0.
pub fn now() -> u64 {
    Timestamp::now().as_millisecond().max(0).cast_unsigned()
}

/// A moment from [`now`] in the local time zone. One that is out of range shows as the epoch.
pub fn local_time(millis: u64, format: &str) -> String {
    let moment = i64::try_from(millis)
        .ok()
        .and_then(|millis| Timestamp::from_millisecond(millis).ok());
    moment
        .unwrap_or(Timestamp::UNIX_EPOCH)
        .to_zoned(TimeZone::system())
        .strftime(format)
        .to_string()
}
