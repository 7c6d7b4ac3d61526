//! The row under a live transcript: what the agent is doing, and for how long.

use crate::agent::Doing;
use crate::base::{t, text};
use crate::protocol::Pulse;
use crate::tui::render::{Look, wrap};
use crate::workflow::Status;
use ratatui::text::Line;

/// A stream that has given nothing for this long is said to be silent.
const SILENCE_MS: u64 = 5000;

/// There is none while a call runs, which has a row of its own, or while the user is awaited.
pub fn row(pulse: &Pulse, now: u64, columns: usize, look: &Look) -> Option<Line<'static>> {
    let what = match &pulse.doing {
        Doing::Starting => t!("doing.starting"),
        Doing::Retrying { until } if *until > now => {
            let left = clock((until - now).next_multiple_of(1000));
            let spans = vec![
                look.glyph(Status::Running, Some(now)),
                look.span("warning", t!("doing.retrying", time = left)),
            ];
            return Some(wrap::cut(spans, columns).into());
        }
        Doing::Waiting | Doing::Retrying { .. } => t!("doing.waiting"),
        Doing::Thinking => t!("transcript.thinking"),
        Doing::Writing => t!("doing.writing"),
        Doing::Preparing { tool, .. } => t!("doing.preparing", tool = text::one_line(tool)),
        Doing::Compacting => t!("doing.compacting"),
        Doing::Stopping => t!("doing.stopping"),
        Doing::Calling | Doing::Stopped => return None,
    };
    let mut spans = vec![
        look.glyph(Status::Running, Some(now)),
        look.span("muted", what),
    ];
    if let Doing::Preparing {
        bytes: bytes @ 100..,
        ..
    } = pulse.doing
    {
        spans.push(look.span("dim", format!(" · {:.1} KB", bytes as f64 / 1000.0)));
    }
    let time = now.saturating_sub(pulse.since);
    if time >= 1000 {
        spans.push(look.span("dim", format!(" · {}", clock(time))));
    }
    let streams = matches!(
        pulse.doing,
        Doing::Thinking | Doing::Writing | Doing::Preparing { .. }
    );
    let silence = now.saturating_sub(pulse.heard_at);
    if streams && silence >= SILENCE_MS {
        spans.push(look.span("dim", " · "));
        spans.push(look.span("warning", t!("doing.silent", time = clock(silence))));
    }
    Some(wrap::cut(spans, columns).into())
}

/// In whole seconds: tenths would only flicker.
pub fn clock(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 0..60 => format!("{seconds}s"),
        _ => text::duration(millis),
    }
}
