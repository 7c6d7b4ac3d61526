//! Where in its file an edit has landed.
//!
//! Most agents give only the passage that they replace, so the numbers in its diff count from the
//! start of that passage, and it may begin and end in the middle of a line.

use crate::agent::ToolCall;
use crate::sys::files::{self, MIB};
use std::path::Path;
use std::time::Duration;

/// Each hunk is a search through the file, and the screen shows few.
const HUNKS_LIMIT: usize = 50;
/// A minified line is not completed.
const LINE_LIMIT: usize = 400;

/// The two sides of a hunk, and the line at which its header says that the new one begins.
#[derive(Default)]
struct Hunk<'a> {
    stated: Option<usize>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// As it is in the diff.
    text: String,
}

/// For an edit that has just been made: numbers its hunks, and completes their outer lines.
pub fn place(call: &mut ToolCall, root: &Path) {
    let (Some(diff), Some(path)) = (&call.diff, call.paths.first()) else {
        return;
    };
    let file = root.join(path);
    // Opening a pipe could wait for ever. Without the file, the diff can still be read.
    if file.is_file()
        && let Ok(text) = files::read_text(&file, 2 * MIB)
    {
        let (diff, lines) = placed(diff, &text);
        call.diff = Some(diff);
        call.hunk_lines = lines;
    }
}

fn parse(diff: &str) -> Vec<Hunk<'_>> {
    let mut hunks: Vec<Hunk> = Vec::new();
    for line in diff.lines() {
        if line.starts_with("@@") {
            hunks.push(Hunk {
                stated: stated_line(line),
                ..Hunk::default()
            });
        }
        if let Some(hunk) = hunks.last_mut() {
            hunk.old.extend(line.strip_prefix(['-', ' ']));
            hunk.new.extend(line.strip_prefix(['+', ' ']));
            hunk.text.extend([line, "\n"]);
        }
    }
    hunks
}

/// The diff in whole lines, and the first line of each of its hunks.
fn placed(diff: &str, file: &str) -> (String, Vec<Option<usize>>) {
    let mut whole = String::new();
    let mut lines = Vec::new();
    for (at, hunk) in parse(diff).into_iter().enumerate() {
        let passage = hunk.new.join("\n");
        let start = if at < HUNKS_LIMIT {
            find(&passage, hunk.stated, file)
        } else {
            None
        };
        lines.push(start.map(|start| file[..start].matches('\n').count() + 1));
        whole += &start
            .and_then(|start| completed(&hunk, &file[..start], &file[start + passage.len()..]))
            .unwrap_or(hunk.text);
    }
    (whole, lines)
}

/// The hunk with the rest of its first and last line, if it lacks any.
fn completed(hunk: &Hunk, before: &str, after: &str) -> Option<String> {
    let head = before.rsplit('\n').next()?;
    let tail = after.split('\n').next()?;
    let lacking = head.len() + tail.len();
    if hunk.old.is_empty() || !(1..=LINE_LIMIT).contains(&lacking) {
        return None;
    }
    let [old, new] =
        [&hunk.old, &hunk.new].map(|side| format!("{head}{}{tail}\n", side.join("\n")));
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(&old, &new);
    // One hunk stays one, from the same line.
    Some(
        diff.unified_diff()
            .context_radius(hunk.old.len() + hunk.new.len())
            .to_string(),
    )
}

/// The 7 of `@@ -5,2 +7,3 @@`.
fn stated_line(header: &str) -> Option<usize> {
    let (_, new) = header.split_once('+')?;
    new.split([',', ' ']).next()?.parse().ok()
}

/// The offset of the one place that has the passage. Of several, only the stated line can be
/// trusted, and not even that if it is 1, as it is for every passage.
fn find(passage: &str, stated: Option<usize>, file: &str) -> Option<usize> {
    let first = file.find(passage).filter(|_| !passage.is_empty())?;
    if file.rfind(passage) == Some(first) {
        return Some(first);
    }
    let (line_end, _) = file.match_indices('\n').nth(stated?.checked_sub(2)?)?;
    file[line_end + 1..]
        .starts_with(passage)
        .then_some(line_end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "same\nlet x = new();\nsame\n";

    #[test]
    fn a_passage_is_shown_as_whole_lines() {
        let (diff, lines) = placed("@@ -1 +1 @@\n-old()\n+new()\n", FILE);
        assert_eq!(diff, "@@ -1 +1 @@\n-let x = old();\n+let x = new();\n");
        assert_eq!(lines, [Some(2)]);
    }

    #[test]
    fn a_hunk_gets_no_number_that_could_be_wrong() {
        let cases = [
            ("@@ -1 +1 @@\n-old\n+same\n", None),
            ("@@ -3 +3 @@\n-old\n+same\n", Some(3)),
            ("@@ -1 +0,0 @@\n-gone\n", None),
            ("@@ -1 +1 @@\n-old\n+changed again since\n", None),
        ];
        for (diff, line) in cases {
            assert_eq!(placed(diff, FILE), (diff.to_owned(), vec![line]));
        }
    }
}
