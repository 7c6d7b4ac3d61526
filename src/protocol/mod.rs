//! What passes between the work in the background and whoever shows it: commands one way, and
//! events the other. Both sides depend on this module, and neither on the other.

mod command;
mod event;
mod sink;
mod transcript;

pub use command::{Command, Git, Planned, Reviewing, Rewind, SettingsCommand, Subject};
pub use event::{
    Addressee, Aside, BusyReason, ChildRow, ChildState, Delivery, Event, Library, MAIN_ROLE, Meter,
    Offer, RunRow,
};
pub use sink::{Busy, EventSink, Heard, OpenForm, Picked};
pub use transcript::{Channel, Pulse, TranscriptItem};
