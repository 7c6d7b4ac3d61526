//! Telling a test that failed from one that never ran.

const NEVER_RAN: [&str; 27] = [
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
    ": not found",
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
    output
        .lines()
        .map(str::trim)
        .find(|line| is_shell_error(line) || NEVER_RAN.iter().any(|sign| line.contains(sign)))
}

/// A function or attribute that the tests called, and did not find.
pub fn missing_name(output: &str) -> Option<&str> {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    output.lines().find_map(|line| {
        let after = line
            .split_once("has no attribute '")
            .map(|(_, rest)| rest.split(|c| !is_part(c)).next());
        after
            .unwrap_or_else(|| {
                line.split_once(" is not a function")?
                    .0
                    .trim_end_matches(')')
                    .rsplit(|c| !is_part(c))
                    .next()
            })
            .filter(|name| !name.is_empty())
    })
}

/// The tests that the usual runners report as failed, as far as `output` shows them.
pub fn failed_tests(output: &str) -> std::collections::BTreeSet<&str> {
    let name = |line: &'_ str| -> Option<usize> {
        [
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
        ]
        .iter()
        .find(|sign| line.starts_with(**sign))
        .map(|sign| sign.len())
    };
    let of_line = |line| {
        let of_cargo =
            str::strip_prefix(line, "test ").and_then(|rest| rest.strip_suffix(" ... FAILED"));
        let rest = of_cargo.or_else(|| {
            Some(
                line[name(line)?..]
                    .trim_start_matches(|c: char| c.is_ascii_digit() || " -".contains(c)),
            )
        })?;
        [" - ", " (", ": ", "\t"]
            .iter()
            .try_fold(rest, |rest, end| rest.split(end).next())
            .filter(|name| !name.is_empty() && !name.starts_with('('))
    };
    output.lines().map(str::trim).filter_map(of_line).collect()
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
