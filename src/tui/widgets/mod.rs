//! The parts that screens and overlays share: a text field, a menu, a transcript, scrolling, and
//! the hints on keys.

mod cache;
mod call;
mod cell;
pub mod edit;
mod editor;
mod hints;
pub mod layout;
pub mod menu;
mod pulse;
mod queue;
mod scroll;
mod search;
mod shape;
mod transcript;

pub use cache::{Cached, LayoutKey, Lines};
pub use editor::Editor;
pub use hints::Hints;
pub use pulse::clock;
pub use queue::Queue;
pub use scroll::Scroll;
pub use search::{Search, mark_matches};
pub use shape::Fold;
pub use transcript::{Showing, Transcript};
