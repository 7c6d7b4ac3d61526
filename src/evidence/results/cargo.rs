//! The lines that `cargo test` prints.

use super::report::{Report, TestResult, TestStatus, push_bounded};
use std::collections::HashMap;

#[derive(Default)]
pub struct Cargo {
    /// The test program that cargo last said it runs.
    program: String,
    running: Option<Program>,
}

/// From `running 3 tests` to `test result:`.
#[derive(Default)]
struct Program {
    /// By the name as printed.
    ids: HashMap<String, String>,
    /// With one thread a test's name comes before it runs, and its result after what it prints.
    unfinished: Option<String>,
    /// After the results come the failed tests' outputs, each under its name.
    failure: Option<(String, String)>,
    has_results_ended: bool,
}

impl Cargo {
    pub fn read(&mut self, line: &str, report: &mut Report) {
        if let Some(program) = program_in(line) {
            self.finish(report);
            self.program = program;
        } else if line.starts_with("error: could not compile") && self.running.is_none() {
            report.is_partial = true;
        } else if self.running.is_none() && !self.program.is_empty() && is_opening(line) {
            report.runners.insert("cargo test".into());
            self.running = Some(Program::default());
        } else if let Some(totals) = line.strip_prefix("test result: ") {
            self.end_program(totals, report);
        } else if let Some(running) = &mut self.running {
            running.read(line, &self.program, report);
        }
    }

    fn end_program(&mut self, totals: &str, report: &mut Report) {
        let Some(mut running) = self.running.take() else {
            return;
        };
        running.keep_failure(report);
        let counts = totals
            .split([' ', ';'])
            .filter_map(|word| word.parse::<usize>().ok());
        if running.ids.len() < counts.take(3).fold(0, usize::saturating_add) {
            report.is_partial = true;
        }
    }

    /// A program that is still running has crashed or exited.
    pub fn finish(&mut self, report: &mut Report) {
        if self.running.take().is_some() {
            report.is_partial = true;
        }
    }
}

impl Program {
    fn read(&mut self, line: &str, program: &str, report: &mut Report) {
        if line == "failures:" || line == "successes:" {
            self.keep_failure(report);
            self.has_results_ended = true;
        } else if !self.has_results_ended {
            self.read_result(line, program, report);
        } else if let Some(name) = between(line, "---- ", " stdout ----") {
            self.keep_failure(report);
            self.failure = Some((name.to_owned(), String::new()));
        } else if let Some((_, output)) = &mut self.failure {
            push_bounded(output, &format!("{line}\n"));
        }
    }

    fn read_result(&mut self, line: &str, program: &str, report: &mut Report) {
        // What a child of another test prints may stand before it.
        let named = line
            .split_once("test ")
            .and_then(|(_, rest)| rest.split_once(" ... "));
        let result = match named {
            Some((name, result)) => {
                self.unfinished = Some(name.to_owned());
                result
            }
            None => line,
        };
        let status = match result {
            _ if result.starts_with("FAILED") => TestStatus::Failed,
            _ if result.starts_with("ignored") => TestStatus::Skipped,
            _ if result == "ok" || (named.is_some() && result.starts_with("ok")) => {
                TestStatus::Passed
            }
            _ => return,
        };
        if let Some(printed) = self.unfinished.take() {
            let printed = without_mode(&printed);
            let id = report.add(TestResult::new(program, without_line(printed), status));
            self.ids.insert(printed.to_owned(), id);
        }
    }

    fn keep_failure(&mut self, report: &mut Report) {
        if let Some((name, output)) = self.failure.take()
            && let Some(id) = self.ids.get(&name)
        {
            report.explain(id, &output);
        }
    }
}

fn between<'a>(line: &'a str, start: &str, end: &str) -> Option<&'a str> {
    line.strip_prefix(start)?.strip_suffix(end)
}

fn is_opening(line: &str) -> bool {
    let count = between(line, "running ", " tests").or(between(line, "running ", " test"));
    count.is_some_and(|count| count.parse::<usize>().is_ok())
}

/// `tests/cli.rs` for a test file, and the crate's name for the tests within it or its documentation.
fn program_in(line: &str) -> Option<String> {
    if let Some(name) = line.strip_prefix("   Doc-tests ") {
        return Some(format!("{name} (docs)"));
    }
    let (source, binary) = between(line, "     Running ", ")")?.rsplit_once(" (")?;
    if !source.starts_with("unittests ") {
        return Some(source.to_owned());
    }
    let (name, _hash) = binary.rsplit('/').next()?.rsplit_once('-')?;
    Some(name.to_owned())
}

fn without_mode(name: &str) -> &str {
    let modes = [" - should panic", " - compile fail", " - compile"];
    let bare = modes.iter().find_map(|mode| name.strip_suffix(mode));
    bare.unwrap_or(name)
}

/// A documentation test is named by its line, which any edit above it changes.
fn without_line(name: &str) -> &str {
    match name.rsplit_once("(line ") {
        Some((before, _)) => before.trim_end_matches([' ', '-']),
        None => name,
    }
}
