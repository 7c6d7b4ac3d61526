//! The command line. `arguments` defines it, and `dispatch` hands each subcommand to a file of its
//! own, which wires the background side to the app or to a printer. `flow` and `git_agent` hold
//! the commands that follow DevFlow and git-agent. Every command gives its exit code.

mod app;
mod arguments;
mod background;
mod dispatch;
mod doctor;
mod flow;
mod following;
mod git_agent;
mod guard;
mod headless;
mod history;
mod inbox;
mod intact;
mod log;
mod mcp;
mod options;
mod output;
mod output_file;
mod probes;
mod progress;
mod prove;
mod pull;
mod review;
mod setup;
mod tasks;
mod undo;

pub use dispatch::main;
