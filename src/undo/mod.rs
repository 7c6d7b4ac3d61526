//! Carrying changes onto the user's files, or back off them, so that no byte is lost.
//!
//! A [`Plan`] is worked out first, and touches nothing. [`History`] stores what it will replace
//! and then performs it, so that it can be taken back.

mod content;
mod history;
mod plan;

pub use history::{About, History};
pub use plan::Plan;
pub use plan::moves::Move;
