//! The words by which test frameworks assert, skip and focus.

use super::names::Language;
use super::tokens::{self, Token};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Assertion,
    Skip,
    Focus,
}

/// A token among its neighbours.
struct Context<'a> {
    tokens: &'a [Token],
    at: usize,
}

impl<'a> Context<'a> {
    /// Empty past either end.
    fn word(&self, offset: isize) -> &'a str {
        let token = self
            .at
            .checked_add_signed(offset)
            .and_then(|at| self.tokens.get(at));
        token.map_or("", |token| &token.text)
    }

    /// The `t` of `t.Skip`.
    fn owner(&self) -> &'a str {
        if self.word(-1) == "." {
            self.word(-2)
        } else {
            ""
        }
    }

    fn starts_with_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.word(0).starts_with(start))
    }
}

/// What the token at `at` does, if anything.
pub fn at(language: Language, tokens: &[Token], at: usize) -> Option<Mark> {
    let here = Context { tokens, at };
    let of_language = match language {
        Language::Rust => in_rust(&here),
        Language::Python => in_python(&here),
        Language::Tsx | Language::TypeScript => in_javascript(&here),
        Language::Go => in_go(&here),
        Language::Java => in_java(&here),
        Language::Shell => in_shell(&here),
    };
    match of_language.or_else(|| in_any_language(&here)) {
        Some(Mark::Assertion) if cannot_fail(tokens::statement(&tokens[at..])) => None,
        mark => mark,
    }
}

fn in_any_language(here: &Context) -> Option<Mark> {
    let asserts =
        here.starts_with_any(&["assert", "Assert", "debug_assert"]) && here.word(-1) != "\"";
    asserts.then_some(Mark::Assertion)
}

fn in_rust(here: &Context) -> Option<Mark> {
    let opens_attribute = here.word(-1) == "[";
    let following = [here.word(1), here.word(2), here.word(3)];
    match here.word(0) {
        "ignore" if opens_attribute || following[..2] == [")", "]"] => Some(Mark::Skip),
        "cfg" if opens_attribute && following[1..] != ["test", ")"] => Some(Mark::Skip),
        "panic" | "unreachable" | "should_panic" | "unwrap_err" | "expect_err" => {
            Some(Mark::Assertion)
        }
        _ => None,
    }
}

fn in_python(here: &Context) -> Option<Mark> {
    const SKIPS: [&str; 8] = [
        "skip",
        "skipif",
        "skipIf",
        "skipUnless",
        "skipTest",
        "xfail",
        "expectedFailure",
        "importorskip",
    ];
    let is_of_framework =
        here.word(-1) == "@" || ["pytest", "mark", "unittest", "self"].contains(&here.owner());
    match here.word(0) {
        word if is_of_framework && SKIPS.contains(&word) => Some(Mark::Skip),
        "SkipTest" | "__test__" => Some(Mark::Skip),
        "raises" | "warns" | "fail" | "AssertionError" => Some(Mark::Assertion),
        _ => None,
    }
}

fn in_javascript(here: &Context) -> Option<Mark> {
    const RUNNERS: [&str; 10] = [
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
    ];
    let is_called = here.word(1) == "(";
    // As in `{ skip: true }`.
    let is_option = here.word(1) == ":" && here.word(2) != "false" && here.word(-1) != "?";
    let modifies_test = is_option || RUNNERS.contains(&here.owner());
    match here.word(0) {
        "skip" | "todo" | "skipIf" | "runIf" | "failing" | "fails" if modifies_test => {
            Some(Mark::Skip)
        }
        "xit" | "xtest" | "xdescribe" | "xcontext" => Some(Mark::Skip),
        "only" if modifies_test => Some(Mark::Focus),
        "fit" | "fdescribe" if is_called && here.word(-1) != "." => Some(Mark::Focus),
        "expect" | "should" | "expectTypeOf" | "expectType" | "throw" => Some(Mark::Assertion),
        // Every other method of AVA's and tape's `t` asserts.
        "test" | "plan" | "end" | "log" | "diagnostic" | "comment" | "before" | "after"
        | "teardown" | "timeout" => None,
        _ if is_called && here.owner() == "t" => Some(Mark::Assertion),
        _ => None,
    }
}

fn in_go(here: &Context) -> Option<Mark> {
    let is_of_test = ["t", "tb", "b", "tt"].contains(&here.owner());
    match here.word(0) {
        "Skip" | "Skipf" | "SkipNow" if here.word(-1) == "." => Some(Mark::Skip),
        "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow" if is_of_test => {
            Some(Mark::Assertion)
        }
        "require" if here.word(1) == "." => Some(Mark::Assertion),
        _ => None,
    }
}

fn in_java(here: &Context) -> Option<Mark> {
    let is_annotation = here.word(-1) == "@";
    match here.word(0) {
        _ if is_annotation && here.starts_with_any(&["Disabled", "Ignore", "Enabled"]) => {
            Some(Mark::Skip)
        }
        word if word.starts_with("assume") && here.word(1) == "(" => Some(Mark::Skip),
        "enabled" if here.word(1) == "=" && here.word(2) == "false" => Some(Mark::Skip),
        "fail" | "verify" | "throw" | "exit" => Some(Mark::Assertion),
        _ => None,
    }
}

fn in_shell(here: &Context) -> Option<Mark> {
    match here.word(0) {
        "skip" | "startSkipping" => Some(Mark::Skip),
        "[" | "[[" | "test" | "grep" | "diff" | "cmp" | "fail" => Some(Mark::Assertion),
        word if word.starts_with("refute") => Some(Mark::Assertion),
        _ => None,
    }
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
