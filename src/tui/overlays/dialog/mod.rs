//! The dialog that asks a form, one field at a time.

mod overlay;
mod state;
mod view;

pub use overlay::Dialog;
