//! What a criterion or a request asks for, as far as its wording tells.

use super::cases::Case;
use std::collections::BTreeSet;

/// A criterion with one of these is about behaviour that was there before.
const KEEPS: &[&str] = &[
    "still",
    "unchanged",
    "unaffected",
    "untouched",
    "remain",
    "remains",
    "stay",
    "stays",
    "continue",
    "continues",
    "keep",
    "keeps",
    "kept",
    "preserved",
    "as before",
    "did before",
    "as today",
    "as now",
    "as usual",
    "as it does",
    "as it did",
    "as they do",
    "as they did",
    "as it is",
    "as they are",
    "not affected",
    "not change",
    "not changed",
    "no change",
    "regression",
    "regressions",
    "compatible",
    "compatibility",
    "current behaviour",
    "current behavior",
    "existing behaviour",
    "existing behavior",
    "existing callers",
    "existing calls",
    "already",
    "仍",
    "不变",
    "保持",
    "现有",
    "不受影响",
];
/// No single test shows a criterion with one of these.
const NEEDS_NO_TEST: &[&str] = &[
    "readme",
    "docs",
    "doc",
    "documented",
    "documents",
    "documentation",
    "docstring",
    "javadoc",
    "jsdoc",
    "rustdoc",
    "godoc",
    "changelog",
    "comment",
    "lint",
    "clippy",
    "vet",
    "typings",
    "type declarations",
    "compiles",
    "builds",
    "dependency",
    "dependencies",
    "exported",
    "suite",
    "tests",
    "faster",
    "performance",
    "文档",
    "注释",
    "测试",
];
/// The rest of the sentence is then an example, a likeness, or what must not happen.
const BEGINS_ASIDE: &[&str] = &[
    "not", "no", "never", "nor", "neither", "without", "instead", "rather", "than", "like",
    "unlike", "as", "such", "e.g", "example", "doesn't", "don't", "isn't",
];
/// A test can check for these without writing them.
const IMPLIED: &[&str] = &[
    "true",
    "false",
    "True",
    "False",
    "None",
    "null",
    "nil",
    "undefined",
    "Some",
    "Ok",
    "Err",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Piece<'a> {
    Word(&'a str),
    /// A word with a bracket after it.
    Call(&'a str),
    Quoted(&'a str),
    /// In backticks.
    Code(&'a str),
    Comma,
    EndOfSentence,
}

pub struct Wording<'a> {
    text: &'a str,
    /// Without the asides.
    pieces: Vec<Piece<'a>>,
}

impl<'a> Wording<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut pieces = split(text);
        let mut is_aside = false;
        pieces.retain(|piece| {
            match piece {
                Piece::EndOfSentence => is_aside = false,
                Piece::Word(word) => {
                    is_aside |= BEGINS_ASIDE.contains(&word.to_lowercase().as_str());
                }
                _ => {}
            }
            !is_aside
        });
        let pieces = pieces.into_iter().flat_map(open_code).collect();
        Self { text, pieces }
    }

    /// Whether it has one of these, which are in lower case, as whole words.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let lower = self.text.to_lowercase();
        let words: Vec<&str> = lower.split(|c| !is_of_name(c)).collect();
        let spaced = format!(" {} ", words.join(" "));
        phrases.iter().any(|phrase| {
            if phrase.is_ascii() {
                spaced.contains(&format!(" {phrase} "))
            } else {
                lower.contains(phrase)
            }
        })
    }

    pub fn keeps_behaviour(&self) -> bool {
        self.says(KEEPS) || self.text.starts_with("Existing")
    }

    pub fn needs_no_test(&self) -> bool {
        self.says(NEEDS_NO_TEST)
    }

    /// The functions, options and errors that it names. Of a path, only the last part counts.
    pub fn names(&self) -> Vec<&'a str> {
        let names = self.pieces.iter().filter_map(|piece| match *piece {
            Piece::Call(path) => Some(last_part(path)),
            Piece::Word(path) | Piece::Code(path) if is_path(path) => {
                Some(last_part(path)).filter(|name| is_spelt_as_code(name))
            }
            _ => None,
        });
        // A language calls `__len__` and its like without their names.
        names
            .filter(|name| name.len() > 3 && !name.ends_with("__"))
            .collect()
    }

    /// What it quotes, but for patterns that stand for many values.
    pub fn values(&self) -> Vec<&'a str> {
        let values = self.pieces.iter().filter_map(|piece| match *piece {
            Piece::Quoted(value) => Some(value),
            Piece::Code(value) if !value.contains([' ', '.', ':']) => Some(value),
            _ => None,
        });
        let is_pattern = |value: &str| value.contains(['<', '{', '…']) || value.contains("...");
        let is_telling = |value: &str| value.len() > 1 && value.contains(char::is_alphabetic);
        values
            .filter(|value| is_telling(value) && !is_pattern(value) && !IMPLIED.contains(value))
            .collect()
    }

    pub fn cases(&self) -> BTreeSet<Case> {
        let words = self.pieces.iter().filter_map(|piece| match *piece {
            Piece::Word(word) | Piece::Code(word) => Some(word),
            _ => None,
        });
        Case::spoken_of(&words.collect::<Vec<_>>())
    }

    /// Each two functions that it lists side by side, as in `first() and last()`.
    pub fn listed_together(&self, is_function: impl Fn(&str) -> bool) -> Vec<[&'a str; 2]> {
        let function = |piece: &Piece<'a>| match *piece {
            Piece::Call(path) => Some(last_part(path)),
            Piece::Word(path) | Piece::Code(path) => {
                Some(last_part(path)).filter(|name| is_function(name))
            }
            _ => None,
        };
        let joins = |piece: &Piece| matches!(piece, Piece::Comma | Piece::Word("and"));
        let mut pieces = self.pieces.clone();
        pieces.dedup_by(|one, next| joins(one) && joins(next));
        let joined = pieces
            .array_windows()
            .filter(|[_, between, _]| joins(between));
        joined
            .filter_map(|[one, _, next]| Some([function(one)?, function(next)?]))
            .collect()
    }

    /// Whether `name` is in a signature there. The code may well spell a parameter otherwise.
    pub fn has_parameter(&self, name: &str) -> bool {
        let brackets = self.text.split('(').skip(1);
        brackets
            .filter_map(|rest| rest.split(')').next())
            .any(|inside| inside.split(',').any(|word| word.trim() == name))
    }
}

