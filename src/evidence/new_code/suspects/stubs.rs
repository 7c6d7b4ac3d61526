//! New code that says of itself that it is not done.

use super::reading::{NewLine, Sign, has_any};
use crate::evidence::new_code::statements::ChangedFile;

/// As [`super::reading::squeezed`] writes them.
const IS_STUB: &[&str] = &[
    "todo!(",
    "unimplemented!(",
    "raisenotimplementederror",
    "newunsupportedoperationexception",
    "(\"todo",
    "\"notimplemented",
    "\"notyetimplemented",
    "\"unimplemented",
];
/// In a comment, in lower case.
const ADMITS_STUB: &[&str] = &[
    "todo: implement",
    "todo implement",
    "todo: actual",
    "todo: real",
    "todo: wire",
    "not implemented",
    "not yet implemented",
    "real implementation",
    "placeholder for",
    "placeholder until",
    "placeholder implementation",
    " stub",
    "hardcoded",
    "hard-coded",
    "for now",
];
pub fn find(file: &ChangedFile, lines: &[NewLine]) -> Vec<Sign> {
    let stubs = lines.iter().filter(|line| has_any(&line.text, IS_STUB));
    let mut signs: Vec<Sign> = stubs.map(|line| (line.number, "suspect.stub")).collect();
    for (line, number) in file.text.lines().zip(1..) {
        let comment = line.split_once("// ").or(line.split_once("# "));
        if let Some((_, comment)) = comment
            && file.new_lines.binary_search(&number).is_ok()
            && has_any(&format!(" {}", comment.to_lowercase()), ADMITS_STUB)
            && !is_among_tests(file, number)
        {
            signs.push((number, "suspect.stub"));
        }
    }
    signs
}

fn is_among_tests(file: &ChangedFile, line: usize) -> bool {
    let next = file.tokens.partition_point(|token| token.line < line);
    file.tokens
        .get(next)
        .is_some_and(|token| file.is_test_code(token.start))
}
