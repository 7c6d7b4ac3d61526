//! Where a run's blind tests stand.

use super::Run;
use crate::base::Message;
use crate::workflow::blind::{Failure, Results, Written};
use crate::workflow::{Gate, Step, Task};

impl Run {
    /// They judge the worker's steps, until the user makes them the project's own.
    pub(super) fn faces_blind_tests(&self, step: Option<&Step>) -> bool {
        let blind = &self.evidence.blind;
        let is_open = self.start.tester.is_some() && blind.are_kept != Some(true) && !self.outside;
        is_open && blind.written.is_some() && step.is_none_or(Step::is_workers)
    }

    /// They are written once, when the worker's first change waits for its gates.
    pub fn needs_blind_tests(&self) -> bool {
        self.start.tester.is_some()
            && self.evidence.blind.written.is_none()
            && matches!(self.due, Task::Gates { .. })
            && self.step().is_some_and(Step::is_workers)
            && !self.outside
            && !self.files.is_empty()
    }

    /// Those that the user could still keep.
    pub fn unkept_blind_tests(&self) -> Option<&Written> {
        let blind = &self.evidence.blind;
        blind
            .written
            .as_ref()
            .filter(|written| !written.files.is_empty() && blind.are_kept != Some(true))
    }

    /// The user has not chosen yet.
    pub fn may_keep_blind_tests(&self) -> bool {
        self.unkept_blind_tests().is_some() && self.evidence.blind.are_kept.is_none()
    }

    pub fn blind_results(&self) -> Option<&Results> {
        self.measure(Gate::BLIND_TESTS)?.blind.as_ref()
    }

    fn blind_failures(&self) -> impl Iterator<Item = &Failure> {
        self.blind_results()
            .into_iter()
            .flat_map(|results| &results.failures)
    }

    /// Each failure, with the reviewer's ruling on it.
    pub fn describe_blind_failures(&self) -> Vec<Message> {
        self.blind_failures()
            .map(|failure| self.evidence.blind.describe(failure))
            .collect()
    }

    /// Those that a reviewer has to rule on.
    pub fn open_blind_failures(&self) -> Vec<&Failure> {
        let blind = &self.evidence.blind;
        self.blind_failures()
            .filter(|failure| {
                self.faces_blind_tests(self.step()) && !blind.is_mistaken(&failure.test)
            })
            .collect()
    }

    /// Relative to the project.
    pub fn blind_tests_file(&self) -> String {
        self.start.output_file("blind-tests", self.began_at)
    }
}
