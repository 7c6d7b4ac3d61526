//! Workflows: their definitions, the engine that walks them, and the journal that remembers.

mod briefing;
mod definition;
pub mod document;
pub mod engine;
mod event;
mod gate;
pub mod journal;
mod loader;
mod outcome;
pub mod receipt;
mod run;
mod setup;
mod standing;
pub mod summary;

pub use briefing::Briefing;
pub use definition::{PLANNER, Position, REVIEWER, Step, WORKER};
pub use event::{
    Author, Ending, Entry, Event, Fate, Mode, Outcome, Question, Start, Status, Task, TurnEnd,
    Worked, Worktree,
};
pub use gate::{Check, Gate, GateResult, GateStatus, inspect};
pub use run::{Activity, ActivityKind, Run, Touched, Visit};
pub use setup::Setup;
pub use standing::{Standing, Tally};
