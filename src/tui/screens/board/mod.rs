//! The Board: every run of this project or of all, with those that need the user first.

mod preview;
mod row;
mod screen;

pub use screen::BoardScreen;
