//! The one way to start an agent or a gate: under a supervisor, leaving no descendant behind.

use super::portable::is_portable;
use super::{Secrets, process_tree, supervisor};
use crate::base::{Problem, Result, msg};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

/// How a command names devdeck itself. On Linux, this path still works after an upgrade has replaced the binary.
pub const OWN_BINARY: &str = "/proc/self/exe";

/// The path behind [`OWN_BINARY`]. Without `/proc`, it leads to the new binary after an upgrade, so the
/// hidden arguments have to stay compatible.
pub fn own_binary() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| match std::env::current_exe() {
        Ok(path) if is_portable() => path.display().to_string(),
        _ => OWN_BINARY.to_owned(),
    });
    &PATH
}

/// [`own_binary`], for another program to start.
pub fn own_path() -> String {
    if is_portable() {
        own_binary().to_owned()
    } else {
        format!("/proc/{}/exe", std::process::id())
    }
}

fn real_word(word: &str) -> &str {
    if word == OWN_BINARY {
        own_binary()
    } else {
        word
    }
}

#[cfg(target_os = "linux")]
fn stream_paths() -> Vec<PathBuf> {
    let streams = ["/proc/self/fd/1", "/proc/self/fd/2"].into_iter();
    streams
        .filter_map(|link| std::fs::read_link(link).ok())
        .collect()
}

#[cfg(target_os = "macos")]
fn stream_paths() -> Vec<PathBuf> {
    let paths = [
        rustix::fs::getpath(std::io::stdout()),
        rustix::fs::getpath(std::io::stderr()),
    ];
    paths
        .into_iter()
        .flatten()
        .map(|path| path.to_string_lossy().into_owned().into())
        .collect()
}

static LOG: OnceLock<PathBuf> = OnceLock::new();

/// Counts the diagnostic log among the [`output_paths`].
pub fn note_log(path: &Path) {
    LOG.get_or_init(|| path.canonicalize().unwrap_or_else(|_| path.to_owned()));
}

/// Where our standard output, our standard error and our log lead, also by way of `tee`.
pub fn output_paths() -> impl Iterator<Item = PathBuf> {
    let mut paths = stream_paths();
    paths.extend(process_tree::written_by_readers_of(&paths));
    paths.into_iter().chain(LOG.get().cloned())
}

#[derive(Debug, Clone, Default)]
pub struct Launch {
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    /// Variables of ours that the child does not get.
    pub unset: Vec<String>,
    /// Taken out of its output by [`Launch::reader`].
    pub secrets: Secrets,
    /// Marks the child for [`super::end_leftovers`].
    pub owner: Option<PathBuf>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

/// Dropping it ends the child and all its descendants.
pub struct Child(tokio::process::Child);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Exit(pub i32);

impl Launch {
    /// `command`, with its two output streams as one, in the order they were written.
    pub fn merging_streams(command: Vec<String>) -> Vec<String> {
        ["/bin/sh", "-c", "exec \"$@\" 2>&1", "sh"]
            .map(String::from)
            .into_iter()
            .chain(command)
            .collect()
    }

    pub fn shell(script: &str) -> Vec<String> {
        Self::merging_streams(["/bin/sh", "-c", script].map(String::from).into())
    }

    pub fn reader<R>(&self, source: R) -> TextReader<R> {
        TextReader {
            source,
            pending: Vec::new(),
            held: String::new(),
            secrets: self.secrets.clone(),
        }
    }

    /// As the child would have it. An empty one is as good as none.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self
            .env
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok());
        value.filter(|value| !value.is_empty())
    }

    /// Cargo goes by the files' times, so two trees must never share what it builds.
    pub fn set_cargo_target(&mut self, folder: &Path) {
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            self.env.insert(name.into(), folder.display().to_string());
        }
    }

    /// The folder of the Python environment that comes first on the child's `PATH`.
    pub fn python_environment(&self) -> Option<PathBuf> {
        let python = ["python", "python3", "pytest"]
            .into_iter()
            .find_map(|program| {
                let command = vec![program.to_owned()];
                Self {
                    command,
                    ..self.clone()
                }
                .locate()
            })?;
        Some(python.parent()?.parent()?.to_owned())
    }

    /// Where the program is, as the child would find it.
    pub fn locate(&self) -> Option<PathBuf> {
        let path = self
            .env
            .get("PATH")
            .map(Into::into)
            .or_else(|| std::env::var_os("PATH"));
        which::which_in(real_word(self.command.first()?), path, &self.folder).ok()
    }

    /// Call this from an async task only: the supervisor takes the end of the calling thread for
    /// devdeck's death, and the threads of the blocking pool come and go.
    pub fn spawn(&self) -> Result<(Child, Pipes)> {
        let mut command = tokio::process::Command::new(own_binary());
        for variable in &self.unset {
            command.env_remove(variable);
        }
        command
            .arg0("devdeck")
            .arg(supervisor::ARGUMENT)
            .arg(std::process::id().to_string())
            .args(self.command.iter().map(|word| real_word(word)))
            .current_dir(&self.folder)
            .env("PWD", &self.folder)
            .envs(&self.env)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(owner) = &self.owner {
            command.env(process_tree::OWNER, owner);
        }
        let program = Path::new(self.command.first().map_or("", String::as_str));
        let mut child = command
            .spawn()
            .map_err(|error| Problem::io("io.start", program, &error))?;
        let unconnected =
            || Problem::new(msg!("error.cannot_connect", program = program.display()));
        let pipes = Pipes {
            stdin: child.stdin.take().ok_or_else(unconnected)?,
            stdout: child.stdout.take().ok_or_else(unconnected)?,
            stderr: child.stderr.take().ok_or_else(unconnected)?,
        };
        Ok((Child(child), pipes))
    }
}

