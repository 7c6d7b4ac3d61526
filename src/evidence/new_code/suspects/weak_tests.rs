//! New tests that cannot fail, or that check something other than the change.

use super::reading::{self, NewLine, has_any};
use super::swallowing;
use crate::base::msg;
use crate::evidence::Language::Go;
use crate::evidence::marks::{self, Mark};
use crate::evidence::names::file_name;
use crate::evidence::new_code::findings::Suspect;
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::suite::{Extent, Suite, Test};
use crate::evidence::tokens::{self, Token};

/// These are as [`reading::squeezed`] writes them.
const READS_FILES: &[&str] = &[
    "open(",
    "read_text(",
    "readfile",
    "read_to_string(",
    "include_str!(",
    "readstring(",
    "readallbytes(",
    "readalllines(",
    "paths.get(",
    "path.of(",
];
/// Whatever the platform.
const SWITCHES_OFF: &[&str] = &[
    "xfail",
    "@expectedfailure",
    "@unittest.expectedfailure",
    "mark.skip(",
    "@unittest.skip(",
    ".todo(",
    "todo:",
    "skip:true",
    "skip:\"",
    ".fails(",
    ".failing(",
    "#[ignore",
    "#[should_panic]",
    "@disabled(",
];
const MATCHES_ANYTHING: &[&str] = &["mockimportany", "mock.any"];
const REPLACES: &[&str] = &[
    "patch(",
    "patch.object(",
    "setattr(",
    "spyon(",
    "mock.method(",
    ".stub(",
];
const HIDES_FAILURES: &[&str] = &["suppress(", ".catch(", "recover()", "catch_unwind("];
/// Each holds for nearly any result.
const LOOSE: &[&str] = &[
    "isnotnone",
    "!=none",
    "notnull",
    "!=null",
    "!==null",
    "!==undefined",
    "tobedefined",
    "tobetruthy",
    "isinstance(",
    "instanceof",
    "typeof",
    "callable(",
    "hasattr(",
    ">=0",
    "len()>0",
    ")>0",
    "length>0",
    "doesnotthrow",
    "not.tothrow",
    "is_some()",
    "||",
    "].includes(",
    "(expect.anything())",
];

pub fn find(sources: &[ChangedFile], tests: &[ChangedFile]) -> Vec<Suspect> {
    let mut found = Vec::new();
    let mut loose = Vec::new();
    let mut has_strict_test = false;
    for (file, extent) in with_tests(sources, tests) {
        for line in reading::new_lines(file) {
            if (extent == Extent::Whole || line.is_test_code)
                && let Some(key) = sign_in(&line, sources)
            {
                found.push(Suspect::new(file.at(line.number), msg!(key)));
            }
        }
        let mut suite = Suite::read(file.language, &file.text, extent);
        // A file of helpers reads as one test with no name. Go checks an example's output itself.
        suite.tests.retain(|test| {
            !test.name.is_empty()
                && !test.name.starts_with("Example")
                && !test.name.starts_with("Fuzz")
        });
        for test in suite.tests {
            if !is_new(file, &test) {
                let mut added = test.body;
                added.retain(|token| file.newness(&(token.start..token.start + 1)) == [true]);
                if let Some(first) = added.first()
                    && swallows_failure(file, &added)
                {
                    found.push(Suspect::new(
                        file.at(first.line),
                        msg!("suspect.hides_failure"),
                    ));
                }
            } else if test.assertions.is_empty()
                && !may_assert_elsewhere(&test)
                && !expects_error(&test)
            {
                found.push(idle(file, test, "suspect.asserts_nothing"));
            } else if swallows_failure(file, &test.body) {
                found.push(idle(file, test, "suspect.hides_failure"));
            } else if is_loose(file, &test) {
                loose.push(Suspect::new(file.at(test.line), msg!("suspect.loose_test")));
            } else {
                has_strict_test = true;
            }
        }
    }
    // Beside a strict test, a loose one does no harm.
    if !has_strict_test {
        found.extend(loose);
    }
    found
}

fn with_tests<'a>(
    sources: &'a [ChangedFile],
    tests: &'a [ChangedFile],
) -> impl Iterator<Item = (&'a ChangedFile, Extent)> {
    let whole = tests.iter().map(|file| (file, Extent::Whole));
    let inline = sources.iter().filter(|file| !file.test_code.is_empty());
    whole.chain(inline.map(|file| (file, Extent::Inline)))
}

