//! Running the `git` program.

use crate::base::{Problem, Result, msg, text};
use crate::sys::{files, helpers};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Output};

/// A git command that is about to run.
pub(super) struct Git {
    command: Command,
    name: String,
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
            "core.ignoreStat=false",
            "core.trustctime=true",
            "core.checkStat=default",
            "core.quotePath=false",
            "submodule.recurse=false",
            "i18n.logOutputEncoding=UTF-8",
        ];
        // A repository from a disk that ignores letter case keeps saying so, in a copy and in each
        // worktree. git would then overlook a file whose name differs from a tracked one only in case.
        let minds_case = folder.join(".git").exists() && !folder.join(".GIT").exists();
        let case = minds_case.then_some("core.ignoreCase=false");
        Self::with(folder, &[&settings, case.as_slice()].concat(), arguments)
    }

    /// With the user's hooks and settings.
    pub fn as_user(folder: &Path, arguments: &[&str]) -> Self {
        // devdeck's messages are UTF-8, and git would only label them as the user's encoding.
        let mut git = Self::with(folder, &["i18n.commitEncoding=UTF-8"], arguments);
        git.has_terminal = true;
        let may_prompt = std::env::var_os("GIT_TERMINAL_PROMPT").unwrap_or("1".into());
        git.command.env("GIT_TERMINAL_PROMPT", may_prompt);
        // Hooks that were written for git-agent look for this.
        git.command.env("GIT_AGENT", "1");
        git
    }

    fn with(folder: &Path, settings: &[&str], arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        for setting in settings {
            command.args(["-c", setting]);
        }
        // These are set when devdeck is started from a hook, and would lead git to the user's
        // index.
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
            has_terminal: false,
        }
    }

    /// One more setting, for this command and the hooks that it runs.
    pub fn setting(mut self, name: &str, value: &Path) -> Self {
        let given = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
        let next: u16 = given.parse().unwrap_or(0);
        self.command
            .env("GIT_CONFIG_COUNT", next.saturating_add(1).to_string())
            .env(format!("GIT_CONFIG_KEY_{next}"), name)
            .env(format!("GIT_CONFIG_VALUE_{next}"), value);
        self
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn index(mut self, path: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", path);
        self
    }

    /// Has git take `folder` for the work tree of `git_dir`, with all its files.
    pub fn elsewhere(mut self, git_dir: &Path, folder: &Path) -> Self {
        self.command
            .env("GIT_DIR", git_dir)
            .env("GIT_WORK_TREE", folder)
            .current_dir(folder);
        self.command.env(
            "GIT_CONFIG_PARAMETERS",
            "'core.sparseCheckout=false' 'core.fsmonitor=false'",
        );
        self
    }

    /// Otherwise git passes over a file that was written outside a sparse checkout.
    pub fn not_sparse(self) -> Self {
        self.variable("GIT_CONFIG_PARAMETERS", "'core.sparseCheckout=false'")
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
        let output = self.output(input)?;
        match output.status.code() {
            Some(0 | 1) => Ok(output.stdout),
            _ => Err(self.failure(&output)),
        }
    }

    pub fn feed(mut self, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(input)?;
        if !output.status.success() {
            return Err(self.failure(&output));
        }
        Ok(output.stdout)
    }

    /// What it printed. The inner error is for exit status 1, with which git passes on a hook's refusal.
    pub fn unless_refused(mut self) -> Result<Result<String>> {
        let output = self.output(&[])?;
        let said = String::from_utf8_lossy(&output.stdout);
        match output.status.code() {
            Some(0) => Ok(Ok(said.trim_end().to_owned())),
            Some(1) => Ok(Err(self.failure(&output))),
            _ => Err(self.failure(&output)),
        }
    }

    /// Appends what it prints to `file`, which may be more than fits in memory.
    pub fn feed_into(mut self, input: &[u8], file: &File) -> Result<()> {
        let output = file
            .try_clone()
            .and_then(|file| helpers::capture_to(&mut self.command, input, file.into()));
        let output = output.map_err(|error| cannot_run(&self.command, &error))?;
        if !output.status.success() {
            return Err(self.failure(&output));
        }
        Ok(())
    }

    /// For a command that is run for its effect.
    pub fn run(self) -> Result<()> {
        self.feed(&[])?;
        Ok(())
    }

    /// For a question that git answers with "no" or "none" by failing.
    pub fn answer(self) -> Option<String> {
        match self.line() {
            Ok(line) => Some(line),
            Err(problem) => {
                tracing::debug!(problem = %problem.message, "git has no answer");
                None
            }
        }
    }

    fn output(&mut self, input: &[u8]) -> Result<Output> {
        let output = if self.has_terminal {
            helpers::capture_in_front(&mut self.command, input)
        } else {
            helpers::capture(&mut self.command, input)
        };
        output.map_err(|error| cannot_run(&self.command, &error))
    }

    fn failure(&self, output: &Output) -> Problem {
        if helpers::is_hurried() && output.status.code().is_none() {
            let problem = Problem::new(msg!("error.interrupted", name = self.name));
            return problem.hint(msg!("hint.run_again"));
        }
        let mut printed = Vec::new();
        // A pre-push hook writes to standard output.
        if output.stderr.is_empty() || self.has_terminal {
            printed.extend(&output.stdout);
        }
        printed.extend(&output.stderr);
        let mut printed = String::from_utf8_lossy(&printed).trim().to_owned();
        if printed.is_empty() {
            printed = output.status.to_string();
        }
        let end = text::tail(&printed, 8000);
        let problem = Problem::new(msg!("error.command_failed", name = self.name, said = end));
        // git does not always say so.
        if self
            .command
            .get_current_dir()
            .is_some_and(files::is_disk_full)
        {
            problem.hint(msg!("hint.free_space"))
        } else if printed.contains("/worktrees/") && printed.contains("not a git repository") {
            problem.hint(msg!("hint.resume_remakes"))
        } else {
            problem.hint(msg!("hint.correct_git"))
        }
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

fn cannot_run(command: &Command, error: &std::io::Error) -> Problem {
    if let Some(folder) = command.get_current_dir().filter(|folder| !folder.exists()) {
        return Problem::new(msg!("error.folder_gone", folder = folder.display()))
            .hint(msg!("hint.resume_remakes"));
    }
    Problem::new(msg!("error.cannot_run_git", error = error)).hint(msg!("hint.install_git"))
}

/// The paths in git's `-z` output.
pub(super) fn split_paths(output: &[u8]) -> impl Iterator<Item = &Path> {
    output
        .split(|byte| *byte == 0)
        .filter(|path| !path.is_empty())
        .map(|path| Path::new(OsStr::from_bytes(path)))
}

/// Paths as git's `-z` input.
pub(super) fn join_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    let mut joined = Vec::new();
    for path in paths {
        joined.extend(path.as_os_str().as_bytes());
        joined.push(0);
    }
    joined
}
