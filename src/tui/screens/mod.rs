//! The screens, one for each tab.
//!
//! A new screen implements `Component` and `Screen`, and takes a line in [`Screens::new`].

mod agents;
mod board;
mod chat;
mod review;
mod run;
mod tabs;

pub use agents::AgentsScreen;
pub use board::BoardScreen;
pub use chat::ChatScreen;
pub use review::ReviewScreen;
pub use run::RunScreen;
pub use tabs::Screens;
