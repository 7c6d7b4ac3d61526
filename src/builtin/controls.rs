//! Cancelling and steering a turn, which holds its session's lock all the while.

use crate::base::lock;
use std::sync::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Controls {
    cancel: Mutex<CancellationToken>,
    /// Messages for the turn that is going. Absent between turns.
    steering: Mutex<Option<Vec<String>>>,
}

impl Controls {
    /// The token that cancels the turn which is about to begin.
    pub fn next_turn(&self) -> CancellationToken {
        lock(&self.cancel).child_token()
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *lock(&self.cancel)).cancel();
    }

    /// False if no turn is there to hear it.
    pub fn steer(&self, text: String) -> bool {
        let mut steering = lock(&self.steering);
        let Some(queue) = steering.as_mut() else {
            return false;
        };
        queue.push(text);
        true
    }

    pub fn open_steering(&self) {
        *lock(&self.steering) = Some(Vec::new());
    }

    pub fn has_steering(&self) -> bool {
        lock(&self.steering)
            .as_ref()
            .is_some_and(|queue| !queue.is_empty())
    }

    /// The messages that have come since the last look.
    pub fn take_steering(&self) -> Vec<String> {
        lock(&self.steering)
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Looks and closes under one lock, so that no message is accepted after the last look.
    pub fn close_steering_if_empty(&self) -> bool {
        lock(&self.steering)
            .take_if(|queue| queue.is_empty())
            .is_some()
    }

    /// Gives the messages that the turn never saw.
    pub fn close_steering(&self) -> Vec<String> {
        lock(&self.steering).take().unwrap_or_default()
    }
}
