//! Whether the tests that a worker names for a criterion can be about it.

use super::contents::{ChangedTest, Contents, Words};
use super::wording::Wording;
use crate::base::{Message, msg};
use crate::evidence::results::{self, Summary};

/// What the claims of one run are set beside.
pub struct Facts<'a> {
    pub request: &'a str,
    pub contents: &'a Contents,
    /// `None` where the runner names no test.
    pub results: Option<&'a Summary>,
    /// A worker that names no test at all has said nothing by passing over one criterion.
    pub names_tests: bool,
}

impl Facts<'_> {
    /// Why `criterion` looks left out, though the worker may have `named` tests for it.
    pub fn doubt(&self, criterion: &str, named: &[String]) -> Option<Message> {
        let wording = Wording::of(criterion);
        if wording.needs_no_test() {
            return None;
        }
        if named.iter().any(|name| self.is_changed(name)) {
            return self.doubt_of_changed_tests(&wording, named);
        }
        if !self.asks_for_new_behaviour(&wording) {
            return None;
        }
        if !named.is_empty() {
            return (!self.may_alter_any_test()).then(|| msg!("criteria.no_new_test"));
        }
        if self.names_tests && !self.has_tests_with_its_values(&wording) {
            return Some(msg!("criteria.no_test"));
        }
        let tests: Vec<&ChangedTest> = self.contents.tests.iter().collect();
        let can_see_all = self.contents.tables.is_empty() && !self.contents.changes_test_data;
        self.absent_term(&wording)
            .or_else(|| untried_case(&wording, &tests).filter(|_| can_see_all))
    }

    fn doubt_of_changed_tests(&self, wording: &Wording, named: &[String]) -> Option<Message> {
        let is_unread = |name: &String| self.tests_called(name).next().is_none();
        let is_old =
            |name: &String| is_unread(name) && (!self.is_changed(name) || self.was_failing(name));
        // What is missing here may be in an old test, or in a test's data.
        if self.contents.changes_test_data || named.iter().any(is_old) {
            return None;
        }
        let tests: Vec<&ChangedTest> = named
            .iter()
            .flat_map(|name| self.tests_called(name))
            .collect();
        let can_see_all = !named.iter().any(is_unread) && self.contents.tables.is_empty();
        self.absent_term(wording)
            .or_else(|| untried_case(wording, &tests).filter(|_| can_see_all))
    }

    fn tests_called(&self, name: &str) -> impl Iterator<Item = &ChangedTest> {
        let tests = self.contents.tests.iter();
        tests.filter(move |test| {
            // A runner's id may have more around the test's own name than the source shows.
            let own = test.name.rsplit(" › ").next().unwrap_or_default();
            results::is_part_of(&test.name, name) || results::is_part_of(name, own)
        })
    }

    fn was_failing(&self, name: &str) -> bool {
        let mut fixed = self.results.iter().flat_map(|results| &results.fixed);
        fixed.any(|id| results::is_part_of(id, name))
    }

    /// Whether the change has added, altered or mended a test of this name.
    fn is_changed(&self, name: &str) -> bool {
        let mut new = self.results.iter().flat_map(|results| &results.new);
        // A title such as `${row.input}` is that of every row of its table.
        let is_of_table = name.contains(['$', '%']) && !self.contents.tables.is_empty();
        is_of_table
            || self.tests_called(name).next().is_some()
            || new.any(|id| results::is_part_of(id, name))
            || self.was_failing(name)
    }

    /// Without a runner's names, a new row of a table cannot be told from an old one.
    fn may_alter_any_test(&self) -> bool {
        self.contents.changes_test_data || self.results.is_none()
    }

    /// A new function has no old behaviour to keep, whatever the words.
    fn asks_for_new_behaviour(&self, wording: &Wording) -> bool {
        let names = wording.names();
        let is_brought = |name: &&str| self.contents.brought.contains(*name);
        !wording.keeps_behaviour() || (!names.is_empty() && names.iter().all(is_brought))
    }

    /// Then the worker has only forgotten to name them.
    fn has_tests_with_its_values(&self, wording: &Wording) -> bool {
        let mut values = wording.values();
        values.retain(|value| !self.contents.brought.contains(*value));
        let is_in = |words: &Words| values.iter().all(|value| words.has_value(value));
        let mut tests = self.contents.tests.iter();
        !values.is_empty() && tests.any(|test| is_in(&test.words))
    }

    fn absent_term(&self, wording: &Wording) -> Option<Message> {
        let request = Wording::of(self.request);
        let is_parameter = |term: &str| request.has_parameter(term) || wording.has_parameter(term);
        let has_name = |name: &str| self.contents.all_words().any(|words| words.has_name(name));
        let has_value = |value: &str| {
            self.contents
                .all_words()
                .any(|words| words.has_value(value))
        };
        // A planner may make up a name or an example, and a worker may rightly choose another.
        let is_prescribed = |term: &str| self.request.contains(term);
        let mut names = wording.names().into_iter();
        let name = names.find(|name| is_prescribed(name) && !is_parameter(name) && !has_name(name));
        let mut values = wording.values();
        values.retain(|value| !is_parameter(value));
        let has_none = !values.iter().any(|value| has_value(value));
        let value = values
            .into_iter()
            .find(|value| !has_value(value) && (has_none || is_prescribed(value)));
        let term = name.or(value)?;
        Some(msg!("criteria.absent", term = term.to_owned()))
    }
}

fn untried_case(wording: &Wording, tests: &[&ChangedTest]) -> Option<Message> {
    let mut cases = wording.cases().into_iter();
    let untried = cases.find(|case| !tests.iter().any(|test| test.cases.contains(case)))?;
    Some(untried.describe_as_untried())
}
