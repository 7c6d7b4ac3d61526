//! The shell tool: bash, PowerShell or cmd.

use super::{OUTPUT_BYTES, OUTPUT_LINES, Permit, Show, Tools, writable};
use crate::agent::Confinement;
use crate::config::Shell;
use crate::provider::ToolSpec;
use crate::sys::files::MIB;
use crate::sys::process::{Exit, Launch};
use crate::sys::sandbox;
use crate::text::{self, Tail};
use serde::Deserialize;
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

const USUAL_SECONDS: f64 = 300.0;
const MOST_SECONDS: f64 = 3600.0;
/// A command that never stops printing must not fill the disk.
const KEPT_LIMIT: usize = 256 * MIB;

const POWERSHELL_START: &str = "$OutputEncoding = [Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); \
                                $ProgressPreference = 'SilentlyContinue'; $env:NO_COLOR = '1'";
/// A script exits 0 whatever its last command did, unless it is told otherwise.
const POWERSHELL_END: &str =
    "if (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }";

#[derive(Deserialize)]
pub struct Command {
    pub command: String,
    timeout: Option<f64>,
    #[serde(default)]
    pub no_sandbox: bool,
}

pub fn spec(shell: Shell) -> ToolSpec {
    let description = format!(
        "Run a {} command in the project's folder. It has no terminal and no input, nothing carries over to the next call, and \
         whatever it leaves running is ended. Gives the last 2000 lines or 50 KB of output, with all of it in a file.",
        shell.name()
    );
    let properties = json!({"command": {"type": "string"}, "timeout": {"type": "number", "description": "Seconds; 300 unless given"}, "no_sandbox": {"type": "boolean", "description": "Ask the user to let it write outside the project"}});
    super::spec(shell.name(), &description, &["command"], properties)
}

impl Command {
    pub async fn run(
        self,
        tools: &Tools,
        permit: Permit,
        overflow: &Path,
        show: Show<'_>,
    ) -> Result<String, String> {
        let command = permit.command.as_ref().unwrap_or(&self.command);
        let edited = permit
            .command
            .as_ref()
            .map(|own| format!("[The user changed the command to: {own}]\n"))
            .unwrap_or_default();
        let (programs, flags, suffix, script): (&[&str], &[&str], _, _) = match tools.shell {
            Shell::Bash => (&["bash", "sh"], &[], ".sh", command.clone()),
            // Windows PowerShell reads a script as UTF-8 only if it has the mark.
            Shell::PowerShell => (
                &["pwsh", "pwsh.exe", "powershell.exe"],
                &[
                    "-NoLogo",
                    "-NoProfile",
                    "-NonInteractive",
                    "-ExecutionPolicy",
                    "Bypass",
                    "-File",
                ],
                ".ps1",
                format!("\u{feff}{POWERSHELL_START}\n{command}\n{POWERSHELL_END}\n"),
            ),
            // 65001 is the code page for UTF-8.
            Shell::Cmd => (
                &["cmd.exe"],
                &["/d", "/q", "/c"],
                ".cmd",
                format!("chcp 65001 >nul\n{command}\n").replace('\n', "\r\n"),
            ),
        };
        let program = programs.iter().find(|program| {
            tools
                .launch(vec![(**program).to_owned()])
                .locate()
                .is_some()
        });
        let program = program.ok_or_else(|| {
            format!(
                "`{}` is not installed. The developer can choose another `shell` in config.toml.",
                programs[0]
            )
        })?;
        // In a file, a command may be longer than an argument can.
        let file = tempfile::Builder::new()
            .prefix("devdeck-")
            .suffix(suffix)
            .tempfile();
        let file = file
            .and_then(|mut file| file.write_all(script.as_bytes()).map(|()| file))
            .map_err(|error| format!("Cannot write the command to a file: {error}."))?;
        let words = [program]
            .into_iter()
            .chain(flags)
            .map(|word| (*word).to_owned())
            .chain([file.path().display().to_string()]);
        let seconds = self
            .timeout
            .filter(|seconds| *seconds > 0.0)
            .unwrap_or(USUAL_SECONDS)
            .min(MOST_SECONDS);
        let (mut launch, is_confined) = (
            tools.launch(words.collect()),
            permit.sandbox != Confinement::None && sandbox::is_available(),
        );
        let own_temp = is_confined
            .then(tempfile::tempdir)
            .transpose()
            .map_err(|error| format!("Cannot make a temporary folder: {error}."))?;
        if let Some(temp) = &own_temp {
            launch.command = sandbox::confining(
                &[
                    writable::folders(permit.sandbox, &tools.folder),
                    vec![temp.path().to_owned()],
                ]
                .concat(),
                launch.command,
            );
            launch
                .env
                .insert("TMPDIR".into(), temp.path().display().to_string());
        }
        let (exit, output) =
            capture(launch, Duration::from_secs_f64(seconds), overflow, show).await?;
        match (exit, edited + &output) {
            (Some(exit), output) if exit.success() => Ok(if output.is_empty() {
                "[No output.]".into()
            } else {
                output
            }),
            (Some(exit), output) if is_confined && output.contains("ermission denied") => {
                Err(format!(
                    "{output}\n[The command failed: {exit}. It ran in a sandbox, which refuses writes outside the project, and inside it while you may only read. `no_sandbox` asks the user to lift that.]"
                ))
            }
            (Some(exit), output) => Err(format!("{output}\n[The command failed: {exit}.]")),
            (None, output) => Err(format!(
                "{output}\n[The command was ended after {seconds} seconds.]"
            )),
        }
    }
}

