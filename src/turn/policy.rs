//! The phase and the autonomy that the user has chosen, and the breaker on `auto`. No agent can
//! reach any of it.

use crate::base::{lock, msg};
use crate::guard::{Autonomy, Phase};
use crate::protocol::{Event, EventSink};
use std::collections::HashMap;
use std::sync::Mutex;

const USUAL_CALLS: u32 = 100;
/// The same call, put to the model this often, shows an agent that is stuck.
const REPEATS: u32 = 5;

pub struct Policy {
    events: EventSink,
    state: Mutex<State>,
    asking: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    phase: Phase,
    autonomy: Autonomy,
    /// How often each call has been put to the model since `auto` was switched on.
    judged: HashMap<String, u32>,
    /// Commands that the user wrote in place of an agent's, each good for one call.
    edited: Vec<String>,
}

impl Policy {
    pub fn new(events: EventSink) -> Self {
        Self {
            events,
            state: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
        }
    }

    pub fn phase(&self) -> Phase {
        lock(&self.state).phase
    }

    pub fn autonomy(&self) -> Autonomy {
        lock(&self.state).autonomy
    }

    pub fn set_phase(&self, phase: Phase) {
        let mut state = lock(&self.state);
        state.phase = phase;
        self.events.emit(Event::Policy(phase, state.autonomy));
    }

    pub fn set_autonomy(&self, autonomy: Autonomy) {
        let mut state = lock(&self.state);
        state.autonomy = autonomy;
        state.judged.clear();
        self.events.emit(Event::Policy(state.phase, autonomy));
    }

    /// Permissions are asked for one at a time, in the order that they came.
    pub async fn turn_to_ask(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.asking.lock().await
    }

    pub fn allow_once(&self, command: String) {
        lock(&self.state).edited.push(command);
    }

    /// Whether the user wrote this command, which uses that permission up.
    pub fn take_allowed(&self, command: &str) -> bool {
        let mut state = lock(&self.state);
        let before = state.edited.len();
        state.edited.retain(|edited| edited != command);
        state.edited.len() < before
    }

    /// Counts a call. False if that trips the breaker.
    pub fn may_judge(&self, call: &str, limit: Option<u32>) -> bool {
        let limit = limit.unwrap_or(USUAL_CALLS);
        let mut state = lock(&self.state);
        *state.judged.entry(call.to_owned()).or_default() += 1;
        let why = if state.judged.values().sum::<u32>() > limit {
            msg!("auto.too_many", count = limit)
        } else if state.judged[call] >= REPEATS {
            msg!("auto.repeated", count = REPEATS)
        } else {
            return true;
        };
        drop(state);
        self.set_autonomy(Autonomy::Guarded);
        self.events.notice(why);
        false
    }
}
