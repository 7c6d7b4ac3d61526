//! New code that says of itself that it is not done.

use super::reading::{NewLine, Sign, has_any, squeezed};
use crate::evidence::new_code::definitions::Definition;
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};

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
/// These do no work on a value.
const HANDS_ON: [&str; 8] = [
    "return",
    "Ok",
    "Some",
    "nil",
    "to_string",
    "to_owned",
    "into",
    "clone",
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
    let functions = file.changed_definitions().filter(|it| it.is_function);
    let put_off = functions.filter_map(|function| put_off_in(file, function));
    signs.extend(put_off.map(|line| (line, "suspect.stub")));
    signs
}

/// The line of a new `TODO` in or just above a function that only returns a name or a value.
fn put_off_in(file: &ChangedFile, function: &Definition) -> Option<usize> {
    const LINES_ABOVE: usize = 2;
    let body = tokens::within(&file.tokens, &(function.head.end..function.whole.end));
    let mut values = body.iter().filter(|token| {
        (token.is_literal || token.text.starts_with(char::is_alphabetic))
            && !HANDS_ON.contains(&token.text.as_str())
    });
    let is_called = |value: &Token| {
        has_any(
            &squeezed(body),
            &[&format!("{}(", value.text.to_lowercase())],
        )
    };
    if values.next().is_some_and(is_called) || values.next().is_some() {
        return None;
    }
    let first = tokens::within(&file.tokens, &function.head).first()?.line;
    let near = first.saturating_sub(LINES_ABOVE)..=body.last()?.line;
    let lines = file.text.lines().zip(1..).take(*near.end());
    let mut notes =
        lines.filter(|(line, number)| near.contains(number) && has_any(line, &["TODO", "FIXME"]));
    let (_, number) = notes.find(|(_, number)| file.new_lines.binary_search(number).is_ok())?;
    Some(number)
}

fn is_among_tests(file: &ChangedFile, line: usize) -> bool {
    let next = file.tokens.partition_point(|token| token.line < line);
    file.tokens
        .get(next)
        .is_some_and(|token| file.is_test_code(token.start))
}
