//! Where in its file an edit has landed.
//!
//! Most agents give only the passage that they replace, so the numbers in its diff count from the
//! start of that passage.

use crate::agent::ToolCall;
use crate::sys::files::{self, MIB};
use std::path::Path;

/// Each hunk is a search through the file, and the screen shows few.
const HUNKS_LIMIT: usize = 50;

/// The first line of each hunk of an edit that has just been made.
pub fn locate(call: &ToolCall, root: &Path) -> Vec<Option<usize>> {
    let (Some(diff), Some(path)) = (&call.diff, call.paths.first()) else {
        return Vec::new();
    };
    let file = root.join(path);
    // Opening a pipe could wait for ever.
    if !file.is_file() {
        return Vec::new();
    }
    match files::read_text(&file, 2 * MIB) {
        Ok(text) => first_lines(diff, &text),
        // The diff can be read without numbers.
        Err(_) => Vec::new(),
    }
}

fn first_lines(diff: &str, file: &str) -> Vec<Option<usize>> {
    let mut hunks: Vec<(Option<usize>, Vec<&str>)> = Vec::new();
    for line in diff.lines() {
        if line.starts_with("@@") {
            hunks.push((stated_line(line), Vec::new()));
        } else if let Some(kept) = line.strip_prefix(['+', ' '])
            && let Some((_, lines)) = hunks.last_mut()
        {
            lines.push(kept);
        }
    }
    let hunks = hunks.iter().take(HUNKS_LIMIT);
    hunks
        .map(|(stated, lines)| find(lines, *stated, file))
        .collect()
}

/// The 7 of `@@ -5,2 +7,3 @@`.
fn stated_line(header: &str) -> Option<usize> {
    let (_, new) = header.split_once('+')?;
    new.split([',', ' ']).next()?.parse().ok()
}

/// The one place that has these lines. Of several, only the stated one can be trusted, and not
/// even that if it is 1, as it is for every passage.
fn find(lines: &[&str], stated: Option<usize>, file: &str) -> Option<usize> {
    let passage = lines.join("\n");
    let first = file.find(&passage).filter(|_| !passage.is_empty())?;
    if file.rfind(&passage) == Some(first) {
        return Some(file[..first].matches('\n').count() + 1);
    }
    let stated = stated.filter(|line| *line > 1)?;
    let there = file.lines().skip(stated - 1).take(lines.len());
    there.eq(lines.iter().copied()).then_some(stated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_gets_its_line_in_the_file_or_none_that_could_be_wrong() {
        let file = "same\nlet x = new();\nsame\n";
        let cases = [
            ("@@ -1 +1 @@\n-old()\n+new()\n", Some(2)),
            ("@@ -1 +1 @@\n-old\n+same\n", None),
            ("@@ -3 +3 @@\n-old\n+same\n", Some(3)),
            ("@@ -1 +0,0 @@\n-gone\n", None),
            ("@@ -1 +1 @@\n-old\n+changed again since\n", None),
        ];
        for (diff, line) in cases {
            assert_eq!(first_lines(diff, file), [line], "{diff}");
        }
    }
}
