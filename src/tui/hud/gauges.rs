//! What each role's agent has used, and what it runs with. The HUD and `/context` draw from this.

use crate::agent::{Identity, Window};
use crate::base::usage::Usage;
use crate::protocol::{MAIN_ROLE, Meter};
use std::fmt;

/// Whose figures the screen is about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Focus {
    Chat,
    /// The chat, whose agent may only read while a run is going.
    ChatBesideRun,
    /// The agent that reported last.
    Latest,
}

#[derive(Debug, Default)]
pub struct Gauge {
    pub role: String,
    pub agent: Option<String>,
    /// The agent cannot be held to approvals.
    pub is_unguarded: bool,
    pub identity: Identity,
    pub window: Window,
    pub total: Usage,
    /// Of the latest request, so that a miss shows as one.
    pub cache_hit: Option<f64>,
    pub rate: Option<Rate>,
    /// Of every reply whose rate was measured.
    timed_tokens: f64,
    timed_seconds: f64,
    pub first_token_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Rate {
    tokens_per_second: f64,
    is_estimate: bool,
}

impl Rate {
    fn measured(tokens: f64, seconds: f64) -> Self {
        Self {
            tokens_per_second: tokens / seconds,
            is_estimate: false,
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.is_estimate { "~" } else { "" };
        write!(f, "{mark}{:.1} t/s", self.tokens_per_second)
    }
}

impl Gauge {
    pub fn average_rate(&self) -> Option<Rate> {
        (self.timed_seconds > 0.0).then(|| Rate::measured(self.timed_tokens, self.timed_seconds))
    }

    fn measure(&mut self, meter: Meter) {
        match meter {
            // A new conversation, perhaps with another agent.
            Meter::Agent { name, asks } => {
                let last = std::mem::take(self);
                if last.agent.as_ref() == Some(&name) {
                    self.identity = last.identity;
                }
                self.role = last.role;
                self.total = last.total;
                self.agent = Some(name);
                self.is_unguarded = !asks;
            }
            Meter::Identity(identity) => self.identity = identity,
            Meter::Used(used) => {
                self.total.add(&used);
                self.cache_hit = used.cache_hit().or(self.cache_hit);
            }
            Meter::Window(window) => self.window = window,
            Meter::Streaming(tokens_per_second) => {
                self.rate = Some(Rate {
                    tokens_per_second,
                    is_estimate: true,
                });
            }
            Meter::Generated { tokens, seconds } => {
                self.rate = Some(Rate::measured(tokens as f64, seconds));
                self.timed_tokens += tokens as f64;
                self.timed_seconds += seconds;
            }
            Meter::FirstToken(millis) => self.first_token_ms = Some(millis),
        }
    }
}

/// The role that reported last comes last.
#[derive(Debug, Default)]
pub struct Gauges(Vec<Gauge>);

impl Gauges {
    pub fn measure(&mut self, role: String, meter: Meter) {
        let mut gauge = match self.0.iter().position(|gauge| gauge.role == role) {
            Some(at) => self.0.remove(at),
            None => Gauge {
                role,
                ..Gauge::default()
            },
        };
        gauge.measure(meter);
        self.0.push(gauge);
    }

    pub fn all(&self) -> &[Gauge] {
        &self.0
    }

    /// A chat that has no agent yet shows the latest too.
    pub fn of(&self, focus: Focus) -> Option<&Gauge> {
        let main = self.0.iter().find(|gauge| gauge.role == MAIN_ROLE);
        match focus {
            Focus::Chat | Focus::ChatBesideRun => main.or(self.0.last()),
            Focus::Latest => self.0.last(),
        }
    }

    pub fn total(&self) -> Usage {
        let mut total = Usage::default();
        for gauge in &self.0 {
            total.add(&gauge.total);
        }
        total
    }
}
