//! Workflows, and the decisions about a run. A [`Setup`] is a checked workflow with all that it
//! needs. The [`engine`] turns the result of each effect into [`Event`]s, and a [`Run`] is the
//! fold of those events. Nothing here has a clock or opens a file: `runner` performs the effects,
//! and `project` stores the journal.

pub mod blind;
mod briefing;
mod closing;
pub mod criteria;
mod definition;
mod devflow_state;
pub mod engine;
mod event;
pub mod family;
mod gate;
pub mod graph;
mod hosting;
mod loader;
mod outcome;
pub mod reason;
pub mod receipt;
mod run;
pub mod said;
mod setup;
mod status;
pub mod summary;

pub use briefing::Briefing;
pub use closing::Closing;
pub use definition::{FailRoute, PLANNER, Position, REVIEWER, Step, WORKER};
pub use devflow_state::{DevflowState, Tally};
pub use event::IssueLink;
pub use event::{
    Author, Entry, Event, Mode, Question, Start, Task, TurnEnd, Unseen, Worked, WorktreeOutcome,
    WorktreePlace,
};
pub use gate::{Check, CommandEnd, Gate, GateResult, GateStatus, Measure};
pub use hosting::{Asking, HostEvent, Hosting, Reply};
pub use run::{Activity, ActivityKind, Run, Touched, Turn, Visit};
pub use setup::Setup;
pub use status::{Ending, Outcome, Status};
