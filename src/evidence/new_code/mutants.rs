//! Small faults that tests of a statement ought to notice.

use super::findings::Survivor;
use super::statements::{ChangedFile, Statement};
use crate::base::text;
use crate::evidence::names::Language::{Python, Tsx, TypeScript};
use std::ops::Range;

/// Each becomes its opposite. A fault at a boundary alone is often no fault at all.
const SWAPS: [(&str, &str); 11] = [
    ("==", "!="),
    ("===", "!=="),
    ("<", ">="),
    (">", "<="),
    ("+", "-"),
    ("*", "/"),
    ("&&", "||"),
    ("and", "or"),
    ("true", "false"),
    ("True", "False"),
    ("<<", ">>"),
];
/// No test is expected to miss these.
const FOR_PEOPLE: [&str; 6] = ["log", "print", "eprint", "console.", "debug", "trace"];

#[derive(Debug, Clone)]
pub struct Mutant {
    pub survivor: Survivor,
    /// A function that the new tests call gives another value.
    pub is_wrong_result: bool,
    /// Of the file.
    pub(super) bytes: Range<usize>,
    pub(super) replacement: String,
}

/// The likeliest to matter come first.
pub fn of(file: &ChangedFile, statement: &Statement) -> Vec<Mutant> {
    let source = |bytes: &Range<usize>| file.text.get(bytes.clone()).unwrap_or_default();
    let whole = source(&statement.bytes);
    let callee = whole
        .split('(')
        .next()
        .unwrap_or(whole)
        .trim_start_matches("self.")
        .trim_start_matches('_')
        .to_lowercase();
    if statement.is_effect && FOR_PEOPLE.iter().any(|word| callee.starts_with(word)) {
        return Vec::new();
    }
    let mut mutants = Vec::new();
    let mut add = |bytes: &Range<usize>, replacement: String| {
        let [was, is] = [source(bytes), &replacement].map(|code| text::headline(code, 60));
        let lines_before = file
            .text
            .get(statement.bytes.start..bytes.start)
            .unwrap_or_default()
            .matches('\n')
            .count();
        mutants.push(Mutant {
            survivor: Survivor {
                at: file.at(statement.line + lines_before),
                change: format!("{was} to {is}"),
            },
            is_wrong_result: false,
            bytes: bytes.clone(),
            replacement,
        });
    };
    if let Some(condition) = &statement.condition {
        let negated = match source(condition) {
            code if file.language == Python => format!("not ({code})"),
            // Rust and Go have no brackets around a condition, and Rust warns of them.
            code if code.starts_with('(') && code.ends_with(')') => format!("(!({code}))"),
            code => format!("!({code})"),
        };
        add(condition, negated);
    }
    for operator in &statement.operators {
        let was = source(operator);
        // The opposite of a condition's only comparison is the negated condition again.
        let is_tried = statement.condition.is_some()
            && statement.operators.len() == 1
            && was.contains(['=', '<', '>']);
        if !is_tried
            && let Some((one, other)) = SWAPS
                .iter()
                .find(|(one, other)| was == *one || was == *other)
        {
            add(operator, if was == *one { other } else { one }.to_string());
        }
    }
    let nothing = match file.language {
        Python => Some("None"),
        Tsx | TypeScript => Some("undefined"),
        _ => None,
    };
    if let (Some(value), Some(nothing)) = (&statement.value, nothing)
        && source(value) != nothing
    {
        add(value, nothing.to_owned());
    }
    if statement.is_effect {
        add(
            &statement.bytes,
            if file.language == Python {
                "pass"
            } else {
                "{}"
            }
            .to_owned(),
        );
    }
    mutants
}
