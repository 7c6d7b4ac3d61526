//! Carrying changes onto the user's files, or back off them, so that no byte is lost.
//!
//! A [`Plan`] is worked out first, and touches nothing. [`History`] stores what it will replace
//! and then performs it, so that it can be taken back. [`turn`] measures what one turn of an agent
//! did, for a run and for the chat alike.

mod bytes;
mod content;
mod git_state;
mod history;
mod plan;
pub mod turn;
mod unheld_list;
mod unheld_store;
mod withholding;

pub use history::{About, Entry, History};
pub use plan::Plan;
pub use plan::moves::Move;
pub use unheld_store::UnheldStore;
pub use withholding::withholding;
