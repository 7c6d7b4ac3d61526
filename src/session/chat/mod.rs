//! The conversation with the main agent: the task that holds it, what it can be asked to do, its
//! files on disk, and the Work Contract that it follows.

mod contract;
mod excerpt;
mod export;
mod request;
mod runs;
pub mod saved;
mod task;

pub use excerpt::Excerpt;
pub use request::{ChatRequest, Rewound};
pub use task::Chat;
