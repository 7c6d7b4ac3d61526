//! Cutting a diff into parts that a model can take.

use super::{DiffBody, FileDiff, Side, TextDiff, generated};
use crate::base::{t, text};

/// Each is a turn that somebody pays for.
pub const PARTS_LIMIT: usize = 20;
/// Of one line.
const LINE_LIMIT: usize = 4000;

#[derive(Debug, Default)]
pub struct Parts {
    pub diffs: Vec<String>,
    /// Each file, or rest of one, that is in none of them, and why.
    pub left_out: Vec<(String, String)>,
    /// Some of that is code that a reviewer should have read.
    pub lacks_code: bool,
}

/// How many lines of each version come before some place in a diff.
#[derive(Clone, Copy, Default)]
struct Position {
    old: usize,
    new: usize,
}

fn hunk(start: Position, end: Position, lines: &str) -> String {
    let old = format!("{},{}", start.old + 1, end.old - start.old);
    let new = format!("{},{}", start.new + 1, end.new - start.new);
    format!("@@ -{old} +{new} @@\n{lines}")
}

/// Hunks of at most about `limit` bytes.
fn hunks(diff: &TextDiff, limit: usize) -> Vec<String> {
    let near = diff.near_changes();
    let mut hunks = Vec::new();
    let mut start = Position::default();
    let mut position = Position::default();
    let mut lines = String::new();
    for (at, line) in diff.lines.iter().enumerate() {
        if !lines.is_empty() && (!near[at] || lines.len() > limit) {
            hunks.push(hunk(start, position, &lines));
            lines.clear();
        }
        if near[at] {
            if lines.is_empty() {
                start = position;
            }
            let (_, sign) = line.side.class_and_sign();
            let whole = diff.text(at);
            let cut = if whole.len() > LINE_LIMIT { "…" } else { "" };
            lines += &format!("{sign}{}{cut}\n", text::head(whole, LINE_LIMIT));
        }
        position.old = line.old.unwrap_or(position.old);
        position.new = line.new.unwrap_or(position.new);
    }
    if !lines.is_empty() {
        hunks.push(hunk(start, position, &lines));
    }
    hunks
}

fn changes_long_lines(diff: &TextDiff) -> bool {
    (0..diff.lines.len())
        .any(|at| diff.lines[at].side != Side::Both && diff.text(at).len() > LINE_LIMIT)
}

/// What stands before a file's hunks in each part that has some of them.
fn header(file: &FileDiff) -> String {
    let change = &file.change;
    let old = match change.old {
        Some(_) => format!("a/{}", change.from.as_ref().unwrap_or(&change.path)),
        None => "/dev/null".to_owned(),
    };
    let new = match change.new {
        Some(_) => format!("b/{}", change.path),
        None => "/dev/null".to_owned(),
    };
    let remarks: String = file
        .remarks()
        .iter()
        .map(|remark| format!("# {remark}\n"))
        .collect();
    format!("{remarks}--- {old}\n+++ {new}\n")
}

impl Parts {
    /// A file stays in one part if it fits in one.
    pub fn add(&mut self, file: &FileDiff, limit: usize) {
        let header = header(file);
        let mut hunks = self.readable_hunks(file, limit / 2);
        if hunks.is_empty() {
            // The header alone still says that the file changed.
            hunks.push(String::new());
        }
        let whole = header.len() + hunks.iter().map(String::len).sum::<usize>();
        for (at, hunk) in hunks.iter().enumerate() {
            let is_first = at == 0;
            let needed = if is_first && whole <= limit {
                whole
            } else {
                hunk.len()
            };
            if let Some(part) = self.diffs.last_mut()
                && part.len() + needed <= limit
            {
                if is_first {
                    part.push_str(&header);
                }
                part.push_str(hunk);
            } else if self.diffs.len() < PARTS_LIMIT {
                self.diffs.push(format!("{header}{hunk}"));
            } else {
                let why = if is_first {
                    t!("review.out_of_parts", count = PARTS_LIMIT)
                } else {
                    t!("review.out_partly", count = PARTS_LIMIT)
                };
                self.leave_out(file, why);
                self.lacks_code = true;
                return;
            }
        }
    }

    /// Notes what of the file is in none of them.
    fn readable_hunks(&mut self, file: &FileDiff, limit: usize) -> Vec<String> {
        // Only its name counts: what a file says of itself does not spare it a review.
        if generated::by_name(&file.change.path) {
            self.leave_out(file, t!("review.out_generated"));
            return Vec::new();
        }
        match &file.body {
            DiffBody::Text(diff) => {
                if changes_long_lines(diff) {
                    self.leave_out(file, t!("review.out_long_lines"));
                }
                return hunks(diff, limit);
            }
            DiffBody::Binary(..) | DiffBody::Submodule => {
                self.leave_out(file, t!("review.out_no_text"));
            }
            DiffBody::TooLarge => {
                self.leave_out(file, t!("review.out_too_large"));
                self.lacks_code = true;
            }
        }
        Vec::new()
    }

    fn leave_out(&mut self, file: &FileDiff, why: String) {
        self.left_out.push((file.change.path.clone(), why));
    }
}
