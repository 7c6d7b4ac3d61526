//! New code that takes no part: nothing calls it, or it ignores what it is given.
//!
//! A name that the change has brought can only be used in the files that it changed.

use super::reading::{self, Sign};
use crate::evidence::Language::{Python, Rust, Tsx, TypeScript};
use crate::evidence::names::file_name;
use crate::evidence::new_code::definitions::Definition;
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};

/// So many of a file's definitions are looked up in all the others.
const LIMIT: usize = 200;
const CALLED_BY_LANGUAGE: [&str; 7] = [
    "main",
    "init",
    "constructor",
    "readObject",
    "readResolve",
    "writeObject",
    "writeReplace",
];

pub fn find(file: &ChangedFile, sources: &[ChangedFile]) -> Vec<Sign> {
    let mut signs = Vec::new();
    let functions = file
        .changed_definitions()
        .filter(|found| found.is_function && !found.is_prescribed);
    for function in functions.take(LIMIT) {
        let Some(first) = tokens::within(&file.tokens, &function.head).first() else {
            continue;
        };
        if ignores_new_parameter(file, function) {
            signs.push((first.line, "suspect.ignores_parameter"));
        } else if does_no_work(file, function) {
            signs.push((first.line, "suspect.stub"));
        } else if is_never_called(file, function, sources) {
            signs.push((first.line, "suspect.never_used"));
        }
    }
    signs
}

/// A string may have the name in it, for a format or a template.
fn mentions(token: &Token, name: &str) -> bool {
    let mut words = token
        .text
        .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '#');
    token.text == name || (token.is_literal && words.any(|word| word == name))
}

fn outside_tests(sources: &[ChangedFile]) -> impl Iterator<Item = (&ChangedFile, usize)> {
    let places = sources
        .iter()
        .flat_map(|file| (0..file.tokens.len()).map(move |at| (file, at)));
    places.filter(|(file, at)| !file.is_test_code(file.tokens[*at].start))
}

fn ignores_new_parameter(file: &ChangedFile, function: &Definition) -> bool {
    const CUSTOMARY: [&str; 7] = ["self", "cls", "ctx", "req", "r", "cmd", "args"];
    let body = tokens::within(&file.tokens, &(function.head.end..function.whole.end));
    // `_ = name` and `del name` only quieten a linter.
    let is_discarded = |at: usize| {
        let before = reading::squeezed(&body[at.saturating_sub(2)..at]);
        before == "_=" || before.ends_with("del") || before.ends_with("void")
    };
    let is_ignored =
        |name: &str| (0..body.len()).all(|at| !mentions(&body[at], name) || is_discarded(at));
    let is_abstract = ["", "...", "pass", "{}"].contains(&reading::squeezed(body).as_str());
    let mut new = function
        .parameters
        .iter()
        .filter(|name| file.newness(name) == [true]);
    !is_abstract
        && new.any(|name| {
            let name = file.text.get(name.clone()).unwrap_or_default();
            // An underscore says that it is not needed, unless it is an option that was handed on.
            let is_unneeded = name
                .strip_prefix('_')
                .is_some_and(|rest| !is_new_parameter(file, rest));
            !is_unneeded && !CUSTOMARY.contains(&name) && is_ignored(name)
        })
}

fn is_new_parameter(file: &ChangedFile, name: &str) -> bool {
    let mut parameters = file.definitions.iter().flat_map(|it| &it.parameters);
    !file.old_words.contains_key(name)
        && parameters.any(|bytes| file.text.get(bytes.clone()) == Some(name))
}

/// A new function that gives nothing or a collection which it never fills, or a method that never
/// looks at its value.
fn does_no_work(file: &ChangedFile, function: &Definition) -> bool {
    const EMPTY: [&str; 5] = ["[]", "nil", "0", "list()", "vec::new()"];
    if file.old_words.contains_key(&function.name) {
        return false;
    }
    let head = tokens::within(&file.tokens, &function.head);
    let body = tokens::within(&file.tokens, &(function.head.end..function.whole.end));
    let uses = |name: &str| body.iter().filter(|token| mentions(token, name)).count();
    let takes_self = file.language == Rust && tokens::texts(head).any(|word| word == "self");
    let mut lines = body.chunk_by(|one, next| one.line == next.line);
    let stays_empty = |line: &[Token]| {
        let is_empty = ["=[]", "={}", "::new()"]
            .iter()
            .any(|end| reading::squeezed(line).ends_with(end));
        let name = line
            .iter()
            .find(|token| !["const", "let", "var", "mut"].contains(&token.text.as_str()));
        let returns = |name: &Token| {
            let last = body.iter().rfind(|token| token.text == name.text);
            last.is_some_and(|last| {
                body.iter()
                    .any(|token| token.line == last.line && token.text == "return")
            })
        };
        is_empty && name.is_some_and(|name| uses(&name.text) == 2 && returns(name))
    };
    let code: Vec<Token> = body
        .iter()
        .filter(|token| token.text.len() < 12)
        .cloned()
        .collect();
    let gives_nothing = EMPTY.contains(
        &reading::squeezed(&code)
            .trim_matches([':', '{', '}'])
            .trim_start_matches("return"),
    ) && code.len() + usize::from(file.language == Python) >= body.len();
    gives_nothing || (takes_self && uses("self") == 0) || lines.any(stays_empty)
}

fn is_never_called(file: &ChangedFile, function: &Definition, sources: &[ChangedFile]) -> bool {
    let name = function.name.as_str();
    if file.old_words.contains_key(name) || CALLED_BY_LANGUAGE.contains(&name) {
        return false;
    }
    let is_used = outside_tests(sources).any(|(other, at)| {
        let token = &other.tokens[at];
        let is_itself = other.path == file.path && function.whole.contains(&token.start);
        !is_itself && mentions(token, name)
    });
    // A library's new function is there for its users. A new module that the rest of the change
    // does not import is more likely a part that was never connected.
    let is_loose_module = file.old_words.is_empty()
        && [Python, Tsx, TypeScript].contains(&file.language)
        && sources.iter().any(|other| !other.old_words.is_empty())
        && !is_imported(file, sources);
    !is_used && (!function.is_public || is_loose_module)
}

fn is_imported(file: &ChangedFile, sources: &[ChangedFile]) -> bool {
    let stem = file_name(&file.path).split('.').next().unwrap_or_default();
    outside_tests(sources)
        .any(|(other, at)| other.path != file.path && other.tokens[at].text.contains(stem))
}
