//! The app's background side: the chat, the wizards, the commands that change settings, and the
//! Review and commit panes' work. [`serve`] takes the screen's commands and starts what they ask for.

mod board;
mod chat;
mod commit;
pub mod demo;
mod dialogs;
mod instructions;
mod launched;
mod library;
mod pull;
mod quitting;
mod recall;
mod related;
mod resuming;
mod review;
mod service;
mod settings;
mod stored;
mod tasks;
mod undoing;
pub mod unsent;
mod watching;
mod wizard;

pub use service::{Next, serve};
