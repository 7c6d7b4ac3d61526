//! The screens, one for each tab.
//!
//! A new screen implements `Component` and `Screen`, and takes a line in [`Screens::new`].

mod agents;
mod chat;
mod history;
mod review;
mod run;
mod tabs;

pub use agents::AgentsScreen;
pub use chat::ChatScreen;
pub use history::HistoryScreen;
pub use review::ReviewScreen;
pub use run::RunScreen;
pub use tabs::Screens;
