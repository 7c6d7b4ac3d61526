//! The shell tool: bash, PowerShell or cmd.

use super::capture::{Captured, Ending, capture};
use super::context::Context;
use super::jobs::Jobs;
use super::output::Show;
use super::spec::tool_spec;
use super::writable;
use crate::agent::Confinement;
use crate::config::Shell;
use crate::provider::ToolSpec;
use crate::sys::process::Launch;
use crate::sys::sandbox;
use serde::Deserialize;
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::time::Duration;
use tempfile::{NamedTempFile, TempDir};

const USUAL_SECONDS: f64 = 300.0;
const MOST_SECONDS: f64 = 3600.0;

/// Nobody is there to close an editor or a pager, or to type a password.
const UNATTENDED: [(&str, &str); 7] = [
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_PAGER", "cat"),
    ("PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

const POWERSHELL_START: &str = "$OutputEncoding = [Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); \
                                $ProgressPreference = 'SilentlyContinue'; $env:NO_COLOR = '1'";
/// A script exits 0 whatever its last command did, unless it is told otherwise.
const POWERSHELL_END: &str =
    "if (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }";

/// What devdeck adds to its yes. Another client's is a person's, and confines nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Permit {
    sandbox: Confinement,
    /// In place of the model's.
    command: Option<String>,
}

#[derive(Deserialize)]
pub struct Command {
    pub command: String,
    timeout: Option<f64>,
    #[serde(default)]
    background: bool,
    #[serde(default)]
    pub no_sandbox: bool,
}

pub fn spec(shell: Shell) -> ToolSpec {
    let description = format!(
        "Run a {} command in the project's folder. It has no terminal and no input, nothing carries over to the next call, and \
         whatever it leaves running is ended. Gives the last 2000 lines or 50 KB of output, with all of it in a file.",
        shell.name()
    );
    let properties = json!({
        "command": {"type": "string"},
        "timeout": {"type": "number", "description": "Seconds; 300 unless given"},
        "background": {"type": "boolean", "description": "Leave it running, as for a dev server; `job` looks at it"},
    "no_sandbox": {"type": "boolean", "description": "Ask the user to let it write outside the project"},
    });
    tool_spec(shell.name(), &description, &["command"], properties)
}

/// A command as a script for one kind of shell.
struct Script {
    /// The first that is installed runs it.
    programs: &'static [&'static str],
    flags: &'static [&'static str],
    suffix: &'static str,
    text: String,
}

impl Script {
    fn new(shell: Shell, command: &str) -> Self {
        match shell {
            Shell::Bash => Self {
                programs: &["bash", "sh"],
                flags: &[],
                suffix: ".sh",
                text: command.to_owned(),
            },
            Shell::PowerShell => Self {
                programs: &["pwsh", "pwsh.exe", "powershell.exe"],
                flags: &[
                    "-NoLogo",
                    "-NoProfile",
                    "-NonInteractive",
                    "-ExecutionPolicy",
                    "Bypass",
                    "-File",
                ],
                suffix: ".ps1",
                // Windows PowerShell reads a script as UTF-8 only if it has the mark.
                text: format!("\u{feff}{POWERSHELL_START}\n{command}\n{POWERSHELL_END}\n"),
            },
            Shell::Cmd => Self {
                programs: &["cmd.exe"],
                flags: &["/d", "/q", "/c"],
                suffix: ".cmd",
                // 65001 is the code page for UTF-8.
                text: format!("chcp 65001 >nul\n{command}\n").replace('\n', "\r\n"),
            },
        }
    }

    fn program(&self, context: &Context) -> Result<&'static str, String> {
        for &program in self.programs {
            if context.launch(vec![program.to_owned()]).locate().is_some() {
                return Ok(program);
            }
        }
        Err(format!(
            "`{}` is not installed. The developer can choose another `shell` in config.toml.",
            self.programs[0]
        ))
    }

    /// In a file, a command may be longer than an argument can.
    fn save(&self) -> std::io::Result<NamedTempFile> {
        let mut file = tempfile::Builder::new()
            .prefix("devdeck-")
            .suffix(self.suffix)
            .tempfile()?;
        file.write_all(self.text.as_bytes())?;
        Ok(file)
    }
}

