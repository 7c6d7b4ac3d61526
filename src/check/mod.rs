//! Judging a gate on a tree. A check is a function of a [`Site`], which is a folder with its tree,
//! a gate, and what is [`Known`] beforehand. It gives a [`CheckResult`], and knows of no run,
//! journal or agent.

mod command;
pub mod concurrent_edits;
pub mod document;
mod files;
mod gate;
mod intact;
mod known;
mod mixed_tree;
mod reproduces;
mod result;
mod site;

pub use command::run_command;
pub use files::judge_file;
pub use gate::judge;
pub use known::Known;
pub use mixed_tree::Trials;
pub use result::Interruption;
pub use site::Site;
