//! The Run screen: the shown run's progress tree, beside the transcript of what is selected in it.

mod children;
mod next;
mod screen;
pub mod summary;
mod tree;

pub use screen::RunScreen;
