//! The full-screen app. It sends commands, receives events and draws, and it starts no process
//! but the user's editor.
//!
//! `app` routes keys, events and drawing to `screens` and `overlays`, which implement the trait in
//! `component` and know nothing of the app. The other modules are the parts that those are made of.

mod app;
mod component;
mod composer;
mod event_loop;
mod hud;
mod keys;
mod overlays;
mod render;
mod runs;
mod screens;
mod terminal;
#[cfg(test)]
mod tests;
mod widgets;

pub use event_loop::run;
pub use hud::Place;
pub use keys::Keymap;
