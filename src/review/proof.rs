//! What a run's checks found, as a review shows it: above the diff, and beside its lines.

use crate::base::t;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default)]
pub struct Proof {
    /// By the file and its new line. The gravest of a line comes first.
    pub marks: BTreeMap<(String, usize), Vec<Mark>>,
}

#[derive(Debug, Clone)]
pub struct Judged {
    pub headline: Line,
    pub reasons: Vec<String>,
    pub checks: Vec<Line>,
}

#[derive(Debug, Clone)]
pub struct Line {
    pub glyph: &'static str,
    pub has_passed: bool,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Mark {
    /// With its sign.
    Suspect(String),
    /// With the fault.
    Survived(String),
    NeverRan,
}

impl Mark {
    pub fn glyph(&self) -> &'static str {
        match self {
            Mark::Suspect(_) => "?",
            Mark::Survived(_) => "!",
            Mark::NeverRan => "○",
        }
    }

    /// What is said under its line. Lines that never ran come in runs, and share one remark.
    pub fn remark(&self) -> Option<String> {
        let words = match self {
            Mark::Suspect(sign) => t!("mark.suspect", sign = sign),
            Mark::Survived(fault) => t!("mark.survived", fault = fault),
            Mark::NeverRan => return None,
        };
        Some(format!("{} {words}", self.glyph()))
    }
}

impl Proof {
    pub fn at(&self, file: &str, line: Option<usize>) -> &[Mark] {
        let marks = line.and_then(|line| self.marks.get(&(file.to_owned(), line)));
        marks.map_or(&[], Vec::as_slice)
    }

    pub fn in_file(&self, file: &str) -> impl Iterator<Item = (usize, &[Mark])> {
        let lines = self
            .marks
            .range((file.to_owned(), 0)..=(file.to_owned(), usize::MAX));
        lines.map(|((_, line), marks)| (*line, marks.as_slice()))
    }

    /// Explains the marks of a file that have no remark of their own.
    pub fn legend(&self, file: &str) -> Option<String> {
        let count = self
            .in_file(file)
            .filter(|(_, marks)| marks.contains(&Mark::NeverRan))
            .count();
        (count > 0).then(|| {
            format!(
                "{} {}",
                Mark::NeverRan.glyph(),
                t!("mark.never_ran", count = count)
            )
        })
    }
}
