//! The acceptance criteria that a plan lists, and which of them a test shows.

use crate::base::{Message, msg, text};
use crate::evidence::new_code::{Facts, Suspect};
use crate::evidence::results::{self, Report};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeMap;

const MOST: usize = 50;
const TITLES: [&str; 2] = ["acceptance criteria", "验收标准"];

/// The tests that a worker names, by the number of their criterion, from 1.
pub type Named = BTreeMap<String, Vec<String>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub text: String,
    /// As the worker named them.
    pub tests: Vec<String>,
    /// It named some, and each of them ran and passed, and one could have failed.
    pub shown: bool,
    /// It is worked out anew from a journal, and never stored in one.
    #[serde(
        rename = "why_not",
        skip_deserializing,
        skip_serializing_if = "Option::is_none"
    )]
    pub doubt: Option<Doubt>,
}

/// Why a criterion looks left out.
#[derive(Debug, Clone, PartialEq)]
pub struct Doubt {
    why: Message,
    pub suspect: Suspect,
}

/// The receipt and `--json` get the reason as a sentence.
impl Serialize for Doubt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.why)
    }
}

pub fn in_plan(plan: &str) -> Vec<String> {
    items(plan, "")
}

/// The items of the first list after a heading or a bold line that says so. Code in them has
/// `code_mark` on each side.
fn items(plan: &str, code_mark: &str) -> Vec<String> {
    let is_title = |line: &str| {
        let line = line
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .to_lowercase();
        TITLES.iter().any(|title| line.starts_with(title))
    };
    let after: Vec<&str> = plan
        .lines()
        .skip_while(|line| !is_title(line))
        .skip(1)
        .collect();
    // Under a title that is itself an item, the list ends where its indentation does.
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let is_nested = after
        .iter()
        .find(|line| !line.trim().is_empty())
        .is_some_and(|line| is_indented(line));
    let own = after.into_iter().take_while(|line| {
        !line.starts_with('#') && (!is_nested || line.is_empty() || is_indented(line))
    });
    let section = textwrap::dedent(&own.collect::<Vec<_>>().join("\n"));

    let mut items: Vec<String> = Vec::new();
    let mut depth = 0;
    for event in Parser::new(&section) {
        match (event, items.last_mut()) {
            (Event::Start(Tag::List(_)), _) => depth += 1,
            (Event::End(TagEnd::List(_)), _) if depth == 1 => break,
            (Event::End(TagEnd::List(_)), _) => depth -= 1,
            (Event::Start(Tag::Item), _) if depth == 1 => items.push(String::new()),
            (Event::Text(words), Some(item)) => item.push_str(&words),
            (Event::Code(code), Some(item)) => item.extend([code_mark, &code, code_mark]),
            (Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Item), Some(item)) => {
                item.push(' ');
            }
            _ => {}
        }
    }
    let texts = items
        .iter()
        .map(|item| text::headline(item.trim_start_matches("[ ]").trim(), 300));
    texts.filter(|text| !text.is_empty()).take(MOST).collect()
}

/// Without a report, no test is known to have run.
pub fn judge(
    texts: Vec<String>,
    named: &Named,
    report: Option<&Report>,
    baseline: Option<&Report>,
) -> Vec<Criterion> {
    let mut criteria = Vec::new();
    for (text, number) in texts.into_iter().zip(1..) {
        let tests = named.get(&format!("{number}")).cloned().unwrap_or_default();
        let shown = !tests.is_empty()
            && report
                .is_some_and(|report| tests.iter().all(|name| report.passes_as(name, baseline)));
        criteria.push(Criterion {
            text,
            tests,
            shown,
            doubt: None,
        });
    }
    criteria
}

/// A test that cannot fail shows nothing by passing.
pub fn without_idle_tests(criteria: &[Criterion], suspects: &[Suspect]) -> Vec<Criterion> {
    let is_idle = |name: &String| {
        suspects.iter().any(|suspect| {
            suspect.idle_test.as_ref().is_some_and(|test| {
                // A runner's id may have more before it than the source shows, or less.
                let own = test.rsplit(" › ").next().unwrap_or(test);
                results::goes_by(test, name) || results::goes_by(name, own)
            })
        })
    };
    let judged = |criterion: &Criterion| Criterion {
        shown: criterion.shown && !criterion.tests.iter().all(is_idle),
        ..criterion.clone()
    };
    criteria.iter().map(judged).collect()
}

/// A test that passes shows nothing of a criterion that it cannot be about.
pub fn with_doubts(criteria: &[Criterion], plan: &str, facts: &Facts) -> Vec<Criterion> {
    const QUOTED: usize = 80;
    let mut criteria = criteria.to_vec();
    // They may have been judged under an earlier plan.
    if !criteria.iter().map(|it| &it.text).eq(&in_plan(plan)) {
        return criteria;
    }
    for (criterion, written) in criteria.iter_mut().zip(items(plan, "`")) {
        criterion.doubt = facts.doubt(&written, &criterion.tests).map(|why| {
            let quoted = text::headline(&criterion.text, QUOTED);
            let sign = msg!("suspect.criterion", criterion = quoted, why = why);
            let suspect = Suspect::new(facts.contents.at.clone(), sign);
            Doubt { why, suspect }
        });
        criterion.shown &= criterion.doubt.is_none();
    }
    criteria
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::new_code::Line;

    #[test]
    fn criteria_are_found_under_a_heading_or_an_item_however_they_are_saved() {
        for plan in [
            "## Acceptance criteria\n\n- It `adds`.\n- It takes\n  zero.\n\n## Risks\n\n- None.",
            "4. **Tests**: some.\n5. **ACCEPTANCE CRITERIA**:\n   1. It adds.\n   2. It takes zero.\n6. **Risks**: none.",
            "Acceptance Criteria:\r\n* [ ] It adds.\r\n* [ ] It takes zero.\r\n\r\nRisks:\r\n* None.",
        ] {
            assert_eq!(in_plan(plan), ["It adds.", "It takes zero."], "{plan}");
        }
        assert!(in_plan("## Acceptance criteria\n\n## Steps\n\n1. Add.").is_empty());
    }

    #[test]
    fn a_test_that_cannot_fail_shows_no_criterion() {
        let at = Line {
            file: "test_a.py".to_owned(),
            line: 3,
        };
        let suspects = [Suspect {
            idle_test: Some("Sums › test_rounds".to_owned()),
            ..Suspect::new(at, msg!("suspect.asserts_nothing"))
        }];
        for (tests, shown) in [
            (&["test_rounds"][..], false),
            (&["test_a.py::Sums::test_rounds[2]"], false),
            (&["test_rounds", "test_adds"], true),
            (&["test_rounds_up"], true),
        ] {
            let criterion = Criterion {
                text: "It rounds".to_owned(),
                tests: tests.iter().map(ToString::to_string).collect(),
                shown: true,
                doubt: None,
            };
            assert_eq!(
                without_idle_tests(&[criterion], &suspects)[0].shown,
                shown,
                "{tests:?}"
            );
        }
    }
}
