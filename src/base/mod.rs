//! What every other module needs: errors, text that can be translated or shown safely, token
//! counts and the model of a dialog. Nothing here touches a file, a process or the screen.

pub mod file_names;
pub mod form;
mod image;
mod message;
pub mod problem;
pub mod reply;
pub mod secret_files;
pub mod secret_text;
pub mod strings;
mod sync;
pub mod syntax;
pub mod text;
pub mod usage;

pub use image::Image;
pub(crate) use message::msg;
pub use message::{Message, ToMessage};
pub use problem::{Problem, Result};
pub(crate) use strings::t;
pub use sync::lock;
