//! The values that tests use, and which of them no rule would be about.

use super::reading::{self, NewLine};
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// So many cases are kept, and so many values.
const LIMIT: usize = 2000;

pub struct TestValues<'a> {
    /// Those of each line of a test that has several: an input, and what it should give.
    pub cases: Vec<BTreeSet<&'a str>>,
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
        lines.retain(|line| !imports(line));
        let added = lines.iter().flat_map(|line| literals(line.tokens));
        Self {
            cases,
            added: added.map(plain).take(LIMIT).collect(),
        }
    }

    /// Alone, or as a part of a longer one.
    pub fn has(&self, value: &str) -> bool {
        self.added.contains(value)
            || (value.len() >= 3 && self.added.iter().any(|added| added.contains(value)))
    }

    pub fn has_whole(&self, value: &str) -> bool {
        self.added.contains(value)
    }

    pub fn has_number_in(&self, range: &RangeInclusive<f64>) -> bool {
        let mut numbers = self.added.iter().filter_map(|added| added.parse().ok());
        numbers.any(|number: f64| range.contains(&number))
    }

    pub fn has_length(&self, number: &str) -> bool {
        let mut lengths = self.added.iter().map(|added| added.chars().count());
        number
            .parse()
            .is_ok_and(|wanted: usize| lengths.any(|length| length == wanted))
    }
}

/// A module's path is no value.
fn imports(line: &NewLine) -> bool {
    line.text.starts_with("import")
        || line.text.starts_with("}from")
        || line.text.contains("=require(")
}

/// A literal as tests and code may both spell it: without its quotes, escapes, base or type.
pub fn plain(literal: &str) -> String {
    const QUOTES: [char; 4] = ['"', '\'', '`', '#'];
    let text = literal.replace('_', "").to_lowercase();
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        if let Some(Ok(number)) = text
            .strip_prefix("0x")
            .map(|hex| u64::from_str_radix(hex, 16))
        {
            return number.to_string();
        }
        let digits = text
            .split(['u', 'i', 'l', 'f', 'n', 'd'])
            .next()
            .unwrap_or_default();
        return digits.trim_end_matches(".0").to_owned();
    }
    let text = text.trim_start_matches('"');
    let prefixed = text
        .split_once(QUOTES)
        .filter(|(prefix, rest)| ["r", "b", "f", "rb", "br"].contains(prefix) && !rest.is_empty());
    let text = prefixed.map_or(text, |(_, rest)| rest).trim_matches(QUOTES);
    text.trim_start_matches('^')
        .trim_end_matches('$')
        .replace('\\', "")
}

/// JSON in a string, or a date with its time: no rule is about just that one.
pub fn is_piece_of_data(literal: &str) -> bool {
    let digits = literal.bytes().filter(u8::is_ascii_digit).count();
    literal.contains("\":") || (digits >= 12 && literal.contains(':') && !literal.contains("1970"))
}

pub fn is_number(value: &str) -> bool {
    value.starts_with(|c: char| c.is_ascii_digit()) && value.parse::<f64>().is_ok()
}

/// Any code has it.
pub fn is_trivial(value: &str) -> bool {
    let is_punctuation = !value.contains(char::is_alphanumeric);
    ["0", "1", "2"].contains(&value) || is_punctuation || (value.len() == 1 && !is_number(value))
}

/// Such as a keyword, a header or an option.
pub fn is_word(value: &str) -> bool {
    let name = value.trim_matches(|c: char| !c.is_alphanumeric());
    let signs = value
        .matches(['/', '.', ':', '?', '#', '%', '@', '\n'])
        .count();
    name.starts_with(char::is_alphabetic) && !name.contains([' ', '=', ',', ';']) && signs < 2
}

/// A small number, or a constant of the trade.
pub fn is_usual(value: &str) -> bool {
    const USUAL: [u64; 12] = [
        12, 24, 30, 31, 60, 127, 255, 365, 3600, 65535, 86400, 604_800,
    ];
    value.parse::<u64>().is_ok_and(|number| {
        let is_round = number.is_power_of_two() || value.trim_end_matches('0') == "1";
        let is_http_status = (200..600).contains(&number) && number % 100 < 30;
        number <= 10 || is_round || is_http_status || USUAL.contains(&number)
    })
}

/// A value that someone made up for a test has digits in it, and is no constant of the trade.
pub fn is_a_sample(value: &str) -> bool {
    // `utf-8` and `int64` are names.
    let turns = value
        .as_bytes()
        .array_windows()
        .filter(|[one, next]| one.is_ascii_digit() && next.is_ascii_alphabetic());
    let is_name = value.starts_with(char::is_alphabetic)
        && !value.contains([' ', '.', '='])
        && turns.count() < 2;
    value.len() >= 2 && value.contains(|c: char| c.is_ascii_digit()) && !is_name && !is_usual(value)
}

/// A sample, or several words.
pub fn is_made_up(value: &str) -> bool {
    is_a_sample(value) || (!is_word(value) && !is_trivial(value) && !is_number(value))
}

pub fn literals(tokens: &[Token]) -> BTreeSet<&str> {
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