impl Child {
    /// Returns once the child and all its descendants are gone.
    pub async fn wait(&mut self) -> Exit {
        const UNKNOWN: Exit = Exit(-1);
        let status = match self.0.wait().await {
            Ok(status) => status,
            Err(error) => {
                tracing::warn!(%error, "cannot wait for a child");
                return UNKNOWN;
            }
        };
        match (status.code(), status.signal()) {
            (Some(code), _) => Exit(code),
            (None, Some(signal)) => Exit(supervisor::SIGNALLED + signal),
            (None, None) => UNKNOWN,
        }
    }

    /// Gives the child `patience` to leave by itself, then ends it and its descendants.
    pub async fn stop(&mut self, patience: Duration) -> Exit {
        if let Ok(exit) = tokio::time::timeout(patience, self.wait()).await {
            return exit;
        }
        self.terminate();
        self.wait().await
    }

    fn terminate(&self) {
        if let Some(id) = self.0.id() {
            process_tree::send(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.terminate();
    }
}

impl Exit {
    pub fn success(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Signal::try_from(self.0 - supervisor::SIGNALLED) {
            Ok(signal) => write!(f, "exit {}, {signal}", self.0),
            Err(_) => write!(f, "exit {}", self.0),
        }
    }
}

/// A child's output as text. A character that is split between two reads arrives whole, and no key
/// arrives.
pub struct TextReader<R> {
    source: R,
    pending: Vec<u8>,
    /// Text that may be the start of a key.
    held: String,
    secrets: Secrets,
}

impl<R: AsyncRead + Unpin> TextReader<R> {
    /// `None` at the end. Safe to cancel.
    pub async fn next(&mut self) -> Option<String> {
        self.pending.reserve(32 * 1024);
        let ended = match self.source.read_buf(&mut self.pending).await {
            Ok(length) => length == 0,
            Err(error) => {
                // The child's exit says how it went.
                tracing::debug!(%error, "cannot read a child's output");
                true
            }
        };
        if ended && self.pending.is_empty() && self.held.is_empty() {
            return None;
        }
        let mut whole = self.pending.len();
        if !ended && let Some(last) = self.pending.utf8_chunks().last() {
            whole -= last.invalid().len();
        }
        let mut text = std::mem::take(&mut self.held);
        text.push_str(&String::from_utf8_lossy(&self.pending[..whole]));
        self.pending.drain(..whole);
        let mut text = self.secrets.hide(text);
        if !ended {
            self.held = text.split_off(text.len() - self.secrets.unfinished(&text));
        }
        Some(text)
    }
}

/// Becomes devdeck again, in `folder` and with other arguments. It returns only if it cannot.
pub fn restart(folder: &Path, arguments: &[&str]) -> Problem {
    let error = Command::new(own_binary())
        .arg0("devdeck")
        .args(arguments)
        .current_dir(folder)
        .exec();
    Problem::io("io.start", Path::new(own_binary()), &error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn wherever_reads_are_split_characters_arrive_whole_and_keys_do_not() {
        let launch = Launch {
            secrets: Secrets::new(["sk-0123456789".into()]),
            ..Launch::default()
        };
        let bytes = ["a中文 sk-0123456789 ".as_bytes(), b"\xff sk-01"].concat();
        for split in 0..bytes.len() {
            let mut reader = launch.reader(bytes[..split].chain(&bytes[split..]));
            let mut text = String::new();
            while let Some(piece) = reader.next().await {
                text += &piece;
            }
            assert_eq!(text, "a中文 [hidden secret] \u{fffd} sk-01");
        }
    }
}