/// Puts `launch` in the sandbox, with a temporary folder of its own that must outlive it.
fn confine(launch: &mut Launch, confinement: Confinement) -> Result<TempDir, String> {
    let temp =
        tempfile::tempdir().map_err(|error| format!("Cannot make a temporary folder: {error}."))?;
    let mut folders = writable::folders(confinement, &launch.folder);
    folders.push(temp.path().to_owned());
    launch.command = sandbox::confining(&folders, std::mem::take(&mut launch.command));
    launch
        .env
        .insert("TMPDIR".into(), temp.path().display().to_string());
    Ok(temp)
}

/// As `vim notes.md` does, which would wait for keys until its time is up.
fn opens_an_editor(command: &str) -> bool {
    let mut words = command.split_whitespace();
    let is_editor = words
        .next()
        .is_some_and(|program| ["vi", "vim", "nvim", "nano", "emacs"].contains(&program));
    is_editor && !words.any(|word| word.starts_with(['-', '+']))
}

fn leaves_a_job(command: &str) -> bool {
    command.split_whitespace().any(|word| word == "&")
}

impl Command {
    pub async fn run(
        self,
        context: &Context,
        jobs: &mut Jobs,
        permit: Permit,
        overflow: &Path,
        show: Show<'_>,
    ) -> Result<String, String> {
        let command = permit.command.as_ref().unwrap_or(&self.command);
        if opens_an_editor(command) {
            return Err("Nobody can type into an editor here. Use `edit` or `write`.".into());
        }
        if command.contains('>') {
            super::edit::keeps_keys("", command)?;
        }
        let script = Script::new(context.shell, command);
        let mut words = vec![script.program(context)?.to_owned()];
        let file = script
            .save()
            .map_err(|error| format!("Cannot write the command to a file: {error}."))?;
        words.extend(script.flags.iter().map(ToString::to_string));
        words.push(file.path().display().to_string());
        let mut launch = context.launch(words);
        launch
            .env
            .extend(UNATTENDED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let is_confined = permit.sandbox != Confinement::None && sandbox::is_available();
        let temp = if is_confined {
            Some(confine(&mut launch, permit.sandbox)?)
        } else {
            None
        };
        if self.background {
            return jobs.start(launch, (file, temp), overflow.to_owned()).await;
        }
        let seconds = self
            .timeout
            .filter(|seconds| *seconds > 0.0)
            .unwrap_or(USUAL_SECONDS)
            .min(MOST_SECONDS);
        let Captured { ending, mut output } =
            capture(launch, Duration::from_secs_f64(seconds), overflow, show).await?;
        if let Some(edited) = &permit.command {
            output = format!("[The user changed the command to: {edited}]\n{output}");
        }
        if matches!(ending, Ending::Exited(_))
            && context.shell == Shell::Bash
            && leaves_a_job(command)
        {
            output +=
                "\n[Whatever it left running has been ended. To keep a server, use `background`.]";
        }
        match ending {
            Ending::Exited(exit) if exit.success() && output.is_empty() => {
                Ok("[No output.]".into())
            }
            Ending::Exited(exit) if exit.success() => Ok(output),
            // Programs differ in whether they begin it with a capital.
            Ending::Exited(exit) if is_confined && output.contains("ermission denied") => {
                Err(format!(
                    "{output}\n[The command failed: {exit}. It ran in a sandbox, which refuses writes \
                     outside the project, and inside it while you may only read. `no_sandbox` asks \
                     the user to lift that.]"
                ))
            }
            Ending::Exited(exit) => Err(format!("{output}\n[The command failed: {exit}.]")),
            Ending::TimedOut => Err(format!(
                "{output}\n[The command was ended after {seconds} seconds.]"
            )),
        }
    }
}
