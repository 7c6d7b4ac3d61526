//! What an agent is busy with and since when, worked out from its reports.

use crate::agent::{Doing, Report, ToolCall, ToolStatus};
use crate::protocol::Pulse;
use crate::sys;
use std::collections::HashMap;
use std::mem::discriminant;

/// While an agent goes on with the same thing, the screen hears of it at most this often.
const PULSE_MS: u64 = 500;

#[derive(Default)]
pub struct Pace {
    told: Option<Pulse>,
    /// Each as it was last reported, by its id.
    running: HashMap<String, ToolCall>,
}

impl Pace {
    /// What the agent is doing after `report`, if that says. A call is given its times.
    pub fn follow(&mut self, report: &mut Report) -> Option<Doing> {
        let told = self.told.as_ref().map(|pulse| pulse.doing.clone());
        let doing = match report {
            Report::Text(_) => Doing::Writing,
            Report::Thinking(_) => Doing::Thinking,
            Report::Doing(doing) => doing.clone(),
            Report::Tool(call) => {
                self.time(call);
                if self.running.is_empty() {
                    Doing::Waiting
                } else {
                    Doing::Calling
                }
            }
            Report::Opened(_) if told == Some(Doing::Starting) => Doing::Waiting,
            // A compaction ends with a notice, and a request that is tried again begins with one.
            Report::Notice(_) if self.running.is_empty() && told != Some(Doing::Starting) => {
                Doing::Waiting
            }
            _ => return None,
        };
        (told != Some(Doing::Stopping)).then_some(doing)
    }

    fn time(&mut self, call: &mut ToolCall) {
        let now = sys::now();
        call.began_at = self.running.remove(&call.id).and_then(|it| it.began_at);
        if call.status == ToolStatus::Running {
            call.began_at.get_or_insert(now);
            self.running.insert(call.id.clone(), call.clone());
        } else {
            call.ended_at = Some(now);
        }
    }

    /// The time that a person took to allow a call is not the call's. Gives the call, to show anew.
    pub fn restart_call(&mut self, id: &str) -> Option<ToolCall> {
        let call = self.running.get_mut(id)?;
        call.began_at = Some(sys::now());
        Some(call.clone())
    }

    /// What to tell the screen, unless it knows.
    pub fn pulse(&mut self, doing: Doing) -> Option<Pulse> {
        let now = sys::now();
        let since = match &self.told {
            Some(told) if discriminant(&told.doing) != discriminant(&doing) => now,
            Some(told) if now < told.heard_at + PULSE_MS => return None,
            Some(told) => told.since,
            None => now,
        };
        self.told = Some(Pulse {
            doing,
            since,
            heard_at: now,
        });
        self.told.clone()
    }
}
