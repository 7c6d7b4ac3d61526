//! The small process that stands between devdeck and each child.
//!
//! It ends all of the child's descendants when the child exits, when devdeck asks, and when devdeck is
//! killed. On Linux it is a subreaper and inherits every orphan, so nothing escapes by `setsid` or a double fork.

use super::portable::is_portable;
use super::process_tree;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, setsid};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

/// The first argument that makes the binary a supervisor.
pub const ARGUMENT: &str = "__supervise";

/// Shells report death by signal N as this plus N, and so do we.
pub const SIGNALLED: i32 = 128;

/// Arguments: devdeck's process id, then the command. Exits as the command did.
pub fn main(arguments: &[OsString]) -> ExitCode {
    const CANNOT_START: u8 = 126;
    match supervise(arguments) {
        Ok(code) => ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)),
        Err(error) => {
            let program = arguments.get(1).cloned().unwrap_or_default();
            let line = format!("cannot start {}: {error}\n", program.display());
            // `eprintln!` would panic if devdeck has stopped reading. The exit code says enough.
            if let Err(error) = io::stderr().write_all(line.as_bytes()) {
                tracing::debug!(%error, "cannot report a failed start");
            }
            ExitCode::from(CANNOT_START)
        }
    }
}

/// Written when devdeck has died and the last process that `owner` marks has been ended. What
/// changed after that was no agent's doing.
pub fn death_mark(owner: &Path) -> PathBuf {
    owner.with_extension("died")
}

/// From now on, the parent's death is a SIGHUP.
fn tie_to_parent() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if !is_portable() {
        nix::sys::prctl::set_child_subreaper(true)?;
        return Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGHUP)?);
    }
    let parent = Pid::parent();
    std::thread::Builder::new().spawn(move || {
        while Pid::parent() == parent {
            std::thread::sleep(Duration::from_millis(100));
        }
        process_tree::send(Pid::this(), Signal::SIGHUP);
    })?;
    Ok(())
}

fn supervise(arguments: &[OsString]) -> io::Result<i32> {
    let [parent, program, arguments @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
    // Without a controlling terminal, no child can draw over the app or read its keys.
    setsid()?;
    tie_to_parent()?;
    if *parent != *Pid::parent().to_string() {
        return Ok(SIGNALLED + SIGTERM);
    }
    // Each supervisor has a name of its own, so that one below it keeps this mark too.
    let mark = format!("DEVDECK_UNDER_{:016X}", fastrand::u64(..));
    let child = Command::new(program)
        .args(arguments)
        .envs(is_portable().then_some((&mark, "1")))
        .process_group(0)
        .spawn()?
        .id();
    let child = Pid::from_raw(child.cast_signed());
    let mut has_hung_up = false;
    let code = signals.forever().find_map(|signal| {
        has_hung_up = signal == SIGHUP;
        match signal {
            SIGCHLD => reap(child),
            signal => Some(SIGNALLED + signal),
        }
    });
    process_tree::end_all(|| {
        reap(child);
        process_tree::supervised(&format!("{mark}=1"))
    });
    reap(child);
    // Linux signals when the parent's thread has ended, and its other threads may take longer.
    if (has_hung_up || *parent != *Pid::parent().to_string())
        && let Some(owner) = std::env::var_os(process_tree::OWNER)
    {
        std::fs::write(death_mark(owner.as_ref()), "")?;
    }
    Ok(code.unwrap_or(SIGNALLED + SIGTERM))
}

/// Collects every child that has ended, and gives the exit code of `wanted` if it is among them.
fn reap(wanted: Pid) -> Option<i32> {
    let mut code = None;
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, status)) if pid == wanted => code = Some(status),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == wanted => {
                code = Some(SIGNALLED + signal as i32);
            }
            Ok(WaitStatus::StillAlive) | Err(_) => return code,
            Ok(_) => {}
        }
    }
}
