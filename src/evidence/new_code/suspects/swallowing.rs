//! New code that catches an error and tells nobody.

use super::reading::{self, NewLine, Sign, has_any};
use crate::evidence::Language::{Go, Rust};
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};

/// As [`reading::squeezed`] writes them.
const DISCARDS: &[&str] = &[
    "_=err",
    "err!=nil&&",
    "_=recover()",
    "withsuppress(",
    "contextlib.suppress(",
    ".catch(()=>",
    "err(_)=>ok(",
    "err(_)=>{}",
    "err(_)=>()",
    "err(_)=>continue",
    "err(_)=>returnok(",
    ".or(ok(",
    ".or_else(|_|ok(",
    ".unwrap_or_else(|_|",
    "catch_unwind(",
];

pub fn find(file: &ChangedFile, lines: &[NewLine]) -> Vec<Sign> {
    lines
        .iter()
        .filter(|line| swallows(file, line))
        .map(|line| (line.number, "suspect.swallows_error"))
        .collect()
}

fn swallows(file: &ChangedFile, line: &NewLine) -> bool {
    if has_any(&line.text, DISCARDS) && !has_any(&line.text, &["panic!", "throw"]) {
        return true;
    }
    match file.language {
        Go if line.text == "recover()" => true,
        Go if line.text.contains("err!=nil{") || line.text.contains("recover()") => {
            let clause = reading::from_word(line, &["if"]);
            clause.is_some_and(|clause| is_silent(reading::body_of(file, clause), &["err", "r"]))
        }
        Rust => {
            let falls_back = has_any(&line.text, &[".unwrap_or(", ".unwrap_or_default(", ".ok()"]);
            falls_back && (line.text.contains("parse") || fails_less(file))
        }
        _ => reading::from_word(line, &["except", "catch"])
            .is_some_and(|clause| handler_is_silent(file, clause)),
    }
}

/// Whether a Rust file has lost one of its ways to fail.
fn fails_less(file: &ChangedFile) -> bool {
    ["?", "expect", "Err"].into_iter().any(|word| {
        let now = tokens::texts(&file.tokens)
            .filter(|own| *own == word)
            .count();
        now < file.old_words.get(word).copied().unwrap_or(0)
    })
}

/// `clause` begins with `except` or `catch`.
pub fn handler_is_silent(file: &ChangedFile, clause: &[Token]) -> bool {
    let head = clause
        .iter()
        .take_while(|token| ![":", "{"].contains(&token.text.as_str()));
    let error = head.filter(|token| token.nesting() == 0).last();
    let body = reading::body_of(file, clause);
    // Trying another import is how Python asks what is installed.
    let imports = tokens::texts(body).any(|word| word == "import")
        || error.is_some_and(|error| {
            ["ImportError", "ModuleNotFoundError"].contains(&error.text.as_str())
        });
    !imports && is_silent(body, &[error.map_or("", |error| &error.text)])
}

/// It neither fails, nor passes the error on, nor calls anything.
fn is_silent(body: &[Token], errors: &[&str]) -> bool {
    tokens::texts(body).all(|word| {
        !["raise", "throw", "("].contains(&word)
            && !word.starts_with("Err")
            && !errors.contains(&word)
    })
}
