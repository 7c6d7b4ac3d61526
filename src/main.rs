//! devdeck: from an idea to reviewed, tested code, with any coding agent.

mod agent;
mod base;
mod batch;
mod builtin;
mod capability;
mod check;
mod cli;
mod commit;
mod config;
mod devflow;
mod evidence;
mod forge;
mod git;
mod guard;
mod host;
mod jobs;
#[cfg(test)]
#[path = "../tests/mutations.rs"]
mod mutations;
mod project;
mod protocol;
mod provider;
mod pull;
mod review;
mod runner;
mod session;
mod sys;
mod tui;
mod turn;
mod undo;
mod wizard;
mod workflow;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.split_first() {
        Some((first, rest)) if first == sys::supervisor::ARGUMENT => sys::supervisor::main(rest),
        #[cfg(target_os = "linux")]
        Some((first, rest)) if first == sys::sandbox::ARGUMENT => sys::sandbox::main(rest),
        Some((first, rest)) if first == sys::socket::ARGUMENT => sys::socket::main(rest),
        _ => {
            // Both are read once, and have to be read now.
            sys::files::umask();
            sys::process::own_binary();
            provider::install_tls();
            cli::main()
        }
    }
}
