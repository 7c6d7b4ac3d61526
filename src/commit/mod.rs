//! Turning changes into commits that lose nothing, and learning from the commits that there are.
//!
//! [`Changes`] are gathered and screened for secrets, a model sees them as [`Shown`], a [`Plan`]
//! gives each its commit, and `batch` makes those commits, all or none. `related` asks the history
//! which files change together.

pub mod batch;
mod changes;
pub mod cochange;
pub mod credit;
mod encrypted;
mod failure;
mod hooks_edits;
mod item;
pub mod message;
mod plan;
mod record;
pub mod related;
mod screening;
pub mod setup;
mod shown;

pub use changes::{Changes, Scope};
pub use failure::Failure;
pub use hooks_edits::{HookSite, changes_words};
pub use item::Hold;
pub use item::Item;
pub use plan::{Plan, Proposal};
pub use screening::screen_commit;
pub use shown::Shown;
