//! The user's own programs: their clipboard's, and their editor.

use super::files::{self, MIB};
use super::lock::Lock;
use crate::base::{Problem, Result, msg};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::NamedTempFile;

/// The variable that shows a desktop, and a program that fills its clipboard.
const COPIERS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("WSL_DISTRO_NAME", &["clip.exe"]),
];

/// False if no program took it. These stay behind to own the clipboard, so they get no supervisor.
pub fn copy(text: &str) -> bool {
    if cfg!(target_os = "macos") && std::env::var_os("SSH_TTY").is_none() {
        return pipe_to(&["pbcopy"], text).is_ok();
    }
    for (variable, command) in COPIERS {
        if std::env::var_os(variable).is_none() {
            continue;
        }
        match pipe_to(command, text) {
            Ok(()) => return true,
            Err(error) => tracing::debug!(program = command[0], %error, "cannot copy"),
        }
    }
    false
}

fn pipe_to(command: &[&str], text: &str) -> io::Result<()> {
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let written = match child.stdin.take() {
        Some(mut stdin) => stdin.write_all(text.as_bytes()),
        None => Err(io::ErrorKind::BrokenPipe.into()),
    };
    let status = child.wait()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    written
}

/// The command that shows a notification, where there is a desktop.
pub fn notification(title: &str, body: &str) -> Option<Vec<String>> {
    if cfg!(target_os = "macos") {
        // The texts are arguments, and no part of the script.
        let script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        return Some(
            ["osascript", "-e", script, "--", title, body]
                .map(String::from)
                .into(),
        );
    }
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    ["WAYLAND_DISPLAY", "DISPLAY"].into_iter().find(is_set)?;
    // The program reads backslash escapes in a body, and the desktop reads markup.
    let body = body
        .replace('\\', "\\\\")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let command = ["notify-send", "--app-name=devdeck", "--", title, &body];
    Some(command.map(String::from).into())
}

/// Whether it ended well. `arguments` name the file as `$1`. A shell runs it, since `editor` may
/// hold flags, as in `code --wait`.
fn run_editor(editor: &str, arguments: &str, file: &Path) -> bool {
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} {arguments}"), "sh"])
        .arg(file)
        .status();
    match status {
        Ok(status) => status.success(),
        Err(error) => {
            tracing::warn!(%error, "cannot start a shell for the editor");
            false
        }
    }
}

fn editor() -> String {
    let named = ["VISUAL", "EDITOR"].iter().find_map(|name| {
        std::env::var(name)
            .ok()
            .filter(|editor| !editor.trim().is_empty())
    });
    named.unwrap_or_else(|| "vi".into())
}

/// Opens a file of the user's at a line. `file` is absolute, so that no editor takes it for a flag.
pub fn open_at(file: &Path, line: usize) -> Result<()> {
    let editor = editor();
    let program = editor.split_whitespace().next().unwrap_or_default();
    let place = match program.rsplit('/').next() {
        Some("code" | "codium" | "cursor") => format!("--goto \"$1:{line}\""),
        Some("subl" | "zed" | "hx") => format!("\"$1:{line}\""),
        _ => format!("+{line} \"$1\""),
    };
    if run_editor(&editor, &place, file) {
        return Ok(());
    }
    Err(Problem::new(msg!("error.editor_failed", editor = editor)).hint(msg!("hint.set_editor")))
}

/// Has the user edit `text` in `$VISUAL` or `$EDITOR`, which gets the terminal. The file lies in
/// `folder`, with a lock beside it while the editor has it.
pub fn edit(text: &str, folder: &Path) -> Result<String> {
    files::create_ignored_dir(folder)?;
    let file = tempfile::Builder::new()
        .prefix("devdeck-")
        .suffix(".md")
        .tempfile_in(folder)
        .map_err(|error| Problem::io("io.write_in", folder, &error))?;
    let lock = file.path().with_extension("lock");
    let _held = Lock::wait(&lock)?;
    let edited = edit_in(file, text);
    files::remove_leftover(&lock);
    edited
}

fn edit_in(mut file: NamedTempFile, text: &str) -> Result<String> {
    let editor = editor();
    let path = file.path().to_owned();
    let failed = |error| Problem::io("io.write", &path, &error);
    file.write_all(text.as_bytes()).map_err(failed)?;
    let ended_well = run_editor(&editor, "\"$1\"", file.path());
    let problem = match files::read_text(file.path(), 16 * MIB) {
        Ok(edited) if ended_well => return Ok(edited.trim_end_matches('\n').to_owned()),
        Ok(edited) => {
            let problem = Problem::new(msg!("error.editor_text_lost", editor = editor));
            if edited == text {
                return Err(problem.hint(msg!("hint.set_editor")));
            }
            problem
        }
        Err(problem) => problem,
    };
    // The file may hold work that exists nowhere else.
    file.disable_cleanup(true);
    Err(problem.hint(msg!("hint.text_is_in", path = file.path().display())))
}
