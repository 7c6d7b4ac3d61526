//! The user's own programs: their clipboard's, and their editor.

use super::files::{self, MIB};
use crate::problem::{Problem, Result};
use std::io::Write;
use std::process::{Command, Stdio};

/// The variable that shows a desktop, and a program that fills its clipboard.
const COPIERS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("WSL_DISTRO_NAME", &["clip.exe"]),
];

/// False if no program took it. These stay behind to own the clipboard, so they get no supervisor.
pub fn copy(text: &str) -> bool {
    let attempt = |command: &[&str]| {
        let mut child = Command::new(command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let written = child.stdin.take()?.write_all(text.as_bytes());
        Some(child.wait().ok()?.success() && written.is_ok())
    };
    COPIERS.iter().any(|(variable, command)| {
        std::env::var_os(variable).is_some() && attempt(command) == Some(true)
    })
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
pub fn open_at(file: &std::path::Path, line: usize) -> Result<()> {
    let editor = editor();
    let place = match editor
        .split_whitespace()
        .next()
        .and_then(|program| program.rsplit('/').next())
    {
        Some("code" | "codium" | "cursor") => format!("--goto \"$1:{line}\""),
        Some("subl" | "zed" | "hx") => format!("\"$1:{line}\""),
        _ => format!("+{line} \"$1\""),
    };
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} {place}"), "sh"])
        .arg(file)
        .status();
    let failed = || {
        Problem::new(format!("`{editor}` ended with an error")).hint("set EDITOR to your editor")
    };
    status
        .ok()
        .filter(|status| status.success())
        .map(drop)
        .ok_or_else(failed)
}

/// Has the user edit `text` in `$VISUAL` or `$EDITOR`, which gets the terminal.
pub fn edit(text: &str) -> Result<String> {
    let editor = editor();
    let failed = |error| Problem::io("write in", &std::env::temp_dir(), &error);
    let mut file = tempfile::Builder::new()
        .prefix("devdeck-")
        .suffix(".md")
        .tempfile()
        .map_err(failed)?;
    file.write_all(text.as_bytes()).map_err(failed)?;
    // The variable may hold flags, as in `code --wait`.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file.path())
        .status();
    let edited = files::read_text(file.path(), 16 * MIB);
    let problem = match &edited {
        Ok(edited) if status.is_ok_and(|status| status.success()) => {
            return Ok(edited.trim_end_matches('\n').to_owned());
        }
        Ok(_) => Problem::new(format!(
            "`{editor}` ended with an error, so its text was not taken"
        ))
        .hint("set EDITOR to your editor"),
        Err(problem) => problem.clone(),
    };
    if edited.is_ok_and(|edited| edited == text) {
        return Err(problem);
    }
    file.disable_cleanup(true);
    Err(problem.hint(format!("what you wrote is in {}", file.path().display())))
}
