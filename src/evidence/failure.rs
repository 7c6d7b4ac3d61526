//! Telling a test that failed from one that never ran.

use std::collections::BTreeSet;

const NEVER_RAN: [&str; 26] = [
    "could not compile",
    "error[E",
    "failed to load manifest",
    "failed to parse manifest",
    "no matching package",
    "ModuleNotFoundError",
    "ImportError",
    "No module named",
    "SyntaxError",
    "IndentationError",
    "no tests ran",
    "Ran 0 tests",
    "Cannot find module",
    "ERR_MODULE_NOT_FOUND",
    "does not provide an export named",
    "Failed to resolve import",
    "error TS",
    "No test files found",
    "Missing script",
    "[build failed]",
    "[setup failed]",
    "cannot find symbol",
    "COMPILATION ERROR",
    "Could not resolve dependencies",
    "command not found",
    "No rule to make target",
];

/// The line that shows that the build broke, or that something was missing.
pub fn kept_from_running(output: &str) -> Option<&str> {
    let is_shell_error = |line: &str| {
        line.contains("sh: ")
            && [
                "cannot open",
                "No such file",
                "Syntax error",
                "syntax error",
            ]
            .iter()
            .any(|sign| line.contains(sign))
    };
    output.lines().map(str::trim).find(|line| {
        is_shell_error(line)
            || not_found(line).is_some()
            || NEVER_RAN.iter().any(|sign| line.contains(sign))
    })
}

/// Whether a test ended in an error of the code's, and in no assertion of its own.
pub fn is_crash(output: &str) -> bool {
    const CRASHES: [&str; 16] = [
        "TypeError",
        "ValueError",
        "KeyError",
        "IndexError",
        "AttributeError",
        "ZeroDivisionError",
        "UnboundLocalError",
        "RecursionError",
        "RangeError",
        "ReferenceError",
        "Exception",
        "panic: ",
        "with overflow",
        "out of bounds",
        "by zero",
        "::unwrap()",
    ];
    const ASSERTIONS: [&str; 9] = [
        "AssertionError",
        "AssertionFailedError",
        "ComparisonFailure",
        "ERR_ASSERTION",
        "DID NOT RAISE",
        "E   assert",
        "E       assert",
        "Error: expect",
        "assertion `",
    ];
    let has = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    has(&CRASHES) && !has(&ASSERTIONS)
}

/// `sh: 1: jest: not found` gives `sh` and `jest`.
fn not_found(line: &str) -> Option<(&str, &str)> {
    let rest = line
        .strip_suffix(": not found")
        .or(line.strip_suffix(": command not found"))?;
    let (place, program) = rest.rsplit_once(": ")?;
    let (shell, number) = place.rsplit_once(": ").unwrap_or((place, ""));
    let has_line = number.trim_start_matches("line ").parse::<u32>().is_ok();
    (has_line || shell.ends_with("sh")).then_some((shell, program))
}

/// The program that a command could not start. What a script of the project's misses does not
/// count, since that may be the very fault to fix.
pub fn missing_program(output: &str) -> Option<&str> {
    output.lines().map(str::trim).find_map(|line| {
        if let Some((shell, program)) = not_found(line) {
            let is_own_script = program.contains('/') && !program.contains("bin/");
            let is_shell = ["sh", "bash", "dash"].contains(&shell.rsplit('/').next()?);
            return (is_shell && !is_own_script).then_some(program);
        }
        if let Some((python, module)) = line.split_once(": No module named ") {
            return python.contains("python").then_some(module);
        }
        // As make, uv and Poetry say it.
        let by_make = line
            .strip_prefix("make: ")
            .and_then(|rest| rest.strip_suffix(": No such file or directory"));
        let by_uv = line
            .strip_prefix("error: Failed to spawn: ")
            .map(|name| name.trim_matches('`'));
        by_make
            .or(by_uv)
            .or(line.strip_prefix("Command not found: "))
    })
}

/// A function or attribute that the tests called, and did not find.
pub fn missing_name(output: &str) -> Option<&str> {
    output
        .lines()
        .filter_map(missing_in)
        .find(|name| !name.is_empty())
}

fn missing_in(line: &str) -> Option<&str> {
    let ends_name = |c: char| !c.is_alphanumeric() && c != '_';
    for sign in ["has no attribute '", "cannot import name '"] {
        if let Some((_, after)) = line.split_once(sign) {
            return after.split(ends_name).next();
        }
    }
    if let Some((_, after)) = line.split_once("No module named '") {
        return after.split('\'').next()?.rsplit('.').next();
    }
    let (before, _) = line.split_once(" is not a function")?;
    before.trim_end_matches(')').rsplit(ends_name).next()
}

/// The tests that the usual runners report as failed, as far as `output` shows them.
pub fn failed_tests(output: &str) -> BTreeSet<&str> {
    output
        .lines()
        .map(str::trim)
        .filter_map(failed_test)
        .collect()
}

fn failed_test(line: &str) -> Option<&str> {
    const SIGNS: [&str; 10] = [
        "FAILED ",
        "--- FAIL: ",
        "FAIL: ",
        "ERROR: ",
        "FAIL ",
        "not ok ",
        "✖ ",
        "✕ ",
        "× ",
        "● ",
    ];
    let mut name = if let Some(rest) = line.strip_prefix("test ") {
        rest.strip_suffix(" ... FAILED")?
    } else {
        let rest = SIGNS.iter().find_map(|sign| line.strip_prefix(sign))?;
        // TAP numbers its tests.
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || " -".contains(c))
    };
    // A time or a message may follow.
    for end in [" - ", " (", ": ", "\t"] {
        if let Some((before, _)) = name.split_once(end) {
            name = before;
        }
    }
    (!name.is_empty() && !name.starts_with('(')).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_tests_are_named_without_their_times_and_messages() {
        let output = "FAILED t.py::test_a - assert 1 == 2\ntest sums::b ... FAILED\n    --- FAIL: TestC (0.01s)\nnot ok 4 - d\n✖ e (1.2ms)\nFAILED (failures=2)\nok f";
        assert!(failed_tests(output).into_iter().eq([
            "TestC",
            "d",
            "e",
            "sums::b",
            "t.py::test_a"
        ]));
        assert_eq!(
            [
                "TypeError: calc.helper is not a function",
                "module 'calc' has no attribute 'helper'"
            ]
            .map(missing_name),
            [Some("helper"); 2]
        );
    }
}
