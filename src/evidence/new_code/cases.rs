//! The kinds of case that a criterion can speak of, and that a test cannot try without a trace.

use crate::base::{Message, msg};
use crate::evidence::Language::{self, Go};
use crate::evidence::tokens::{self, Token};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    Error,
    /// What an error says.
    ErrorText,
    Negative,
    Null,
    NonAscii,
}

/// The traces are parts of a test's code, in lower case and without spaces. They are generous,
/// since only their absence tells anything.
const EXPECTS_ERROR: &[&str] = &[
    "err", "raise", "throw", "except", "catch", "panic", "reject", "expected", "fail",
];
/// Every test in Go has `err` and `Errorf` in it.
const EXPECTS_ERROR_IN_GO: &[&str] = &[
    "==nil",
    "wanterr",
    "experr",
    "expectederr",
    "errors.",
    "err.",
    ".err!",
    ".err=",
    "err==",
    "err!=e",
    "err!=t",
    "(err!=nil)",
    "error(err",
    "(terr",
    "recover(",
    "panic",
];
const READS_ERROR: &[&str] = &[
    ".error()",
    "message",
    "match",
    "regex",
    "to_string",
    "tostring",
    "str(",
    "sprint",
    "format!",
    "contains",
    "errors.as",
    "err.(",
    "equalerror",
    ".args",
    ".value",
    ".exception",
    "throw(\"",
    "throwerror(\"",
    "snapshot",
    "/",
    "=err(",
    ")err(",
    "_err(",
];

impl Case {
    pub(super) fn tried_by(language: Language, code: &[Token]) -> BTreeSet<Self> {
        let text = tokens::texts(code).collect::<String>().to_lowercase();
        let has = |traces: &[&str]| traces.iter().any(|trace| text.contains(trace));
        let expects_error = has(if language == Go {
            EXPECTS_ERROR_IN_GO
        } else {
            EXPECTS_ERROR
        });
        let cases = [
            (Self::Error, expects_error),
            (Self::ErrorText, expects_error && has(READS_ERROR)),
            (Self::Negative, has(&["-", "min", "neg"])),
            (Self::Null, has(&["null", "none", "nil", "undefined"])),
            (
                Self::NonAscii,
                !text.is_ascii() || has(&["\\u", "\\x", "%"]),
            ),
        ];
        let tried = cases.into_iter().filter(|(_, is_tried)| *is_tried);
        tried.map(|(case, _)| case).collect()
    }

    /// `words` are those of a criterion, as they are spelt there.
    pub(super) fn spoken_of(words: &[&str]) -> BTreeSet<Self> {
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let names_error = words
            .iter()
            .any(|word| word.ends_with("Error") || word.ends_with("Exception"));
        // Go's `nil` error is none.
        let has_error = has(&["error"]) && !has(&["nil"]);
        let fails = names_error || has_error || has(&["raises", "throws", "panics", "exception"]);
        let tells = has(&["message", "names", "naming", "mentions", "says"]);
        let cases = [
            (Self::Error, fails),
            (Self::ErrorText, fails && tells),
            (Self::Negative, has(&["negative", "Negative"])),
            (Self::Null, has(&["null", "NULL", "nil"])),
            (
                Self::NonAscii,
                has(&["non-ASCII", "Non-ASCII", "multibyte", "multi-byte", "emoji"]),
            ),
        ];
        let spoken = cases.into_iter().filter(|(_, is_spoken)| *is_spoken);
        spoken.map(|(case, _)| case).collect()
    }

    pub(super) fn describe_as_untried(self) -> Message {
        match self {
            Self::Error => msg!("criteria.no_error"),
            Self::ErrorText => msg!("criteria.no_error_text"),
            Self::Negative => msg!("criteria.no_negative"),
            Self::Null => msg!("criteria.no_null"),
            Self::NonAscii => msg!("criteria.only_ascii"),
        }
    }
}
