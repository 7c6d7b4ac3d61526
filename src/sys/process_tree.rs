//! Finding and ending a process's descendants, whatever group or session they moved to.

use super::files;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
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

fn processes() -> impl Iterator<Item = Pid> {
    files::readable_entries(Path::new("/proc"))
        .filter_map(|path| path.file_name()?.to_str()?.parse().ok())
        .map(Pid::from_raw)
}

/// A process that has just ended is not an error.
pub fn send(pid: Pid, signal: Signal) {
    if let Err(error) = kill(pid, signal) {
        tracing::debug!(%pid, %signal, %error, "cannot signal a process");
    }
}

/// The parent of a process that still runs.
fn parent(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name in parentheses may hold anything, so fields count from the last one.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let is_zombie = *fields.first()? == "Z";
    // A process whose first thread has ended shows as a zombie while its other threads run.
    if is_zombie && *fields.get(17)? == "1" {
        return None;
    }
    fields.get(1)?.parse().ok().map(Pid::from_raw)
}

pub fn is_running(pid: i32) -> bool {
    parent(Pid::from_raw(pid)).is_some()
}

/// Whether it runs under a supervisor that this process has started for a run.
pub fn works_for_us(pid: Pid) -> bool {
    let mut line = std::iter::successors(Some(pid), |pid| parent(*pid));
    let Some(child) = line.find(|pid| parent(*pid) == Some(Pid::this())) else {
        return false;
    };
    let mark = format!("{OWNER}=");
    has_variable(child, |variable| variable.starts_with(mark.as_bytes()))
}

/// The environment cannot be read for a process that has ended, or is another user's.
fn has_variable(pid: Pid, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    fs::read(format!("/proc/{pid}/environ"))
        .is_ok_and(|environment| environment.split(|byte| *byte == 0).any(is_wanted))
}

pub fn descendants(roots: &[Pid]) -> BTreeSet<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for pid in processes() {
        if let Some(parent) = parent(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = BTreeSet::new();
    let mut pending = roots.to_vec();
    while let Some(pid) = pending.pop() {
        let next = children.remove(&pid).unwrap_or_default();
        found.extend(&next);
        pending.extend(next);
    }
    found
}

/// What the programs further down a shell's pipeline write to. `streams` are ours, as `/proc` names them.
pub fn written_by_readers_of(streams: &[PathBuf]) -> Vec<PathBuf> {
    let is_pipe = |path: &&PathBuf| path.as_os_str().as_encoded_bytes().starts_with(b"pipe:");
    let mut pipes: Vec<PathBuf> = streams.iter().filter(is_pipe).cloned().collect();
    if pipes.is_empty() {
        return Vec::new();
    }
    let input_of = |pid: Pid| Some((fs::read_link(format!("/proc/{pid}/fd/0")).ok()?, pid));
    let mut readers: HashMap<PathBuf, Pid> = processes().filter_map(input_of).collect();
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
    let is_marked = |pid: &Pid| has_variable(*pid, |variable| variable == mark);
    let ours: Vec<Pid> = std::iter::successors(Some(Pid::this()), |pid| parent(*pid)).collect();
    end_all(|| {
        let marked: Vec<Pid> = processes()
            .filter(|pid| !ours.contains(pid))
            .filter(is_marked)
            .collect();
        if marked.is_empty() {
            return BTreeSet::new();
        }
        let mut all = descendants(&marked);
        all.extend(marked);
        all
    });
}
