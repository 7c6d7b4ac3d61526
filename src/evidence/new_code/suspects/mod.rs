//! Code that may pass its tests without doing its job. These are signs for a reviewer, not verdicts.
//!
//! `phrases`, `swallowing`, `answers` and `idle` look at the change's source, and `weak_tests` at
//! its tests.

mod answers;
mod idle;
mod phrases;
mod reading;
mod swallowing;
mod weak_tests;

use super::findings::{Line, Suspect};
use super::statements::ChangedFile;
use crate::base::msg;
use crate::evidence::tokens::Token;

pub fn find(
    sources: &[ChangedFile],
    tests: &[ChangedFile],
    other_tests: &[Vec<Token>],
) -> Vec<Suspect> {
    let values = answers::TestValues::of(sources, tests, other_tests);
    let mut found = Vec::new();
    for file in sources {
        let lines = reading::new_source_lines(file);
        let signs = [
            phrases::find(file, &lines),
            swallowing::find(file, &lines),
            answers::find(file, &lines, &values),
            idle::find(file, &lines, sources),
        ];
        found.extend(signs.into_iter().flatten().map(|sign| (file, sign)));
    }
    found.extend(weak_tests::find(sources, tests));
    found.sort_by_key(|(file, (line, _))| (&file.path, *line));
    found.dedup_by_key(|(file, (line, _))| (&file.path, *line));
    let suspect = |(file, (line, key)): (&ChangedFile, reading::Sign)| Suspect {
        at: Line {
            file: file.path.clone(),
            line,
        },
        sign: msg!(key),
    };
    found.into_iter().map(suspect).collect()
}
