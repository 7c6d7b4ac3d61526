//! Carrying changes onto the user's files, or back off them, so that no byte is lost.
//!
//! A [`Plan`] is worked out first, and touches nothing. [`History`] stores what it will replace
//! and then performs it, so that it can be taken back. [`turn`] measures what one turn of an agent
//! did, for a run and for the chat alike. [`Pauses`] has what the user did meanwhile. A [`Watch`]
//! guards the files during other work.

mod bytes;
mod content;
mod drafts;
mod git_state;
mod history;
pub mod links;
mod pauses;
mod plan;
pub mod turn;
mod unheld_list;
mod unheld_store;
mod watch;
mod withholding;

pub use history::{About, Entry, History};
pub use pauses::Pauses;
pub use plan::moves::Move;
pub use plan::{Plan, free_place};
pub use unheld_store::UnheldStore;
pub use watch::{Watch, Watched};
pub use withholding::withholding;
