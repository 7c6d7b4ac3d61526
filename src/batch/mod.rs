//! Runs whose children are runs: a list of tasks that land on one branch, and a race.
//!
//! A [`TaskList`] comes from a file or from [`split`]. [`conduct`] performs what `workflow::graph`
//! decides: it has each child run in a host of its own, and lands its work or picks a winner.

mod briefing;
mod child;
mod conductor;
pub mod landing;
mod list;
pub mod race;
mod reading;
mod spec_kit;
pub mod split;
mod task_master;
mod wording;

pub use briefing::merge_note;
pub use conductor::conduct;
pub use list::{JOBS, TaskList, WORKFLOW};
pub use reading::{name_as_prd, read};
pub use wording::{Lander, Wording};
