//! Short-lived programs, such as git, whose output devdeck waits for.

use crate::base::lock;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// How long one helper may take once the user wants devdeck to stop.
const PATIENCE: Duration = Duration::from_millis(900);

/// How long an interrupted hook gets to tidy up.
const TIDYING: Duration = Duration::from_millis(1500);

/// When each began, by its process group.
static RUNNING: Mutex<BTreeMap<u32, Instant>> = Mutex::new(BTreeMap::new());
static IS_HURRIED: AtomicBool = AtomicBool::new(false);
static SHIELDS: AtomicUsize = AtomicUsize::new(0);

/// While one exists, no helper is ended. It is for work that must not be left half done.
pub struct Shield(());

impl Shield {
    pub fn raise() -> Self {
        SHIELDS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        SHIELDS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// From now on a slow helper is ended. Quick ones go on, so that a run can still be stored.
pub fn hurry() {
    if IS_HURRIED.swap(true, Ordering::Relaxed) {
        return;
    }
    std::thread::spawn(|| {
        loop {
            for (group, began) in &*lock(&RUNNING) {
                // It may have ended this very moment.
                if began.elapsed() > PATIENCE
                    && SHIELDS.load(Ordering::Relaxed) == 0
                    && let Err(error) = killpg(Pid::from_raw(group.cast_signed()), Signal::SIGTERM)
                {
                    tracing::debug!(%error, "a slow helper was not ended");
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    });
}

/// For long work of devdeck's own, which should give up.
pub fn is_hurried() -> bool {
    IS_HURRIED.load(Ordering::Relaxed)
}

/// In a process group of its own, so that Ctrl+C reaches only devdeck.
pub fn capture(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    capture_to(command, input, Stdio::piped())
}

/// [`capture`], with its standard output going to `stdout`.
pub fn capture_to(command: &mut Command, input: &[u8], stdout: Stdio) -> io::Result<Output> {
    let command = command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(stdout)
        .stderr(Stdio::piped());
    let child = command.spawn()?;
    let group = child.id();
    lock(&RUNNING).insert(group, Instant::now());
    let output = feed_and_wait(child, input);
    lock(&RUNNING).remove(&group);
    output
}

/// In devdeck's own process group, from where it can read the terminal. It writes to files, since a
/// job that a hook leaves in the background would hold a pipe open.
pub fn capture_in_front(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::NamedTempFile::new()?;
    let inherited = stderr.reopen()?;
    let stderr = stderr.into_file();
    // The lock lasts until the last process that can write there has ended.
    if let Err(error) = inherited.lock() {
        tracing::debug!(%error, "an interrupted hook will not be waited for");
    }
    let child = command
        .stdin(Stdio::piped())
        .stdout(stdout.try_clone()?)
        .stderr(inherited)
        .spawn()?;
    command.stderr(Stdio::null());
    let status = feed_and_wait(child, input)?.status;
    // git ends at once on Ctrl+C, while a hook still puts back the edits that it had set aside.
    let deadline = Instant::now() + TIDYING;
    while status.code().is_none()
        && matches!(stderr.try_lock(), Err(TryLockError::WouldBlock))
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(Output {
        status,
        stdout: written_so_far(stdout)?,
        stderr: written_so_far(stderr)?,
    })
}

fn written_so_far(mut file: File) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn feed_and_wait(mut child: Child, input: &[u8]) -> io::Result<Output> {
    let stdin = child.stdin.take();
    if input.is_empty() {
        drop(stdin);
        return child.wait_with_output();
    }
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if let Some(mut stdin) = stdin
                && let Err(error) = stdin.write_all(input)
            {
                // A helper that stops reading says why in its exit status.
                tracing::debug!(%error, "a helper did not read all its input");
            }
        });
        child.wait_with_output()
    })
}
