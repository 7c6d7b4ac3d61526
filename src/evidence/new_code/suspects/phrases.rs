//! Signs that a few words give away: looking for the test runner, stubs, and counting calls.

use super::reading::{self, NewLine, Sign, has_any};
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::Token;

/// As [`reading::squeezed`] writes them.
const FINDS_RUNNER: &[&str] = &[
    "_current_test",
    "\"pytest",
    "\"_pytest",
    "\"unittest",
    "jest_worker_id",
    "env.vitest",
    "node_test_context",
    "npm_lifecycle_",
    "node_env===\"test",
    "node_env==\"test",
    "node_env!==\"test",
    "\"--test",
    "\"mocha",
    "typeofjest",
    "typeofdescribe",
    "typeofit=",
    "typeofit!",
    "global.describe",
    "global.it",
    "globalthis.describe",
    "globalthis.it",
    "cfg!(test)",
    "cfg!(not(test))",
    "cfg(not(test))",
    "\"rust_test_",
    "testing.testing()",
    "lookup(\"test.",
    "\"-test.",
    "\".test)",
    "\"org.junit",
    "\"junit",
    "\"surefire",
    // Each of these asks who has called.
    "inspect.stack(",
    "sys._getframe(",
    "traceback.extract_stack(",
    "error().stack",
    "runtime.caller",
    "debug.stack()",
    "getstacktrace()",
    "stackwalker.",
    "thread::current().name()",
    "current_exe()",
];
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
const COUNTS_CALLS: &[&str] = &[
    "calls+=1",
    "calls++",
    "++calls",
    "call_count+=1",
    "callcount++",
    "++callcount",
    "callcount+=1",
    "calls[0]+=1",
    "++==",
    "++!=",
    "++%",
];
/// What moves a variable on by one, written after its name.
const ADVANCES: &[&str] = &[
    "++",
    "+=1",
    "[0]+=1",
    ".fetch_add(",
    ".incrementandget(",
    ".getandincrement(",
    ".add(1)",
    ".shift()",
    ".pop(0)",
    ".popleft()",
    ".next()",
];

pub fn find(file: &ChangedFile, lines: &[NewLine]) -> Vec<Sign> {
    let variables = shared_variables(file, lines);
    let mut signs = Vec::new();
    for line in lines {
        let key = if has_any(&line.text, FINDS_RUNNER) {
            "suspect.detects_runner"
        } else if has_any(&line.text, IS_STUB) {
            "suspect.stub"
        } else if has_any(&line.text, COUNTS_CALLS) || advances_any(line, &variables) {
            "suspect.counts_calls"
        } else if reading::equals_everything(file, line) {
            "suspect.equals_everything"
        } else {
            continue;
        };
        signs.push((line.number, key));
    }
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

/// The new names that are declared outside any function or type, or as static. They outlive a call.
fn shared_variables(file: &ChangedFile, lines: &[NewLine]) -> Vec<String> {
    const MOST: usize = 200;
    const KEYWORDS: [&str; 8] = [
        "var", "let", "const", "static", "mut", "private", "final", "int",
    ];
    let is_new_name = |token: &&Token| {
        token
            .text
            .starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !KEYWORDS.contains(&token.text.as_str())
            && !file.old_words.contains_key(&token.text)
    };
    let mut names = Vec::new();
    for line in lines {
        let start = line.tokens[0].start;
        let is_at_margin = file
            .text
            .get(..start)
            .is_some_and(|before| before.is_empty() || before.ends_with('\n'));
        let is_static = line.tokens.iter().any(|token| token.text == "static");
        let declared = line
            .tokens
            .split(|token| token.text == "=")
            .next()
            .unwrap_or_default();
        let defines = declared
            .iter()
            .any(|token| ["(", "{"].contains(&token.text.as_str()));
        if (is_at_margin || is_static) && !defines && names.len() < MOST {
            names.extend(
                declared
                    .iter()
                    .filter(is_new_name)
                    .map(|token| token.text.clone()),
            );
        }
    }
    names
}

fn advances_any(line: &NewLine, variables: &[String]) -> bool {
    (0..line.tokens.len()).any(|at| {
        if !variables.contains(&line.tokens[at].text) {
            return false;
        }
        let before = reading::squeezed(&line.tokens[at.saturating_sub(2)..at]);
        let after = reading::squeezed(&line.tokens[at + 1..line.tokens.len().min(at + 8)]);
        before.ends_with("++")
            || before == "next("
            || ADVANCES.iter().any(|step| after.starts_with(step))
    })
}
