//! The Run screen: the shown run's progress tree, beside the transcript of what is selected in it.

mod screen;
mod summary;
mod tree;

pub use screen::RunScreen;
