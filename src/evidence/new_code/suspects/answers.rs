//! New lines that repeat their tests' own values.

use super::reading::{NewLine, Sign};
use super::values::{TestValues, is_a_sample, is_piece_of_data, literals, plain};
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::Token;
use std::collections::BTreeSet;

/// So many new lines are looked at.
const LIMIT: usize = 2000;

/// At most one, since a table would give one for each of its rows.
pub fn find(file: &ChangedFile, lines: &[NewLine], values: &TestValues) -> Vec<Sign> {
    /// One shared value may be what the request prescribes.
    const TELLING: usize = 2;
    let mut shared = BTreeSet::new();
    let mut first = None;
    for line in lines.iter().take(LIMIT) {
        if gives_answer(file, line.rest, &values.cases) {
            return vec![(line.number, "suspect.own_values")];
        }
        for literal in literals(line.tokens) {
            let value = plain(literal);
            let is_shared = || !file.old_words.contains_key(literal) && values.has(&value);
            if is_piece_of_data(literal) && is_shared() {
                return vec![(line.number, "suspect.own_values")];
            }
            if is_a_sample(&value) && is_shared() {
                shared.insert(value);
                first.get_or_insert(line.number);
            }
        }
    }
    let line = first.filter(|_| shared.len() >= TELLING);
    Vec::from_iter(line.map(|line| (line, "suspect.own_values")))
}

/// Whether a branch or a row of a table, at the start of `rest`, holds all the values of a case.
fn gives_answer(file: &ChangedFile, rest: &[Token], cases: &[BTreeSet<&str>]) -> bool {
    const LONGEST: usize = 60;
    let Some(first) = rest.first() else {
        return false;
    };
    let near = rest
        .iter()
        .take(LONGEST)
        .take_while(|token| token.line <= first.line + 1)
        .count();
    let near = &rest[..near];
    let own = near.iter().filter(|token| token.line == first.line);
    let chooses =
        |token: &Token| ["==", "===", "equals", "case", "=>", ":"].contains(&token.text.as_str());
    let values = literals(near);
    // Code and tests rightly share their words. Those tell only if one is returned for another.
    let is_answered = |case: &BTreeSet<&str>| {
        let returns = |[word, value]: &[Token; 2]| {
            word.text == "return" && case.contains(value.text.as_str())
        };
        case.iter()
            .any(|value| value.contains(|c: char| c.is_ascii_digit()))
            || near.array_windows().any(returns)
    };
    let is_new = |value: &&str| !file.old_words.contains_key(*value);
    own.clone().any(chooses)
        && own.clone().any(|token| token.is_literal)
        && cases
            .iter()
            .any(|case| case.is_subset(&values) && case.iter().any(is_new) && is_answered(case))
}
