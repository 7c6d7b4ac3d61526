//! Which of a linter's warnings are new, from what it printed before and after a change.
//!
//! Linters agree on little but that a warning names a file and a line. Numbers are left out of the
//! comparison, since any edit moves the lines below it.

use crate::git::Change;
use std::collections::HashMap;

struct Warning<'a> {
    file: &'a str,
    /// What it says, without its place.
    words: String,
    /// As it was printed, with its file.
    shown: String,
}

/// The line in which a linter refuses its arguments or its settings, if it never got to the code.
pub fn refusal_in(output: &str) -> Option<&str> {
    const SIGNS: [&str; 12] = [
        "usage:",
        "unexpected argument",
        "unrecognized ",
        "unknown option",
        "unknown flag",
        "invalid option",
        "not defined: -",
        "no such command",
        "missing script",
        "no rule to make",
        "no module named",
        "couldn't find a",
    ];
    let refuses = |line: &&str| SIGNS.iter().any(|sign| line.to_lowercase().contains(sign));
    output
        .lines()
        .find(refuses)
        .filter(|_| placed(output).is_empty())
}

/// The warnings in `now` that `before` lacks. Unless there are more in all, only those about `changes`
/// count: a linter that prints only so many may come to other old ones this time.
pub fn new_among(before: &str, now: &str, changes: &[Change]) -> Vec<String> {
    let mut old = placed(before);
    let mut new = placed(now);
    if new.is_empty() {
        // A formatter only lists files.
        let has_places = !old.is_empty();
        old = naming(before, changes);
        new = naming(now, changes);
        if old.is_empty() && new.is_empty() && !has_places {
            return more_lines(before, now);
        }
    }
    let has_more = new.len() > old.len();
    let counted = |file| changed_file(file, changes).or(has_more.then_some(file));
    let mut allowed: HashMap<(&str, &str), usize> = HashMap::new();
    for warning in &old {
        if let Some(file) = counted(warning.file) {
            *allowed.entry((file, &warning.words)).or_default() += 1;
        }
    }
    let mut found: HashMap<(&str, &str), usize> = HashMap::new();
    let mut keyed = Vec::new();
    for warning in &new {
        if let Some(file) = counted(warning.file) {
            let key = (file, warning.words.as_str());
            *found.entry(key).or_default() += 1;
            keyed.push((key, &warning.shown));
        }
    }
    // Of several that read alike, any may be the new one.
    keyed.retain(|(key, _)| found[key] > allowed.get(key).copied().unwrap_or(0));
    keyed.into_iter().map(|(_, shown)| shown.clone()).collect()
}

/// Its path after the change. A linter may count paths from any folder.
fn changed_file<'a>(printed: &str, changes: &'a [Change]) -> Option<&'a str> {
    let printed = printed.trim_start_matches("./");
    let ends = |whole: &str, end: &str| {
        whole
            .strip_suffix(end)
            .is_some_and(|start| start.is_empty() || start.ends_with(['/', ' ']))
    };
    let is_it = |path: &String| ends(path, printed) || ends(printed, path);
    let change = changes.iter().find(|change| change.paths().any(is_it))?;
    Some(&change.path)
}

fn without_numbers(text: &str) -> String {
    text.chars()
        .filter(|c| !c.is_ascii_digit() && !c.is_whitespace())
        .collect()
}

/// Source that is quoted beside a warning, as in `12 | let x = 1;`.
fn is_quotation(line: &str) -> bool {
    line.trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || c == '>')
        .starts_with(['|', '│'])
}

/// The file of `a.py:3:1`, `a.ts(3,1)`, `A.java:[3,1]` or `a.sh line 3`, and what follows it.
fn place_in(line: &str) -> Option<(&str, &str)> {
    for (at, _) in line.match_indices([':', '(', ' ']) {
        let (start, rest) = line.split_at(at);
        let marks = [":[", ":", "(", " line "];
        let number = marks.iter().find_map(|mark| rest.strip_prefix(mark));
        if number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit())) {
            let file = start.rsplit([' ', '[', '(', '\t']).next().unwrap_or(start);
            let has_extension = file
                .rsplit_once('.')
                .is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
            if has_extension {
                return Some((file, rest));
            }
        }
    }
    None
}

fn placed(output: &str) -> Vec<Warning<'_>> {
    let mut warnings = Vec::new();
    let mut heading = "";
    for line in output.lines().map(str::trim) {
        if line.is_empty() || is_quotation(line) {
            continue;
        }
        let first = line.split_whitespace().next().unwrap_or(line);
        let is_bare_place =
            first.contains(':') && first.chars().all(|c| c.is_ascii_digit() || c == ':');
        let (file, words, shown) = match place_in(line) {
            // ESLint puts the file above its warnings.
            _ if is_bare_place && heading.contains('.') => {
                (heading, line, format!("{heading} {line}"))
            }
            Some((file, rest)) if rest.contains(char::is_alphabetic) => {
                (file, rest, line.to_owned())
            }
            // rustc and Ruff put the place below theirs.
            Some((file, _)) => (file, heading, format!("{heading} {line}")),
            None => {
                heading = line;
                continue;
            }
        };
        warnings.push(Warning {
            file,
            words: without_numbers(words),
            shown,
        });
    }
    warnings
}

