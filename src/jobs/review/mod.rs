//! Reviews outside a run: the files and notes of a scope, asking the agent, and taking a hunk back.

pub mod asking;
pub mod notes;
mod proof;
pub mod report;
pub mod reverting;
pub mod sheets;
