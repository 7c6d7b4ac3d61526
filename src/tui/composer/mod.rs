//! The field at the foot of the app, the `/` commands that it takes, and what it suggests.

mod field;
pub mod slash;
mod suggestions;

pub use field::Composer;
pub use slash::{Does, Slash};
pub use suggestions::{Completion, Query, Suggestions};
