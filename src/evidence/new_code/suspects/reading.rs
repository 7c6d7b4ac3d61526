//! What the searches for signs share.

use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};

/// A line, and the key of what is said about it.
pub type Sign = (usize, &'static str);

/// A line with something new in it.
pub struct NewLine<'a> {
    pub number: usize,
    pub tokens: &'a [Token],
    /// From its first token to the end of the file.
    pub rest: &'a [Token],
    /// As [`squeezed`] gives it.
    pub text: String,
    /// It is in Rust's inline tests.
    pub is_test_code: bool,
}

/// In lower case and without spaces, commas and semicolons. A string has only its opening quote,
/// and `?.` is a dot.
pub fn squeezed(tokens: &[Token]) -> String {
    let mut text = tokens::texts(tokens).collect::<String>().to_lowercase();
    text.retain(|c| !c.is_whitespace());
    text.replace("?.", ".")
}

pub fn has_any(text: &str, pieces: &[&str]) -> bool {
    pieces.iter().any(|piece| text.contains(piece))
}

pub fn new_lines(file: &ChangedFile) -> Vec<NewLine<'_>> {
    let mut at = 0;
    let mut lines = Vec::new();
    for line in file.tokens.chunk_by(|one, next| one.line == next.line) {
        if file.is_new[at..at + line.len()].contains(&true) {
            lines.push(NewLine {
                number: line[0].line,
                tokens: line,
                rest: &file.tokens[at..],
                text: squeezed(line),
                is_test_code: file.is_test_code(line[0].start),
            });
        }
        at += line.len();
    }
    lines
}

pub fn new_source_lines(file: &ChangedFile) -> Vec<NewLine<'_>> {
    let mut lines = new_lines(file);
    lines.retain(|line| !line.is_test_code);
    lines
}

/// The block of the function or clause that `tokens` begin with, as far as a search needs it.
pub fn body_of<'a>(file: &ChangedFile, tokens: &'a [Token]) -> &'a [Token] {
    const LONGEST: usize = 200;
    let tokens = &tokens[..tokens.len().min(LONGEST)];
    let is_python = file.language == crate::evidence::Language::Python;
    let mut depth = 0;
    let opening = tokens.iter().position(|token| {
        let opens = depth == 0 && token.text == if is_python { ":" } else { "{" };
        depth += token.nesting();
        opens
    });
    let (Some(first), Some(opening)) = (tokens.first(), opening) else {
        return &[];
    };
    let inside = &tokens[opening + 1..];
    let indentation = |token: &Token| {
        let before = file.text.get(..token.start).unwrap_or_default();
        before
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .bytes()
            .take_while(u8::is_ascii_whitespace)
            .count()
    };
    let mut depth = 0;
    let is_past = |token: &Token| {
        depth += token.nesting();
        if is_python {
            token.line > tokens[opening].line && indentation(token) <= indentation(first)
        } else {
            depth < 0
        }
    };
    &inside[..inside.iter().position(is_past).unwrap_or(inside.len())]
}

/// The tokens from the first of these words on a line. After a dot it is a call, and does not count.
pub fn from_word<'a>(line: &NewLine<'a>, words: &[&str]) -> Option<&'a [Token]> {
    let at = line
        .tokens
        .iter()
        .position(|token| words.contains(&token.text.as_str()))?;
    (at == 0 || line.tokens[at - 1].text != ".").then(|| &line.rest[at..])
}
