//! The Chat screen: the conversation with the main agent, and its plan.

mod plan_panel;
mod screen;

pub use screen::ChatScreen;
