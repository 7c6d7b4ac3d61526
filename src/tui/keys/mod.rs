//! Keys as data: the actions, the keys that they have by default, and the user's changes to those.

mod action;
mod defaults;
mod keymap;
mod names;

pub use action::{Action, CommitAction, KeyContext, KeyPress, Move, ReviewAction};
pub use keymap::Keymap;
pub use names::{as_usually_sent, typed};
