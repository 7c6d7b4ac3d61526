//! Finding and ending a process's descendants, whatever group or session they moved to.

use super::files;
use super::portable::is_portable;
use super::process_table::{Table, listed_in_proc};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The variable that marks a process as working for a run in one work tree.
pub const OWNER: &str = "DEVDECK_OWNER";

/// How long a process gets between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(1500);
/// A process stuck in the kernel cannot be killed; it cannot run either.
const GIVE_UP: Duration = Duration::from_secs(10);

/// A process that has just ended is not an error.
pub fn send(pid: Pid, signal: Signal) {
    if let Err(error) = kill(pid, signal) {
        tracing::debug!(%pid, %signal, %error, "cannot signal a process");
    }
}

/// Whether it runs under a supervisor that this process has started for a run.
pub fn works_for_us(pid: Pid) -> bool {
    let table = Table::read();
    let line = table.line_of(pid);
    let Some(child) = line
        .windows(2)
        .find(|pair| pair[1] == Pid::this())
        .map(|pair| pair[0])
    else {
        return false;
    };
    let mark = format!("{OWNER}=");
    table.has_variable(child, |variable| variable.starts_with(mark.as_bytes()))
}

/// All that this supervisor has started. With no subreaper an orphan has lost its link to it, and is
/// found by its session, or else by `mark` in its environment.
pub fn supervised(mark: &str) -> BTreeSet<Pid> {
    let table = Table::read();
    let is_ours = |pid: &Pid| {
        getsid(Some(*pid)) == Ok(Pid::this())
            || table.has_variable(*pid, |variable| variable == mark.as_bytes())
    };
    let mut roots = vec![Pid::this()];
    if is_portable() {
        roots.extend(table.all().filter(is_ours));
    }
    let mut all = table.descendants(&roots);
    all.extend(roots);
    all.remove(&Pid::this());
    all
}

/// What the programs further down a shell's pipeline write to. `streams` are ours, as `/proc` names them.
pub fn written_by_readers_of(streams: &[PathBuf]) -> Vec<PathBuf> {
    let is_pipe = |path: &&PathBuf| path.as_os_str().as_encoded_bytes().starts_with(b"pipe:");
    let mut pipes: Vec<PathBuf> = streams.iter().filter(is_pipe).cloned().collect();
    if pipes.is_empty() {
        return Vec::new();
    }
    let input_of = |pid: Pid| Some((fs::read_link(format!("/proc/{pid}/fd/0")).ok()?, pid));
    let mut readers: HashMap<PathBuf, Pid> = listed_in_proc().filter_map(input_of).collect();
    let mut written = Vec::new();
    while let Some(pipe) = pipes.pop() {
        let Some(reader) = readers.remove(&pipe) else {
            continue;
        };
        for link in files::readable_entries(Path::new(&format!("/proc/{reader}/fd"))) {
            // The link's own mode says how the file was opened.
            let is_written = link
                .symlink_metadata()
                .is_ok_and(|link| link.permissions().mode() & 0o600 == 0o200);
            if is_written && let Ok(target) = fs::read_link(link) {
                pipes.push(target.clone());
                written.push(target);
            }
        }
    }
    written
}

/// Asks every process that `list` names to end, then forces them, until it names none.
pub fn end_all(mut list: impl FnMut() -> BTreeSet<Pid>) {
    let began = Instant::now();
    let mut asked = BTreeSet::new();
    loop {
        let left = list();
        if left.is_empty() || began.elapsed() > GIVE_UP {
            return;
        }
        for pid in left {
            if began.elapsed() > GRACE {
                send(pid, Signal::SIGKILL);
            } else if asked.insert(pid) {
                send(pid, Signal::SIGTERM);
            }
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Ends what a killed run left behind, so that a work tree never has two writers. Supervisors do
/// this by themselves; this waits for them, and covers for any that were killed too.
pub fn end_leftovers(owner: &OsStr) {
    let mark = [OWNER.as_bytes(), b"=", owner.as_encoded_bytes()].concat();
    end_all(|| {
        let table = Table::read();
        let ours = table.line_of(Pid::this());
        let is_marked = |pid: &Pid| {
            !ours.contains(pid) && table.has_variable(*pid, |variable| variable == mark)
        };
        let marked: Vec<Pid> = table.all().filter(is_marked).collect();
        let mut all = table.descendants(&marked);
        all.extend(marked);
        all
    });
}
