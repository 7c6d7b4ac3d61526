//! What each role's agent has used, and what it runs with. The HUD and `/context` draw from this.

use crate::agent::{Identity, Window};
use crate::messages::Meter;
use crate::usage::Usage;

#[derive(Debug, Default)]
pub struct Gauge {
    pub role: String,
    /// Its name, and whether it can be held to approvals.
    pub agent: Option<(String, bool)>,
    pub identity: Identity,
    pub window: Window,
    pub total: Usage,
    /// Of the latest request, so that a miss shows as one.
    pub cache_hit: Option<f64>,
    /// Tokens per second, and whether that is an estimate.
    pub rate: Option<(f64, bool)>,
    /// The tokens and seconds of every reply whose rate was measured.
    pub generated: (f64, f64),
    pub first_token_ms: Option<u64>,
}

/// The role that reported last comes last.
#[derive(Debug, Default)]
pub struct Gauges(Vec<Gauge>);

impl Gauges {
    pub fn measure(&mut self, role: String, meter: Meter) {
        let known = self.0.iter().position(|gauge| gauge.role == role);
        let mut gauge = known.map_or_else(
            || Gauge {
                role,
                ..Gauge::default()
            },
            |at| self.0.remove(at),
        );
        match meter {
            // A new conversation, perhaps with another agent.
            Meter::Agent { name, asks } => {
                let same = gauge.agent.as_ref().is_some_and(|(last, _)| *last == name);
                let identity = if same {
                    gauge.identity
                } else {
                    Identity::default()
                };
                gauge = Gauge {
                    role: gauge.role,
                    total: gauge.total,
                    agent: Some((name, asks)),
                    identity,
                    ..Gauge::default()
                };
            }
            Meter::Identity(identity) => gauge.identity = identity,
            Meter::Used(used) => {
                gauge.total.add(&used);
                gauge.cache_hit = used.cache_hit().or(gauge.cache_hit);
            }
            Meter::Window(window) => gauge.window = window,
            Meter::Streaming(per_second) => gauge.rate = Some((per_second, true)),
            Meter::Generated { tokens, seconds } => {
                gauge.rate = Some((tokens as f64 / seconds, false));
                gauge.generated = (
                    gauge.generated.0 + tokens as f64,
                    gauge.generated.1 + seconds,
                );
            }
            Meter::FirstToken(millis) => gauge.first_token_ms = Some(millis),
        }
        self.0.push(gauge);
    }

    pub fn all(&self) -> &[Gauge] {
        &self.0
    }

    /// The chat's agent if `of_chat` and there is one, and otherwise the one that reported last.
    pub fn shown(&self, of_chat: bool) -> Option<&Gauge> {
        self.0
            .iter()
            .find(|gauge| of_chat && gauge.role == crate::messages::MAIN_ROLE)
            .or(self.0.last())
    }

    pub fn total(&self) -> Usage {
        let mut total = Usage::default();
        self.0.iter().for_each(|gauge| total.add(&gauge.total));
        total
    }
}
