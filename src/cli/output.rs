//! Printing. Outside text stays text, and a reader that has gone away is no reason to stop a run.

use crate::problem::Problem;
use crate::{t, text};
use std::io::Write;

pub fn line(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text::clean(line));
}

pub fn progress(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::clean(line));
}

pub fn error(problem: &Problem) {
    progress(&t!("cli.error", problem = problem));
}

pub fn warning(warning: &impl std::fmt::Display) {
    progress(&t!("cli.warning", problem = warning));
}

pub fn problem_json(problem: &Problem) -> serde_json::Value {
    serde_json::json!({"error": problem.message, "place": problem.place, "hint": problem.hint})
}

pub fn json(value: &serde_json::Value) {
    let mut escaped = String::new();
    // JSON itself escapes only the first 32 control codes.
    for c in value.to_string().chars() {
        if text::is_unsafe(c) {
            escaped += &format!("\\u{:04x}", c as u32)
        } else {
            escaped.push(c)
        }
    }
    line(&escaped);
}

/// Gives the exit code.
pub fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> u8 {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    std::io::stdout().write_all(&script).is_err().into()
}
