//! Printing. Outside text stays text, and a reader that has gone away is no reason to stop a run.

use crate::base::{Message, Problem, t, text};
use std::io::Write;

/// The exit code for bad usage, config or workflow, found before any agent starts.
pub const NO_RUN: u8 = 2;

pub fn line(line: &str) {
    write(std::io::stdout(), &format!("{}\n", text::clean(line)));
}

pub fn progress(line: &str) {
    write(std::io::stderr(), &format!("{}\n", text::clean(line)));
}

/// Leaves the line open for the answer.
pub fn prompt(label: &str) {
    write(std::io::stderr(), &format!("{label}: "));
}

/// One line of standard input. An empty or unreadable one is no answer, which the caller reports.
pub fn read_answer() -> Option<String> {
    let mut line = String::new();
    if let Err(error) = std::io::stdin().read_line(&mut line) {
        tracing::debug!(%error, "no answer was read");
        return None;
    }
    let answer = line.trim();
    (!answer.is_empty()).then(|| answer.to_owned())
}

fn write(mut stream: impl Write, text: &str) {
    if let Err(error) = stream.write_all(text.as_bytes()) {
        tracing::debug!(%error, "output was not written");
    }
}

pub fn error(problem: &Problem) {
    progress(&t!("cli.error", problem = problem));
}

pub fn warning(warning: &impl std::fmt::Display) {
    progress(&t!("cli.warning", problem = warning));
}

pub fn problem_json(problem: &Problem) -> serde_json::Value {
    serde_json::json!({
        "error": problem.message.in_english(),
        "place": problem.place,
        "hint": problem.hint.as_ref().map(Message::in_english),
    })
}

pub fn json(value: &serde_json::Value) {
    let mut escaped = String::new();
    // JSON itself escapes only the first 32 control codes.
    for c in value.to_string().chars() {
        if text::is_unsafe(c) {
            escaped += &format!("\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    line(&escaped);
}

/// Gives the exit code.
pub fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> u8 {
    let name = command.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    std::io::stdout().write_all(&script).is_err().into()
}
