//! A run's place among those that may work at once. It gives it up while it waits for a person.

use crate::base::{Result, lock, msg};
use crate::protocol::EventSink;
use crate::sys::{Lock, Queue};
use std::sync::{Mutex, OnceLock};

#[derive(Default)]
pub struct WorkPlace {
    /// Without one there is no limit.
    queue: OnceLock<Queue>,
    held: Mutex<Option<Lock>>,
}

impl WorkPlace {
    pub fn limit_to(&self, queue: Queue) {
        self.queue.get_or_init(|| queue);
    }

    pub fn leave(&self) {
        *lock(&self.held) = None;
    }

    /// Returns when the run has a place.
    pub async fn take(&self, events: &EventSink) -> Result<()> {
        let Some(queue) = self.queue.get().filter(|_| lock(&self.held).is_none()) else {
            return Ok(());
        };
        let place = match queue.enter_at_once()? {
            Some(place) => place,
            None => {
                let reason = msg!("queue.for_place", count = queue.places);
                events.in_line(reason, queue.enter()).await?
            }
        };
        *lock(&self.held) = Some(place);
        Ok(())
    }
}
