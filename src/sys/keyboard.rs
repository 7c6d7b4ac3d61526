//! Waiting on the terminal's input without reading it.

use rustix::event::{PollFd, PollFlags, poll};

/// Blocks until there is input, and says how many bytes. `None` when the terminal is gone.
pub fn wait_for_input() -> Option<u64> {
    let stdin = std::io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    rustix::io::retry_on_intr(|| poll(&mut watched, None)).ok()?;
    if watched[0].revents() != PollFlags::IN {
        return None;
    }
    rustix::io::ioctl_fionread(&stdin).ok()
}
