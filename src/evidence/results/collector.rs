//! Gathering one command's results, from wherever its runners put them.

use super::cargo::Cargo;
use super::go::Go;
use super::java::JavaBuild;
use super::junit;
use super::nextest::Nextest;
use super::report::{Counts, Report, TestResult};
use crate::base::text;
use serde::Deserialize;
use std::collections::BTreeSet;

/// A longer line of output is no result.
const LINE_LIMIT: usize = 1024 * 1024;

/// What the hooks in `assets/hooks` write.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum HookLine {
    /// A runner was started with options of ours.
    Hooked,
    Begin {
        runner: String,
    },
    Test(TestResult),
    End {
        is_whole: bool,
    },
    Forgiven,
    Redirected,
    Stray {
        file: String,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Collected {
    /// Absent if no runner that we know has run.
    pub report: Option<Report>,
    /// Our hooks had a hand in how a runner ran.
    pub is_hooked: bool,
    /// A runner failed, and was made to exit 0 so that the rest of the command would run.
    pub is_forgiven: bool,
    /// Python was led from an editable install of another tree to this one.
    pub is_redirected: bool,
    /// Files that were run in place of the tree's own.
    pub strays: BTreeSet<String>,
}

#[derive(Default)]
pub struct Collector {
    /// Of the tree, with a slash at its end. No name holds it, since a copy has another.
    root: String,
    report: Report,
    found: Collected,
    open_sessions: usize,
    /// The unfinished last line of the output.
    line: String,
    /// None of that line has been passed on, because it may be an event of Go's.
    is_held: bool,
    cargo: Cargo,
    nextest: Nextest,
    go: Go,
    java: JavaBuild,
}

impl Collector {
    pub fn new(root: &str) -> Self {
        Self {
            root: format!("{root}/"),
            ..Self::default()
        }
    }

    pub fn counts(&self) -> Counts {
        self.report.counts
    }

    pub fn hook_line(&mut self, line: &str) {
        let Ok(line) = serde_json::from_str(line) else {
            self.report.is_partial = true;
            return;
        };
        match line {
            HookLine::Hooked => self.found.is_hooked = true,
            HookLine::Begin { runner } => {
                self.found.is_hooked = true;
                self.open_sessions += 1;
                self.report.runners.insert(text::headline(&runner, 40));
            }
            HookLine::Test(test) => self.add(test),
            HookLine::End { is_whole } => {
                self.open_sessions = self.open_sessions.saturating_sub(1);
                self.report.is_partial |= !is_whole;
            }
            HookLine::Forgiven => self.found.is_forgiven = true,
            HookLine::Redirected => self.found.is_redirected = true,
            HookLine::Stray { file } => {
                self.found.strays.insert(file);
            }
        }
    }

    fn add(&mut self, mut test: TestResult) {
        if let Some(inner) = test.file.strip_prefix(&self.root) {
            test.file = inner.to_owned();
        }
        test.name = test.name.replace(self.root.trim_end_matches('/'), ".");
        self.report.add(test);
    }

    /// Takes what the command printed, and gives it back as a person should see it.
    pub fn printed(&mut self, output: &str) -> String {
        let mut shown = String::new();
        for piece in output.split_inclusive('\n') {
            if self.line.is_empty() {
                self.is_held = piece.starts_with('{');
            }
            if self.line.len() > LINE_LIMIT && std::mem::take(&mut self.is_held) {
                shown += &self.line;
            }
            if self.line.len() <= LINE_LIMIT {
                self.line += piece;
            }
            if !self.is_held {
                shown += piece;
            }
            if piece.ends_with('\n') {
                shown += &self.end_line();
            }
        }
        shown
    }

    /// Gives what was held back of it. At the end of the output there may be such a line too.
    pub fn end_line(&mut self) -> String {
        let line = std::mem::take(&mut self.line);
        if std::mem::take(&mut self.is_held) {
            return self.go.read(&line, &mut self.report).unwrap_or(line);
        }
        let line = text::clean(&line);
        let line = line.trim_end_matches('\n');
        self.cargo.read(line, &mut self.report);
        self.nextest.read(line, &mut self.report);
        self.java.read(line, &mut self.report);
        String::new()
    }

    /// See [`JavaBuild::has_reused`].
    pub fn gradle_has_reused(&self, folder: &str, task: &str) -> bool {
        self.java.has_reused(folder, task)
    }

    /// For a runner that ought to leave JUnit files.
    pub fn expect(&mut self, runner: &str) {
        self.report.runners.insert(runner.to_owned());
    }

    pub fn junit(&mut self, xml: &str) {
        let Some(tests) = junit::read(xml) else {
            return self.note_partial();
        };
        for test in tests {
            self.add(test);
        }
    }

    pub fn forget_tests(&mut self) {
        self.report = Report::default();
        self.open_sessions = 0;
    }

    pub fn note_partial(&mut self) {
        self.report.is_partial = true;
    }

    pub fn finish(mut self) -> Collected {
        self.cargo.finish(&mut self.report);
        self.nextest.finish(&mut self.report);
        self.go.finish(&mut self.report);
        self.report.is_partial |= self.open_sessions > 0;
        if !self.report.runners.is_empty() {
            self.found.report = Some(self.report);
        }
        self.found
    }
}
