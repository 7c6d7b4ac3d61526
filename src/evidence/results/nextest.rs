//! The lines that `cargo nextest run` prints.

use super::report::{Report, TestResult, TestStatus, push_bounded};

#[derive(Default)]
pub struct Nextest {
    is_running: bool,
    /// The id of the test that failed last, and what has been printed since.
    failure: Option<(String, String)>,
}

impl Nextest {
    pub fn read(&mut self, line: &str, report: &mut Report) {
        if line.starts_with("    Starting ") && line.contains(" across ") {
            self.finish(report);
            report.runners.insert("nextest".into());
            self.is_running = true;
        }
        if !self.is_running {
            return;
        }
        if let Some((_, totals)) = line
            .strip_prefix("     Summary [")
            .and_then(|rest| rest.split_once("] "))
        {
            self.keep_failure(report);
            self.is_running = false;
            // `2/3 tests run`.
            report.is_partial |= totals
                .split(' ')
                .next()
                .is_some_and(|run| run.contains('/'));
        } else if let Some(test) = result_in(line) {
            self.keep_failure(report);
            let id = test.id();
            if test.is_red() {
                self.failure = Some((id.clone(), String::new()));
            }
            // Only a test that is tried again comes twice.
            report.put(id, test);
        } else if let Some((_, output)) = &mut self.failure {
            push_bounded(
                output,
                &format!("{}\n", line.strip_prefix("    ").unwrap_or(line)),
            );
        }
    }

    fn keep_failure(&mut self, report: &mut Report) {
        if let Some((id, output)) = self.failure.take() {
            report.explain(&id, &output);
        }
    }

    pub fn finish(&mut self, report: &mut Report) {
        self.keep_failure(report);
        report.is_partial |= std::mem::take(&mut self.is_running);
    }
}

/// `        PASS [   0.070s] (1/3) sums tests::adds`.
fn result_in(line: &str) -> Option<TestResult> {
    const STATUS_WIDTH: usize = 12;
    let (status, rest) = line.split_at_checked(STATUS_WIDTH)?;
    let (_, rest) = rest.strip_prefix(" [")?.split_once("] ")?;
    let status = match status.split(' ').next_back()? {
        "LEAK" if status.contains("FAIL") => TestStatus::Failed,
        "PASS" | "LEAK" => TestStatus::Passed,
        "SKIP" => TestStatus::Skipped,
        "FAIL" | "TIMEOUT" | "TMT" | "ABORT" | "XFAIL" | "LEAK-FAIL" => TestStatus::Failed,
        signal if signal.starts_with("SIG") => TestStatus::Failed,
        _ => return None,
    };
    let rest = match rest.split_once(") ") {
        Some((place, after)) if place.starts_with('(') => after,
        _ => rest,
    };
    let (program, name) = rest.trim().split_once(' ')?;
    Some(TestResult::new(program, name.trim(), status))
}
