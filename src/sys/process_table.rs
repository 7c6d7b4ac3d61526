//! The processes that run at one moment. On Linux they are read from `/proc`, which is much quicker.

use super::files;
use super::portable::is_portable;

use nix::unistd::Pid;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub struct Table {
    parents: HashMap<Pid, Pid>,
    /// With each environment. Without it, one is read when it is asked for.
    system: Option<System>,
}

pub(super) fn listed_in_proc() -> impl Iterator<Item = Pid> {
    files::readable_entries(Path::new("/proc"))
        .filter_map(|path| path.file_name()?.to_str()?.parse().ok())
        .map(Pid::from_raw)
}

/// `None` for a process that has ended.
fn parent_in_proc(pid: Pid) -> Option<Pid> {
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

impl Table {
    pub fn read() -> Self {
        if !is_portable() {
            let parents = listed_in_proc().filter_map(|pid| Some((pid, parent_in_proc(pid)?)));
            return Self {
                parents: parents.collect(),
                system: None,
            };
        }
        let Ok(mut system) =
            System::new().inspect_err(|error| tracing::warn!(%error, "cannot list the processes"))
        else {
            return Self {
                parents: HashMap::new(),
                system: None,
            };
        };
        let wanted = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let id = |pid: sysinfo::Pid| Pid::from_raw(pid.as_u32().cast_signed());
        let running = system
            .processes()
            .values()
            .filter(|process| process.status() != ProcessStatus::Zombie);
        let parents = running
            .map(|process| {
                (
                    id(process.pid()),
                    process.parent().map_or(Pid::from_raw(0), id),
                )
            })
            .collect();
        Self {
            parents,
            system: Some(system),
        }
    }

    /// `pid`, its parent, and so on.
    pub fn line_of(&self, pid: Pid) -> Vec<Pid> {
        // An id that was used again while the table was read could make a circle.
        std::iter::successors(Some(pid), |pid| self.parents.get(pid).copied())
            .take(self.parents.len() + 1)
            .collect()
    }

    pub fn all(&self) -> impl Iterator<Item = Pid> {
        self.parents.keys().copied()
    }

    /// Each is `NAME=VALUE`. None can be read of a process that has ended, or is another user's.
    pub fn has_variable(&self, pid: Pid, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        let Some(system) = &self.system else {
            return fs::read(format!("/proc/{pid}/environ"))
                .is_ok_and(|environment| environment.split(|byte| *byte == 0).any(is_wanted));
        };
        let process = system.process(sysinfo::Pid::from_u32(pid.as_raw().cast_unsigned()));
        process.is_some_and(|process| {
            process
                .environ()
                .iter()
                .any(|variable| is_wanted(variable.as_encoded_bytes()))
        })
    }

    pub fn descendants(&self, roots: &[Pid]) -> BTreeSet<Pid> {
        let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
        for (pid, parent) in &self.parents {
            children.entry(*parent).or_default().push(*pid);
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
}