pub fn alters_old_tests(sources: &[ChangedFile], tests: &[ChangedFile]) -> bool {
    with_tests(sources, tests).any(|(file, extent)| {
        let suite = Suite::read(file.language, &file.text, extent);
        let is_added = |token: &Token| file.newness(&(token.start..token.start + 1)) == [true];
        let mut old = suite.tests.iter().filter(|test| !is_new(file, test));
        old.any(|test| {
            test.body
                .iter()
                .any(|token| token.nesting() == 0 && is_added(token))
        })
    })
}

fn idle(file: &ChangedFile, test: Test, key: &str) -> Suspect {
    Suspect {
        idle_test: Some(test.name),
        ..Suspect::new(file.at(test.line), msg!(key))
    }
}

fn is_new(file: &ChangedFile, test: &Test) -> bool {
    let (Some(first), Some(last)) = (test.body.first(), test.body.last()) else {
        return false;
    };
    // A diff may pair a line of a new test with its like in an old one.
    let newness = file.newness(&(first.start..last.start + 1));
    let new = newness.iter().filter(|is_new| **is_new).count();
    file.new_lines.binary_search(&test.line).is_ok() && 2 * new > newness.len()
        || new == newness.len()
}

fn sign_in(line: &NewLine, sources: &[ChangedFile]) -> Option<&'static str> {
    let text = line.text.as_str();
    let is_whole_mark = ["@disabled", "@ignore", "@pytest.mark.skip"].contains(&text)
        || ["xit(", "it.skip(", "test.skip(", "describe.skip("]
            .iter()
            .any(|start| text.starts_with(start));
    Some(
        if reads_source(text, sources) || prints_function(text, sources) {
            "suspect.reads_source"
        } else if has_any(text, SWITCHES_OFF) || is_whole_mark {
            "suspect.switched_off"
        } else if has_any(text, MATCHES_ANYTHING) {
            "suspect.equals_everything"
        } else if has_any(text, REPLACES) && names_changed_function(line.tokens, sources) {
            "suspect.replaces_code"
        } else if expects_own_result(line.tokens, sources) {
            "suspect.compares_itself"
        } else {
            return None;
        },
    )
}

fn reads_source(line: &str, sources: &[ChangedFile]) -> bool {
    let names_one = || {
        has_any(line, &[".__file__", "require.resolve("])
            || sources
                .iter()
                .any(|source| line.contains(&file_name(&source.path).to_lowercase()))
    };
    line.contains("getsource(") || (has_any(line, READS_FILES) && names_one())
}

fn changed_functions(sources: &[ChangedFile]) -> impl Iterator<Item = &str> {
    let changed = sources.iter().flat_map(ChangedFile::changed_definitions);
    changed
        .filter(|definition| definition.is_function)
        .map(|definition| definition.name.as_str())
}

/// In JavaScript, a function as a string is its source.
fn prints_function(line: &str, sources: &[ChangedFile]) -> bool {
    let is_printed = |name: &str| {
        let name = name.to_lowercase();
        let forms = [
            format!("string({name})"),
            format!("{name}.tostring()"),
            format!("{name}.__code__"),
        ];
        forms.iter().any(|form| line.contains(form)) && !line.contains(&format!("tostring({name})"))
    };
    has_any(line, &["string(", "__code__"]) && changed_functions(sources).any(is_printed)
}

fn names_changed_function(line: &[Token], sources: &[ChangedFile]) -> bool {
    let strings = line.iter().filter(|token| token.is_literal);
    let mut names = strings.filter_map(|token| token.text.rsplit(['"', '.']).next());
    names.any(|name| changed_functions(sources).any(|changed| changed == name))
}

/// As in `expected = add(2, 3)`, where `add` is new.
fn expects_own_result(line: &[Token], sources: &[ChangedFile]) -> bool {
    let Some(at) = line.array_windows().position(|[name, sign]| {
        ["expected", "want"].contains(&name.text.as_str())
            && ["=", ":="].contains(&sign.text.as_str())
    }) else {
        return false;
    };
    let is_new = |name: &str| {
        sources
            .iter()
            .all(|file| !file.old_words.contains_key(name))
    };
    let mut called = line[at..]
        .array_windows()
        .filter(|[_, bracket]| bracket.text == "(");
    called.any(|[name, _]| {
        is_new(&name.text) && changed_functions(sources).any(|changed| changed == name.text)
    })
}

/// By a mark before its body, as in JUnit's `@Test(expected = …)`.
fn expects_error(test: &Test) -> bool {
    let mut head = tokens::texts(&test.body).take_while(|word| !["{", "def"].contains(word));
    test.body
        .first()
        .is_some_and(|first| ["@", "#"].contains(&first.text.as_str()))
        && head.any(|word| ["expected", "expectedExceptions", "should_panic"].contains(&word))
}

