//! The History screen: every run of this work tree, newest first.

mod screen;

pub use screen::HistoryScreen;
