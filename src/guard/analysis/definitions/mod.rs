//! What a project's scripts, targets and tasks stand for.
//!
//! Each reader turns a name into the shell lines that it may run. Where a file chooses between
//! lines, all of them are given. One task calls another by a line such as `just build`, so the
//! walker alone follows calls and keeps the bounds.

pub mod cargo;
pub mod compose;
pub mod composer;
pub mod environments;
mod files;
pub mod just;
pub mod make;
pub mod mise;
pub mod mix;
pub mod nx;
pub mod packages;
pub mod python;
pub mod taskfile;
pub mod tox;

pub use files::{Call, Files, Found, Missed, Step, Variables, matching, names_a_shell};
