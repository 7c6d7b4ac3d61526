//! The events of `go test -json`.

use super::report::{Report, TestResult, TestStatus, push_bounded};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: Option<String>,
    /// In place of the package, while it is built.
    import_path: Option<String>,
    failed_build: Option<String>,
    test: Option<String>,
    #[serde(default)]
    output: String,
}

#[derive(Default)]
pub struct Go {
    packages: HashMap<String, Package>,
    builds: HashMap<String, String>,
}

/// One whose tests are running.
#[derive(Default)]
struct Package {
    /// What was printed outside any test.
    output: String,
    /// What each unfinished test has printed.
    running: BTreeMap<String, String>,
    has_failure: bool,
    has_panicked: bool,
}

impl Go {
    /// `None` if the line is no event. Otherwise, what `go test` would have printed for it.
    pub fn read(&mut self, line: &str, report: &mut Report) -> Option<String> {
        let event: Event = serde_json::from_str(line).ok()?;
        let is_chatter = ["=== ", "--- PASS"]
            .iter()
            .any(|start| event.output.trim_start().starts_with(start));
        let shown = if is_chatter {
            String::new()
        } else {
            event.output.clone()
        };
        if let Some(built) = &event.import_path {
            push_bounded(self.builds.entry(built.clone()).or_default(), &shown);
            return Some(shown);
        }
        let name = event.package.as_deref()?;
        report.runners.insert("go test".into());
        let package = self.packages.entry(name.to_owned()).or_default();
        package.has_panicked |= shown.starts_with("panic: ");
        let status = match event.action.as_str() {
            "pass" => Some(TestStatus::Passed),
            "fail" => Some(TestStatus::Failed),
            "skip" => Some(TestStatus::Skipped),
            _ => None,
        };
        match (&event.test, status) {
            (Some(test), None) => {
                push_bounded(package.running.entry(test.clone()).or_default(), &shown);
            }
            (None, None) => push_bounded(&mut package.output, &shown),
            (Some(test), Some(status)) => {
                package.has_failure |= status == TestStatus::Failed;
                report.add(TestResult {
                    output: package.running.remove(test).unwrap_or_default(),
                    ..TestResult::new(name, test, status)
                });
            }
            (None, Some(TestStatus::Failed)) => {
                self.end_failed(name, event.failed_build.as_deref(), report);
            }
            (None, Some(_)) => {
                self.packages.remove(name);
            }
        }
        Some(shown)
    }

    fn end_failed(&mut self, name: &str, build: Option<&str>, report: &mut Report) {
        let Some(package) = self.packages.remove(name) else {
            return;
        };
        // The package's later tests never ran.
        report.is_partial |= package.has_panicked || !package.running.is_empty();
        if !package.has_failure && package.running.is_empty() {
            let errors = build.and_then(|build| self.builds.get(build));
            report.add(TestResult {
                output: errors.cloned().unwrap_or_default() + &package.output,
                ..TestResult::new(name, "", TestStatus::Unloaded)
            });
        }
        for (test, output) in package.running {
            report.add(TestResult {
                output: output + &package.output,
                ..TestResult::new(name, &test, TestStatus::Failed)
            });
        }
    }

    pub fn finish(&self, report: &mut Report) {
        report.is_partial |= !self.packages.is_empty();
    }
}