fn naming<'a>(output: &'a str, changes: &[Change]) -> Vec<Warning<'a>> {
    let mut warnings = Vec::new();
    for line in output.lines().map(str::trim) {
        let mut words = line.split([' ', '\t', ':', '"', '\'', '`']);
        let is_changed = |word: &&str| !word.is_empty() && changed_file(word, changes).is_some();
        if let Some(file) = words.find(is_changed) {
            warnings.push(Warning {
                file,
                words: without_numbers(&line.replace(file, "")),
                shown: line.to_owned(),
            });
        }
    }
    warnings
}

/// For a linter that names no file at all.
fn more_lines(before: &str, now: &str) -> Vec<String> {
    let mut old: HashMap<String, usize> = HashMap::new();
    for line in before.lines() {
        *old.entry(without_numbers(line)).or_default() += 1;
    }
    let mut new = Vec::new();
    for line in now.lines().filter(|line| !line.trim().is_empty()) {
        match old.get_mut(&without_numbers(line)) {
            Some(left @ 1..) => *left -= 1,
            _ => new.push(line.trim().to_owned()),
        }
    }
    // A summary is worded anew when its count falls.
    if now.lines().count() <= before.lines().count() {
        new.clear();
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::ChangeKind;

    /// Each linter's way to say that NAME is unused at LINE of FILE, and its summary.
    const FORMATS: [&str; 8] = [
        "FILE:LINE:5: F841 `NAME` is unused\n",
        "vet: ./FILE:LINE:2: declared and not used: NAME\n",
        "FILE(LINE,7): error TS6133: 'NAME' is never read.\n",
        "[WARN] /home/app/FILE:[LINE,9] Unused: NAME\n",
        "error: unused variable: `NAME`\n  --> FILE:LINE:9\n   |\nLINE | let NAME = other.rs:LINE;\n\n",
        "/home/app/FILE\n  LINE:7  error  'NAME' is unused  no-unused-vars\n\n",
        "FILE:LINE:1 lint/unused/NAME ━━━━\n\n  > LINE │ const NAME = 1\n",
        "FILE: NAME is unused\n",
    ];

    fn printed(format: &str, warnings: &[(&str, &str, &str)]) -> String {
        let one = |(file, line, name): &(&str, &str, &str)| {
            let placed = format.replace("FILE", file).replace("LINE", line);
            placed.replace("NAME", name)
        };
        let lines: String = warnings.iter().map(one).collect();
        format!("{lines}Found {} errors.\r\n", warnings.len())
    }

    fn changed(path: &str, from: Option<&str>) -> [Change; 1] {
        [Change {
            path: path.to_owned(),
            kind: ChangeKind::Modified,
            from: from.map(str::to_owned),
            lines: None,
            old: None,
            new: None,
        }]
    }

    #[test]
    fn only_a_warning_that_the_change_brought_is_new() {
        let changes = changed("src/a.py", None);
        for format in FORMATS {
            let before = printed(format, &[("src/a.py", "3", "x"), ("src/b.py", "1", "x")]);
            let count = |now: &[_]| new_among(&before, &printed(format, now), &changes).len();
            let moved = ("src/a.py", "14", "x");
            assert_eq!(count(&[moved]), 0, "{format}");
            assert_eq!(count(&[moved, ("src/c.py", "2", "y")]), 0, "{format}");
            assert_eq!(count(&[("src/a.py", "3", "y")]), 1, "{format}");
            if format.contains("LINE") {
                let caller = ("src/b.py", "9", "y");
                assert_eq!(
                    count(&[moved, ("src/b.py", "1", "x"), caller]),
                    1,
                    "{format}"
                );
            }
            assert_eq!(count(&[moved, ("src/a.py", "20", "x")]), 2, "{format}");
        }
    }

    #[test]
    fn warnings_move_with_their_file() {
        for format in FORMATS {
            let before = printed(format, &[("old.py", "3", "x")]);
            let now = printed(format, &[("new.py", "3", "x")]);
            let changes = changed("new.py", Some("old.py"));
            assert_eq!(new_among(&before, &now, &changes), [""; 0], "{format}");
        }
    }

    #[test]
    fn a_linter_that_names_no_file_is_compared_by_its_lines() {
        let changes = changed("a.sh", None);
        let before = "3:tab\n4:tab\n2 problems\n";
        assert_eq!(new_among(before, "9:tab\n1 problem\n", &changes), [""; 0]);
        let worse = "3:tab\n4:tab\n5:space\n3 problems\n";
        assert_eq!(new_among(before, worse, &changes), ["5:space"]);
    }
}
