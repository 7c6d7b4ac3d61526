//! The Agents screen: each sub-agent, beside the transcript of the selected one.

mod screen;

pub use screen::AgentsScreen;
