//! Finding the repository and running git in it.
//!
//! git2 answers the questions of the first frame without starting a process. It cannot open every
//! repository (reftable, SHA-256), so the `git` program answers when it will not.

use crate::problem::{Problem, Result};
use crate::sys::{files, process};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug, Clone)]
pub struct Repo {
    pub root: PathBuf,
    /// This work tree's own git directory.
    pub git_dir: PathBuf,
}

/// A git command that is about to run.
pub(super) struct Git {
    command: Command,
    name: String,
    finds: bool,
    /// It may ask for a passphrase.
    has_terminal: bool,
}

impl Git {
    pub fn new(folder: &Path, arguments: &[&str]) -> Self {
        // Snapshots are devdeck's own business: the user's hooks must not hear of them.
        let settings = [
            "core.hooksPath=/dev/null",
            "core.splitIndex=false",
            "core.safecrlf=false",
            "core.quotePath=false",
            "submodule.recurse=false",
        ];
        Self::with(folder, &settings, arguments)
    }

    fn with(folder: &Path, settings: &[&str], arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        for setting in settings {
            command.args(["-c", setting]);
        }
        // These are set when devdeck is started from a hook, and would lead git to the user's index.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        command
            .args(arguments)
            .current_dir(folder)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_OPTIONAL_LOCKS", "0");
        Self {
            command,
            name: format!("git {}", arguments.first().unwrap_or(&"")),
            finds: false,
            has_terminal: false,
        }
    }

    pub fn index(mut self, path: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", path);
        self
    }

    /// Has git take `folder` for the work tree of `repo`, with all its files.
    pub fn elsewhere(mut self, repo: &Repo, folder: &Path) -> Self {
        self.command
            .env("GIT_DIR", &repo.git_dir)
            .env("GIT_WORK_TREE", folder)
            .current_dir(folder);
        self.command.env(
            "GIT_CONFIG_PARAMETERS",
            "'core.sparseCheckout=false' 'core.fsmonitor=false'",
        );
        self
    }

    pub fn offline(mut self) -> Self {
        self.command.env("GIT_NO_LAZY_FETCH", "1");
        self
    }

    pub fn path(mut self, path: &Path) -> Self {
        self.command.arg(path);
        self
    }

    /// For a command that exits with 1 when it finds nothing.
    pub fn search(mut self, input: &[u8]) -> Result<Vec<u8>> {
        self.finds = true;
        self.feed(input)
    }

    pub fn feed(mut self, input: &[u8]) -> Result<Vec<u8>> {
        let run = if self.has_terminal {
            process::capture_in_front
        } else {
            process::capture
        };
        let output = run(&mut self.command, input).map_err(|error| {
            Problem::new(format!("cannot run git: {error}")).hint("install git and put it on PATH")
        })?;
        if !(output.status.success() || (self.finds && output.status.code() == Some(1))) {
            // A pre-push hook writes to standard output.
            let printed = if output.stderr.is_empty() || self.has_terminal {
                &output.stdout[..]
            } else {
                &[]
            };
            let said = String::from_utf8_lossy(&[printed, &output.stderr].concat()).into_owned();
            let said = if said.trim().is_empty() {
                output.status.to_string()
            } else {
                said
            };
            let problem = Problem::new(format!(
                "`{}` failed: {}",
                self.name,
                crate::text::tail(said.trim(), 8000)
            ));
            // git does not always say so.
            return Err(
                if self
                    .command
                    .get_current_dir()
                    .is_some_and(files::is_disk_full)
                {
                    problem.hint("free some disk space and try again")
                } else {
                    problem.hint("correct what git names, and try again")
                },
            );
        }
        Ok(output.stdout)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.feed(&[])
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?)
            .trim_end()
            .to_owned())
    }
}

impl Repo {
    pub fn discover(folder: &Path) -> Option<Self> {
        if let Ok(repository) = git2::Repository::discover(folder) {
            return Some(Self {
                root: repository.workdir()?.canonicalize().ok()?,
                git_dir: repository.path().canonicalize().ok()?,
            });
        }
        let ask = |question| {
            let answer = Git::new(folder, &["rev-parse", question]).bytes().ok()?;
            Some(PathBuf::from(OsStr::from_bytes(
                answer.strip_suffix(b"\n")?,
            )))
        };
        Some(Self {
            root: ask("--show-toplevel")?,
            git_dir: ask("--absolute-git-dir")?,
        })
    }

    /// Makes `folder` a repository, with its files as the first commit.
    pub fn create(folder: &Path) -> Result<()> {
        let author = [
            "-c",
            "user.name=devdeck",
            "-c",
            "user.email=demo@example.com",
        ];
        let commit = [&author[..], &["commit", "--no-gpg-sign", "--message=Start"]].concat();
        [
            &["init", "--initial-branch=main"],
            &["add", "--all"],
            &commit[..],
        ]
        .iter()
        .try_for_each(|command| Git::new(folder, command).bytes().map(drop))
    }

    /// The branch, or the short commit id when HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        let read = || {
            let repository = git2::Repository::open(&self.git_dir).ok()?;
            let head = repository.find_reference("HEAD").ok()?;
            match head.symbolic_target_bytes() {
                Some(name) => {
                    Some(String::from_utf8_lossy(name.strip_prefix(b"refs/heads/")?).into_owned())
                }
                None => Some(format!("{:.7}", head.target()?.to_string())),
            }
        };
        let ask = |arguments| self.git(arguments).line().ok();
        read()
            .or_else(|| ask(&["symbolic-ref", "--short", "HEAD"]))
            .or_else(|| ask(&["rev-parse", "--short", "HEAD"]))
    }

    /// Tracked and untracked, without the ignored.
    pub fn files(&self) -> Result<Vec<String>> {
        let listing = self
            .git(&[
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ])
            .bytes()?;
        Ok(String::from_utf8_lossy(&listing)
            .split_terminator('\0')
            .map(String::from)
            .collect())
    }

    pub fn version() -> Result<String> {
        Git::new(Path::new("."), &["--version"]).line()
    }

    /// With the user's hooks and settings.
    pub(super) fn as_user(&self, arguments: &[&str]) -> Git {
        let mut git = Git {
            has_terminal: true,
            ..Git::with(&self.root, &[], arguments)
        };
        // Hooks that were written for git-agent look for this.
        git.command.env("GIT_AGENT", "1").env(
            "GIT_TERMINAL_PROMPT",
            std::env::var_os("GIT_TERMINAL_PROMPT").unwrap_or("1".into()),
        );
        git
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::new(&self.root, arguments)
    }
}

/// The paths in git's `-z` output.
pub(super) fn split_paths(output: &[u8]) -> impl Iterator<Item = &Path> {
    output
        .split(|byte| *byte == 0)
        .filter(|path| !path.is_empty())
        .map(|path| Path::new(OsStr::from_bytes(path)))
}

pub(super) fn join_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    paths
        .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"])
        .flatten()
        .copied()
        .collect()
}
