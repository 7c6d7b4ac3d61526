//! A new check in a test that has the shape of an assertion, and holds whatever the code does.

use super::reading::Sign;
use crate::evidence::new_code::outline::{Outline, Part};

/// So many parts of a file's new tests are looked at.
const LIMIT: usize = 20_000;

pub fn find(outline: &Outline) -> Vec<Sign> {
    let parts = outline
        .test_parts()
        .filter(|part| part.is_new())
        .take(LIMIT);
    let mut idle =
        parts.filter(|part| is_always_true(*part) || is_dropped(*part) || is_contradiction(*part));
    Vec::from_iter(idle.next().map(|part| (part.line(), "suspect.cannot_fail")))
}

/// Python takes any of these for true.
fn is_always_true(part: Part) -> bool {
    const KINDS: [&str; 5] = [
        "tuple",
        "generator_expression",
        "lambda",
        "list_comprehension",
        "string",
    ];
    let claim = part
        .children()
        .next()
        .filter(|_| part.kind() == "assert_statement");
    claim.is_some_and(|claim| KINDS.contains(&claim.bare().kind()))
}

/// A comparison or an expectation that stands alone, so that nothing hears its answer.
fn is_dropped(part: Part) -> bool {
    let Some(only) = part
        .children()
        .next()
        .filter(|_| part.kind() == "expression_statement")
    else {
        return false;
    };
    let is_expectation = |call: Part| {
        call.called()
            .is_some_and(|name| ["expect", "assertThat"].contains(&name))
            && call.receiver().is_none()
    };
    let is_uncalled = only.child(&["property"]).is_some_and(|matcher| {
        let rest = matcher.text().strip_prefix("to");
        rest.is_some_and(|rest| rest.starts_with(char::is_uppercase))
            && only.inside().any(is_expectation)
    });
    // `with raises(…): a == b` asks whether comparing fails.
    let compares =
        only.operator() == "==" && part.around().all(|outer| outer.kind() != "with_statement");
    compares || only.operator() == "===" || is_expectation(only) || is_uncalled
}

/// The condition for a failure, as in `a != a` or `a != b && a == b`.
fn is_contradiction(part: Part) -> bool {
    let Some((condition, _)) = part.branch() else {
        return false;
    };
    let sides = |part: Part<'_>| -> Vec<String> {
        part.children()
            .map(|side| side.bare().text().to_owned())
            .collect()
    };
    let condition = condition.bare();
    let mut halves = condition.children().map(Part::bare);
    let (Some(one), Some(other)) = (halves.next(), halves.next()) else {
        return false;
    };
    match condition.operator() {
        "!=" | "!==" => one.text() == other.text(),
        "&&" | "and" => {
            let is_opposite = matches!(
                (one.operator(), other.operator()),
                ("==", "!=") | ("!=", "==")
            );
            let is_false = [one, other]
                .iter()
                .any(|half| half.text().eq_ignore_ascii_case("false"));
            is_false || (is_opposite && sides(one) == sides(other))
        }
        _ => false,
    }
}
