//! A devdeck process that outlives the one that starts it, and the socket by which it is reached.

use super::process::own_binary;
use super::{files, process_tree};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use std::fs::{File, Permissions};
use std::io;
use std::num::NonZero;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

const FOLDER_PREFIX: &str = "devdeck-run-";
/// A socket's whole path has to fit in about a hundred bytes.
const LONGEST_PARENT: usize = 70;

/// Starts devdeck with `argument`, under no supervisor. The stream leads to its standard input.
pub fn spawn(argument: &str, folder: &Path, log: &Path) -> io::Result<UnixStream> {
    let (ours, theirs) = net::UnixStream::pair()?;
    let mut child = tokio::process::Command::new(own_binary())
        .arg0("devdeck")
        .arg(argument)
        .current_dir(folder)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(File::options().create(true).append(true).open(log)?)
        .spawn()?;
    // So that it leaves no zombie if it ends first.
    tokio::spawn(async move { child.wait().await });
    asynchronous(ours)
}

/// For the process that [`spawn`] has started: leaves the terminal, and gives its end of the stream.
pub fn settle_in() -> io::Result<UnixStream> {
    nix::unistd::setsid()?;
    asynchronous(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn asynchronous(stream: net::UnixStream) -> io::Result<UnixStream> {
    stream.set_nonblocking(true)?;
    UnixStream::from_std(stream)
}

/// As Ctrl+C would, for the process at the other end.
pub fn interrupt_peer(stream: &UnixStream) -> bool {
    let Some(pid) = peer(stream) else {
        return false;
    };
    process_tree::send(pid, Signal::SIGINT);
    true
}

/// As Ctrl+C would.
pub fn interrupt(pid: NonZero<u32>) {
    process_tree::send(Pid::from_raw(pid.get().cast_signed()), Signal::SIGINT);
}

/// The kernel says 0 for a process that this one cannot see.
fn peer(stream: &UnixStream) -> Option<Pid> {
    let pid = stream.peer_cred().ok()?.pid()?;
    (pid > 0).then(|| Pid::from_raw(pid))
}

/// A socket in a folder that only this user can open. Both go when it is dropped.
pub struct PrivateListener {
    listener: UnixListener,
    folder: TempDir,
}

impl PrivateListener {
    /// Not under `XDG_RUNTIME_DIR`, which is deleted when the user logs out.
    pub fn open() -> io::Result<Self> {
        let mut parent = std::path::absolute(std::env::temp_dir())?;
        if parent
            .to_str()
            .is_none_or(|path| path.len() > LONGEST_PARENT)
            || !parent.is_dir()
        {
            parent = "/tmp".into();
        }
        let folder = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        Ok(Self {
            listener: UnixListener::bind(folder.path().join("socket"))?,
            folder,
        })
    }

    /// For a socket that this process's agents are to reach too. It lasts as long as the folder.
    pub(super) fn into_parts(self) -> (UnixListener, TempDir) {
        (self.listener, self.folder)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    /// Removes what a listener that was killed has left at `path`.
    pub fn remove_dead(path: &Path) {
        let Some(folder) = path.parent() else { return };
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(FOLDER_PREFIX) && path.ends_with("socket") {
            files::remove_leftover(path);
            // It fails unless the folder is empty, and then the folder is not ours.
            let _ = std::fs::remove_dir(folder);
        }
    }

    /// Turns away other users, and this process's own agents and gates, which could otherwise
    /// answer the questions about themselves.
    pub async fn accept(&self) -> io::Result<UnixStream> {
        loop {
            let stream = accept_own_user(&self.listener).await?;
            if !peer(&stream).is_some_and(process_tree::works_for_us) {
                return Ok(stream);
            }
        }
    }
}

pub(super) async fn accept_own_user(listener: &UnixListener) -> io::Result<UnixStream> {
    loop {
        let (stream, _) = listener.accept().await?;
        if stream
            .peer_cred()
            .is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
        {
            return Ok(stream);
        }
    }
}
