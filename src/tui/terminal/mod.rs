//! The terminal itself: taking it and giving it back, and reading its input.

pub mod background;
pub mod reader;
mod tty;

pub use reader::Input;
pub use tty::Tty;
