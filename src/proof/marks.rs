//! The words by which test frameworks assert, skip and focus.

use super::names::Language::{self, *};
use super::tokens::{self, Token};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Assertion,
    Skip,
    Focus,
}

/// What the token at `at` does, if anything.
pub fn at(language: Language, tokens: &[Token], at: usize) -> Option<Mark> {
    let word = |offset: isize| {
        at.checked_add_signed(offset)
            .and_then(|at| tokens.get(at))
            .map_or("", |token| &token.text)
    };
    let (owner, before, this, after) = (
        if word(-1) == "." { word(-2) } else { "" },
        word(-1),
        word(0),
        word(1),
    );
    let is_option = after == ":" && word(2) != "false" && before != "?";
    let is_runner = [
        "it",
        "test",
        "describe",
        "suite",
        "context",
        "this",
        "t",
        "ctx",
        "concurrent",
        "serial",
    ]
    .contains(&owner);
    let mark = match (language, this) {
        (Rust, "ignore") if before == "[" || after == ")" && word(2) == "]" => Mark::Skip,
        (Rust, "cfg") if before == "[" && (word(2), word(3)) != ("test", ")") => Mark::Skip,
        (Rust, "panic" | "unreachable" | "should_panic" | "unwrap_err" | "expect_err") => {
            Mark::Assertion
        }
        (
            Python,
            "skip" | "skipif" | "skipIf" | "skipUnless" | "skipTest" | "xfail" | "expectedFailure"
            | "importorskip",
        ) if before == "@" || ["pytest", "mark", "unittest", "self"].contains(&owner) => Mark::Skip,
        (Python, "SkipTest" | "__test__") => Mark::Skip,
        (Python, "raises" | "warns" | "fail" | "AssertionError") => Mark::Assertion,
        (Tsx | TypeScript, "skip" | "todo" | "skipIf" | "runIf" | "failing" | "fails")
            if is_runner || is_option =>
        {
            Mark::Skip
        }
        (Tsx | TypeScript, "xit" | "xtest" | "xdescribe" | "xcontext") => Mark::Skip,
        (Tsx | TypeScript, "only") if is_runner || is_option => Mark::Focus,
        (Tsx | TypeScript, "fit" | "fdescribe") if before != "." && after == "(" => Mark::Focus,
        (Tsx | TypeScript, "expect" | "should" | "expectTypeOf" | "expectType" | "throw") => {
            Mark::Assertion
        }
        (Tsx | TypeScript, _)
            if owner == "t" && after == "(" && !["test", "plan", "end", "log"].contains(&this) =>
        {
            Mark::Assertion
        }
        (Go, "Skip" | "Skipf" | "SkipNow") if before == "." => Mark::Skip,
        (Go, "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow")
            if ["t", "tb", "b", "tt"].contains(&owner) =>
        {
            Mark::Assertion
        }
        (Go, "require") if after == "." => Mark::Assertion,
        (Java, _)
            if before == "@"
                && ["Disabled", "Ignore", "Enabled"]
                    .iter()
                    .any(|start| this.starts_with(start)) =>
        {
            Mark::Skip
        }
        (Java, _) if this.starts_with("assume") && after == "(" => Mark::Skip,
        (Java, "enabled") if (after, word(2)) == ("=", "false") => Mark::Skip,
        (Java, "fail" | "verify" | "throw" | "exit") => Mark::Assertion,
        (Shell, "skip" | "startSkipping") => Mark::Skip,
        (Shell, "[" | "[[" | "test" | "grep" | "diff" | "cmp" | "fail") => Mark::Assertion,
        (Shell, _) if this.starts_with("refute") => Mark::Assertion,
        _ if ["assert", "Assert", "debug_assert"]
            .iter()
            .any(|start| this.starts_with(start))
            && before != "\"" =>
        {
            Mark::Assertion
        }
        _ => return None,
    };
    Some(mark)
        .filter(|mark| *mark != Mark::Assertion || !cannot_fail(tokens::statement(&tokens[at..])))
}

/// `assert True`, `expect(true).toBe(true)`, or anything followed by `|| true`.
fn cannot_fail(statement: &[Token]) -> bool {
    let words: Vec<&str> = tokens::texts(statement)
        .filter(|word| !["(", ")", "!", ".", "ok"].contains(word))
        .collect();
    let is_true = |word: &&str| ["true", "True"].contains(word);
    let forgives = words
        .windows(2)
        .any(|pair| ["||", "or"].contains(&pair[0]) && (is_true(&pair[1]) || pair[1] == ":"));
    let of_a_constant =
        words.get(1).is_some_and(is_true) && !words[0].to_lowercase().contains("eq");
    forgives || of_a_constant
}
