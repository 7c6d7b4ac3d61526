//! Waiting on the terminal's input without reading it.

use nix::sys::select::{FdSet, select};
use std::io::IsTerminal;
use std::os::fd::AsFd;

/// Blocks until there is input, and says how many bytes. `None` when the terminal is gone.
pub fn wait_for_input() -> Option<u64> {
    let stdin = std::io::stdin();
    loop {
        let mut watched = FdSet::new();
        watched.insert(stdin.as_fd());
        // On macOS, `poll` does not work on a terminal.
        match select(None, &mut watched, None, None, None) {
            Ok(_) => break,
            Err(nix::Error::EINTR) => {}
            Err(_) => return None,
        }
    }
    rustix::io::ioctl_fionread(&stdin)
        .ok()
        .filter(|_| stdin.is_terminal())
}