/// The exit status, unless time ran out, and the end of the output.
pub async fn capture(
    launch: Launch,
    limit: Duration,
    overflow: &Path,
    show: Show<'_>,
) -> Result<(Option<Exit>, String), String> {
    let launch = Launch {
        command: Launch::merging_streams(launch.command),
        ..launch
    };
    let (mut child, pipes) = launch.spawn().map_err(|problem| problem.to_string())?;
    drop(pipes.stdin);
    let (mut reader, mut output) = (launch.reader(pipes.stdout), Overflowing::new(overflow));
    let follow = async {
        let (mut ticks, mut is_new) = (tokio::time::interval(Duration::from_millis(100)), false);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick(), if is_new => {
                    is_new = false;
                    show(text::tail(output.end.as_str(), 8 * 1024));
                }
                text = reader.next() => {
                    let Some(text) = text else { break child.wait().await };
                    is_new = true;
                    output.push(&text);
                }
            }
        }
    };
    let exit = tokio::time::timeout(limit, follow).await.ok();
    child.stop(Duration::ZERO).await;
    Ok((exit, output.finish()))
}

/// Output whose end is for the model, and whose whole goes to a file if the end is not all of it.
pub struct Overflowing<'a> {
    path: &'a Path,
    file: Option<std::fs::File>,
    end: Tail,
    length: usize,
}

impl<'a> Overflowing<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            file: std::fs::File::create(path).ok(),
            end: Tail::new(OUTPUT_BYTES),
            length: 0,
        }
    }

    pub fn push(&mut self, text: &str) {
        self.end.push(text);
        self.file
            .take_if(|file| self.length < KEPT_LIMIT && file.write_all(text.as_bytes()).is_err());
        self.length += text.len();
    }

    pub fn finish(self) -> String {
        let end = self.end.as_str();
        let lines: usize = end
            .split_inclusive('\n')
            .rev()
            .take(OUTPUT_LINES)
            .map(str::len)
            .sum();
        let shown = text::clean(text::tail(end, lines));
        let whole = match &self.file {
            _ if lines == self.length => {
                let _ = std::fs::remove_file(self.path);
                return shown.trim_end().to_owned();
            }
            None => "The rest could not be saved".to_owned(),
            Some(_) if self.length > KEPT_LIMIT => {
                format!(
                    "Its first {} MiB are in {}",
                    KEPT_LIMIT / MIB,
                    self.path.display()
                )
            }
            Some(_) => format!("All of it is in {}", self.path.display()),
        };
        format!(
            "[This is the end of {} bytes of output. {whole}]\n{}",
            self.length,
            shown.trim_end()
        )
    }
}
