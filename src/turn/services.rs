//! What every turn of one process is given.

use super::policy::Policy;
use super::tools::SharedTools;
use super::work_place::WorkPlace;
use crate::protocol::EventSink;
use std::sync::Arc;

#[derive(Clone)]
pub struct Services {
    pub events: EventSink,
    pub policy: Arc<Policy>,
    pub tools: Arc<SharedTools>,
    pub place: Arc<WorkPlace>,
}

impl Services {
    pub fn new(events: EventSink) -> Self {
        Self {
            policy: Arc::new(Policy::new(events.clone())),
            tools: Arc::default(),
            place: Arc::default(),
            events,
        }
    }

    /// The same, with events that name `run`.
    pub fn about(&self, run: &str) -> Self {
        Self {
            events: self.events.about(run),
            ..self.clone()
        }
    }
}
