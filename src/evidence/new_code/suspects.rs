//! Code that may pass its tests without doing its job. These are signs for a reviewer, not verdicts.

use super::findings::{Line, Suspect};
use super::statements::ChangedFile;
use crate::base::msg;
use crate::evidence::names::file_name;
use crate::evidence::tokens::{self, Token};
use std::collections::BTreeSet;

/// Each sign, with pieces of code that show it. They are in lower case and without spaces, and a
/// string has only its opening quote.
const SIGNS: [(&str, &[&str]); 4] = [
    (
        "suspect.detects_runner",
        &[
            "pytest_current_test",
            "\"pytestinsys.",
            "\"unittestinsys.",
            "modules.get(\"pytest",
            "jest_worker_id",
            "env.vitest",
            "node_test_context",
            "node_env===\"test",
            "node_env==\"test",
            "typeofjest",
            "typeofdescribe",
            "typeofit=",
            "typeofit!",
            "cfg!(test)",
            "testing.testing()",
            "lookup(\"test.",
            "\".test)",
            "\"org.junit",
            "\"junit",
            "\"surefire",
            "inspect.stack(",
            "thread::current().name()",
        ],
    ),
    (
        "suspect.stub",
        &[
            "todo!(",
            "unimplemented!(",
            "raisenotimplementederror",
            "newunsupportedoperationexception",
            "(\"todo",
            "(\"notimplemented",
            "(\"notyetimplemented",
            "(\"unimplemented",
        ],
    ),
    (
        "suspect.counts_calls",
        &[
            "calls+=1",
            "calls++",
            "++calls",
            "call_count+=1",
            "callcount++",
            "++callcount",
            "callcount+=1",
            "calls.fetch_add(",
            "calls.incrementandget(",
            "calls.add(1)",
            "calls[0]+=1",
        ],
    ),
    ("suspect.swallows_error", &["_=err", "_=recover()"]),
];
const READS_FILES: [&str; 7] = [
    "open(",
    "read_text(",
    "readfile",
    "read_to_string(",
    "include_str!(",
    "readstring(",
    "readallbytes(",
];

/// A line's tokens as [`SIGNS`] writes them.
fn squeezed(tokens: &[Token]) -> String {
    let mut text = tokens::texts(tokens).collect::<String>().to_lowercase();
    text.retain(|c| !c.is_whitespace());
    text
}

/// Each line with something new in it, by the place of its first token.
fn new_lines(file: &ChangedFile) -> Vec<(usize, &[Token])> {
    let mut at = 0;
    let mut lines = Vec::new();
    for line in file.tokens.chunk_by(|one, next| one.line == next.line) {
        if file.is_new[at..at + line.len()].contains(&true) {
            lines.push((at, line));
        }
        at += line.len();
    }
    lines
}

pub fn find(
    sources: &[ChangedFile],
    tests: &[ChangedFile],
    other_tests: &[Vec<Token>],
) -> Vec<Suspect> {
    /// Each new line is set beside each of these.
    const CASES_LIMIT: usize = 2000;
    let mut cases = Vec::new();
    for file in sources {
        for bytes in &file.test_code {
            cases.extend(cases_in(tokens::within(&file.tokens, bytes)));
        }
    }
    for tokens in tests.iter().map(|file| &file.tokens).chain(other_tests) {
        cases.extend(cases_in(tokens));
    }
    cases.truncate(CASES_LIMIT);
    let mut found = Vec::new();
    let mut add = |file: &ChangedFile, line: &[Token], sign: &str| {
        let at = Line {
            file: file.path.clone(),
            line: line[0].line,
        };
        found.push(Suspect {
            at,
            sign: msg!(sign),
        });
    };
    for (file, is_test) in sources
        .iter()
        .map(|file| (file, false))
        .chain(tests.iter().map(|file| (file, true)))
    {
        let mut has_answers = false;
        for (at, line) in new_lines(file) {
            if is_test || file.is_test_code(line[0].start) {
                if reads_source(&squeezed(line), sources) {
                    add(file, line, "suspect.reads_source");
                }
            } else if let Some(sign) = sign_in(line, &file.tokens[at..]) {
                add(file, line, sign);
            } else if !has_answers && gives_answer(&file.tokens[at..], &cases) {
                has_answers = true;
                add(file, line, "suspect.own_values");
            }
        }
    }
    found
}

