//! The Review screen: a sheet's files, the diff of one, and the notes on them.

mod code;
mod drawing;
mod file_list;
mod item;
mod page;
mod screen;
mod sheet_view;

pub use screen::ReviewScreen;