fn is_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_path(text: &str) -> bool {
    text.chars().all(|c| is_of_name(c) || c == '.' || c == ':')
}

fn last_part(path: &str) -> &str {
    path.rsplit(['.', ':']).next().unwrap_or(path)
}

/// `JavaScript` and `GitHub` have humps too, so one with a capital counts only as an error's name.
fn is_spelt_as_code(name: &str) -> bool {
    let has_hump = name.as_bytes().array_windows().any(|[one, next]| {
        one.is_ascii_lowercase() && (next.is_ascii_uppercase() || *next == b'_')
    });
    let is_error =
        name.starts_with("Err") || name.ends_with("Error") || name.ends_with("Exception");
    has_hump && (is_error || name.starts_with(char::is_lowercase)) && name != "macOS"
}

/// An expression in backticks has calls and values of its own.
fn open_code(piece: Piece) -> Vec<Piece> {
    match piece {
        Piece::Code(code) if code.contains(['(', '"', '\'']) => split(code),
        // No single word of the code is spelt like `limit=3` or `rows[0]`.
        Piece::Code(code) if !code.contains([' ', '<', '{']) => {
            let parts = code.split(['=', '[', ']', '+', '*', '|', '&', ',', '!']);
            parts
                .filter(|part| !part.is_empty())
                .map(Piece::Code)
                .collect()
        }
        other => vec![other],
    }
}

fn split(text: &str) -> Vec<Piece<'_>> {
    let is_of_word = |c: char| is_of_name(c) || ".:-'".contains(c);
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let after_first = &rest[first.len_utf8()..];
        if is_of_name(first) {
            let end = rest.find(|c| !is_of_word(c)).unwrap_or(rest.len());
            let word = rest[..end].trim_end_matches(|c| !is_of_name(c));
            rest = &rest[word.len()..];
            // `item(s)` is a plural.
            let is_call = rest.starts_with('(') && !rest.starts_with("(s) ");
            pieces.push(if is_call {
                Piece::Call(word)
            } else {
                Piece::Word(word)
            });
            if word == "e.g" {
                rest = rest.trim_start_matches('.');
            }
        } else if "`\"'".contains(first)
            && let Some((inside, after)) = after_first.split_once(first)
        {
            pieces.push(if first == '`' {
                Piece::Code(inside)
            } else {
                Piece::Quoted(inside)
            });
            rest = after;
        } else {
            if ";。；\n".contains(first) || rest.starts_with(". ") {
                pieces.push(Piece::EndOfSentence);
            } else if first == ',' {
                pieces.push(Piece::Comma);
            }
            rest = after_first;
        }
    }
    pieces
}