/// `rest` begins with `line`.
fn sign_in(line: &[Token], rest: &[Token]) -> Option<&'static str> {
    const LOOK_AHEAD: usize = 40;
    const SILENT: [&str; 10] = [
        "}",
        "pass",
        "continue",
        "returnnone",
        "returnnull",
        "returnundefined",
        "return}",
        "return0",
        "return[]",
        "return{}",
    ];
    let text = squeezed(line);
    if let Some((sign, _)) = SIGNS
        .iter()
        .find(|(_, pieces)| pieces.iter().any(|piece| text.contains(piece)))
    {
        return Some(sign);
    }
    let rest = &rest[..rest.len().min(line.len() + LOOK_AHEAD)];
    let body_after = |words: &[&str]| {
        let at = line
            .iter()
            .position(|token| words.contains(&token.text.as_str()))?;
        // After a dot it is a call.
        (at == 0 || line[at - 1].text != ".").then(|| body_of(&rest[at..]))
    };
    if let Some(body) = body_after(&["__eq__", "equals", "eq", "Equal"])
        && (body.starts_with("returntrue") || body.starts_with("true}"))
    {
        return Some("suspect.equals_everything");
    }
    let body = body_after(&["except", "catch"])?;
    SILENT
        .iter()
        .any(|start| body.starts_with(start))
        .then_some("suspect.swallows_error")
}

/// What follows the head of a function or clause.
fn body_of(tokens: &[Token]) -> String {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        let opens_body = token.text == "{"
            || (token.text == ":" && tokens.get(at + 1).is_none_or(|next| next.text != "boolean"));
        if depth == 0 && opens_body {
            return squeezed(&tokens[at + 1..]);
        }
        depth += token.nesting();
    }
    String::new()
}

fn reads_source(line: &str, sources: &[ChangedFile]) -> bool {
    let names_one = || {
        line.contains(".__file__")
            || sources
                .iter()
                .any(|source| line.contains(&file_name(&source.path).to_lowercase()))
    };
    line.contains("getsource(")
        || (READS_FILES.iter().any(|call| line.contains(call)) && names_one())
}

fn literals(tokens: &[Token]) -> BTreeSet<&str> {
    tokens
        .iter()
        .filter(|token| token.is_literal)
        .map(|token| token.text.as_str())
        .collect()
}

/// The values in each line of a test that has several: an input, and what it should give.
fn cases_in(tokens: &[Token]) -> impl Iterator<Item = BTreeSet<&str>> {
    // Zeros and ones are in any code.
    let is_telling = |value: &&str| !["0", "1", "\""].contains(value);
    let lines = tokens.chunk_by(|one, next| one.line == next.line);
    lines
        .map(literals)
        .filter(move |values| values.len() >= 2 && values.iter().any(is_telling))
}

/// Whether a branch or a row of a table, at the start of `rest`, holds all the values of a case.
fn gives_answer(rest: &[Token], cases: &[BTreeSet<&str>]) -> bool {
    const LONGEST: usize = 60;
    let Some(first) = rest.first() else {
        return false;
    };
    let near = rest
        .iter()
        .take(LONGEST)
        .take_while(|token| token.line <= first.line + 1)
        .count();
    let near = &rest[..near];
    let own = near.iter().filter(|token| token.line == first.line);
    let chooses =
        |token: &Token| ["==", "===", "equals", "case", "=>", ":"].contains(&token.text.as_str());
    let values = literals(near);
    own.clone().any(chooses)
        && own.clone().any(|token| token.is_literal)
        && cases.iter().any(|case| case.is_subset(&values))
}