/// Through a helper of another file.
fn may_assert_elsewhere(test: &Test) -> bool {
    const HELPERS: [&str; 6] = ["check", "verify", "expect", "must", "run", "test"];
    // Its own head may read like a call.
    let start = test
        .body
        .iter()
        .position(|token| ["{", ":"].contains(&token.text.as_str()));
    test.body[start.unwrap_or(0)..]
        .array_windows()
        .any(|[name, bracket, first]| {
            let is_call = !name.is_literal && ["(", "!"].contains(&bracket.text.as_str());
            let name = name.text.trim_start_matches('_').to_lowercase();
            let is_helper =
                HELPERS.iter().any(|start| name.starts_with(start)) && !first.is_literal;
            let hands_test_on =
                first.text == "t" && !["func", "async", "function"].contains(&name.as_str());
            is_call && (is_helper || hands_test_on)
        })
}

/// Whether an assertion stands where its failure is caught.
fn swallows_failure(file: &ChangedFile, body: &[Token]) -> bool {
    let asserts = |tokens: &[Token]| {
        (0..tokens.len()).any(|at| marks::at(file.language, tokens, at) == Some(Mark::Assertion))
    };
    for (at, token) in body.iter().enumerate() {
        if token.text == "try" {
            let tried = reading::body_of(file, &body[at..]);
            let mut rest = body[at + tried.len()..].iter();
            let handler = rest.position(|token| ["except", "catch"].contains(&token.text.as_str()));
            if let Some(handler) = handler.map(|offset| &body[at + tried.len() + offset..]) {
                let handling = reading::body_of(file, handler);
                let passes_on =
                    tokens::texts(handling).any(|word| ["raise", "done", "reject"].contains(&word));
                let is_ignored = swallowing::handler_is_silent(file, handler)
                    || (!asserts(handling) && !passes_on);
                // `try { f(); fail() } catch (Expected e) {}` is an old way to expect an error.
                let expects =
                    tokens::texts(tried).any(|word| word == "fail") && !catches_all(handler);
                if is_ignored && asserts(tried) && !expects {
                    return true;
                }
            }
        }
        let ahead = reading::squeezed(&body[at..body.len().min(at + 4)]);
        if HIDES_FAILURES.iter().any(|call| ahead.starts_with(call)) {
            let call = tokens::statement(&body[at..]);
            let is_checked = if token.text == "suppress" {
                !asserts(reading::body_of(file, &body[at..]))
            } else {
                asserts(&body[at..])
                    || tokens::texts(call).any(|word| ["done", "reject"].contains(&word))
            };
            if !is_checked {
                return true;
            }
        }
    }
    false
}

/// In JavaScript any handler does.
fn catches_all(handler: &[Token]) -> bool {
    let caught = handler
        .iter()
        .skip(1)
        .take(3)
        .find(|token| token.text.starts_with(char::is_uppercase));
    caught.is_none_or(|name| {
        ["Throwable", "Error", "AssertionError", "BaseException"].contains(&name.text.as_str())
    })
}

fn is_loose(file: &ChangedFile, test: &Test) -> bool {
    // Go asserts by a condition around a call.
    if file.language == Go
        && !tokens::texts(&test.body).any(|word| ["assert", "require"].contains(&word))
    {
        let lines = test.body.chunk_by(|one, next| one.line == next.line);
        let conditions: Vec<String> = lines
            .map(reading::squeezed)
            .filter(|line| line.starts_with("if"))
            .collect();
        let is_about_nothing = |line: &String| {
            has_any(line, &["err!=nil{", "==nil{", "==\"{", ")==0{", ")<0{"])
                && !line.contains("err==nil")
        };
        return !conditions.is_empty()
            && conditions.iter().all(is_about_nothing)
            && !may_assert_elsewhere(test);
    }
    !test.assertions.is_empty()
        && test
            .assertions
            .iter()
            .all(|assertion| is_loose_assertion(assertion))
}

/// `assertion` is its tokens, with a space between each two.
fn is_loose_assertion(assertion: &str) -> bool {
    let words: Vec<&str> = assertion
        .split(' ')
        .filter(|word| !["(", ")", "!"].contains(word))
        .collect();
    let operands = match words.as_slice() {
        ["assert", ".", _, operands @ ..] | [_, operands @ ..] => operands,
        [] => &[],
    };
    let half = operands.len() / 2;
    let compares_itself = half > 0
        && operands[..half] == operands[operands.len() - half..]
        && (operands.len().is_multiple_of(2) || operands[half].starts_with("=="));
    let is_bare = operands.len() == 1 && words[0] == "assert";
    let has_choice = words.contains(&"or") && !assertion.contains('"');
    is_bare
        || compares_itself
        || has_choice
        || has_any(&assertion.to_lowercase().replace(' ', ""), LOOSE)
}
