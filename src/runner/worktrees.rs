//! A run's worktree: entering it, setting it up, and what becomes of it.

mod entering;
mod keeping;
mod settling;

pub use entering::enter;
pub(super) use entering::{enter_to_work, fill, move_in, plan, set_up};
pub use settling::{can_apply, settle, settle_with};
