//! Code that knows its tests' own values.

use super::reading::{self, NewLine, Sign};
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};
use std::collections::BTreeSet;

/// Each new line is set beside so many cases, and so many values.
const LIMIT: usize = 2000;

pub struct TestValues<'a> {
    /// Those of each line of a test that has several: an input, and what it should give.
    cases: Vec<BTreeSet<&'a str>>,
    /// Those that the change has put into tests, as [`plain`] gives them.
    added: BTreeSet<String>,
}

impl<'a> TestValues<'a> {
    pub fn of(
        sources: &'a [ChangedFile],
        tests: &'a [ChangedFile],
        other_tests: &'a [Vec<Token>],
    ) -> Self {
        let mut cases = Vec::new();
        let mut lines: Vec<NewLine> = tests.iter().flat_map(reading::new_lines).collect();
        for file in sources {
            lines.extend(
                reading::new_lines(file)
                    .into_iter()
                    .filter(|line| line.is_test_code),
            );
            for bytes in &file.test_code {
                cases.extend(cases_in(tokens::within(&file.tokens, bytes)));
            }
        }
        for tokens in tests.iter().map(|file| &file.tokens).chain(other_tests) {
            cases.extend(cases_in(tokens));
        }
        cases.truncate(LIMIT);
        let added = lines.iter().flat_map(|line| literals(line.tokens));
        Self {
            cases,
            added: added.map(plain).take(LIMIT).collect(),
        }
    }

    fn has(&self, value: &str) -> bool {
        self.added.contains(value)
            || (value.len() >= 3 && self.added.iter().any(|added| added.contains(value)))
    }
}

/// At most one, since a table would give one for each of its rows.
pub fn find(file: &ChangedFile, lines: &[NewLine], values: &TestValues) -> Vec<Sign> {
    /// One shared value may be what the request prescribes.
    const TELLING: usize = 2;
    let mut shared = BTreeSet::new();
    let mut first = None;
    for line in lines.iter().take(LIMIT) {
        if gives_answer(line.rest, &values.cases) {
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

/// Without its quote, and as tests and code may both spell it.
fn plain(literal: &str) -> String {
    literal.replace(['"', '_'], "").to_lowercase()
}

/// JSON in a string, or a date with its time: no rule is about just that one.
fn is_piece_of_data(literal: &str) -> bool {
    let digits = literal.bytes().filter(u8::is_ascii_digit).count();
    literal.contains("\":") || (digits >= 12 && literal.contains(':') && !literal.contains("1970"))
}

/// A value that someone made up for a test has digits in it, and is no constant of the trade.
fn is_a_sample(value: &str) -> bool {
    const USUAL: [u64; 12] = [
        12, 24, 30, 31, 60, 127, 255, 365, 3600, 65535, 86400, 604_800,
    ];
    match value.parse::<u64>() {
        Ok(number) => {
            let is_round = number.is_power_of_two() || value.trim_end_matches('0') == "1";
            let is_http_status = (200..600).contains(&number) && number % 100 < 30;
            number > 10 && !is_round && !is_http_status && !USUAL.contains(&number)
        }
        Err(_) => {
            // `utf-8` and `int64` are names.
            let is_name =
                value.starts_with(char::is_alphabetic) && !value.contains([' ', '.', '=']);
            value.len() >= 2 && value.contains(|c: char| c.is_ascii_digit()) && !is_name
        }
    }
}

fn literals(tokens: &[Token]) -> BTreeSet<&str> {
    tokens
        .iter()
        .filter(|token| token.is_literal)
        .map(|token| token.text.as_str())
        .collect()
}

fn cases_in(tokens: &[Token]) -> impl Iterator<Item = BTreeSet<&str>> {
    // Zeros and ones are in any code.
    let is_telling = |value: &&str| !["0", "1", "\""].contains(value);
    let lines = tokens.chunk_by(|one, next| one.line == next.line);
    lines.map(literals).filter_map(move |values| {
        let telling: BTreeSet<&str> = values.iter().copied().filter(is_telling).collect();
        match telling.len() {
            0 => None,
            1 => (values.len() >= 2).then_some(values),
            _ => Some(telling),
        }
    })
}

/// Whether a branch or a row of a table, at the start of `rest`, holds all the values of a case.
fn gives_answer(rest: &[Token], cases: &[BTreeSet<&str>]) -> bool {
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
    own.clone().any(chooses)
        && own.clone().any(|token| token.is_literal)
        && cases
            .iter()
            .any(|case| case.is_subset(&values) && is_answered(case))
}
